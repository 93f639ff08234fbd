#include <cornu/models/losses/crossentropy.h>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/models/losses/internal/crossentropy_fields.h>
#include <cornu/models/losses/internal/targets.h>

namespace cornu::losses {

using internal::smoothed;
using internal::whole_labels;

BinaryCrossentropy::BinaryCrossentropy(const CrossentropyOptions& options)
    : Implements(LossOptions::from(options)), options_(options) {
  check_options();
}

void BinaryCrossentropy::describe(Fields& fields) {
  internal::describe_logits_and_smoothing(fields, options_);
  fields.option("axis", options_.axis);
}

Tensor BinaryCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor targets = smoothed(y_true, options_.label_smoothing, 2);
  return mean(binary_crossentropy(targets, y_pred, options_.from_logits), options_.axis);
}

CategoricalCrossentropy::CategoricalCrossentropy(const CrossentropyOptions& options)
    : Implements(LossOptions::from(options)), options_(options) {
  check_options();
}

void CategoricalCrossentropy::describe(Fields& fields) {
  internal::describe_logits_and_smoothing(fields, options_);
  fields.option("axis", options_.axis);
}

Tensor CategoricalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const std::int64_t classes = y_pred.shape()[options_.axis];
  if (classes < 2) {
    internal::fail<ShapeError>(
        "At least 2 classes are needed, but the predictions have shape {}. For one probability, "
        "use \"binary_crossentropy\".",
        y_pred.shape());
  }
  return categorical_crossentropy(smoothed(y_true, options_.label_smoothing, classes), y_pred,
                                  options_.from_logits, options_.axis);
}

SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(
    const SparseCategoricalCrossentropyOptions& options)
    : Implements(LossOptions::from(options)), options_(options) {
  check_options();
}

void SparseCategoricalCrossentropy::describe(Fields& fields) {
  fields.option("from_logits", options_.from_logits);
  fields.option("ignore_class", options_.ignore_class);
  // Written only when set, as a Keras that lacks these keys refuses them.
  if (fields.loading() || options_.axis != -1) fields.option("axis", options_.axis);
  if (fields.loading() || options_.label_smoothing != 0) {
    internal::describe_fraction(fields, "label_smoothing", options_.label_smoothing);
  }
}

Tensor SparseCategoricalCrossentropy::prepare_targets(const Tensor& y_true,
                                                      const Tensor& y_pred) const {
  return whole_labels(internal::labels_for(y_true, y_pred, options_.axis));
}

Tensor SparseCategoricalCrossentropy::counted_targets(const Tensor& y_true) const {
  return options_.ignore_class ? y_true != *options_.ignore_class : Tensor();
}

Tensor SparseCategoricalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor labels = internal::blank_masked_targets(y_true, counted_targets(y_true));
  const bool from_logits = options_.from_logits;
  const int axis = options_.axis;
  Tensor loss = sparse_categorical_crossentropy(labels, y_pred, from_logits, axis);
  const double smoothing = options_.label_smoothing;
  if (smoothing == 0) return loss;
  const Tensor spread = smoothed(zeros_like(y_pred), smoothing, y_pred.shape()[axis]);
  return loss * (1 - smoothing) + categorical_crossentropy(spread, y_pred, from_logits, axis);
}

}  // namespace cornu::losses
