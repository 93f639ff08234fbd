#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/models/metrics/reduction.h>

namespace cornu {
namespace metrics {

/// The mean of (y_true - y_pred)^2. Also "mse".
class MeanSquaredError : public Implements<MeanSquaredError, detail::MeanOfLoss> {
 public:
  explicit MeanSquaredError(const MetricOptions& options = {}) : Implements(options, "mse") {}
};

/// The root of the mean of (y_true - y_pred)^2.
class RootMeanSquaredError : public Implements<RootMeanSquaredError, detail::MeanOfLoss> {
 public:
  explicit RootMeanSquaredError(const MetricOptions& options = {}) : Implements(options, "mse") {}

  Tensor result() const override;
};

/// The mean of |y_true - y_pred|. Also "mae".
class MeanAbsoluteError : public Implements<MeanAbsoluteError, detail::MeanOfLoss> {
 public:
  explicit MeanAbsoluteError(const MetricOptions& options = {}) : Implements(options, "mae") {}
};

/// The mean of 100 * |y_true - y_pred| / |y_true|. Also "mape".
class MeanAbsolutePercentageError
    : public Implements<MeanAbsolutePercentageError, detail::MeanOfLoss> {
 public:
  explicit MeanAbsolutePercentageError(const MetricOptions& options = {})
      : Implements(options, "mape") {}
};

/// The mean of (log(1 + y_true) - log(1 + y_pred))^2. Also "msle".
class MeanSquaredLogarithmicError
    : public Implements<MeanSquaredLogarithmicError, detail::MeanOfLoss> {
 public:
  explicit MeanSquaredLogarithmicError(const MetricOptions& options = {})
      : Implements(options, "msle") {}
};

/// The mean of log(cosh(y_pred - y_true)).
class LogCoshError : public Implements<LogCoshError, detail::MeanOfLoss> {
 public:
  explicit LogCoshError(const MetricOptions& options = {}) : Implements(options, "log_cosh") {}

 protected:
  std::string default_name() const override { return "logcosh"; }
};

/// The options of CosineSimilarity, PearsonCorrelation and ConcordanceCorrelation.
struct SimilarityOptions {
  std::string name = {};
  int axis = -1;
};

}  // namespace metrics

namespace detail {

/// The base of the metrics that compare a target and a prediction as vectors along `axis`.
class Similarity : public MeanMetric {
 public:
  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  explicit Similarity(const metrics::SimilarityOptions& options)
      : MeanMetric({options.name}), axis_(options.axis) {}

  void describe(Fields& fields) override;
  int axis() const { return axis_; }

 private:
  int axis_;
};

}  // namespace detail

namespace metrics {

/// The cosine of the angle between target and prediction. Unlike the loss, it is not negated.
class CosineSimilarity : public Implements<CosineSimilarity, detail::Similarity> {
 public:
  explicit CosineSimilarity(const SimilarityOptions& options = {}) : Implements(options) {}

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The covariance of target and prediction, over the product of their standard deviations.
class PearsonCorrelation : public Implements<PearsonCorrelation, detail::Similarity> {
 public:
  explicit PearsonCorrelation(const SimilarityOptions& options = {}) : Implements(options) {}

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// A correlation that a difference in mean or scale lowers too.
class ConcordanceCorrelation : public Implements<ConcordanceCorrelation, detail::Similarity> {
 public:
  explicit ConcordanceCorrelation(const SimilarityOptions& options = {}) : Implements(options) {}

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The options of R2Score.
struct R2ScoreOptions {
  /// "uniform_average", "variance_weighted_average", or none for a score for each output.
  std::optional<std::string> class_aggregation = "uniform_average";
  /// Above 0, the score is adjusted for that many regressors.
  std::int64_t num_regressors = 0;
  std::string name = {};
};

/// The share of the targets' variance that the predictions explain.
class R2Score : public MetricOf<R2Score> {
 public:
  explicit R2Score(const R2ScoreOptions& options = {});

  Tensor result() const override;
  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  void describe(Fields& fields) override;
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) const override;

 private:
  R2ScoreOptions options_;
  Weight num_samples_ = add_variable("num_samples");
  Weight squares_ = add_variable("squared_sum");
  Weight sum_ = add_variable("sum");
  Weight residual_ = add_variable("residual");
  Weight count_ = add_variable("count");
};

}  // namespace metrics
}  // namespace cornu
