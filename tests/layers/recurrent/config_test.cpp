// Options, the weight tree, and what is refused.

#include <gmock/gmock.h>

#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/simple_rnn.h>
#include <cornu/tests/layers/recurrent/fixtures.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using ::testing::ElementsAre;

TEST(RecurrentConfig, HoldsEveryOptionUnderItsKerasName) {
  const GRU layer(4, {.activation = "relu",
                      .recurrent_activation = "hard_sigmoid",
                      .use_bias = false,
                      .kernel_initializer = "ones",
                      .dropout = 0.25,
                      .recurrent_dropout = 0.5,
                      .seed = 9,
                      .return_sequences = true,
                      .return_state = true,
                      .go_backwards = true,
                      .stateful = true,
                      .unroll = true,
                      .reset_after = false,
                      .zero_output_for_mask = true,
                      .name = "g",
                      .trainable = false});
  const Config want = Config::map({{"units", 4},
                                   {"activation", "relu"},
                                   {"recurrent_activation", "hard_sigmoid"},
                                   {"use_bias", false},
                                   {"dropout", 0.25},
                                   {"recurrent_dropout", 0.5},
                                   {"seed", 9},
                                   {"return_sequences", true},
                                   {"return_state", true},
                                   {"go_backwards", true},
                                   {"stateful", true},
                                   {"unroll", true},
                                   {"reset_after", false},
                                   {"zero_output_for_mask", true},
                                   {"name", "g"},
                                   {"trainable", false}});
  const Config got = layer.get_config();
  for (const std::string& key : want.keys()) EXPECT_TRUE(got.at(key) == want.at(key)) << key;
  EXPECT_EQ(got.at("kernel_initializer").at("class_name").as_string(), "Ones");
  EXPECT_EQ(got.find("cell"), nullptr);
  EXPECT_EQ(got.find("unit_forget_bias"), nullptr);
  EXPECT_EQ(SimpleRNN(1).get_config().find("recurrent_activation"), nullptr);
  EXPECT_FALSE(layer.cell().trainable());
}

TEST(RecurrentConfig, SurvivesARoundTrip) {
  const std::vector<AnyLayer> layers = {
      SimpleRNN(2, {.activation = "relu", .dropout = 0.5, .go_backwards = true, .seed = 1}),
      LSTM(3, {.unit_forget_bias = false, .return_state = true, .dtype = DType::float64}),
      GRU(4, {.reset_after = false, .zero_output_for_mask = true}),
      RNN(GRUCell(2, {.recurrent_dropout = 0.1}), {.return_sequences = true}),
      Bidirectional(RNN(SimpleRNNCell(2)), {.merge_mode = std::nullopt}),
      Bidirectional(LSTM(2),
                    {.merge_mode = "ave", .backward_layer = GRU(2, {.go_backwards = true})}),
  };
  const Tensor x = noise({2, 3, 2}, 1);
  for (const AnyLayer& layer : layers) {
    const AnyLayer loaded = AnyLayer::from_config(layer.to_config());
    EXPECT_EQ(to_string(loaded.to_config()), to_string(layer.to_config()));
    EXPECT_TRUE(loaded.to_config() == layer.to_config());
    build_with_noise(*layer, x.shape());
    build_with_noise(*loaded, x.shape());
    EXPECT_TRUE(is_same(loaded->outputs(x).back(), layer->outputs(x).back()));
  }
}

TEST(RecurrentConfig, BidirectionalKeepsTheOptionsOfItsLayer) {
  const LSTM inner(
      3, {.activation = "relu", .dropout = 0.5, .seed = 2, .return_sequences = true, .name = "a"});
  const Config got = Bidirectional(inner).get_config();
  Config want = inner.get_config();
  EXPECT_FALSE(want.at("zero_output_for_mask").as_bool());
  want.set("zero_output_for_mask", true);
  want.set("name", "forward_a");
  EXPECT_TRUE(got.at("layer").at("config") == want);
  want.set("go_backwards", true);
  want.set("name", "backward_a");
  EXPECT_TRUE(got.at("backward_layer").at("config") == want);
  EXPECT_EQ(got.at("backward_layer").at("class_name").as_string(), "LSTM");
}

