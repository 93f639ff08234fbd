#include <cornu/framework/ops.h>
#include <cornu/layers/core/activation.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

namespace {

struct Sum : LayerOf<Sum> {
  Tensors call_all(const Tensors& inputs, const CallOptions& /*options*/) const override {
    return inputs[0] + inputs[1];
  }
};

TEST(Sequential, CallsItsLayersInOrder) {
  const Dense first(4, {.activation = "tanh"}), second(2);
  const Sequential model{Input({3}), first};
  model.add(second);
  const Tensor x = noise({5, 3}, 1);
  EXPECT_TRUE(is_same(model(x), second(first(x))));
  EXPECT_EQ(model.layers().size(), 2);
  EXPECT_EQ(model.output_tensors()[0].shape(), Shape({kAnySize, 2}));
  EXPECT_TRUE(model.get_layer(-1)->is(second));
  EXPECT_TRUE(model.get_layer(first.name())->is(first));
}

TEST(Sequential, WithNoInputIsBuiltOnFirstUse) {
  const Sequential model{Dense(2)};
  EXPECT_FALSE(model.built());
  EXPECT_TRUE(mentions(model.summary(), {"unbuilt"}));
  model(ones({5, 3}, DType::int32));
  EXPECT_EQ(model.input_tensors()[0].shape(), Shape({kAnySize, 3}));
  EXPECT_EQ(model.input_tensors()[0].dtype(), DType::float32);
  EXPECT_EQ(model.count_params(), 8);
}

TEST(Sequential, InBracesSharesAndWithAddNests) {
  const Sequential a{Input({3}), Dense(3)};
  EXPECT_TRUE(Sequential{a}.is(a));
  const Sequential outer;
  outer.add(a);
  outer.add(a);
  const Tensor x = noise({2, 3}, 1);
  EXPECT_TRUE(is_same(outer(x), a(a(x))));
  EXPECT_EQ(outer.weights().size(), 2);
}

TEST(Sequential, TakesAListAsInKeras) {
  EXPECT_EQ(Sequential({Dense(1), Dense(2)}).layers().size(), 2);
  const Sequential named({Input({2}), Dense(2)}, {.name = "inner"});
  const Sequential outer{Input({2}), named};
  const Sequential found = outer.get_layer("inner");
  EXPECT_TRUE(found.is(named));
}

TEST(Input, WidensKerasIntegerTypesThatCornuLacks) {
  Config saved = AnyLayer(InputLayer({2})).to_config();
  saved.set("config", Config::map({{"batch_shape", Config::list({1, 2})}, {"dtype", "uint32"}}));
  EXPECT_EQ(AnyLayer::from_config(saved).get_if<InputLayer>()->dtype(), DType::int64);
}

TEST(Sequential, StaysUsableAfterRefusingALayer) {
  const Sequential model{Input({3}), Dense(4, {.name = "encoder"})};
  EXPECT_TRUE(throws<ShapeError>([&] { model.add(LSTM(2)); }, {"LSTM", "(None, 4)"}));
  EXPECT_TRUE(throws<ValueError>([&] { model.add(Dense(1, {.name = "encoder"})); },
                                 {"encoder", "another name"}));
  EXPECT_TRUE(throws<ValueError>([&] { model.add(Input({4})); }, {"first"}));
  EXPECT_TRUE(throws<ValueError>([&] { model.add(ones({4})); }, {"Input"}));
  EXPECT_TRUE(throws<ValueError>([&] { model.add(model); }, {"itself"}));
  EXPECT_TRUE(throws<ValueError>([&] { model.get_layer("encodr"); }, {"Did you mean \"encoder\""}));
  EXPECT_TRUE(throws<IndexError>([&] { model.get_layer(1); }, {"no layer 1"}));
  EXPECT_TRUE(throws<ShapeError>([&] { model(ones({3})); }, {"(None, 3)", "(3,)"}));
  EXPECT_TRUE(throws<StateError>([] { Sequential()(ones({1, 3})); }, {"no layers"}));
  EXPECT_EQ(model(ones({1, 3})).shape(), Shape({1, 4}));
}

TEST(Sequential, AddsOrRemovesALastAxisOfOne) {
  const Sequential model{Input({1}), Dense(2)};
  EXPECT_EQ(model(ones({5})).shape(), Shape({5, 2}));
  EXPECT_EQ(model(ones({5, 1, 1})).shape(), Shape({5, 2}));
}

TEST(Sequential, SummarisesItsLayers) {
  const Sequential model(
      {Embedding(1000, 8, {.name = "words"}), LSTM(4, {.name = "reader", .trainable = false})},
      {.name = "m"});
  model(ones({1, 6}));
  EXPECT_EQ(model.summary(),
            "Model: \"m\"\n"
            "Layer (type)        Output Shape   Param #\n"
            "------------------------------------------\n"
            "words (Embedding)   (None, 6, 8)     8,000\n"
            "reader (LSTM)       (None, 4)          208\n"
            "------------------------------------------\n"
            "Total params: 8,208 (32.06 KB)\n"
            "Trainable params: 8,000 (31.25 KB)\n"
            "Non-trainable params: 208 (832.00 B)\n");
}

TEST(Sequential, KeepsASharedLayerSharedInItsConfigAndItsClone) {
  const Dense shared(3);
  const Sequential model{Input({3}), shared, Sequential{shared, SiLU()}, shared};
  EXPECT_EQ(AnyLayer::from_config(AnyLayer(model).to_config())->weights().size(), 2);
  const Sequential twin = model.clone();
  const Tensor x = noise({2, 3}, 1);
  EXPECT_TRUE(is_same(twin(x), model(x)));
  ASSERT_EQ(twin.weights().size(), 2);
  EXPECT_FALSE(twin.weights()[0].is(model.weights()[0]));
}

TEST(Sequential, DrawsNothingWhileShapesAreWorkedOut) {
  const Tensor x = ones({4, 50});
  const Sequential model{Input({50}), Dropout(0.5, {.seed = 3})};
  EXPECT_TRUE(
      is_same(model(x, {.training = true}), Dropout(0.5, {.seed = 3})(x, {.training = true})));
}

TEST(Model, RunsAGraphWithBranches) {
  const Tensor a = Input({3}), b = Input({3});
  const Dense shared(2);
  const Tensor left = shared(a);
  const Model model({a, b}, {Sum()({left, shared(b)}), left});
  const Tensor x = noise({4, 3}, 1), y = noise({4, 3}, 2);
  for (const Model& each : {model, model.clone()}) {
    const auto [total, first] = each.outputs({x, y}).unpack<2>();
    EXPECT_TRUE(is_same(total, shared(x) + shared(y)));
    EXPECT_TRUE(is_same(first, shared(x)));
    EXPECT_EQ(each.weights().size(), 2);
  }
  EXPECT_TRUE(throws<ValueError>([&] { model({x, y}); }, {"2 results", "unpack<2>"}));
  EXPECT_TRUE(throws<ValueError>([&] { model(x); }, {"2 inputs"}));
}

TEST(Model, NamesAnInputThatItLacks) {
  const Tensor a = Input({3}), b = Input({3}, {.name = "side"});
  EXPECT_TRUE(throws<ValueError>([&] { Model(a, Sum()({a, b})); }, {"side", "inputs"}));
}

}  // namespace

}  // namespace cornu::test
