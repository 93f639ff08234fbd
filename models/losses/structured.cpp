#include <cornu/models/losses/structured.h>

#include <cornu/framework/internal/masked_ctc.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/norms.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/models/losses/internal/targets.h>

namespace cornu::losses {

using internal::kKerasEpsilon;

namespace {

struct Overlap {
  Tensor shared, targets, predictions;
};

Overlap overlap(const Tensor& y_true, const Tensor& y_pred, const std::vector<int>& axis) {
  const Axes axes = internal::axes_or_all(axis);
  const Tensor target = internal::blank_masked_targets(y_true, y_pred.mask());
  const Tensor prediction = internal::blank_masked_targets(y_pred, y_pred.mask());
  return {sum(target * prediction, axes), sum(target, axes), sum(prediction, axes)};
}

Tensor rivals(const Tensor& labels) { return expand_dims(labels, 1) != labels; }

}  // namespace

Tensor CTC::prepare_targets(const Tensor& y_true, const Tensor& /*y_pred*/) const {
  return internal::whole_labels(y_true);
}

Tensor CTC::call(const Tensor& y_true, const Tensor& y_pred) const {
  return internal::masked_ctc_loss(y_true, y_pred, sum(y_true != 0, -1), y_pred.mask(), 0);
}

Dice::Dice(const DiceOptions& options) : Implements(LossOptions::from(options)), options_(options) {
  check_options();
}

void Dice::describe(Fields& fields) { fields.option("axis", options_.axis); }

Tensor Dice::call(const Tensor& y_true, const Tensor& y_pred) const {
  const auto [shared, targets, predictions] = overlap(y_true, y_pred, options_.axis);
  return 1 - 2 * shared / (targets + predictions + kKerasEpsilon);
}

Tversky::Tversky(const TverskyOptions& options)
    : Implements(LossOptions::from(options)), options_(options) {
  check_options();
}

void Tversky::describe(Fields& fields) {
  internal::describe_non_negative(fields, "alpha", options_.alpha);
  internal::describe_non_negative(fields, "beta", options_.beta);
  fields.option("axis", options_.axis);
}

Tensor Tversky::call(const Tensor& y_true, const Tensor& y_pred) const {
  const auto [shared, targets, predictions] = overlap(y_true, y_pred, options_.axis);
  const Tensor errors =
      options_.alpha * (targets - shared) + options_.beta * (predictions - shared);
  return 1 - shared / (shared + errors + kKerasEpsilon);
}

Circle::Circle(const CircleOptions& options)
    : Implements(LossOptions::from(options)), options_(options) {
  check_options();
}

void Circle::describe(Fields& fields) {
  internal::describe_positive(fields, "gamma", options_.gamma);
  internal::describe_finite(fields, "margin", options_.margin);
  fields.option("remove_diagonal", options_.remove_diagonal);
}

Tensor Circle::prepare_targets(const Tensor& y_true, const Tensor& y_pred) const {
  if (y_pred.rank() != 2) {
    internal::fail<ShapeError>("The predictions must have shape (batch, features), but have {}.",
                               y_pred.shape());
  }
  return internal::whole_labels(internal::labels_for(y_true, y_pred, -1));
}

Tensor Circle::partners(const Tensor& labels) const {
  const Tensor alike = ~rivals(labels);
  return options_.remove_diagonal ? alike & (eye(labels.size()) == 0) : alike;
}

Tensor Circle::counted_targets(const Tensor& y_true) const {
  return any(partners(y_true), 1) & any(rivals(y_true), 1);
}

Tensor Circle::call(const Tensor& y_true, const Tensor& y_pred) const {
  // Finite, so that a sample with no pair gets a gradient of 0, and not NaN.
  constexpr double kNoPair = -1e30;
  const double margin = options_.margin;
  const Tensor distance = maximum(1 - matmul(y_pred, transpose(y_pred)), 0);
  const Tensor pull = options_.gamma * relu(margin + distance) * (distance - margin);
  const Tensor push = options_.gamma * relu(1 + margin - distance) * (1 - margin - distance);
  return softplus(logsumexp(where(partners(y_true), pull, kNoPair), 1) +
                  logsumexp(where(rivals(y_true), push, kNoPair), 1));
}

}  // namespace cornu::losses
