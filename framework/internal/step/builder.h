#pragma once

#include <cstdint>

#include <cornu/framework/dtype.h>
#include <cornu/framework/internal/kernel_kinds.h>

namespace cornu::internal {

/// What `Op::lower` says of its op. The shapes are those of the op's inputs and results, which the
/// trace has. Each method returns true, so that `lower` can return it.
class StepBuilder {
 public:
  enum class Form : std::uint8_t {
    unknown,
    view,
    copy,
    fill,
    draw,
    unary,
    binary,
    compare,
    select,
    reduce,
    cumulative_sum,
    concatenate,
    product,
  };

  /// The results share the input's storage.
  bool view() { return describe(Form::view); }
  /// The same values, perhaps in another dtype.
  bool copy() { return describe(Form::copy); }
  bool fill(Scalar value) {
    value_ = value.as_double();
    return describe(Form::fill);
  }
  /// It gives other values each time, whatever its inputs.
  bool draw() { return describe(Form::draw); }

  // These are the Backend's calls of the same names.
  bool unary(Unary kind) { return describe(Form::unary, static_cast<int>(kind)); }
  bool binary(Binary kind) { return describe(Form::binary, static_cast<int>(kind)); }
  bool compare(Comparison kind) { return describe(Form::compare, static_cast<int>(kind)); }
  bool select() { return describe(Form::select); }
  bool reduce(Reduction kind) { return describe(Form::reduce, static_cast<int>(kind)); }
  bool cumulative_sum() { return describe(Form::cumulative_sum); }

  bool concatenate(int axis) { return describe(Form::concatenate, axis); }
  /// Of two matrices or batches of them, plus an optional bias.
  bool product() { return describe(Form::product); }

  Form form() const { return form_; }
  /// The kind or the axis.
  template <class T>
  T detail() const {
    return static_cast<T>(detail_);
  }
  double value() const { return value_; }

 private:
  bool describe(Form form, int detail = 0) {
    form_ = form;
    detail_ = detail;
    return true;
  }

  Form form_ = Form::unknown;
  int detail_ = 0;
  double value_ = 0;
};

}  // namespace cornu::internal
