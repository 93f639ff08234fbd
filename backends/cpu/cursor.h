#pragma once

#include <cstddef>
#include <cstdint>

#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

/// The number of elements if they lie in row-major order with no gaps, or else 0.
inline std::int64_t contiguous_count(const View& view) {
  const std::int64_t *sizes = view.shape.begin(), *strides = view.strides.begin();
  std::int64_t count = 1;
  for (int axis = view.shape.rank() - 1; axis >= 0; count *= sizes[axis--]) {
    if (sizes[axis] != 1 && strides[axis] != count) return 0;
  }
  return count;
}

/// Walks a view in row-major order. Axes that follow on in memory are walked as one.
class Cursor {
 public:
  Cursor() = default;
  /// Starts at element number `position`.
  Cursor(const View& view, std::int64_t position);

  std::byte* data() const { return data_ + offset_ * element_size_; }
  /// A run is one pass along the innermost axis.
  std::int64_t run_length() const { return axes_[0].size; }
  std::int64_t run_stride() const { return axes_[0].stride; }
  std::int64_t left_in_run() const { return axes_[0].size - axes_[0].index; }

  /// `count` is at most `left_in_run()`.
  void advance(std::int64_t count);
  /// Copies the next `count` elements to `packed`, and moves past them.
  void read(std::int64_t count, void* packed);
  /// Overwrites the next `count` elements, and moves past them.
  void write(std::int64_t count, const void* packed);

 private:
  struct Axis {
    std::int64_t size, stride, index;
  };

  std::byte* data_ = nullptr;
  std::int64_t element_size_ = 0, offset_ = 0;
  int rank_ = 0;
  Axis axes_[Shape::kMaxRank];  // Innermost first.
};

}  // namespace cornu::internal::cpu
