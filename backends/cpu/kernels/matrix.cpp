#include <cornu/backends/cpu/kernels/matrix.h>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/matrix.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/loops-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

template <class Word>
void transpose_words(const Word* x, std::int64_t x_stride, Word* out, std::int64_t out_stride,
                     std::int64_t rows, std::int64_t columns) {
  std::int64_t row = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(Word) == 4) {
    const hn::FixedTag<Word, 4> d;
    for (; row + 4 <= rows && columns >= 4; row += 4) {
      for (std::int64_t next = 0; next < columns; next += 4) {
        const std::int64_t column = std::min(next, columns - 4);  // The last square may overlap.
        const Word* from = x + column * x_stride + row;
        Word* to = out + row * out_stride + column;
        const auto v0 = hn::LoadU(d, from), v1 = hn::LoadU(d, from + x_stride);
        const auto v2 = hn::LoadU(d, from + 2 * x_stride), v3 = hn::LoadU(d, from + 3 * x_stride);
        const auto low02 = hn::InterleaveLower(d, v0, v2), low13 = hn::InterleaveLower(d, v1, v3);
        const auto high02 = hn::InterleaveUpper(d, v0, v2), high13 = hn::InterleaveUpper(d, v1, v3);
        hn::StoreU(hn::InterleaveLower(d, low02, low13), d, to);
        hn::StoreU(hn::InterleaveUpper(d, low02, low13), d, to + out_stride);
        hn::StoreU(hn::InterleaveLower(d, high02, high13), d, to + 2 * out_stride);
        hn::StoreU(hn::InterleaveUpper(d, high02, high13), d, to + 3 * out_stride);
      }
    }
  }
#endif
  for (; row < rows; ++row) {
    write_elements(out + row * out_stride, columns,
                   [=](std::int64_t i) HWY_ATTR { return x[i * x_stride + row]; });
  }
}

void transpose_bytes(const void* x, std::int64_t x_stride, void* out, std::int64_t out_stride,
                     std::int64_t rows, std::int64_t columns, std::size_t size) {
  with_word_type(size, [&]<class Word>(Word) {
    transpose_words(static_cast<const Word*>(x), x_stride, static_cast<Word*>(out), out_stride,
                    rows, columns);
  });
}

// The product is made in tiles of up to six rows by two vectors, whose sums stay in registers.
// A panel of b, one tile wide, stays in the first cache while a block of a streams from the second.
constexpr int kTileRows = 6;
constexpr std::int64_t kPanelDepth = 256;
constexpr std::int64_t kBlockRows = 32 * kTileRows;

template <class T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
template <class T>
constexpr std::int64_t kMaxTileWidth = 2 * hn::MaxLanes(Tag<T>());

/// out = a b + start, for one whole tile.
template <int kRows, class T>
HWY_NOINLINE HWY_FLATTEN void multiply_tile(Matrix<const T> a, Matrix<const T> b,
                                            std::int64_t depth, Matrix<const T> start,
                                            Matrix<T> out) {
  const Tag<T> d;
  const std::int64_t lanes = hn::Lanes(d);
  // Not an array, which scalable vectors cannot form.
  auto l0 = hn::Zero(d), l1 = l0, l2 = l0, l3 = l0, l4 = l0, l5 = l0;
  auto r0 = l0, r1 = l0, r2 = l0, r3 = l0, r4 = l0, r5 = l0;
  const auto for_each_row = [&](const auto& function) HWY_ATTR {
    function(0, l0, r0);
    if constexpr (kRows > 1) function(1, l1, r1);
    if constexpr (kRows > 2) function(2, l2, r2);
    if constexpr (kRows > 3) function(3, l3, r3);
    if constexpr (kRows > 4) function(4, l4, r4);
    if constexpr (kRows > 5) function(5, l5, r5);
  };
  for (std::int64_t k = 0; k < depth; ++k) {
    const auto b_left = hn::LoadU(d, &b.at(k, 0)), b_right = hn::LoadU(d, &b.at(k, 0) + lanes);
    for_each_row([&](int row, auto& left, auto& right) HWY_ATTR {
      const auto factor = hn::Set(d, a.at(row, k));
      left = hn::MulAdd(factor, b_left, left);
      right = hn::MulAdd(factor, b_right, right);
    });
  }
  for_each_row([&](int row, auto& left, auto& right) HWY_ATTR {
    hn::StoreU(hn::Add(left, hn::LoadU(d, &start.at(row, 0))), d, &out.at(row, 0));
    hn::StoreU(hn::Add(right, hn::LoadU(d, &start.at(row, 0) + lanes)), d, &out.at(row, 0) + lanes);
  });
}

