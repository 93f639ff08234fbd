#include <cornu/models/metrics/crossentropy.h>

#include <cornu/models/losses/crossentropy.h>
#include <cornu/models/losses/internal/crossentropy_fields.h>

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
  fields.fixed("ignore_class");
}

Tensor SparseCategoricalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const losses::SparseCategoricalCrossentropy loss(
      {.from_logits = options_.from_logits, .axis = options_.axis});
  return loss.values(y_true, y_pred);
}

}  // namespace cornu::metrics
