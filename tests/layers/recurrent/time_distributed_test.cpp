#include <string>
#include <vector>

#include <cornu/framework/logging.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/flatten.h>
#include <cornu/layers/input.h>
#include <cornu/layers/merging/merge.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/time_distributed.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/layers/recurrent/fixtures.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

Tensor step_by_step(const Layer& layer, const Tensor& x, const Tensor& mask = {}) {
  Tensors results;
  for (std::int64_t t = 0; t < x.shape()[1]; ++t) {
    results.push_back(
        layer(x[{kAll, t}], {.mask = mask.defined() ? mask[{kAll, t}] : mask, .training = true}));
  }
  return stack(results, 1);
}

TEST(TimeDistributed, IsItsLayerOrModelOnEachStep) {
  const Tensor x = noise({2, 3, 4, 2}, 1, DType::float64);
  const DTypePolicy wide = DType::float64;
  for (const AnyLayer& inner :
       std::vector<AnyLayer>{LSTM(3, {.dtype = wide}), Flatten({.dtype = wide}),
                             Sequential{Flatten({.dtype = wide}), Dense(2, {.dtype = wide})}}) {
    const TimeDistributed layer(inner);
    const Tensor y = layer(x);
    EXPECT_TRUE(is_close(y, step_by_step(*inner, x)));
    EXPECT_TRUE(is_close(layer.clone()(x), y));
    EXPECT_EQ(layer(Input({kAnySize, 4, 2})).shape(),
              y.shape().with(0, kAnySize).with(1, kAnySize));
    EXPECT_EQ(layer(x[{kAll, Slice{0, 0}}]).shape(), y.shape().with(1, 0));
    Tensors sources = layer.weights();
    sources.push_back(x);
    EXPECT_TRUE(has_right_gradients([&] { return layer(x); }, sources));
  }
}

TEST(TimeDistributed, TakesSeveralInputsAndResults) {
  const Tensor a = noise({2, 3, 4, 2}, 1), b = noise({2, 3, 2}, 2);
  const TimeDistributed adder{Add()};
  EXPECT_TRUE(is_close(adder({a, b}), a + expand_dims(b, 2)));
  const auto [y, h, c] = TimeDistributed(LSTM(5, {.return_state = true})).outputs(a).unpack<3>();
  EXPECT_TRUE(is_same(y, h));
  EXPECT_EQ(c.shape(), Shape({2, 3, 5}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        adder({a, swapaxes(b, 0, 1)});
      },
      {"same batch size and steps"}));
}

TEST(TimeDistributed, GivesItsLayerTheInnerAxesOfAMask) {
  const Tensor x = noise({1, 3, 4, 2}, 1), mask = expand_dims(mask_of({"1100", "0000", "0101"}), 0);
  const LSTM last(3);
  const Tensor y = TimeDistributed(last)(x, {.mask = mask});
  EXPECT_TRUE(is_close(y, step_by_step(last, x, mask)));
  EXPECT_TRUE(is_same(y.mask(), mask_of({"101"})));
  const TimeDistributed every(LSTM(3, {.return_sequences = true}));
  EXPECT_TRUE(is_same(every(x, {.mask = mask}).mask(), mask));
  EXPECT_TRUE(is_same(every(x, {.mask = mask_of({"110"})}).mask(), mask_of({"110"})));
}

TEST(TimeDistributed, PassesOnAMaskThatItsLayerMakesOnlyAsKeras2) {
  const Tensor ids({{{1, 0}, {2, 3}}});
  const Embedding embed(4, 2, {.mask_zero = true});
  std::string said;
  set_log_sink([&](LogLevel /*level*/, std::string_view message) { said += message; });
  EXPECT_FALSE(TimeDistributed(embed)(ids).mask().defined());
  set_log_sink({});
  EXPECT_TRUE(mentions(said, {"does not pass on the mask", embed.name()}));
  const AnyLayer old = TimeDistributed(embed, {.keras2_rules = true});
  EXPECT_TRUE(is_same((*AnyLayer::from_config(old.to_config()))(ids).mask(), ids != 0));
}

/// Takes off the mean of its batch, and has a place for statistics.
struct Centre : LayerOf<Centre> {
  Weight average;
  void build(const Shape& /*input*/) const override {
    add_weight(average, "average", {}, {.initializer = "zeros", .trainable = false});
  }
  Tensor call(const Tensor& x) const override { return x - mean(x, 0); }
};

TEST(TimeDistributed, TakesBatchStatisticsForEachStepUnlessAsKeras2) {
  const Tensor x = noise({4, 3, 2}, 1);
  EXPECT_TRUE(is_close(TimeDistributed(Centre())(x, {.training = true}), x - mean(x, 0)));
  EXPECT_TRUE(is_close(TimeDistributed(Centre(), {.keras2_rules = true})(x, {.training = true}),
                       x - mean(x, {0, 1})));
}

TEST(TimeDistributed, CarriesAStatefulLayerFromStepToStep) {
  const Tensor x = noise({2, 3, 4, 2}, 1);
  const LSTM inner(3, {.stateful = true});
  const Tensor y = TimeDistributed(inner)(x);
  inner.reset_states();
  EXPECT_TRUE(is_close(y[{kAll, -1}], inner(reshape(x, {2, 12, 2}))));
}

TEST(TimeDistributed, WrapsItselfOnlyIfGivenOptions) {
  const Flatten flatten;
  const Tensor x = noise({2, 3, 4, 5, 6}, 1);
  EXPECT_EQ(TimeDistributed(TimeDistributed(flatten))(x).shape(), Shape({2, 3, 120}));
  EXPECT_EQ(TimeDistributed(TimeDistributed(flatten), {})(x).shape(), Shape({2, 3, 4, 30}));
}

TEST(TimeDistributed, RefusesShapesWithTheirTrueSizes) {
  EXPECT_TRUE(throws<ShapeError>([] { TimeDistributed(Dense(2))(Input({3})); },
                                 {"rank 3 or more", "return_sequences"}));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        TimeDistributed(Dense(2))(Input({3, kAnySize}));
      },
      {"TimeDistributed", "last axis", "(None, None)"}));
  EXPECT_TRUE(throws<ValueError>([] { TimeDistributed{AnyLayer()}; }, {"a layer or a model"}));
}

TEST(RepeatVector, GivesAVectorSteps) {
  const Tensor x = noise({2, 3}, 1);
  EXPECT_TRUE(is_same(RepeatVector(2).clone()(x), stack({x, x}, 1)));
  EXPECT_TRUE(throws<ValueError>([] { RepeatVector(0); }, {"n", "at least 1"}));
  EXPECT_TRUE(throws<ShapeError>([] { RepeatVector(2)(Input({4, 3})); }, {"(batch, features)"}));
}

}  // namespace
}  // namespace cornu::test
