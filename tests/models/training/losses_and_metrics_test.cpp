#include <cmath>

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>

namespace cornu {
namespace {

using test::has_right_gradients;
using test::is_close;
using test::is_same;
using test::noise;
using test::throws;

Tensor probabilities() { return Tensor({{0.7F, 0.2F, 0.1F}, {0.25F, 0.35F, 0.4F}}); }
Tensor logits() { return Tensor({{1.5F, -0.5F, 0.25F}, {-2.0F, 0.5F, 3.0F}}); }
Tensor one_hots() { return Tensor({{1, 0, 0}, {0, 1, 0}}); }
Tensor labels() { return Tensor({0, 1}); }
Tensor weights() { return Tensor({0.5, 3.0}); }

/// A loss or a metric, its arguments, and two results from Keras 3.
template <class Object>
struct KerasCase {
  Handle<Object> object;
  Tensor y_true, y_pred;
  double plain, weighted;
};

std::vector<KerasCase<Loss>> loss_cases() {
  using namespace losses;
  return {
      {"mse", one_hots(), logits(), 2.3020833, 6.671875},
      {"mean_absolute_error", one_hots(), logits(), 1.125, 2.8541667},
      {"bce", one_hots(), probabilities(), 0.42225146, 0.98126316},
      {BinaryCrossentropy({true, 0.2}), one_hots(), logits(), 0.87933695, 1.9394985},
      {"categorical_crossentropy", one_hots(), probabilities(), 0.7032485, 1.6639019},
      {CategoricalCrossentropy({true, 0.1}), one_hots(), logits(), 1.5226911, 3.9927168},
      {"sparse_categorical_crossentropy", labels(), probabilities(), 0.7032485, 1.6639019},
      {SparseCategoricalCrossentropy({true, 1}), labels(), logits(), 0.3519519, 0.17597595},
      {SparseCategoricalCrossentropy({.from_logits = true, .label_smoothing = 0.1}), labels(),
       logits(), 1.5226911, 3.9927168},
      {"crossentropy", labels(), probabilities(), 0.7032485, 1.6639019},
      {"ce", one_hots(), probabilities(), 0.7032485, 1.6639019},
      {MeanSquaredError({"sum"}), one_hots(), logits(), 4.6041665, 13.34375},
      {MeanSquaredError({"mean"}), one_hots(), logits(), 2.3020833, 6.671875},
      {MeanSquaredError({"mean_with_sample_weight"}), one_hots(), logits(), 2.3020833, 3.8125},
  };
}

TEST(Losses, GiveKerasNumbersBeforeAndAfterARoundTrip) {
  for (const KerasCase<Loss>& c : loss_cases()) {
    SCOPED_TRACE(to_string(c.object.to_config()));
    for (const AnyLoss& loss : {c.object, AnyLoss::from_config(c.object.to_config())}) {
      EXPECT_NEAR((*loss)(c.y_true, c.y_pred).item(), c.plain, 2e-6);
      EXPECT_NEAR((*loss)(c.y_true, c.y_pred, weights()).item(), c.weighted, 2e-6);
    }
  }
}

TEST(Losses, HaveRightGradients) {
  for (const KerasCase<Loss>& c : loss_cases()) {
    const Tensor y_pred = cast(c.y_pred, DType::float64);
    for (const Tensor& mask : {Tensor(), Tensor({true, false})}) {
      const auto loss = [&] { return (*c.object)(c.y_true, y_pred.with_mask(mask), weights()); };
      EXPECT_TRUE(has_right_gradients(loss, y_pred)) << c.object->name();
    }
  }
}

TEST(Losses, ReduceOverTheAxisGivenOrNotAtAll) {
  const losses::CrossentropyOptions columns{.from_logits = true, .axis = 0, .reduction = "none"};
  EXPECT_TRUE(is_close(losses::BinaryCrossentropy(columns)(one_hots(), logits()),
                       Tensor({0.16417062F, 0.47407699F, 1.9372635F})));
  EXPECT_TRUE(is_close(losses::CategoricalCrossentropy(columns)(one_hots(), logits()),
                       Tensor({0.029750416F, 0.31326166F, 0.0F})));
  EXPECT_TRUE(is_close(losses::MeanSquaredError({"none"})(one_hots(), logits(), weights()),
                       Tensor({0.09375F, 13.25F})));
  const losses::SparseCategoricalCrossentropy sparse({.axis = 0});
  for (const Tensor& y_true : {labels(), expand_dims(labels(), 0), cast(labels(), DType::uint8)}) {
    EXPECT_NEAR(sparse(y_true, transpose(probabilities())).item(), 0.7032485, 1e-6);
  }
}

TEST(Losses, StayExactWhenTheActivationSaturates) {
  const Tensor mask = ones({1, 1}, DType::bool_);
  const Tensor z = full({1, 1, 1}, 40);
  const auto binary = [&] {
    return losses::BinaryCrossentropy()(zeros({1, 1}), sigmoid(z).with_mask(mask));
  };
  const auto [loss, gradients] = value_and_grad(binary, z);
  EXPECT_NEAR(loss.item(), 40, 1e-5);
  EXPECT_NEAR(gradients[0].item(), 1, 1e-6);
  const Tensor classes = softmax(Tensor({0.0F, 40.0F}, {1, 2}));
  EXPECT_NEAR(losses::SparseCategoricalCrossentropy()(zeros({1, 1}), classes).item(), 40, 1e-5);
  EXPECT_NEAR(losses::CategoricalCrossentropy()(Tensor({1, 0}, {1, 2}), classes).item(), 40, 1e-5);
}

TEST(Losses, PairAColumnWithAVectorRatherThanBroadcast) {
  const losses::MeanSquaredError total({"sum"});
  const Tensor vector({1.0F, 2.0F, 3.0F});
  const Tensor column({1.0F, 4.0F, 0.0F}, {3, 1});
  EXPECT_EQ(total(vector, column).item(), 13);
  EXPECT_EQ(total(column, vector).item(), 13);
  // Keras takes the steps of (batch, steps, 1) for one vector.
  EXPECT_NEAR(total(one_hots(), expand_dims(logits(), -1)).item(), 4.6041665, 1e-6);
}

/// Two samples of three steps, with absolute errors 1, 2, (masked) and (masked), 4, (masked).
struct MaskedSteps : testing::Test {
  const float nan = std::nanf("");
  Tensor mask = Tensor({{true, true, false}, {false, true, false}});
  Tensor y_true = Tensor({{1.0F, 2.0F, nan}, {nan, 4.0F, 1e30F}});
  Tensor y_pred = zeros({2, 3, 1}).with_mask(mask);
  Tensor step_weights = Tensor({{2.0F, 1.0F, nan}, {7.0F, 0.5F, 7.0F}});

