#include <cornu/models/losses/regression.h>

#include <numbers>

#include <cornu/framework/ops.h>
#include <cornu/layers/internal/norms.h>
#include <cornu/layers/internal/option_rules.h>

namespace cornu::losses {

using internal::kKerasEpsilon;

Tensor MeanSquaredError::call(const Tensor& y_true, const Tensor& y_pred) const {
  return mean(square(y_pred - y_true), -1);
}

Tensor MeanAbsoluteError::call(const Tensor& y_true, const Tensor& y_pred) const {
  return mean(abs(y_pred - y_true), -1);
}

Tensor MeanAbsolutePercentageError::call(const Tensor& y_true, const Tensor& y_pred) const {
  return 100 * mean(abs(y_true - y_pred) / maximum(abs(y_true), kKerasEpsilon), -1);
}

Tensor MeanSquaredLogarithmicError::call(const Tensor& y_true, const Tensor& y_pred) const {
  const auto scaled = [](const Tensor& y) { return log1p(maximum(y, kKerasEpsilon)); };
  return mean(square(scaled(y_pred) - scaled(y_true)), -1);
}

Tensor LogCosh::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor error = y_pred - y_true;
  return mean(error + softplus(-2 * error) - std::numbers::ln2, -1);
}

Huber::Huber(const HuberOptions& options)
    : Implements(LossOptions::from(options)), options_(options) {
  check_options();
}

void Huber::describe(Fields& fields) {
  internal::describe_unless(fields, "delta", options_.delta, 1.0);
  fields.check(options_.delta > 0, "delta", "above 0", options_.delta);
}

Tensor Huber::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor error = abs(y_pred - y_true);
  const Tensor curved = minimum(error, options_.delta);
  return mean(curved * (error - 0.5 * curved), -1);
}

CosineSimilarity::CosineSimilarity(const CosineSimilarityOptions& options)
    : Implements(LossOptions::from(options)), options_(options) {
  check_options();
}

void CosineSimilarity::describe(Fields& fields) {
  internal::describe_unless(fields, "axis", options_.axis, -1);
}

Tensor CosineSimilarity::call(const Tensor& y_true, const Tensor& y_pred) const {
  const int axis = options_.axis;
  return -sum(internal::unit_length(y_true, axis) * internal::unit_length(y_pred, axis), axis);
}

}  // namespace cornu::losses
