#include <cornu/backends/cpu/kernels/product.h>

#include <algorithm>
#include <cstring>

#include <cornu/backends/cpu/local_buffer.h>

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
/// One of more than this does not stay in the second.
constexpr std::int64_t kFarBytes = 1 << 20;
/// So many rows of a transposed `a` are whole cache lines, and whole bands.
constexpr std::int64_t kGroupRows = 8 * kProductTileRows;

template <class T>
constexpr std::int64_t kSize = sizeof(T);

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

/// The band of `p` that begins at `row`, for the terms from `k` to `k + depth`.
template <class T>
HWY_INLINE Band<T> band_of(const Product<T>& p, std::int64_t row, std::int64_t k,
                           std::int64_t depth, const Panels<T>& b) {
  const Matrix<T> out = p.out.from(row, 0);
  const Matrix<const T> addend =
      k == 0 ? Matrix<const T>{p.bias, 0, 1} : Matrix<const T>{out.data, out.row_stride, 1};
  return {depth, p.n, p.a.from(row, k), b, addend, out};
}

/// Scratch for the packed forms of a block of `b` and of a group of rows of `a`. Each may be null.
template <class T>
struct Room {
  T *panels, *bands;
};

/// Adds the terms from `k` to `k + depth`.
template <class T>
void add_block(const Product<T>& p, std::int64_t k, std::int64_t depth, Room<T> room) {
  constexpr std::int64_t kWidth = kPanelWidth<T>, kLine = 64 / sizeof(T);
  const Panels<T> in_place{&p.b.at(k, 0), p.b.row_stride, kWidth};
  Panels<T> b = in_place;
  bool first_band_packs = false;
  if (p.panels != nullptr) {
    b = {p.panels + k * kWidth, kWidth, p.k * kWidth};
  } else if (room.panels != nullptr) {
    b = {room.panels, kWidth, depth * kWidth};
    first_band_packs = p.b.column_stride == 1 && p.m >= kProductTileRows;
    const std::int64_t skipped = first_band_packs ? p.n / kWidth * kWidth : 0;
    if (skipped < p.n)
      pack(p.b.from(k, skipped), depth, p.n - skipped, room.panels + skipped * depth);
  }
  for (std::int64_t row = 0; row < p.m; row += kProductTileRows) {
    const std::int64_t rows = std::min(kProductTileRows, p.m - row), later = p.m - row - rows;
    Band<T> band = band_of(p, row, k, depth, b);
    if (room.bands != nullptr && rows == kProductTileRows) {
      const std::int64_t in_group = row % kGroupRows;
      if (in_group == 0) pack_bands(band.a, std::min(kGroupRows, p.m - row), depth, room.bands);
      band.a = {room.bands + in_group * depth, 1, kProductTileRows};
      // Each band fetches one cache line of the next group, all the way down.
      const std::int64_t line = in_group / kProductTileRows * kLine;
      if (const std::int64_t next = row - in_group + kGroupRows + line;
          line <= kGroupRows && next < p.m) {
        band.upcoming = {&p.a.at(next, k), p.a.column_stride, 0, 1};
      }
    } else if (p.a.column_stride == 1 && later > 0) {
      band.upcoming = {&p.a.at(row + rows, k), 1, p.a.row_stride, std::min(rows, later)};
    }
    if (row == 0 && first_band_packs) {
      band.b = in_place;
      multiply_band_packing(band, room.panels);
    } else {
      multiply_band(band, rows);
    }
    if (p.activation != nullptr && k + depth == p.k) activate(p.activation, band.out, rows, p.n);
  }
}

template <class T>
void add_blocks(const Product<T>& p, std::int64_t depth, Room<T> room) {
  for (std::int64_t k = 0; k < p.k; k += depth) add_block(p, k, std::min(depth, p.k - k), room);
}

