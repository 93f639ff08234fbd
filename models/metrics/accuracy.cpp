#include <cornu/models/metrics/accuracy.h>

#include <cmath>

#include <cornu/framework/ops.h>
#include <cornu/models/losses/internal/targets.h>

namespace cornu::metrics {

namespace {

Tensor binary_matches(const Tensor& y_true, const Tensor& y_pred, double threshold) {
  return internal::targets_like(y_true, y_pred) == cast(y_pred > threshold, y_pred.dtype());
}

Tensor categorical_matches(const Tensor& y_true, const Tensor& y_pred) {
  return argmax(internal::targets_like(y_true, y_pred), -1) == argmax(y_pred, -1);
}

Tensor sparse_matches(const Tensor& y_true, const Tensor& y_pred) {
  return internal::labels_for(y_true, y_pred, -1) == argmax(y_pred, -1);
}

}  // namespace

void Accuracy::describe(Fields& fields) {
  // Not a key of Keras's. A model's file has the name instead; this serves `recreate`.
  if (fields.loading() || from_shapes_) fields.option("from_shapes", from_shapes_);
}

void Accuracy::requested_as(std::string_view name) {
  Metric::requested_as(name);
  from_shapes_ = true;
}

Tensor Accuracy::call(const Tensor& y_true, const Tensor& y_pred) const {
  if (!from_shapes_) return internal::targets_like(y_true, y_pred) == y_pred;
  const internal::Task task = internal::task_of(y_true, y_pred);
  if (task == internal::Task::binary) return binary_matches(y_true, y_pred, 0.5);
  if (task == internal::Task::categorical) return categorical_matches(y_true, y_pred);
  return sparse_matches(y_true, y_pred);
}

BinaryAccuracy::BinaryAccuracy(const BinaryAccuracyOptions& options)
    : Implements(MetricOptions{options.name}), threshold_(options.threshold) {
  check_options();
}

void BinaryAccuracy::describe(Fields& fields) {
  fields.option("threshold", threshold_);
  fields.check(std::isfinite(threshold_), "threshold", "a finite number", threshold_);
}

Tensor BinaryAccuracy::call(const Tensor& y_true, const Tensor& y_pred) const {
  return binary_matches(y_true, y_pred, threshold_);
}

Tensor CategoricalAccuracy::call(const Tensor& y_true, const Tensor& y_pred) const {
  return categorical_matches(y_true, y_pred);
}

Tensor SparseCategoricalAccuracy::call(const Tensor& y_true, const Tensor& y_pred) const {
  return sparse_matches(y_true, y_pred);
}

}  // namespace cornu::metrics