TEST(RecurrentWeights, HaveKerasNamesShapesAndOrder) {
  const Bidirectional layer(GRU(2), {.backward_layer = LSTM(3, {.go_backwards = true})});
  EXPECT_EQ(layer(Input({kAnySize, 5})).shape(), Shape({kAnySize, 5}));
  std::vector<std::string> found;
  for (const auto& [path, direction] : layer.sublayers()) {
    for (const auto& [inner_path, cell] : direction->sublayers()) {
      found.emplace_back(path).append("/").append(inner_path).append(" ").append(cell->name());
    }
  }
  for (const Weight& weight : layer.weights()) {
    found.push_back(weight.name() + to_string(weight.shape()));
  }
  EXPECT_THAT(found,
              ElementsAre("forward_layer/cell gru_cell", "backward_layer/cell lstm_cell",
                          "kernel(5, 6)", "recurrent_kernel(2, 6)", "bias(2, 6)", "kernel(5, 12)",
                          "recurrent_kernel(3, 12)", "bias" + to_string(Shape{12})));
}

TEST(RecurrentWeights, AreFrozenAtAnyLevel) {
  const std::vector<AnyLayer> layers = {
      LSTM(2, {.trainable = false}), RNN(GRUCell(2), {.trainable = false}),
      Bidirectional(GRU(2), {.trainable = false}), Bidirectional(GRU(2, {.trainable = false})),
      Bidirectional(RNN(GRUCell(2), {.trainable = false}))};
  for (const AnyLayer& layer : layers) {
    (*layer)(zeros({1, 2, 3}));
    EXPECT_EQ(layer->trainable_weights().size(), 0) << layer->name();
    layer->set_trainable(true);
    EXPECT_EQ(layer->non_trainable_weights().size(), 0) << layer->name();
  }
}

TEST(RecurrentWeights, AreCopiedByClone) {
  const Bidirectional layer(LSTM(2));
  const Tensor x = noise({1, 3, 2}, 1), y = layer(x);
  const Bidirectional twin = layer.clone();
  for (const Weight& weight : layer.weights()) weight.assign(0);
  EXPECT_TRUE(is_same(twin(x), y));
  EXPECT_TRUE(is_same(layer(x), zeros({1, 4})));
}

TEST(RecurrentErrors, NameTheLayerThatReturnsItsLastStepOnly) {
  const Tensor last = LSTM(128, {.name = "lstm"})(Input({5, 3}, {.batch_size = 32}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        LSTM(4, {.name = "encoder"})
        (last);
      },
      {"LSTM \"encoder\" needs an input of shape (batch, steps, features), but got (32, 128).\n"
       "The layer before it, LSTM \"lstm\", returns its last step only: set return_sequences = "
       "true there."}));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        Bidirectional(GRU(2))(zeros({2, 3}));
      },
      {"Bidirectional \"", "(2, 3)", "Embedding"}));
}

TEST(RecurrentErrors, RefuseBadOptions) {
  const auto refused = [](const std::function<void()>& action, std::string_view words) {
    return throws<ValueError>(action, {words});
  };
  const GRU backward(3, {.go_backwards = true});
  EXPECT_TRUE(refused([] { LSTM(0).name(); }, "units must be at least 1"));
  EXPECT_TRUE(refused([] { GRU(1, {.dropout = 1.0}).name(); }, "dropout must be"));
  EXPECT_TRUE(refused([] { GRUCell(1, {.recurrent_dropout = -0.1}).name(); }, "recurrent_dropout"));
  EXPECT_TRUE(refused([] { GRU(1, {.bias_initializer = {}}).name(); }, "bias_initializer"));
  EXPECT_TRUE(refused([] { Bidirectional(GRU(1), {.merge_mode = "max"}).name(); }, "\"max\""));
  EXPECT_TRUE(refused([&] { Bidirectional(backward).name(); }, "go_backwards"));
  EXPECT_TRUE(refused([] { Bidirectional(GRU(1), {.backward_layer = Dense(1)}).name(); },
                      "backward_layer must be a recurrent layer"));
  EXPECT_TRUE(refused(
      [&] { Bidirectional(GRU(3, {.return_state = true}), {.backward_layer = backward}).name(); },
      "agree in return_state"));
  EXPECT_TRUE(refused(
      [&] { Bidirectional(GRU(2), {.merge_mode = "sum", .backward_layer = backward}).name(); },
      "have 2 and 3"));
}