/// For one band, and a large `b` of whole vectors. Memory is fastest along a few rows at a time, so
/// the sums of a block wait in scratch between them.
template <class T>
void stream_rows(const Product<T>& p, std::int64_t depth) {
  constexpr std::int64_t kRows = 8;
  const LocalBuffer buffer(p.m * p.n * sizeof(T));
  for (std::int64_t first = 0; first < p.k; first += depth) {
    const std::int64_t last = std::min(first + depth, p.k);
    for (std::int64_t k = first; k < last; k += kRows) {
      Band<T> band = band_of<T>(p, 0, first, std::min(kRows, last - k),
                                {&p.b.at(k, 0), p.b.row_stride, kPanelWidth<T>});
      band.a = p.a.from(0, k);
      if (k > first) band.start = {buffer.as<T>(), p.n, 1};
      if (k + kRows < last) {
        band.addend = {};
        band.out = {buffer.as<T>(), p.n, 1};
      }
      multiply_band(band, p.m);
    }
  }
  if (p.activation != nullptr) activate(p.activation, p.out, p.m, p.n);
}

/// How many of the first columns are read without being packed here.
template <class T>
std::int64_t direct_columns(const Product<T>& p) {
  if (p.panels != nullptr) return p.n;
  const bool is_near =
      p.b.row_stride <= kPanelWidth<T> || p.k * p.b.row_stride * kSize<T> <= kNearBytes;
  if (p.b.column_stride != 1 || (p.m > kProductTileRows && !is_near)) return 0;
  return p.n % kLanes<T> == 0 ? p.n : p.n / kPanelWidth<T> * kPanelWidth<T>;
}

template <class T>
void multiply_in_blocks(const Product<T>& p) {
  constexpr std::int64_t kWidth = kPanelWidth<T>;
  const std::int64_t depth = even_part(p.k, kMostDepth, 16), direct = direct_columns(p);
  const bool packs_bands = p.a.column_stride != 1 && p.a.row_stride == 1 &&
                           p.m >= kProductTileRows && p.n > kWidth &&
                           p.k * p.a.column_stride * kSize<T> > kNearBytes;
  const LocalBuffer bands(packs_bands ? kGroupRows * depth * sizeof(T) : 0);
  const Room<T> direct_room{nullptr, bands.as<T>()};
  const std::int64_t bytes = p.k * direct * kSize<T>;
  if (direct == p.n && bytes <= kBlockBytes) return add_blocks(p, depth, direct_room);

  const auto for_each_strip = [&](std::int64_t first, std::int64_t last, std::int64_t width,
                                  Room<T> room) {
    for (; first < last; first += width)
      add_blocks(p.part(0, p.m, first, std::min(width, last - first)), depth, room);
  };
  const std::int64_t most = kBlockBytes / kSize<T> / std::max<std::int64_t>(depth, 64);
  if (p.m > kProductTileRows) {
    for_each_strip(0, direct, even_part(direct, most, kWidth), direct_room);
  } else if (p.panels == nullptr && bytes > kFarBytes) {
    stream_rows(p.part(0, p.m, 0, direct), depth);
  } else {
    for_each_strip(0, direct, tile_vectors(1) * kLanes<T>, direct_room);
  }
  if (direct == p.n) return;
  const std::int64_t width = even_part(p.n - direct, most, kWidth);
  const LocalBuffer panels((width + kWidth - 1) / kWidth * kWidth * depth * sizeof(T));
  for_each_strip(direct, p.n, width, {panels.as<T>(), bands.as<T>()});
}

template <class T>
void multiply(const Product<T>& p) {
  // Turning a few rows of `a` and of `out` is cheaper than turning all of `b`.
  if (p.b.column_stride == 1 || p.a.column_stride != 1 || p.panels != nullptr ||
      p.bias != nullptr || 2 * std::max(p.m, kLanes<T>) * (p.k + p.n) > p.k * p.n) {
    return multiply_in_blocks(p);
  }
  const LocalBuffer turned(p.n * p.m * sizeof(T));
  multiply_in_blocks<T>({p.n,
                         p.k,
                         p.m,
                         {p.b.data, p.b.column_stride, 1},
                         {p.a.data, 1, p.a.row_stride},
                         nullptr,
                         {turned.as<T>(), p.m, 1},
                         p.activation});
  transpose(turned.as<T>(), p.m, p.out.data, p.out.row_stride, p.m, p.n, sizeof(T));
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
