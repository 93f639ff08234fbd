#pragma once

#include <cstddef>
#include <cstdint>

namespace cornu::internal::cpu {

/// A matrix with any strides, in elements.
template <class T>
struct Matrix {
  T* data;
  std::int64_t row_stride, column_stride;

  T& at(std::int64_t row, std::int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  /// The part that begins at this element.
  Matrix from(std::int64_t row, std::int64_t column) const {
    return {&at(row, column), row_stride, column_stride};
  }
};

/// out[row * out_stride + column] = x[column * x_stride + row], for elements of `size` bytes.
void transpose(const void* x, std::int64_t x_stride, void* out, std::int64_t out_stride,
               std::int64_t rows, std::int64_t columns, std::size_t size);

/// The instruction set that kernels run with.
const char* kernel_target();

}  // namespace cornu::internal::cpu