TEST(RecurrentErrors, RefuseBadConfigs) {
  const Config dense = AnyLayer(Dense(1)).to_config();
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        make_layer("RNN", Config::map({{"cell", dense}}));
      },
      {"cell must be a recurrent cell", "Dense"}));
  EXPECT_TRUE(throws<ValueError>(
      [] {
        make_layer("Bidirectional", Config::map({{"layer", Config()}}));
      },
      {"layer must be a recurrent layer", "null"}));
  EXPECT_TRUE(throws<Error>(
      [] {
        make_layer("LSTM", Config::map({{"units", 1}, {"recurrent_regularizer", "l3"}}));
      },
      {"recurrent_regularizer"}));
}

TEST(RecurrentErrors, RefuseBadCalls) {
  const LSTM layer(3, {.return_state = true, .name = "a"});
  const Tensor x = zeros({2, 4, 5}), h = zeros({2, 3});
  EXPECT_TRUE(throws<ValueError>([&] { layer.outputs(x).unpack<2>(); },
                                 {"LSTM \"a\" returns output, state_h, state_c"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        layer.outputs(zeros({2, 4, 6}));
      },
      {"5 features", "(2, 4, 6)"}));
  EXPECT_TRUE(throws<ValueError>([&] { layer.outputs({x, h}); }, {"one input", "initial_state"}));
  EXPECT_TRUE(throws<ValueError>([&] { layer.outputs(x, {.initial_state = h}); },
                                 {"has 2 states", "holds 1"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        layer.outputs(x, {.initial_state = {h, zeros({1, 3})}});
      },
      {"initial_state[1]", "(2, 3)", "(1, 3)"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        layer.outputs(x, {.mask = mask_of({"11", "11"})});
      },
      {"mask"}));
  EXPECT_TRUE(throws<ShapeError>([] { GRU(1)(Input({3, kAnySize})); }, {"number of features"}));
  EXPECT_TRUE(throws<ShapeError>([&] { GRUCell(1).outputs(x); }, {"Wrap it in RNN"}));
  EXPECT_TRUE(throws<ValueError>(
      [&] { Bidirectional(GRU(1, {.return_state = true})).outputs(x).unpack<5>(); },
      {"returns output, forward_state, backward_state"}));
}

TEST(RecurrentErrors, ExplainTheBatchSizeOfAStatefulLayer) {
  const GRU layer(3, {.stateful = true});
  EXPECT_TRUE(throws<ShapeError>([&] { layer(Input({4, 2})); }, {"stateful", "Set batch_size"}));
  EXPECT_TRUE(throws<StateError>([&] { layer.states(); }, {"until it is built"}));
  layer(Input({4, 2}, {.batch_size = 8}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        layer(zeros({5, 4, 2}));
      },
      {"stateful", "batch of 5", "batch_size = 8"}));
  EXPECT_TRUE(throws<StateError>([] { GRU(1).states(); }, {"stateful = true"}));
}

struct ForgetfulCell : CellOf<ForgetfulCell> {
  std::vector<std::int64_t> state_size() const override { return {2}; }
  CellOutput step(const Tensor& x, const Tensors& /*states*/) const override {
    return {x, x.shape().back() == 1 ? Tensors() : Tensors(x)};
  }
};

TEST(RecurrentErrors, CatchACellThatBreaksItsWord) {
  EXPECT_TRUE(throws<ValueError>(
      [] {
        RNN{ForgetfulCell()}(zeros({1, 2, 1}));
      },
      {"ForgetfulCell", "as many states"}));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        RNN{ForgetfulCell()}(zeros({1, 2, 3}));
      },
      {"output_size", "(1, 2)", "(1, 3)"}));
}

}  // namespace
}  // namespace cornu::test
