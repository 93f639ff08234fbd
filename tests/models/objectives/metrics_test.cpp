#include <cmath>
#include <string>
#include <vector>

#include <cornu/layers/internal/held_function.h>
#include <cornu/models/losses/regression.h>
#include <cornu/models/metrics/accuracy.h>
#include <cornu/models/metrics/auc.h>
#include <cornu/models/metrics/f_score.h>
#include <cornu/models/metrics/internal/saved_forms.h>
#include <cornu/models/metrics/iou.h>
#include <cornu/models/metrics/reduction.h>
#include <cornu/tests/models/objectives/samples.h>

namespace cornu::test {
namespace {

struct MetricCase {
  const char *class_name, *options, *y_true, *y_pred;
  std::vector<double> plain;
  std::vector<double> weighted;  ///< After the same batch once more, with weights.
};

// From Keras 3.15.
const MetricCase kMetrics[] = {
    {"RootMeanSquaredError", "", "reals", "logits", {1.757299}, {1.760375}},
    {"MeanAbsolutePercentageError", "", "reals", "logits", {224.5558}, {225.1416}},
    {"MeanSquaredLogarithmicError", "", "reals", "logits", {0.3662391}, {0.3656985}},
    {"LogCoshError", "", "reals", "logits", {0.9192093}, {0.9217851}},
    {"CosineSimilarity", "", "reals", "logits", {0.01121257}, {0.003001567}},
    {"PearsonCorrelation", "", "reals", "logits", {-0.003517479}, {-0.01849815}},
    {"ConcordanceCorrelation", "", "reals", "logits", {-0.01243734}, {-0.02065204}},
    {"R2Score", "", "reals", "logits", {-1.758506}, {-1.794594}},
    {"R2Score",
     R"("class_aggregation": null)",
     "reals",
     "logits",
     {-1.860618, -2.037252, -1.618912, -1.517241},
     {-1.618776, -2.484022, -1.158775, -1.916804}},
    {"R2Score",
     R"("class_aggregation": "variance_weighted_average", "num_regressors": 3)",
     "reals",
     "logits",
     {-1.929192},
     {-1.854342}},
    {"Hinge", "", "multi_hot", "logits", {1.242017}, {1.23752}},
    {"SquaredHinge", "", "multi_hot", "logits", {2.878156}, {2.853245}},
    {"CategoricalHinge", "", "one_hot", "logits", {2.466548}, {2.50111}},
    {"KLDivergence", "", "one_hot", "softmax", {2.048167}, {2.077034}},
    {"Poisson", "", "multi_hot", "sigmoid", {0.9305907}, {0.9124532}},
    {"SparseCategoricalCrossentropy",
     R"("ignore_class": 1)",
     "labels",
     "softmax",
     {1.638579},
     {2.120264}},
    {"TopKCategoricalAccuracy", R"("k": 2)", "one_hot", "logits", {0.5833333}, {0.5555556}},
    {"SparseTopKCategoricalAccuracy", R"("k": 3)", "labels", "logits", {0.75}, {0.75}},
    {"SparseTopKCategoricalAccuracy",
     R"("k": 2, "from_sorted_ids": true)",
     "labels",
     "ranked",
     {0.5833333},
     {0.5555556}},
    {"TruePositives", "", "multi_hot", "sigmoid", {13}, {40}},
    {"FalsePositives", R"("thresholds": [0.7, 0.2])", "multi_hot", "sigmoid", {11, 13}, {34, 38}},
    {"TrueNegatives", R"("thresholds": 0.3)", "multi_hot", "sigmoid", {11}, {34}},
    {"FalseNegatives", "", "multi_hot", "sigmoid", {12}, {34}},
    {"Precision", "", "multi_hot", "sigmoid", {0.52}, {0.5263158}},
    {"Precision", R"("top_k": 2, "class_id": 1)", "multi_hot", "sigmoid", {0.6}, {0.5}},
    {"Recall",
     R"("thresholds": [0.3, 0.8], "top_k": 1)",
     "multi_hot",
     "sigmoid",
     {0.08, 0.08},
     {0.05405406, 0.05405406}},
    {"PrecisionAtRecall", R"("recall": 0.6)", "multi_hot", "sigmoid", {0.6315789}, {0.6380953}},
    {"RecallAtPrecision", R"("precision": 0.5, "class_id": 2)", "multi_hot", "sigmoid", {1}, {1}},
    {"SensitivityAtSpecificity",
     R"("specificity": 0.4, "num_thresholds": 7)",
     "multi_hot",
     "sigmoid",
     {0.68},
     {0.7297297}},
    {"SpecificityAtSensitivity",
     R"("sensitivity": 0.3, "num_thresholds": 1)",
     "multi_hot",
     "sigmoid",
     {0.4782609},
     {0.4857143}},
    {"AUC", "", "multi_hot", "sigmoid", {0.4921739}, {0.4928571}},
    {"AUC",
     R"("curve": "PR", "num_thresholds": 9)",
     "multi_hot",
     "sigmoid",
     {0.4543175},
     {0.4512206}},
    {"AUC",
     R"("curve": "pr", "summation_method": "minoring")",
     "multi_hot",
     "sigmoid",
     {0.4452327},
     {0.441132}},
    {"AUC", R"("curve": "PRGAIN")", "multi_hot", "sigmoid", {0.2159582}, {0.2269438}},
    {"AUC",
     R"("thresholds": [0.8, 0.3, 0.45], "summation_method": "majoring")",
     "multi_hot",
     "sigmoid",
     {0.5756522},
     {0.5598455}},
    {"AUC", R"("label_weights": [1, 2, 0, 4])", "multi_hot", "sigmoid", {0.4916619}, {0.4911891}},
    {"AUC",
     R"("multi_label": true, "thresholds": [0.8, 0.3, 0.45], "label_weights": [1, 2, 0, 4])",
     "multi_hot",
     "sigmoid",
     {0.4795918},
     {0.4808035}},
    {"AUC",
     R"("multi_label": true, "num_labels": 4, "curve": "PR")",
     "multi_hot",
     "sigmoid",
     {0.4659797},
     {0.4577839}},
    {"AUC", R"("multi_label": true)", "multi_hot", "sigmoid", {0.4894841}, {0.4898823}},
    {"F1Score",
     R"("average": "micro", "threshold": 0.4)",
     "multi_hot",
     "sigmoid",
     {0.5769231},
     {0.6075948}},
    {"FBetaScore",
     R"("average": "weighted", "beta": 2.0, "threshold": 0.6)",
     "multi_hot",
     "sigmoid",
     {0.3718029},
     {0.3355106}},
    {"BinaryIoU",
     R"("threshold": 0.3, "target_class_ids": [1])",
     "multi_hot",
     "sigmoid",
     {0.5135134},
     {0.5363636}},
    {"AUC", R"("from_logits": true)", "multi_hot", "logits", {0.4921739}, {0.4928571}},
    {"F1Score", "", "one_hot", "softmax", {0, 0.2857142, 0, 0.8}, {0, 0.2857142, 0, 0.8}},
    {"F1Score", R"("average": "macro")", "one_hot", "softmax", {0.2714285}, {0.2714285}},
    {"IoU",
     R"("num_classes": 4, "target_class_ids": [0, 1, 3])",
     "labels",
     "guesses",
     {0.2777778},
     {0.2777778}},
    {"MeanIoU",
     R"("num_classes": 6, "ignore_class": 1, "sparse_y_pred": false)",
     "labels",
     "logits",
     {0.1666667},
     {0.1666667}},
    {"OneHotIoU",
     R"("num_classes": 4, "target_class_ids": [1, 3])",
     "one_hot",
     "softmax",
     {0.4166667},
     {0.4166667}},
    {"OneHotMeanIoU",
     R"("num_classes": 4, "sparse_y_pred": true)",
     "one_hot",
     "guesses",
     {0.2083333},
     {0.2083333}},
};

testing::AssertionResult gives(const AnyMetric& metric, const std::vector<double>& values) {
  const Tensor want(values);
  return is_close(metric->result(), values.size() == 1 ? want[0] : want)
         << to_string(metric.to_config());
}

TEST(EveryMetric, GivesKerasNumbersAfterARoundTripAndAfterAReset) {
  for (const MetricCase& c : kMetrics) {
    const AnyMetric metric = reloaded(make<Metric>(c.class_name, c.options));
    const Tensor y_true = sample(c.y_true), y_pred = sample(c.y_pred);
    EXPECT_FALSE(any(metric->result()).item<bool>()) << c.class_name;
    metric->update_state(y_true, y_pred);
    metric->update_state(y_true, y_pred, sample_weights());
    EXPECT_TRUE(gives(metric, c.weighted));
    metric->reset_state();
    metric->update_state(y_true, y_pred);
    EXPECT_TRUE(gives(metric, c.plain));
  }
}

TEST(EveryMetric, TakesNoNoticeOfMaskedStepsAndWeighsTheOthers) {
  const double nan = std::nan("");
  for (const MetricCase& c : kMetrics) {
    const Tensor y_true = sample(c.y_true), y_pred = sample(c.y_pred);
    const AnyMetric flat = make<Metric>(c.class_name, c.options), padded = flat.recreate();
    flat->update_state(y_true, y_pred, sample_weights());
    padded->update_state(as_padded_steps(y_true, y_true.rank() == 1 ? 2 : nan),
                         as_padded_steps(y_pred, nan),
                         squeeze(as_padded_steps(sample_weights(), nan), -1));
    EXPECT_TRUE(gives(padded, flat->result().to_vector<double>()));
  }
}

TEST(EveryMetric, GoesOnFromRestoredVariables) {
  for (const MetricCase& c : kMetrics) {
    const AnyMetric first = make<Metric>(c.class_name, c.options), second = first.recreate();
    const Tensor y_true = sample(c.y_true), y_pred = sample(c.y_pred);
    first->update_state(y_true, y_pred);
    second->set_variables(first->variables());
    second->update_state(y_true, y_pred, sample_weights());
    EXPECT_TRUE(gives(second, c.weighted));
    EXPECT_TRUE(gives(first, c.plain));
  }
}

TEST(Metrics, KnowWhichWayIsBetter) {
  for (const char* name : {"acc", "auc", "f1_score", "r2_score", "recall", "cosine_similarity"}) {
    EXPECT_EQ(AnyMetric(name)->direction(), MetricDirection::up) << name;
  }
  for (const char* name : {"mse", "bce", "huber", "root_mean_squared_error", "false_negatives"}) {
    EXPECT_EQ(AnyMetric(name)->direction(), MetricDirection::down) << name;
  }
}

TEST(Metrics, MayBeAnyLossByName) {
  const Tensor y_true = sample("one_hot"), y_pred = sample("softmax");
  for (const char* name :
       {"huber", "log_cosh", "kld", "dice", "tversky", "categorical_focal_crossentropy", "ce"}) {
    const AnyMetric metric =
        internal::read_object<Metric>(internal::name_or_object(AnyMetric(name)));
    metric->update_state(y_true, y_pred);
    EXPECT_TRUE(gives(metric, {(*AnyLoss(name))(y_true, y_pred).item()}));
    EXPECT_EQ(metric->name(), name);
  }
}

TEST(Metrics, ReadALossOrItsFunctionAsKerasDoes) {
  const AnyMetric object =
      internal::read_object<Metric>(AnyLoss(losses::MeanAbsoluteError()).to_config());
  const AnyMetric function =
      internal::read_object<Metric>(internal::function_config("builtins", "mean_absolute_error"));
  for (const AnyMetric& metric : {object, function}) {
    metric->update_state(zeros({3}), ones({3, 1}));
    metric->update_state(zeros({1}), full({1, 1}, 5));
  }
  EXPECT_TRUE(gives(object, {3}));  // The mean of the batches.
  EXPECT_TRUE(gives(function, {2}));
  EXPECT_EQ(internal::read_object<Metric>(object.to_config()).to_config(), object.to_config());

  const AnyMetric negated =
      internal::read_object<Metric>(internal::function_config("builtins", "cosine_similarity"));
  negated->update_state(ones({1, 2}), ones({1, 2}));
  EXPECT_TRUE(gives(negated, {-1}));
}

TEST(Metrics, MayBeLambdas) {
  const AnyMetric over = [](const Tensor& y, const Tensor& p) { return p > y; };
  over->update_state(zeros({4}), Tensor({1, -1, 1, 1}, {4, 1}));
  EXPECT_TRUE(gives(over, {0.75}));
  EXPECT_EQ(over->direction(), MetricDirection::unknown);
  const AnyMetric fresh = over.recreate();
  fresh->update_state(zeros({1}), ones({1, 1}));
  EXPECT_TRUE(gives(fresh, {1}));
}

TEST(Metrics, AverageOrSumPlainValues) {
  const metrics::Mean average;
  const metrics::Sum total;
  const Tensor values({{1.F, 3.F}, {5.F, 7.F}}), weights({3, 1});
  average.update_state(values, weights);
  average.update_state(Tensor(8.F));
  total.update_state(values, weights);
  total.update_state(Tensor(8.F));
  EXPECT_TRUE(gives(average, {4}));
  EXPECT_TRUE(gives(total, {32}));
  EXPECT_TRUE(throws<ValueError>([&] { AnyMetric(average)->update_state(values, values, {}); },
                                 {"compile"}));
}

TEST(Metrics, CountAScoreOnAThresholdAsANo) {
  const metrics::AUC area({.num_thresholds = 3});
  area.update_state(Tensor({0, 0, 1, 1}), Tensor({0.F, 0.5F, 0.3F, 0.9F}));
  EXPECT_TRUE(gives(area, {0.75}));
  const metrics::Precision best_two({.top_k = 2});
  best_two.update_state(Tensor({0, 1, 1, 0}), Tensor({0.1F, 0.2F, 0.8F, 0.9F}));
  EXPECT_TRUE(gives(best_two, {0.5}));
}

TEST(Metrics, RefuseBadOptionsAndShapes) {
  using namespace metrics;
  EXPECT_TRUE(throws<ValueError>([] { Precision({.thresholds = 1.5}); }, {"Precision", "1.5"}));
  EXPECT_TRUE(throws<ValueError>([] { AUC({.curve = "DET"}); }, {"curve", "DET"}));
  EXPECT_TRUE(throws<ValueError>([] { F1Score({.average = "mean"}); }, {"average", "macro"}));
  EXPECT_TRUE(throws<ValueError>([] { IoU(2, {0, 2}); }, {"target_class_ids"}));
  EXPECT_TRUE(throws<ValueError>([] { AnyMetric("precision_at_recall"); }, {"recall", "missing"}));
  const auto update = [](const AnyMetric& metric) {
    return [metric] { metric->update_state(ones({2, 3}), ones({2, 3})); };
  };
  EXPECT_TRUE(throws<IndexError>(update(Recall({.class_id = 3})), {"recall", "class_id"}));
  EXPECT_TRUE(throws<ShapeError>(update(AUC({.label_weights = {1, 2}})), {"2 outputs"}));
  const F1Score score;
  score.update_state(ones({2, 4}), ones({2, 4}));
  EXPECT_TRUE(throws<ShapeError>(update(score), {"(4,)", "(3,)"}));
}

TEST(TopKCategoricalAccuracy, TakesKFromItsOptions) {
  const Tensor scores({0.5F, 0.3F, 0.2F}, {1, 3});
  for (const int k : {1, 2}) {
    const metrics::TopKCategoricalAccuracy dense({.k = k});
    const metrics::SparseTopKCategoricalAccuracy sparse({.k = k});
    dense.update_state(Tensor({0.F, 1.F, 0.F}, {1, 3}), scores);
    sparse.update_state(ones({1}), scores);
    EXPECT_EQ(dense.result().item(), k - 1);
    EXPECT_EQ(sparse.result().item(), k - 1);
  }
}

}  // namespace
}  // namespace cornu::test