  double loss(const std::string& reduction, const Tensor& sample_weight = {}) const {
    return losses::MeanAbsoluteError({reduction})(y_true, y_pred, sample_weight).item();
  }
};

TEST_F(MaskedSteps, CountInNeitherTheSumNorTheDivisor) {
  EXPECT_FLOAT_EQ(loss("sum_over_batch_size"), 7.0 / 3);
  EXPECT_FLOAT_EQ(loss("sum"), 7);
  EXPECT_FLOAT_EQ(loss("mean_with_sample_weight"), 7.0 / 3);
  EXPECT_FLOAT_EQ(loss("sum_over_batch_size", step_weights), 6.0 / 3);
  EXPECT_FLOAT_EQ(loss("mean_with_sample_weight", step_weights), 6 / 3.5);
  EXPECT_FLOAT_EQ(loss("sum_over_batch_size", weights()), 13.5 / 3);
  y_pred = y_pred.with_mask(zeros_like(mask));
  EXPECT_EQ(loss("sum_over_batch_size"), 0);
}

TEST_F(MaskedSteps, GetNoGradientWhateverTheirTargets) {
  const Tensor z = zeros({2, 3, 1});
  const auto total = [&] { return losses::MeanSquaredError({"sum"})(y_true, z.with_mask(mask)); };
  EXPECT_TRUE(is_close(grad(total, z)[0], Tensor({-2.F, -4.F, 0.F, 0.F, -8.F, 0.F}, {2, 3, 1})));

  const Tensor uniform = softmax(zeros({2, 3, 5})).with_mask(mask);
  for (const Tensor& classes : {y_true, Tensor({{1, 2, -100}, {5, 4, 1000}})}) {
    EXPECT_NEAR(losses::SparseCategoricalCrossentropy()(classes, uniform).item(), std::log(5),
                1e-6);
  }
}

TEST_F(MaskedSteps, CombineWithAnIgnoredClass) {
  const Tensor uniform = zeros({2, 3, 5}).with_mask(mask);
  const losses::SparseCategoricalCrossentropy total({true, -1, "sum"});
  EXPECT_NEAR(total(Tensor({{1, -1, 2}, {3, 4, -1}}), uniform).item(), 2 * std::log(5), 1e-6);
}

TEST_F(MaskedSteps, AreLeftOutOfMetrics) {
  const metrics::MeanAbsoluteError error;
  error.update_state(y_true, y_pred);
  EXPECT_DOUBLE_EQ(error.result().item(), 7.0 / 3);
  error.update_state(y_true, y_pred, step_weights);
  EXPECT_DOUBLE_EQ(error.result().item(), (7 + 6) / (3 + 3.5));

  const AnyMetric accuracy = "accuracy";
  accuracy->update_state(y_true, one_hot(full({2, 3}, 2, DType::int32), 5).with_mask(mask));
  EXPECT_DOUBLE_EQ(accuracy->result().item(), 1.0 / 3);
}

TEST(Losses, WeighRowsEvenWhenThereAreAsManySteps) {
  const Tensor y_true({1.0F, 1.0F, 10.0F, 10.0F}, {2, 2, 1});
  EXPECT_EQ(losses::MeanAbsoluteError({"sum"})(y_true, zeros({2, 2, 1}), weights()).item(), 61);
}

TEST(Losses, RefuseTargetsAndWeightsThatDoNotFit) {
  const auto call = [](const AnyLoss& loss, const Tensor& y_true, const Tensor& w = {}) {
    return [=] { (*loss)(y_true, probabilities(), w); };
  };
  const AnyLoss sparse = "sparse_categorical_crossentropy";
  EXPECT_TRUE(
      throws<ShapeError>(call("mse", zeros({2, 1})), {"MeanSquaredError", "(2, 3)", "(2, 1)"}));
  EXPECT_TRUE(throws<ShapeError>(call("mse", zeros({3})), {"(2, 3)"}));
  EXPECT_TRUE(throws<ShapeError>(call("categorical_crossentropy", labels()), {"use \"sparse_"}));
  EXPECT_TRUE(throws<ShapeError>(call(sparse, one_hots()), {"use \"categorical_"}));
  EXPECT_TRUE(
      throws<ShapeError>(call("mse", one_hots(), ones({2, 3})), {"sample_weight", "(2, 3)"}));
  EXPECT_TRUE(throws<IndexError>(call(sparse, Tensor({0, 3})), {"SparseCategorical", "3"}));
  EXPECT_TRUE(throws<IndexError>(call(sparse, Tensor({0, -1})), {"-1"}));
  EXPECT_TRUE(throws<ValueError>(call(sparse, Tensor({0.0, 0.5})), {"class numbers", "0.5"}));
  EXPECT_TRUE(throws<ValueError>(call(sparse, Tensor({std::nan(""), 1.0})), {"nan"}));
  EXPECT_TRUE(throws<ValueError>(call("mse", Tensor()), {"y_true"}));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        losses::CategoricalCrossentropy()(ones({2, 1}), ones({2, 1}));
      },
      {"binary_crossentropy"}));
}

