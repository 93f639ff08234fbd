// The matrix product, against a right operand that is cut into strips.

#if defined(CORNU_FUSED_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_FUSED_PRODUCT_INL_H
#undef CORNU_FUSED_PRODUCT_INL_H
#else
#define CORNU_FUSED_PRODUCT_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include <cornu/backends/cpu/recurrent/fused/kernels/rows-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::fused::HWY_NAMESPACE {

// Six rows by two vectors, with the operands, fill the sixteen registers of AVX2.
constexpr int kTileRows = 6;
constexpr int kTileStrips = 2;
// A tile's strips stay in the first cache level while all rows pass, and the rows in the second.
constexpr std::int64_t kBlockDepth = 256;
constexpr std::int64_t kBlockRows = 24 * kTileRows;

/// kRows rows of kStrips vectors of the product, summed in registers.
template <int kRows, int kStrips, class T>
HWY_NOINLINE void multiply_tile(const Product<T>& p, std::int64_t row, std::int64_t strip) {
  const Tag<T> d;
  const Matrix<const T> left = p.left.from(row);
  const Strips<const T> right = p.right.from(strip);
  const Matrix<T> out = p.out.from(row, strip * kLanes<T>);

  Vector<T> sums[kRows][kStrips];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    hwy::Prefetch(out.row(r) + kStrips * kLanes<T> - 1);
#pragma GCC unroll 8
    for (int s = 0; s < kStrips; ++s) sums[r][s] = hn::Zero(d);
  }

  const std::int64_t end = p.depth * kLanes<T>;
  const std::int64_t left_stride = p.left_depth_stride;
  for (std::int64_t k = 0, column = 0; k != end; k += kLanes<T>, column += left_stride) {
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const Vector<T> factor = hn::Set(d, left.row(r)[column]);
#pragma GCC unroll 8
      for (int s = 0; s < kStrips; ++s) {
        sums[r][s] = hn::MulAdd(factor, hn::Load(d, right.row(s) + k), sums[r][s]);
      }
    }
  }

  const Matrix<const T> addend = p.addend;
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
    for (int s = 0; s < kStrips; ++s) {
      if (addend.data != nullptr) {
        sums[r][s] =
            hn::Add(sums[r][s], hn::Load(d, addend.row(row + r) + (strip + s) * kLanes<T>));
      }
      hn::Store(sums[r][s], d, out.row(r) + s * kLanes<T>);
    }
  }
}

/// A tile of `strips` vectors, which may be fewer than kStrips.
template <int kRows, int kStrips, class T>
HWY_INLINE void multiply_up_to(const Product<T>& p, std::int64_t row, std::int64_t strip,
                               std::int64_t strips) {
  if constexpr (kStrips > 1) {
    if (strips < kStrips) return multiply_up_to<kRows, kStrips - 1>(p, row, strip, strips);
  }
  multiply_tile<kRows, kStrips>(p, row, strip);
}

/// So few rows need more strips at once, or each sum would wait for its previous multiply-add.
template <int kRows, int kStrips, class T>
void multiply_few_rows(const Product<T>& p) {
  const std::int64_t tiles = (p.strips + kStrips - 1) / kStrips;
  for (std::int64_t tile = 0; tile < tiles; ++tile) {
    const std::int64_t strip = (p.from_end ? tiles - 1 - tile : tile) * kStrips;
    multiply_up_to<kRows, kStrips>(p, 0, strip, p.strips - strip);
  }
}

/// Rows from `first` to `last`, at least three, in tiles of nearly equal height.
template <class T>
void multiply_many_rows(const Product<T>& p, std::int64_t first, std::int64_t last) {
  const std::int64_t tiles = (last - first + kTileRows - 1) / kTileRows;
  const std::int64_t short_rows = (last - first) / tiles;
  const std::int64_t tall_tiles = (last - first) % tiles;
  const std::int64_t columns = (p.strips + kTileStrips - 1) / kTileStrips;
  for (std::int64_t column = 0; column < columns; ++column) {
    const std::int64_t strip = (p.from_end ? columns - 1 - column : column) * kTileStrips;
    const std::int64_t strips = p.strips - strip;
    for (std::int64_t tile = 0, row = first; tile < tiles; ++tile) {
      const std::int64_t rows = short_rows + (tile < tall_tiles ? 1 : 0);
      if (rows == 6) multiply_up_to<6, kTileStrips>(p, row, strip, strips);
      if (rows == 5) multiply_up_to<5, kTileStrips>(p, row, strip, strips);
      if (rows == 4) multiply_up_to<4, kTileStrips>(p, row, strip, strips);
      if (rows == 3) multiply_up_to<3, kTileStrips>(p, row, strip, strips);
      row += rows;
    }
  }
}

/// The sums have one order whatever the number of rows, so a row's result is its own.
template <class T>
void multiply(const Product<T>& whole) {
  Product<T> p = whole;
  for (std::int64_t k = 0; k < whole.depth; k += kBlockDepth) {
    p.depth = std::min(kBlockDepth, whole.depth - k);
    p.left = whole.left.from(0, k * whole.left_depth_stride);
    p.right = whole.right.from(0, k * kLanes<T>);
    if (k > 0) p.addend = whole.out;

    if (p.rows == 1) {
      multiply_few_rows<1, 8>(p);
    } else if (p.rows == 2) {
      multiply_few_rows<2, 4>(p);
    } else if (p.rows == 3) {
      multiply_few_rows<3, 3>(p);
    } else {
      for (std::int64_t first = 0, last = 0; first < p.rows; first = last) {
        last = p.rows - first < kBlockRows + kBlockRows / 2 ? p.rows : first + kBlockRows;
        multiply_many_rows(p, first, last);
      }
    }
  }
}

}  // namespace cornu::internal::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
