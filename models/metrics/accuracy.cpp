#include <cornu/models/metrics/accuracy.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include <cornu/framework/ops.h>
#include <cornu/layers/internal/option_rules.h>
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

Tensor is_in_top(const Tensor& labels, const Tensor& scores, std::int64_t k) {
  // A label out of range, as padding may be, is never among the best; nor is a score of NaN.
  const Tensor is_own = one_hot(labels, scores.shape().back(), -1, DType::bool_) & ~isnan(scores);
  const Tensor own = max(where(is_own, scores, -std::numeric_limits<double>::infinity()), -1, true);
  return any(is_own, -1) & (sum(scores > own, -1) < k);
}

void describe_k(Fields& fields, std::int64_t& k) {
  fields.option("k", k);
  fields.check(k > 0, "k", "at least 1", k);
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

TopKCategoricalAccuracy::TopKCategoricalAccuracy(const TopKCategoricalAccuracyOptions& options)
    : Implements(MetricOptions{options.name}), k_(options.k) {
  check_options();
}

void TopKCategoricalAccuracy::describe(Fields& fields) { describe_k(fields, k_); }

Tensor TopKCategoricalAccuracy::call(const Tensor& y_true, const Tensor& y_pred) const {
  return is_in_top(argmax(internal::targets_like(y_true, y_pred), -1), y_pred, k_);
}

SparseTopKCategoricalAccuracy::SparseTopKCategoricalAccuracy(
    const SparseTopKCategoricalAccuracyOptions& options)
    : Implements(MetricOptions{options.name}),
      k_(options.k),
      from_sorted_ids_(options.from_sorted_ids) {
  check_options();
}

void SparseTopKCategoricalAccuracy::describe(Fields& fields) {
  describe_k(fields, k_);
  internal::describe_unless(fields, "from_sorted_ids", from_sorted_ids_, false);
}

Tensor SparseTopKCategoricalAccuracy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor labels = internal::labels_for(y_true, y_pred, -1);
  if (!from_sorted_ids_) return is_in_top(labels, y_pred, k_);
  const Tensor best = y_pred[{kEllipsis, Slice{0, std::min(k_, y_pred.shape().back())}}];
  return any(best == expand_dims(labels, -1), -1);
}

}  // namespace cornu::metrics
