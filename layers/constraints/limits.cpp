#include <cornu/layers/constraints/limits.h>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/internal/classes.h>
#include <cornu/layers/internal/norms.h>
#include <cornu/layers/internal/option_rules.h>

namespace cornu::constraints {

namespace {

Tensor norms_of(const Tensor& w, const std::vector<int>& axes) {
  return sqrt(sum(square(internal::widened(w)), internal::axes_or_all(axes), true));
}

Tensor rescaled(const Tensor& w, const Tensor& norms, const Operand& wanted) {
  return cast(w * (wanted / (norms + internal::kKerasEpsilon)), w.dtype());
}

}  // namespace

Tensor NonNeg::operator()(const Tensor& w) const { return maximum(w, 0); }

MaxNorm::MaxNorm(double max_value, const NormOptions& options)
    : max_value_(max_value), axis_(options.axis) {
  check_options();
}

void MaxNorm::describe(Fields& fields) {
  internal::describe_non_negative(fields, "max_value", max_value_);
  fields.option("axis", axis_);
}

Tensor MaxNorm::operator()(const Tensor& w) const {
  const Tensor norms = norms_of(w, axis_);
  return rescaled(w, norms, minimum(norms, max_value_));
}

void UnitNorm::describe(Fields& fields) { fields.option("axis", axis_); }

Tensor UnitNorm::operator()(const Tensor& w) const { return rescaled(w, norms_of(w, axis_), 1); }

MinMaxNorm::MinMaxNorm(const MinMaxNormOptions& options) : options_(options) { check_options(); }

void MinMaxNorm::describe(Fields& fields) {
  internal::describe_finite(fields, "min_value", options_.min_value);
  fields.option("max_value", options_.max_value);
  fields.check(options_.max_value >= options_.min_value, "max_value", "at least min_value",
               options_.max_value);
  internal::describe_fraction(fields, "rate", options_.rate);
  fields.option("axis", options_.axis);
}

Tensor MinMaxNorm::operator()(const Tensor& w) const {
  const Tensor norms = norms_of(w, options_.axis);
  const Tensor limited = clip(norms, options_.min_value, options_.max_value);
  return rescaled(w, norms, options_.rate * limited + (1 - options_.rate) * norms);
}

}  // namespace cornu::constraints

void cornu::internal::register_constraints() {
  register_class<constraints::MaxNorm>();
  register_class<constraints::MinMaxNorm>();
  register_class<constraints::NonNeg>();
  register_class<constraints::UnitNorm>();
}
