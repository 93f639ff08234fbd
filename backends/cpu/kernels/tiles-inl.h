// The innermost loops of the matrix product, whose sums stay in registers.

#if defined(CORNU_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_TILES_INL_H
#undef CORNU_TILES_INL_H
#else
#define CORNU_TILES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include <cornu/backends/cpu/kernels/product.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE::tiles {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
template <class T>
constexpr std::int64_t kLanes = hn::MaxLanes(Tag<T>());
template <class T>
constexpr std::int64_t kPanelWidth = 2 * kLanes<T>;

/// Six rows of two vectors, with their operands, fill sixteen registers. These have thirty-two.
constexpr bool kManyRegisters = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3);

/// How many vectors wide a tile is. Few rows need more, or each sum would wait for its last term.
constexpr int tile_vectors(int rows) {
  if (rows == 1) return 8;
  return rows == 2 || kManyRegisters ? 4 : 2;
}

/// A right operand, seen as panels that are two vectors wide. Its last vector can be read whole.
template <class T>
struct Panels {
  const T* data;
  std::int64_t row_stride, panel_stride;
};

/// Memory that will soon be needed. Each of the first `tiles` tiles of a band fetches a run of it
/// while it computes, one `step` further with each term.
template <class T>
struct Upcoming {
  const T* data = nullptr;
  std::int64_t step = 0, tile_stride = 0, tiles = 0;
};

/// out = (start + a b) + addend, for the few rows of one tile and any number of columns.
template <class T>
struct Band {
  std::int64_t depth, columns;
  Matrix<const T> a;
  Panels<T> b;
  Matrix<const T> addend;  ///< Its data may be null.
  Matrix<T> out;
  Matrix<const T> start = {};  ///< Whole vectors, or null data.
  Upcoming<T> upcoming = {};   ///< For a band of full height.
};

/// Finishes a tile that reaches past the last column.
template <class T>
HWY_NOINLINE void store_ragged(const Band<T>& band, std::int64_t column, int rows, const T* sums) {
  const std::int64_t count = band.columns - column;
  for (int r = 0; r < rows; ++r, sums += kPanelWidth<T>) {
    T* const out = &band.out.at(r, column);
    const T* const addend = band.addend.data != nullptr ? &band.addend.at(r, column) : nullptr;
    const auto store = [&](auto d, std::int64_t i) HWY_ATTR {
      const auto sum = hn::LoadU(d, sums + i);
      hn::StoreU(addend != nullptr ? hn::Add(sum, hn::LoadU(d, addend + i)) : sum, d, out + i);
    };
    const hn::CappedTag<T, 16 / sizeof(T)> quarter;
    const auto lanes = static_cast<std::int64_t>(hn::Lanes(quarter));
    std::int64_t i = 0;
    for (; i + lanes <= count; i += lanes) store(quarter, i);
    for (; i < count; ++i) store(hn::CappedTag<T, 1>(), i);
  }
}

/// The tile that begins at `column`, whose first panel is at `b`. With `kPacks`, it also copies
/// that panel to `packed`.
template <int kRows, int kVectors, bool kPacks, class T>
HWY_INLINE void multiply_tile(const Band<T>& band, std::int64_t column, const T* b, T* packed) {
  const Tag<T> d;
  hn::Vec<Tag<T>> sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    __builtin_prefetch(band.out.data + r * band.out.row_stride + column + kVectors * kLanes<T> - 1);
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(d);
  }
  if (HWY_UNLIKELY(band.start.data != nullptr)) {
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v)
        sums[r][v] = hn::LoadU(d, &band.start.at(r, 0) + column + v * kLanes<T>);
    }
  }

  const std::int64_t tile = column / (kVectors * kLanes<T>);
  const bool fetches = tile < band.upcoming.tiles;
  const T* ahead = fetches ? band.upcoming.data + tile * band.upcoming.tile_stride : b;
  const std::int64_t ahead_step = fetches ? band.upcoming.step : 0;
  const T* a = band.a.data;
  const std::int64_t a_row = band.a.row_stride, a_step = band.a.column_stride;
  const std::int64_t b_step = band.b.row_stride, b_panel = band.b.panel_stride;
