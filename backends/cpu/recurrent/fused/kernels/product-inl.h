// The matrix product, against a right operand that is cut into strips.

#if defined(CORNU_FUSED_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_FUSED_PRODUCT_INL_H
#undef CORNU_FUSED_PRODUCT_INL_H
#else
#define CORNU_FUSED_PRODUCT_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include <cornu/backends/cpu/recurrent/fused/kernels/lookahead.h>
#include <cornu/backends/cpu/recurrent/fused/kernels/rows-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::fused::HWY_NAMESPACE {

// Six rows by two vectors, with the operands, fill the sixteen registers of AVX2.
constexpr int kTileRows = 6;
constexpr int kTileStrips = 2;
// A block of `left` stays in the second cache level while the strips stream past it.
constexpr std::int64_t kBlockDepth = 1024;
constexpr std::int64_t kBlockRows = 24 * kTileRows;
// Strips of more bytes than this come from too far away for the processor's own prefetching.
constexpr std::int64_t kNearBytes = 1 << 20;

/// Where a tile begins, and a strip to prefetch while it is computed, or null.
template <class T>
struct Tile {
  std::int64_t row;
  std::int64_t strip;
  const T* upcoming;
};

template <bool kPrefetches, int kRows, int kStrips, class T>
HWY_INLINE void add_terms(const Product<T>& p, const Tile<T>& tile,
                          Vector<T> (&sums)[kRows][kStrips]) {
  const Tag<T> d;
  Matrix<const T> left = p.left.from(tile.row);
  const Strips<const T> right = p.right.from(tile.strip);
  const std::int64_t end = p.depth * kLanes<T>;
  for (std::int64_t k = 0; k != end; k += kLanes<T>, left.data += p.left_depth_stride) {
    if constexpr (kPrefetches) __builtin_prefetch(tile.upcoming + k, 0, 2);
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const Vector<T> factor = hn::Set(d, *left.row(r));
#pragma GCC unroll 8
      for (int s = 0; s < kStrips; ++s) {
        sums[r][s] = hn::MulAdd(factor, hn::Load(d, right.row(s) + k), sums[r][s]);
      }
    }
  }
}

/// kRows rows of kStrips vectors of the product, summed in registers.
template <int kRows, int kStrips, class T>
HWY_NOINLINE void multiply_tile(const Product<T>& p, const Tile<T>& tile) {
  const Tag<T> d;
  const std::int64_t column = tile.strip * kLanes<T>;
  const Matrix<T> out = p.out.from(tile.row, column);

  Vector<T> sums[kRows][kStrips];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    __builtin_prefetch(out.row(r) + kStrips * kLanes<T> - 1);
#pragma GCC unroll 8
    for (int s = 0; s < kStrips; ++s) sums[r][s] = hn::Zero(d);
  }

  if (kStrips == kTileStrips && tile.upcoming != nullptr) {
    add_terms<true>(p, tile, sums);
  } else {
    add_terms<false>(p, tile, sums);
  }

  const Matrix<const T> addend =
      p.addend.data != nullptr ? p.addend.from(tile.row, column) : Matrix<const T>();
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
    for (int s = 0; s < kStrips; ++s) {
      if (addend.data != nullptr) sums[r][s] += hn::Load(d, addend.row(r) + s * kLanes<T>);
      hn::Store(sums[r][s], d, out.row(r) + s * kLanes<T>);
    }
  }
}

/// A tile of kStrips vectors, or of as many as are left.
template <int kRows, int kStrips, class T>
HWY_INLINE void multiply_up_to(const Product<T>& p, const Tile<T>& tile) {
  if constexpr (kStrips > 1) {
    if (p.strips - tile.strip < kStrips) return multiply_up_to<kRows, kStrips - 1>(p, tile);
  }
  multiply_tile<kRows, kStrips>(p, tile);
}

template <class T>
HWY_INLINE void look_ahead(const Product<T>& p, std::int64_t rows, std::int64_t strips) {
  if (p.lookahead != nullptr) p.lookahead->advance(rows * strips * kLanes<T> * p.depth);
}

/// So few rows need more strips at once, or each sum would wait for its previous multiply-add.
template <int kRows, int kStrips, class T>
void multiply_few_rows(const Product<T>& p) {
  const std::int64_t tiles = (p.strips + kStrips - 1) / kStrips;
  for (std::int64_t tile = 0; tile < tiles; ++tile) {
    const std::int64_t strip = (p.from_end ? tiles - 1 - tile : tile) * kStrips;
    look_ahead(p, kRows, kStrips);
    multiply_up_to<kRows, kStrips>(p, {0, strip, nullptr});
  }
}

/// Rows from `first` to `last`, at least three, in tiles of nearly equal height.
template <class T>
void multiply_many_rows(const Product<T>& p, std::int64_t first, std::int64_t last) {
  const std::int64_t tiles = (last - first + kTileRows - 1) / kTileRows;
  const std::int64_t short_rows = (last - first) / tiles;
  const std::int64_t tall_tiles = (last - first) % tiles;
  const bool is_far = p.strips * p.depth * std::int64_t{sizeof(Vector<T>)} > kNearBytes;
  const std::int64_t advance = p.from_end ? -kTileStrips : kTileStrips;
  std::int64_t strip = p.from_end ? (p.strips - 1) / kTileStrips * kTileStrips : 0;
  for (; strip >= 0 && strip < p.strips; strip += advance) {
    for (std::int64_t index = 0, row = first; index < tiles; ++index) {
      // The first tiles over these strips each fetch one of the next.
      const std::int64_t next = strip + advance + index;
      const bool prefetches = is_far && index < kTileStrips && next >= 0 && next < p.strips;
      const Tile<T> tile{row, strip, prefetches ? p.right.row(next) : nullptr};
      const std::int64_t rows = short_rows + (index < tall_tiles ? 1 : 0);
      look_ahead(p, rows, kTileStrips);
      if (rows == 6) multiply_up_to<6, kTileStrips>(p, tile);
      if (rows == 5) multiply_up_to<5, kTileStrips>(p, tile);
      if (rows == 4) multiply_up_to<4, kTileStrips>(p, tile);
      if (rows == 3) multiply_up_to<3, kTileStrips>(p, tile);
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
