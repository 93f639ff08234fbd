#pragma once

#include <cstdint>

#include <cornu/backends/cpu/kernels/matrix.h>
#include <cornu/backends/cpu/kernels/span.h>

namespace cornu::internal::cpu {

/// out (m, n) = activation(a (m, k) b (k, n) + bias (n)). The columns of `out` are adjacent, and in
/// `b` one stride is 1. The rows of `a` may overlap.
template <class T>
struct Product {
  std::int64_t m, k, n;
  Matrix<const T> a, b;
  const T* bias;  ///< May be null.
  Matrix<T> out;
  SpanKernel activation = nullptr;
  /// What `pack` made of `b`, which is then not read. Or null.
  const T* panels = nullptr;

  /// The product for a rectangle of `out`. With `panels`, it begins where one of them does.
  Product part(std::int64_t row, std::int64_t rows, std::int64_t column,
               std::int64_t columns) const {
    return {rows,
            k,
            columns,
            a.from(row, 0),
            b.from(0, column),
            bias != nullptr ? bias + column : nullptr,
            out.from(row, column),
            activation,
            panels != nullptr ? panels + column * k : nullptr};
  }
};

/// A product is made this many rows at a time.
constexpr std::int64_t kProductTileRows = 6;

/// Each works on the calling thread alone, and takes its scratch from a LocalBuffer.
template <class T>
struct ProductKernels {
  /// The columns of a panel: a power of two.
  std::int64_t panel_width;
  /// Copies `b` into `panels_size(k, n)` values, where `multiply` reads it fastest.
  void (*pack)(Matrix<const T> b, std::int64_t k, std::int64_t n, T* panels);
  /// For any product. The order of an element's sum depends on `k` alone, so its bits are the same
  /// in every batch, layout and part, with or without `panels`.
  void (*multiply)(const Product<T>& p);
  /// For few rows or few columns, where both `a` and `b` are contiguous along `k`. No `panels`.
  void (*multiply_by_dots)(const Product<T>& p);

  std::int64_t panels_size(std::int64_t k, std::int64_t n) const {
    return k * ((n + panel_width - 1) & -panel_width);
  }
};

/// The kernels for this CPU, for float or double.
template <class T>
const ProductKernels<T>& product_kernels();
template <>
const ProductKernels<float>& product_kernels();
template <>
const ProductKernels<double>& product_kernels();

/// Whether oneDNN has better kernels for this CPU's large float products.
bool onednn_multiplies_faster();

}  // namespace cornu::internal::cpu
