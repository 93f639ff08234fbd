#include <cornu/models/losses/probabilistic.h>

#include <cmath>
#include <utility>

#include <cornu/framework/internal/indices.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/norms.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/models/losses/internal/crossentropy_fields.h>
#include <cornu/models/losses/internal/targets.h>

namespace cornu::losses {

using internal::kKerasEpsilon;
using internal::smoothed;

namespace {

template <class Options>
void describe_focus(Fields& fields, Options& options) {
  internal::describe_logits_and_smoothing(fields, options);
  fields.option("axis", options.axis);
  internal::describe_non_negative(fields, "gamma", options.gamma);
}

/// A gamma below 1 would have an infinite slope at a prediction that is exactly right.
Tensor focus(const Tensor& p, double gamma) {
  const Tensor doubt = 1 - p;
  const Tensor certain = doubt <= 0;
  return where(certain, gamma == 0 ? 1 : 0, power(where(certain, 1, doubt), gamma));
}

}  // namespace

Tensor KLDivergence::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor target = clip(y_true, kKerasEpsilon, 1);
  return sum(target * log(target / clip(y_pred, kKerasEpsilon, 1)), -1);
}

Tensor Poisson::call(const Tensor& y_true, const Tensor& y_pred) const {
  return mean(y_pred - y_true * log(y_pred + kKerasEpsilon), -1);
}

BinaryFocalCrossentropy::BinaryFocalCrossentropy(const BinaryFocalCrossentropyOptions& options)
    : Implements(LossOptions::from(options)), options_(options) {
  check_options();
}

void BinaryFocalCrossentropy::describe(Fields& fields) {
  describe_focus(fields, options_);
  fields.option("apply_class_balancing", options_.apply_class_balancing);
  internal::describe_fraction(fields, "alpha", options_.alpha);
}

Tensor BinaryFocalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor y = smoothed(y_true, options_.label_smoothing, 2);
  const Tensor p = options_.from_logits ? sigmoid(y_pred) : y_pred;
  Tensor loss = binary_crossentropy(y, y_pred, options_.from_logits) *
                focus(y * p + (1 - y) * (1 - p), options_.gamma);
  if (options_.apply_class_balancing) loss *= y * options_.alpha + (1 - y) * (1 - options_.alpha);
  return mean(loss, options_.axis);
}

CategoricalFocalCrossentropy::CategoricalFocalCrossentropy(
    const CategoricalFocalCrossentropyOptions& options)
    : Implements(LossOptions::from(options)), options_(options) {
  check_options();
}

void CategoricalFocalCrossentropy::describe(Fields& fields) {
  describe_focus(fields, options_);
  fields.option("alpha", options_.alpha);
  fields.check(!options_.alpha.empty(), "alpha", "a number, or one for each class", {});
  for (const double alpha : options_.alpha) {
    fields.check(std::isfinite(alpha) && alpha >= 0, "alpha", "finite, and at least 0", alpha);
  }
}

Tensor CategoricalFocalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const int axis = options_.axis;
  const std::int64_t classes = y_pred.shape()[axis];
  const std::vector<double>& alpha = options_.alpha;
  if (alpha.size() != 1 && std::cmp_not_equal(alpha.size(), classes)) {
    internal::fail<ShapeError>("alpha must be one number or {}, one for each class, but is {}.",
                               classes, options_.alpha.to_config());
  }
  const Tensor given = options_.from_logits ? softmax(y_pred, axis) : y_pred;
  const Tensor p = clip(given / sum(given, axis, true), kKerasEpsilon, 1 - kKerasEpsilon);
  const Tensor terms =
      smoothed(y_true, options_.label_smoothing, classes) * log(p) * focus(p, options_.gamma);
  return -sum(moveaxis(terms, axis, -1) * cast(Tensor(alpha), terms.dtype()), -1);
}

CategoricalGeneralizedCrossEntropy::CategoricalGeneralizedCrossEntropy(
    const CategoricalGeneralizedCrossEntropyOptions& options)
    : Implements(LossOptions::from(options)), options_(options) {
  check_options();
}

void CategoricalGeneralizedCrossEntropy::describe(Fields& fields) {
  fields.option("q", options_.q);
  fields.check(options_.q > 0 && options_.q < 1, "q", "above 0 and below 1", options_.q);
}

Tensor CategoricalGeneralizedCrossEntropy::prepare_targets(const Tensor& y_true,
                                                           const Tensor& y_pred) const {
  return internal::whole_labels(internal::labels_for(y_true, y_pred, -1));
}

Tensor CategoricalGeneralizedCrossEntropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor p = internal::take_along_axis_from_zero(y_pred, expand_dims(y_true, -1), -1);
  return (1 - power(squeeze(p, -1), options_.q)) / options_.q;
}

}  // namespace cornu::losses
