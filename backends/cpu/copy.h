#pragma once

#include <optional>

#include <cornu/backends/cpu/pool.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

/// `Backend::copy`: any strides on both sides, with a cast.
void copy(const View& x, const View& out);
/// `Backend::fill`.
void fill(Scalar value, const View& out);

/// Puts the axes of two views of one shape in the order in which `out` lies in memory.
void sort_axes(View& x, View& out);

constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

/// A view that arithmetic can work on: the view itself, or for a half type a contiguous float32
/// copy. An absent view stays absent.
class Widened {
 public:
  explicit Widened(const View& original) : Widened(original, true) {}
  /// For a view that is only written.
  static Widened blank(const View& original) { return {original, false}; }

  const View& operator*() const { return copy_ ? *copy_ : original_; }
  const View* operator->() const { return &**this; }
  /// Rounds the copy's values back into the original.
  void store() const {
    if (copy_) copy(*copy_, original_);
  }

 private:
  Widened(const View& original, bool load) : original_(original) {
    if (is_half(original.dtype) && original.present()) make_copy(load);
  }
  void make_copy(bool load);

  const View& original_;
  std::optional<View> copy_;
  Buffer buffer_;
};

}  // namespace cornu::internal::cpu
