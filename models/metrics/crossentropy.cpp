#include <cornu/models/metrics/crossentropy.h>

#include <cornu/framework/ops/logic.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/models/losses/crossentropy.h>
#include <cornu/models/losses/internal/crossentropy_fields.h>
#include <cornu/models/losses/internal/targets.h>

namespace cornu::metrics {

BinaryCrossentropy::BinaryCrossentropy(const BinaryCrossentropyOptions& options)
    : Implements(MetricOptions{options.name}), options_(options) {
  check_options();
}

void BinaryCrossentropy::describe(Fields& fields) {
  internal::describe_logits_and_smoothing(fields, options_);
}

Tensor BinaryCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const losses::BinaryCrossentropy loss({options_.from_logits, options_.label_smoothing});
  return loss.values(y_true, y_pred);
}

CategoricalCrossentropy::CategoricalCrossentropy(const CategoricalCrossentropyOptions& options)
    : Implements(MetricOptions{options.name}), options_(options) {
  check_options();
}

void CategoricalCrossentropy::describe(Fields& fields) {
  internal::describe_logits_and_smoothing(fields, options_);
  fields.option("axis", options_.axis);
}

Tensor CategoricalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const losses::CategoricalCrossentropy loss(
      {options_.from_logits, options_.label_smoothing, options_.axis});
  return loss.values(y_true, y_pred);
}

SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(
    const SparseCategoricalCrossentropyOptions& options)
    : Implements(MetricOptions{options.name}), options_(options) {}

void SparseCategoricalCrossentropy::describe(Fields& fields) {
  fields.option("from_logits", options_.from_logits);
  fields.option("axis", options_.axis);
  internal::describe_unless(fields, "ignore_class", options_.ignore_class, {});
}

Tensor SparseCategoricalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const losses::SparseCategoricalCrossentropy loss({.from_logits = options_.from_logits,
                                                    .ignore_class = options_.ignore_class,
                                                    .axis = options_.axis});
  return loss.values(y_true, y_pred);
}

void SparseCategoricalCrossentropy::update(const Tensor& y_true, const Tensor& y_pred,
                                           const Tensor& sample_weight) const {
  Tensor counted = y_pred.mask();
  if (options_.ignore_class && (counted.defined() || sample_weight.defined())) {
    const Tensor kept =
        internal::labels_for(y_true, y_pred, options_.axis) != *options_.ignore_class;
    counted = counted.defined() ? internal::mask_for(counted, kept.shape()) & kept : kept;
  }
  count(call(y_true, y_pred), counted, sample_weight);
}

}  // namespace cornu::metrics
