#pragma once

#include <array>
#include <cstdint>

#include <cornu/backends/cuda/kernels/elements.h>

namespace cornu::internal::cuda {

/// Where the elements of N views of one shape lie. Axes are merged where all the views allow it,
/// since each costs a division for every element.
template <int N>
class Layout {
 public:
  struct Offsets {
    std::int64_t of[N];
  };

  explicit Layout(const std::array<const View*, N>& views) {
    const Shape& shape = views[0]->shape;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (shape[axis] == 1) continue;
      bool continues = rank_ > 0;
      for (int v = 0; v < N && continues; ++v) {
        continues = views[v]->strides[axis] == axes_[rank_ - 1].strides[v] * axes_[rank_ - 1].size;
      }
      if (continues) {
        axes_[rank_ - 1].size *= shape[axis];
        continue;
      }
      axes_[rank_].size = shape[axis];
      for (int v = 0; v < N; ++v) axes_[rank_].strides[v] = views[v]->strides[axis];
      ++rank_;
    }
  }

  /// Whether view `v` steps through memory by `stride` from its first element to its last.
  bool has_stride(int v, std::int64_t stride) const {
    return rank_ == 1 && axes_[0].strides[v] == stride;
  }

  /// For the element at a row-major position.
  CORNU_PORTABLE Offsets operator[](std::int64_t position) const {
    Offsets offsets{};
    for (int axis = 0; axis < rank_; ++axis) {
      const Division step =
          axis + 1 < rank_ ? divide(position, axes_[axis].size) : Division{0, position};
      for (int v = 0; v < N; ++v) offsets.of[v] += step.rest * axes_[axis].strides[v];
      position = step.quotient;
    }
    return offsets;
  }

 private:
  struct Axis {
    std::int64_t size, strides[N];
  };

  Axis axes_[Shape::kMaxRank] = {};  // The fastest first.
  int rank_ = 0;
};

/// The sizes of a contiguous (outer, n, inner) array.
struct Box {
  struct Place {
    std::int64_t outer, row, column;
  };

  CORNU_PORTABLE std::int64_t count() const { return outer * n * inner; }
  CORNU_PORTABLE std::int64_t offset(Place at) const {
    return (at.outer * n + at.row) * inner + at.column;
  }
  CORNU_PORTABLE Place place(std::int64_t position) const {
    const Division line = divide(position, inner), slab = divide(line.quotient, n);
    return {slab.quotient, slab.rest, line.rest};
  }
  CORNU_PORTABLE Box with_rows(std::int64_t rows) const { return {outer, rows, inner}; }

  std::int64_t outer, n, inner;
};

inline Box box_of(const View& x) { return {x.shape[0], x.shape[1], x.shape[2]}; }

/// Moves elements without looking at them.
struct Mover {
  explicit Mover(DType dtype) : bytes(static_cast<int>(size_of(dtype))) {}

  CORNU_PORTABLE void operator()(const void* from, std::int64_t i, void* to, std::int64_t j) const {
    if (bytes == 4) return move<std::uint32_t>(from, i, to, j);
    if (bytes == 8) return move<std::uint64_t>(from, i, to, j);
    return bytes == 2 ? move<std::uint16_t>(from, i, to, j) : move<std::uint8_t>(from, i, to, j);
  }
  template <class Word>
  CORNU_PORTABLE static void move(const void* from, std::int64_t i, void* to, std::int64_t j) {
    static_cast<Word*>(to)[j] = static_cast<const Word*>(from)[i];
  }

  int bytes;
};

}  // namespace cornu::internal::cuda