TEST(Losses, RefuseBadOptions) {
  EXPECT_TRUE(throws<ValueError>([] { losses::MeanSquaredError({"avg"}); }, {"reduction", "avg"}));
  EXPECT_TRUE(throws<ValueError>([] { losses::BinaryCrossentropy({.label_smoothing = 2}); },
                                 {"label_smoothing"}));
}

TEST(Losses, AreComputedInFloat32ForHalfPredictions) {
  const Tensor y_pred = full({1, 1}, 1000, DType::float16);
  EXPECT_TRUE(is_same(losses::MeanSquaredError()(zeros({1, 1}), y_pred), Tensor(1e6F)));
}

// `weighted` is the result after a second batch, which has weights.
TEST(Metrics, GiveKerasNumbersBeforeAndAfterARoundTrip) {
  using namespace metrics;
  const std::vector<KerasCase<Metric>> cases = {
      {"mse", one_hots(), logits(), 2.3020833, 3.2632575},
      {MeanAbsoluteError(), one_hots(), logits(), 1.125, 1.4469697},
      {BinaryCrossentropy({"", true, 0.2}), one_hots(), logits(), 0.87933695, 1.0250311},
      {"categorical_crossentropy", one_hots(), probabilities(), 0.7032485, 0.86078191},
      {SparseCategoricalCrossentropy({"", true}), labels(), logits(), 1.4685246, 1.9760575},
      {BinaryAccuracy({.threshold = 0.3}), one_hots(), probabilities(), 0.83333337, 0.75757581},
      {CategoricalAccuracy(), one_hots(), probabilities(), 0.5, 0.27272728},
      {SparseCategoricalAccuracy(), labels(), probabilities(), 0.5, 0.27272728},
      {Accuracy(), one_hots(), Tensor({{1, 0, 0}, {1, 1, 1}}), 0.66666669, 0.51515156},
      {"accuracy", one_hots(), probabilities(), 0.5, 0.27272728},
      {"acc", labels(), probabilities(), 0.5, 0.27272728},
      {"acc", expand_dims(labels(), -1), probabilities(), 0.5, 0.27272728},
      {"accuracy", labels(), Tensor({0.4F, 0.5F}, {2, 1}), 0.5, 0.27272728},
  };
  for (const KerasCase<Metric>& c : cases) {
    SCOPED_TRACE(to_string(c.object.to_config()));
    for (const AnyMetric& metric : {c.object, AnyMetric::from_config(c.object.to_config())}) {
      metric->update_state(c.y_true, c.y_pred);
      EXPECT_NEAR(metric->result().item(), c.plain, 2e-6);
      metric->update_state(c.y_true, c.y_pred, weights());
      EXPECT_NEAR(metric->result().item(), c.weighted, 2e-6);
      metric->reset_state();
      EXPECT_EQ(metric->result().item(), 0);
    }
  }
}

TEST(Metrics, KeepCountingWhereFloat32WouldStop) {
  const metrics::BinaryAccuracy accuracy;
  accuracy.update_state(ones({1}), ones({1, 1}), full({1}, 1 << 25));
  accuracy.update_state(zeros({1}), ones({1, 1}));
  EXPECT_DOUBLE_EQ(accuracy.result().item(), 33554432.0 / 33554433.0);
}

TEST(Metrics, RefuseTargetsThatDoNotFit) {
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        metrics::CategoricalAccuracy({"top"}).update_state(noise({2, 4}, 1), probabilities());
      },
      {"\"top\"", "(2, 4)"}));
}

}  // namespace
}  // namespace cornu
