#include <cornu/backends/cpu/kernels/product.h>

#include <algorithm>
#include <cstring>

#include <cornu/backends/cpu/pool.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/product.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/tiles-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace tiles {
namespace {

// A block of b stays in the second cache. Each band of a stays in the first while it crosses it.
constexpr std::int64_t kMostDepth = 384;
constexpr std::int64_t kBlockBytes = 256 << 10;
/// A b of this size stays in the first cache however it lies.
constexpr std::int64_t kNearBytes = 16 << 10;
/// So many rows of a transposed `a` are whole cache lines, and whole bands.
constexpr std::int64_t kGroupRows = 8 * kProductTileRows;

/// The size of the fewest equal parts of `total` that are at most about `most`, in whole `unit`s.
HWY_INLINE std::int64_t even_part(std::int64_t total, std::int64_t most, std::int64_t unit) {
  if (total <= most) return total;
  const std::int64_t parts = (total + most - 1) / most;
  return (total + parts * unit - 1) / (parts * unit) * unit;
}

/// A last panel of fewer than all columns, padded with zeros.
template <class T>
void pack_ragged(Matrix<const T> b, std::int64_t k, std::int64_t columns, T* panel) {
  const Tag<T> d;
  const auto left = hn::FirstN(d, std::min(columns, kLanes<T>)),
             right = hn::FirstN(d, std::max<std::int64_t>(columns - kLanes<T>, 0));
  // Whole vectors are read as long as they end within the matrix.
  const std::int64_t end = (k - 1) * b.row_stride + columns;
  std::int64_t row = 0;
  for (; row * b.row_stride + kPanelWidth<T> <= end && row < k; ++row, panel += kPanelWidth<T>) {
    const T* from = b.data + row * b.row_stride;
    hn::Store(hn::IfThenElseZero(left, hn::LoadU(d, from)), d, panel);
    hn::Store(hn::IfThenElseZero(right, hn::LoadU(d, from + kLanes<T>)), d, panel + kLanes<T>);
  }
  std::fill_n(panel, (k - row) * kPanelWidth<T>, T{0});
  for (; row < k; ++row, panel += kPanelWidth<T>) std::copy_n(&b.at(row, 0), columns, panel);
}

template <class T>
void pack(Matrix<const T> b, std::int64_t k, std::int64_t n, T* panels) {
  const Tag<T> d;
  constexpr std::int64_t kWidth = kPanelWidth<T>;
  const std::int64_t whole = n / kWidth * kWidth;
  if (b.column_stride != 1) {
    if (whole < n) std::fill_n(panels + whole * k, k * kWidth, T{0});
    // More columns at once could all fall into one set of the cache.
    constexpr std::int64_t kStep = std::min<std::int64_t>(kWidth, 8);
    for (std::int64_t column = 0; column < n; column += kStep) {
      transpose(&b.at(0, column), b.column_stride,
                panels + column / kWidth * kWidth * k + column % kWidth, kWidth, k,
                std::min(kStep, n - column), sizeof(T));
    }
    return;
  }
  // A few rows at a time: both sides are then streams that the processor foresees.
  constexpr std::int64_t kRows = 8;
  for (std::int64_t first = 0; first < k; first += kRows) {
    const std::int64_t rows = std::min(kRows, k - first);
    for (std::int64_t column = 0; column < whole; column += kWidth) {
      const T* from = &b.at(first, column);
      T* to = panels + column * k + first * kWidth;
      for (std::int64_t row = 0; row < rows; ++row, from += b.row_stride, to += kWidth) {
        hn::Store(hn::LoadU(d, from), d, to);
        hn::Store(hn::LoadU(d, from + kLanes<T>), d, to + kLanes<T>);
      }
    }
  }
  if (whole < n) pack_ragged(b.from(0, whole), k, n - whole, panels + whole * k);
}

/// Lays out whole bands of an `a` whose rows are adjacent, each band as (depth, kProductTileRows).
template <class T>
void pack_bands(Matrix<const T> a, std::int64_t rows, std::int64_t depth, T* bands) {
  for (std::int64_t k = 0; k < depth; ++k) {
    const T* from = &a.at(0, k);
    T* to = bands + k * kProductTileRows;
    for (std::int64_t row = 0; row + kProductTileRows <= rows; row += kProductTileRows)
      std::memcpy(to + row * depth, from + row, kProductTileRows * sizeof(T));
  }
}

template <class T>
void activate(SpanKernel activation, Matrix<T> out, std::int64_t rows, std::int64_t columns) {
  if (out.row_stride == columns) {
    columns *= rows;
    rows = 1;
  }
  for (std::int64_t row = 0; row < rows; ++row)
    activation({.inputs = {&out.at(row, 0)}, .out = &out.at(row, 0), .count = columns});
}

/// Adds the terms from `k` to `k + depth`, for which `b` stands. `bands` is room for a group of
/// rows, if they are to be packed.
template <class T>
void add_block(const Product<T>& p, std::int64_t k, std::int64_t depth, const Panels<T>& b,
               T* bands) {
  for (std::int64_t row = 0, in_group = 0; row < p.m; row += kProductTileRows) {
    const std::int64_t rows = std::min(kProductTileRows, p.m - row);
    const Matrix<T> out = p.out.from(row, 0);
    Band<T> band{depth, p.n, p.a.from(row, k), b, {out.data, out.row_stride, 1}, out, nullptr, 0};
    if (k == 0) band.addend = {p.bias, 0, 1};
    if (bands != nullptr && rows == kProductTileRows) {
      if (in_group == 0) pack_bands(band.a, std::min(kGroupRows, p.m - row), depth, bands);
      band.a = {bands + in_group * depth, 1, kProductTileRows};
      in_group = in_group + rows < kGroupRows ? in_group + rows : 0;
    } else if (p.a.column_stride == 1 && row + rows < p.m) {
      band.next = &p.a.at(row + rows, k);
      band.next_runs = std::min(kProductTileRows, p.m - row - rows);
    }
    multiply_band(band, rows);
    if (p.activation != nullptr && k + depth == p.k) activate(p.activation, out, rows, p.n);
  }
}

/// Where `b` is read as it lies, in whole vectors, or from panels that were packed before.
template <class T>
void multiply_in_place(const Product<T>& p, std::int64_t depth, T* bands) {
  for (std::int64_t k = 0; k < p.k; k += depth) {
    const Panels<T> b =
        p.panels != nullptr
            ? Panels<T>{p.panels + k * kPanelWidth<T>, kPanelWidth<T>, p.k * kPanelWidth<T>}
            : Panels<T>{&p.b.at(k, 0), p.b.row_stride, kPanelWidth<T>};
    add_block(p, k, std::min(depth, p.k - k), b, bands);
  }
}

template <class T>
void multiply_packing(const Product<T>& p, std::int64_t depth, T* panels, T* bands) {
  for (std::int64_t k = 0; k < p.k; k += depth) {
    const std::int64_t rows = std::min(depth, p.k - k);
    pack(p.b.from(k, 0), rows, p.n, panels);
    add_block(p, k, rows, {panels, kPanelWidth<T>, rows * kPanelWidth<T>}, bands);
  }
}

template <class T>
void multiply(const Product<T>& p) {
  constexpr std::int64_t kWidth = kPanelWidth<T>, kSize = sizeof(T);
  const std::int64_t depth = even_part(p.k, kMostDepth, 16);
  const bool is_one_band = p.m <= kProductTileRows;
  const bool packs_bands = p.a.column_stride != 1 && p.a.row_stride == 1 && p.n > kWidth &&
                           p.m >= kProductTileRows && p.k * p.a.column_stride * kSize > kNearBytes;
  const Buffer bands(packs_bands ? kGroupRows * depth * kSize : 0);

  // The columns before `direct` need no packing.
  std::int64_t direct = p.panels != nullptr ? p.n : 0;
  if (p.panels == nullptr && p.b.column_stride == 1 &&
      (is_one_band || p.b.row_stride <= kWidth || p.k * p.b.row_stride * kSize <= kNearBytes)) {
    direct = p.n / kLanes<T> * kLanes<T>;
    if (direct < p.n) direct = p.n / kWidth * kWidth;
  }
  if (direct == p.n && (is_one_band || depth * p.n * kSize <= kBlockBytes))
    return multiply_in_place(p, depth, bands.as<T>());

  const std::int64_t most = kBlockBytes / kSize / std::max<std::int64_t>(depth, 64);
  for (std::int64_t column = 0, width = even_part(direct, most, kWidth); column < direct;
       column += width) {
    multiply_in_place(p.part(0, p.m, column, std::min(width, direct - column)), depth,
                      bands.as<T>());
  }
  const std::int64_t width = even_part(p.n - direct, most, kWidth);
  const Buffer panels((width + kWidth - 1) / kWidth * kWidth * depth * kSize);
  for (std::int64_t column = direct; column < p.n; column += width) {
    multiply_packing(p.part(0, p.m, column, std::min(width, p.n - column)), depth, panels.as<T>(),
                     bands.as<T>());
  }
}

template <class T>
HWY_FLATTEN void multiply_by_dots(const Product<T>& p) {
  // The operand with more vectors is read once, four of them at a time.
  const bool by_rows = p.m >= p.n;
  const std::int64_t many = by_rows ? p.m : p.n, few = by_rows ? p.n : p.m;
  const Matrix<const T> columns{p.b.data, p.b.column_stride, 1}, rows{p.a.data, p.a.row_stride, 1};
  const Matrix<const T> x = by_rows ? rows : columns, y = by_rows ? columns : rows;
  for (std::int64_t first = 0, count = 0; first < many; first += count) {
    count = many - first >= 4 ? 4 : 1;
    for (std::int64_t j = 0; j < few; ++j) {
      T results[4];
      if (count == 4) {
        dots<4>(&x.at(first, 0), x.row_stride, &y.at(j, 0), p.k, results);
      } else {
        dots<1>(&x.at(first, 0), x.row_stride, &y.at(j, 0), p.k, results);
      }
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t row = by_rows ? first + i : j, column = by_rows ? j : first + i;
        p.out.at(row, column) = p.bias != nullptr ? results[i] + p.bias[column] : results[i];
      }
    }
  }
  if (p.activation != nullptr) activate(p.activation, p.out, p.m, p.n);
}

template <class T>
constexpr ProductKernels<T> kKernels = {kPanelWidth<T>, pack<T>, multiply<T>, multiply_by_dots<T>};

}  // namespace
}  // namespace tiles

namespace {

const ProductKernels<float>* float_kernels() { return &tiles::kKernels<float>; }
const ProductKernels<double>* double_kernels() { return &tiles::kKernels<double>; }
// On AVX2 the kernels here were measured to be as fast. Off x86, oneDNN has only plain loops.
bool prefers_onednn() { return HWY_ARCH_X86 && HWY_TARGET != HWY_AVX2; }

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(float_kernels);
template <>
const ProductKernels<float>& product_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_kernels)();
}

HWY_EXPORT(double_kernels);
template <>
const ProductKernels<double>& product_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_kernels)();
}

HWY_EXPORT(prefers_onednn);
bool onednn_multiplies_faster() { return HWY_DYNAMIC_DISPATCH(prefers_onednn)(); }

}  // namespace cornu::internal::cpu
#endif
