#include <cornu/models/metrics/regression.h>

#include <cornu/framework/ops.h>
#include <cornu/layers/internal/norms.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/models/losses/internal/targets.h>
#include <cornu/models/losses/regression.h>
#include <cornu/models/metrics/internal/counting.h>

namespace cornu {

using namespace metrics;
using detail::Similarity;

namespace {

Tensor covariance(const Tensor& a, const Tensor& b, int axis) {
  return mean((a - mean(a, axis, true)) * (b - mean(b, axis, true)), axis);
}

}  // namespace

Tensor RootMeanSquaredError::result() const { return sqrt(MeanOfLoss::result()); }

void Similarity::describe(Fields& fields) { internal::describe_unless(fields, "axis", axis_, -1); }

Tensor CosineSimilarity::call(const Tensor& y_true, const Tensor& y_pred) const {
  return -losses::CosineSimilarity({.axis = axis()}).values(y_true, y_pred);
}

Tensor PearsonCorrelation::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor y = internal::targets_like(y_true, y_pred);
  return covariance(y, y_pred, axis()) / (stddev(y, axis()) * stddev(y_pred, axis()));
}

Tensor ConcordanceCorrelation::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor y = internal::targets_like(y_true, y_pred);
  const Tensor spread = var(y, axis()) + var(y_pred, axis()) + square(mean(y - y_pred, axis()));
  return 2 * covariance(y, y_pred, axis()) / (spread + internal::kKerasEpsilon);
}

R2Score::R2Score(const R2ScoreOptions& options)
    : Implements(MetricOptions{options.name}), options_(options) {
  check_options();
}

void R2Score::describe(Fields& fields) {
  fields.option("class_aggregation", options_.class_aggregation);
  const std::string how = options_.class_aggregation.value_or("uniform_average");
  fields.check(how == "uniform_average" || how == "variance_weighted_average", "class_aggregation",
               R"("uniform_average", "variance_weighted_average" or none)", how);
  fields.option("num_regressors", options_.num_regressors);
  fields.check(options_.num_regressors >= 0, "num_regressors", "at least 0",
               options_.num_regressors);
}

void R2Score::update(const Tensor& y_true, const Tensor& y_pred,
                     const Tensor& sample_weight) const {
  const auto [targets, predictions, weights] = internal::as_table(y_true, y_pred, sample_weight);
  const Tensor y = cast(targets, DType::float64);
  accumulate(squares_, sum(weights * square(y), 0));
  accumulate(sum_, sum(weights * y, 0));
  accumulate(residual_, sum(weights * square(y - predictions), 0));
  accumulate(count_, sum(weights, 0));
  // Keras counts each output of a sample as a sample.
  accumulate(num_samples_, sum(internal::element_weights(y_pred, y_pred.mask(), {}) != 0));
}

Tensor R2Score::result() const {
  const Tensor variation = squares_ - divide_no_nan(square(sum_), count_);
  Tensor score = where(count_ == 0, 0, 1 - residual_ / variation);
  score = where(isinf(score), 0, score);
  if (options_.class_aggregation == "uniform_average") {
    score = mean(score);
  } else if (options_.class_aggregation) {
    score = divide_no_nan(sum(variation * score), sum(variation));
  }
  if (options_.num_regressors == 0) return score;
  const Tensor freedom = num_samples_ - options_.num_regressors - 1;
  return where(freedom > 0, 1 - (1 - score) * (num_samples_ - 1) / freedom, score);
}

}  // namespace cornu
