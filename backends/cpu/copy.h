#pragma once

#include <cornu/backends/cpu/pool.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

/// `Backend::copy`: any strides on both sides, with a cast.
void copy(const View& x, const View& out);
/// `Backend::fill`.
void fill(Scalar value, const View& out);

/// Puts the axes of two views of one shape in the order in which `out` lies in memory.
void sort_axes(View& x, View& out);

/// A view that arithmetic can work on: the view itself, or for a half type a contiguous float32
/// copy. An absent view stays absent.
class Widened {
 public:
  explicit Widened(const View& original) : Widened(original, true) {}
  /// For a view that is only written.
  static Widened blank(const View& original) { return {original, false}; }

  const View& operator*() const { return view_; }
  const View* operator->() const { return &view_; }
  /// Rounds the copy's values back into the original.
  void store() const;

 private:
  Widened(const View& original, bool load);

  const View& original_;
  View view_;
  Buffer buffer_;
};

}  // namespace cornu::internal::cpu
