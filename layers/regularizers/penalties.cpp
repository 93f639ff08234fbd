#include <cornu/layers/regularizers/penalties.h>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/classes.h>
#include <cornu/layers/internal/norms.h>
#include <cornu/layers/internal/option_rules.h>

namespace cornu::regularizers {

using internal::describe_non_negative;
using internal::widened;

L1::L1(double l1) : l1_(l1) { check_options(); }

void L1::describe(Fields& fields) { describe_non_negative(fields, "l1", l1_); }

Tensor L1::operator()(const Tensor& x) const { return l1_ * sum(abs(widened(x))); }

L2::L2(double l2) : l2_(l2) { check_options(); }

void L2::describe(Fields& fields) { describe_non_negative(fields, "l2", l2_); }

Tensor L2::operator()(const Tensor& x) const { return l2_ * sum(square(widened(x))); }

L1L2::L1L2(double l1, double l2) : l1_(l1), l2_(l2) { check_options(); }

void L1L2::describe(Fields& fields) {
  describe_non_negative(fields, "l1", l1_);
  describe_non_negative(fields, "l2", l2_);
}

Tensor L1L2::operator()(const Tensor& x) const {
  if (l2_ == 0) return L1(l1_)(x);
  return l1_ == 0 ? L2(l2_)(x) : L1(l1_)(x) + L2(l2_)(x);
}

OrthogonalRegularizer::OrthogonalRegularizer(const OrthogonalRegularizerOptions& options)
    : options_(options) {
  check_options();
}

void OrthogonalRegularizer::describe(Fields& fields) {
  describe_non_negative(fields, "factor", options_.factor);
  fields.option("mode", options_.mode);
  fields.check(options_.mode == "rows" || options_.mode == "columns", "mode",
               R"("rows" or "columns")", options_.mode);
}

Tensor OrthogonalRegularizer::operator()(const Tensor& x) const {
  if (x.rank() != 2) {
    internal::fail<ShapeError>("OrthogonalRegularizer takes a matrix, but got the shape {}.",
                               x.shape());
  }
  const Tensor rows = internal::unit_length(widened(options_.mode == "rows" ? x : transpose(x)), 1);
  const std::int64_t count = rows.shape()[0];
  const Tensor cosines = where(eye(count), 0, matmul(rows, transpose(rows)));
  return options_.factor * divide_no_nan(sum(abs(cosines)), count * (count - 1));
}

}  // namespace cornu::regularizers

void cornu::internal::register_regularizers() {
  register_class<regularizers::L1>();
  register_class<regularizers::L1L2>();
  register_class<regularizers::L2>();
  register_class<regularizers::OrthogonalRegularizer>();
}
