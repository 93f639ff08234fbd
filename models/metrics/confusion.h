#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cornu/layers/one_or_more.h>
#include <cornu/models/metrics/metric.h>

namespace cornu {
namespace metrics {

/// The options of TruePositives, FalsePositives, TrueNegatives and FalseNegatives.
struct CountOptions {
  /// A prediction above a threshold is a yes. By default 0.5; several give a result for each.
  OneOrMore<double> thresholds = {};
  std::string name = {};
};

/// The options of Precision and Recall.
struct RateOptions {
  /// A prediction above a threshold is a yes. By default 0.5; several give a result for each.
  OneOrMore<double> thresholds = {};
  /// If set, only the `top_k` highest outputs can be a yes, and by default all of those are.
  std::optional<std::int64_t> top_k = {};
  /// If set, only this output counts.
  std::optional<std::int64_t> class_id = {};
  std::string name = {};
};

/// The options of PrecisionAtRecall and the three metrics like it.
struct ConstrainedRateOptions {
  std::int64_t num_thresholds = 200;
  /// If set, only this output counts.
  std::optional<std::int64_t> class_id = {};
  std::string name = {};
};

}  // namespace metrics

namespace detail {

/// The base of the metrics that count right and wrong answers to yes-or-no questions. Each element
/// of a prediction is an answer, and a target other than 0 is a yes.
class ConfusionMetric : public Metric {
 protected:
  /// What to count.
  struct Plan {
    /// If empty, there are `steps` of them, evenly spaced from 0 to 1.
    std::vector<double> thresholds = {};
    std::int64_t steps = 0;
    /// Whether the first of those is just below 0, and so lets all through.
    bool starts_below_zero = false;
    std::optional<std::int64_t> top_k = {};
    std::optional<std::int64_t> class_id = {};
    bool from_logits = false;
    /// Whether each output has counts of its own.
    bool per_output = false;
    std::vector<double> output_weights = {};
  };
  /// Each has a row for each threshold.
  struct Counts {
    Tensor true_positives, false_positives, true_negatives, false_negatives;

    Tensor precision() const;
    Tensor recall() const;
    Tensor specificity() const;
  };

  using Metric::Metric;

  virtual Plan plan() const = 0;
  Counts counts() const;
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) const override;

 private:
  Weight true_positives_ = add_variable("true_positives");
  Weight false_positives_ = add_variable("false_positives");
  Weight true_negatives_ = add_variable("true_negatives");
  Weight false_negatives_ = add_variable("false_negatives");
};

/// The base of the metrics that give a result for each of their thresholds.
class ThresholdMetric : public ConfusionMetric {
 protected:
  explicit ThresholdMetric(const metrics::CountOptions& options);
  explicit ThresholdMetric(const metrics::RateOptions& options);

  void describe(Fields& fields) override;
  Plan plan() const override;

 private:
  metrics::RateOptions options_;
  bool is_rate_ = true;
};

/// The base of the metrics that give one rate's best value, over the thresholds at which another
/// rate is at least as high as asked. If there is no such threshold, they give 0.
class ConstrainedRate : public ConfusionMetric {
 public:
  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  ConstrainedRate(const char* key, double least, const metrics::ConstrainedRateOptions& options);

  void describe(Fields& fields) override;
  Plan plan() const override;
  Tensor best(const Tensor& rate, const Tensor& constrained) const;

 private:
  const char* key_;
  double least_;
  metrics::ConstrainedRateOptions options_;
};

}  // namespace detail

namespace metrics {

/// How often a yes was rightly predicted.
class TruePositives : public Implements<TruePositives, detail::ThresholdMetric> {
 public:
  explicit TruePositives(const CountOptions& options = {}) : Implements(options) {
    check_options();
  }

  Tensor result() const override;
  MetricDirection direction() const override { return MetricDirection::up; }
};

/// How often a yes was wrongly predicted.
class FalsePositives : public Implements<FalsePositives, detail::ThresholdMetric> {
 public:
  explicit FalsePositives(const CountOptions& options = {}) : Implements(options) {
    check_options();
  }

  Tensor result() const override;
  MetricDirection direction() const override { return MetricDirection::down; }
};

/// How often a no was rightly predicted.
class TrueNegatives : public Implements<TrueNegatives, detail::ThresholdMetric> {
 public:
  explicit TrueNegatives(const CountOptions& options = {}) : Implements(options) {
    check_options();
  }

  Tensor result() const override;
  MetricDirection direction() const override { return MetricDirection::up; }
};

/// How often a no was wrongly predicted.
class FalseNegatives : public Implements<FalseNegatives, detail::ThresholdMetric> {
 public:
  explicit FalseNegatives(const CountOptions& options = {}) : Implements(options) {
    check_options();
  }

  Tensor result() const override;
  MetricDirection direction() const override { return MetricDirection::down; }
};

/// The share of the predicted yeses that are right.
class Precision : public Implements<Precision, detail::ThresholdMetric> {
 public:
  explicit Precision(const RateOptions& options = {}) : Implements(options) { check_options(); }

  Tensor result() const override;
  MetricDirection direction() const override { return MetricDirection::up; }
};

/// The share of the true yeses that are found.
class Recall : public Implements<Recall, detail::ThresholdMetric> {
 public:
  explicit Recall(const RateOptions& options = {}) : Implements(options) { check_options(); }

  Tensor result() const override;
  MetricDirection direction() const override { return MetricDirection::up; }
};

/// The best precision among the thresholds whose recall is at least `recall`, or else 0.
class PrecisionAtRecall : public Implements<PrecisionAtRecall, detail::ConstrainedRate> {
 public:
  explicit PrecisionAtRecall(double recall, const ConstrainedRateOptions& options = {})
      : Implements("recall", recall, options) {
    check_options();
  }
  explicit PrecisionAtRecall(Blank /*unused*/) : PrecisionAtRecall(0.0) {}

  Tensor result() const override;
};

/// The best recall among the thresholds whose precision is at least `precision`, or else 0.
class RecallAtPrecision : public Implements<RecallAtPrecision, detail::ConstrainedRate> {
 public:
  explicit RecallAtPrecision(double precision, const ConstrainedRateOptions& options = {})
      : Implements("precision", precision, options) {
    check_options();
  }
  explicit RecallAtPrecision(Blank /*unused*/) : RecallAtPrecision(0.0) {}

  Tensor result() const override;
};

/// The best recall among the thresholds that find at least `specificity` of the true noes, or else
/// 0.
class SensitivityAtSpecificity
    : public Implements<SensitivityAtSpecificity, detail::ConstrainedRate> {
 public:
  explicit SensitivityAtSpecificity(double specificity, const ConstrainedRateOptions& options = {})
      : Implements("specificity", specificity, options) {
    check_options();
  }
  explicit SensitivityAtSpecificity(Blank /*unused*/) : SensitivityAtSpecificity(0.0) {}

  Tensor result() const override;
};

/// The best share of the true noes found, among the thresholds whose recall is at least
/// `sensitivity`, or else 0.
class SpecificityAtSensitivity
    : public Implements<SpecificityAtSensitivity, detail::ConstrainedRate> {
 public:
  explicit SpecificityAtSensitivity(double sensitivity, const ConstrainedRateOptions& options = {})
      : Implements("sensitivity", sensitivity, options) {
    check_options();
  }
  explicit SpecificityAtSensitivity(Blank /*unused*/) : SpecificityAtSensitivity(0.0) {}

  Tensor result() const override;
};

}  // namespace metrics
}  // namespace cornu