#pragma GCC unroll 2
  for (std::int64_t k = band.depth; k > 0; --k, a += a_step, b += b_step) {
    if constexpr (kRows == kProductTileRows) {
      __builtin_prefetch(ahead, 0, 2);
      ahead += ahead_step;
    }
    hn::Vec<Tag<T>> terms[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v)
      terms[v] = hn::LoadU(d, b + v / 2 * b_panel + v % 2 * kLanes<T>);
    if constexpr (kPacks) {
      hn::Store(terms[0], d, packed);
      hn::Store(terms[1], d, packed + kLanes<T>);
      packed += kPanelWidth<T>;
    }
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const auto factor = hn::Set(d, a[r * a_row]);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, terms[v], sums[r][v]);
    }
  }

  if constexpr (kVectors <= 2) {
    if (HWY_UNLIKELY(band.columns < column + kVectors * kLanes<T>)) {
      alignas(64) T spilled[kRows * kPanelWidth<T>];
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v)
          hn::Store(sums[r][v], d, spilled + r * kPanelWidth<T> + v * kLanes<T>);
      }
      return store_ragged(band, column, kRows, spilled);
    }
  }
  const Matrix<const T> addend = band.addend;
  const Matrix<T> out = band.out;
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      const std::int64_t at = column + v * kLanes<T>;
      if (addend.data != nullptr)
        sums[r][v] = hn::Add(sums[r][v], hn::LoadU(d, addend.data + r * addend.row_stride + at));
      hn::StoreU(sums[r][v], d, out.data + r * out.row_stride + at);
    }
  }
}

/// The columns from `column` on, in tiles of `kVectors` vectors and then in narrower ones.
template <int kRows, int kVectors, class T>
HWY_NOINLINE void multiply_band(const Band<T>& band, std::int64_t column, const T* b) {
  // Only the narrow tiles may reach past the last column.
  constexpr std::int64_t kFewest =
      kVectors > 2 ? kVectors * kLanes<T> : (kVectors - 1) * kLanes<T> + 1;
  while (band.columns - column >= kFewest) {
    multiply_tile<kRows, kVectors, false, T>(band, column, b, nullptr);
    column += kVectors * kLanes<T>;
    b += kVectors / 2 * band.b.panel_stride;
  }
  if constexpr (kVectors > 1) {
    if (column < band.columns) multiply_band<kRows, kVectors / 2>(band, column, b);
  }
}

template <class T>
void multiply_band(const Band<T>& band, std::int64_t rows) {
  static constexpr void (*kByRows[])(const Band<T>&, std::int64_t, const T*) = {
      multiply_band<1, tile_vectors(1), T>, multiply_band<2, tile_vectors(2), T>,
      multiply_band<3, tile_vectors(3), T>, multiply_band<4, tile_vectors(4), T>,
      multiply_band<5, tile_vectors(5), T>, multiply_band<6, tile_vectors(6), T>};
  kByRows[rows - 1](band, 0, band.b.data);
}

/// A band of full height that packs the whole panels of its `b` as it reads them, so that the wait
/// for memory hides behind arithmetic. The last one, if it is ragged, is in `panels` already.
template <class T>
HWY_NOINLINE void multiply_band_packing(Band<T> band, T* panels) {
  constexpr std::int64_t kWidth = kPanelWidth<T>;
  band.upcoming = {band.b.data + 2 * kWidth - 1, band.b.row_stride, kWidth,
                   band.columns / kWidth - 1};
  std::int64_t column = 0;
  for (; column + kWidth <= band.columns; column += kWidth, panels += band.depth * kWidth)
    multiply_tile<kProductTileRows, 2, true>(band, column, band.b.data + column, panels);
  band.b.row_stride = kWidth;
  band.upcoming = {};
  multiply_band<kProductTileRows, 2, T>(band, column, panels);
}

/// The dot products of `y` with `kCount` rows of `x`.
template <int kCount, class T>
HWY_INLINE void dots(const T* x, std::int64_t stride, const T* y, std::int64_t depth, T* results) {
  const Tag<T> d;
  hn::Vec<Tag<T>> sums[kCount][2];
#pragma GCC unroll 4
  for (int r = 0; r < kCount; ++r) sums[r][0] = sums[r][1] = hn::Zero(d);
  const auto add_terms = [&](std::int64_t at, int half) HWY_ATTR {
#pragma GCC unroll 4
    for (int r = 0; r < kCount; ++r) {
      sums[r][half] =
          hn::MulAdd(hn::LoadU(d, x + r * stride + at), hn::LoadU(d, y + at), sums[r][half]);
    }
  };
  std::int64_t k = 0;
  for (; k + 2 * kLanes<T> <= depth; k += 2 * kLanes<T>) {
    add_terms(k, 0);
    add_terms(k + kLanes<T>, 1);
  }
  if (k + kLanes<T> <= depth) {
    add_terms(k, 0);
    k += kLanes<T>;
  }
  const hn::CappedTag<T, 1> one;
#pragma GCC unroll 4
  for (int r = 0; r < kCount; ++r) {
    auto sum = hn::Set(one, hn::GetLane(hn::SumOfLanes(d, hn::Add(sums[r][0], sums[r][1]))));
    for (std::int64_t i = k; i < depth; ++i)
      sum = hn::MulAdd(hn::LoadU(one, x + r * stride + i), hn::LoadU(one, y + i), sum);
    results[r] = hn::GetLane(sum);
  }
}

}  // namespace cornu::internal::cpu::HWY_NAMESPACE::tiles
HWY_AFTER_NAMESPACE();

#endif