/// Copies `columns` columns of `b` into `panel`, and pads each row with zeros to `width`.
template <class T>
Matrix<const T> pack_panel(Matrix<const T> b, std::int64_t depth, std::int64_t columns,
                           std::int64_t width, T* panel) {
  const Tag<T> d;
  if (columns < width) std::fill_n(panel, depth * width, T{0});
  if (b.column_stride != 1 && b.row_stride == 1) {
    transpose_words(b.data, b.column_stride, panel, width, depth, columns);
  } else if (b.column_stride == 1 && columns == width) {
    for (std::int64_t k = 0; k < depth; ++k) {
      hn::StoreU(hn::LoadU(d, &b.at(k, 0)), d, panel + k * width);
      hn::StoreU(hn::LoadU(d, &b.at(k, width / 2)), d, panel + k * width + width / 2);
    }
  } else {
    for (std::int64_t k = 0; k < depth; ++k) {
      for (std::int64_t i = 0; i < columns; ++i) panel[k * width + i] = b.at(k, i);
    }
  }
  return {panel, width, 1};
}

/// out = a b + start, for a `p` no wider than a tile and no deeper than a panel.
template <class T>
void multiply_panel(const Product<T>& p, Matrix<const T> start) {
  static constexpr decltype(&multiply_tile<1, T>) kTiles[] = {
      multiply_tile<1, T>, multiply_tile<2, T>, multiply_tile<3, T>,
      multiply_tile<4, T>, multiply_tile<5, T>, multiply_tile<6, T>};
  const std::int64_t width = 2 * hn::Lanes(Tag<T>());
  alignas(64) T panel[kPanelDepth * kMaxTileWidth<T>];
  const bool in_place = p.n == width && p.b.column_stride == 1 && p.m <= kTileRows;
  const Matrix<const T> b = in_place ? p.b : pack_panel(p.b, p.k, p.n, width, panel);
  for (std::int64_t row = 0; row < p.m; row += kTileRows) {
    const std::int64_t rows = std::min<std::int64_t>(kTileRows, p.m - row);
    if (p.n == width) {
      kTiles[rows - 1](p.a.from(row, 0), b, p.k, start.from(row, 0), p.out.from(row, 0));
      continue;
    }
    T edge[kTileRows * kMaxTileWidth<T>] = {};
    kTiles[rows - 1](p.a.from(row, 0), b, p.k, {edge, width, 1}, {edge, width, 1});
    for (std::int64_t r = 0; r < rows; ++r) {
      for (std::int64_t i = 0; i < p.n; ++i)
        p.out.at(row + r, i) = edge[r * width + i] + start.at(row + r, i);
    }
  }
}

template <class T>
void multiply_blocks(const Product<T>& p) {
  static constexpr T kZeros[kMaxTileWidth<T>] = {};
  const std::int64_t width = 2 * hn::Lanes(Tag<T>());
  for (std::int64_t row = 0; row < p.m; row += kBlockRows) {
    for (std::int64_t k = 0; k < p.k; k += kPanelDepth) {
      for (std::int64_t column = 0; column < p.n; column += width) {
        const Matrix<T> out = p.out.from(row, column);
        const Matrix<const T> bias{p.bias != nullptr ? p.bias + column : kZeros, 0, 1};
        multiply_panel<T>(
            {std::min(kBlockRows, p.m - row), std::min(kPanelDepth, p.k - k),
             std::min(width, p.n - column), p.a.from(row, k), p.b.from(k, column), nullptr, out},
            k == 0 ? bias : Matrix<const T>{out.data, out.row_stride, 1});
      }
    }
  }
}

void multiply_floats(const Product<float>& product) { multiply_blocks(product); }
void multiply_doubles(const Product<double>& product) { multiply_blocks(product); }
const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(multiply_floats);
void multiply(const Product<float>& product) { HWY_DYNAMIC_DISPATCH(multiply_floats)(product); }

HWY_EXPORT(multiply_doubles);
void multiply(const Product<double>& product) { HWY_DYNAMIC_DISPATCH(multiply_doubles)(product); }

HWY_EXPORT(transpose_bytes);
void transpose(const void* x, std::int64_t x_stride, void* out, std::int64_t out_stride,
               std::int64_t rows, std::int64_t columns, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(transpose_bytes)(x, x_stride, out, out_stride, rows, columns, size);
}

HWY_EXPORT(target_name);
const char* kernel_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace cornu::internal::cpu
#endif
