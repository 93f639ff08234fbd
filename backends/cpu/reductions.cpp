#include <cornu/backends/cpu/reductions.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include <cornu/backends/common/arithmetic.h>
#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/element_types.h>
#include <cornu/backends/cpu/kernels/fold.h>
#include <cornu/backends/cpu/kernels/matrix.h>
#include <cornu/backends/cpu/map.h>
#include <cornu/backends/cpu/parallel.h>

namespace cornu::internal::cpu {
namespace {

constexpr std::int64_t kStripWidth = 1024;
/// Narrower rows are laid side by side up to this width, so that vectors are full.
constexpr std::int64_t kFullWidth = 128;
/// Up to this length, rows are faster folded side by side, each in a lane of its own.
constexpr std::int64_t kShortRow = 96;
/// Fewer short rows than this are not worth turning.
constexpr std::int64_t kFewRows = 8;
/// Up to this many of the largest are found by keeping them in order.
constexpr std::int64_t kFewLargest = 32;

/// An (outer, n, inner) array, cut into strips of n rows whose running totals fit on the stack.
struct Strips {
  struct Strip {
    std::int64_t x_offset, out_offset, columns;  // `out_offset` is in (outer, 1, inner).
  };

  explicit Strips(const Shape& shape)
      : n(shape[1]),
        inner(shape[2]),
        across((inner + kStripWidth - 1) / kStripWidth),
        count(shape[0] * across) {}

  Strip operator[](std::int64_t number) const {
    const std::int64_t outer = number / across, column = number % across * kStripWidth;
    return {outer * n * inner + column, outer * inner + column,
            std::min(kStripWidth, inner - column)};
  }
  std::int64_t width() const { return std::min(inner, kStripWidth); }

  template <class Function>
  void for_each(const Function& function) const {
    parallel_for(count, kLightGrain / (n * width()), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t number = begin; number < end; ++number) function((*this)[number]);
    });
  }

  std::int64_t n, inner, across, count;
};

struct alignas(64) Totals {
  std::byte bytes[kStripWidth * sizeof(double)];
};

/// Sum, product, maximum or minimum along the middle axis.
class Folder {
 public:
  Folder(Reduction kind, const View& x)
      : x_(x.as<const std::byte>()),
        strips_(x.shape),
        kernels_(fold_kernels(kind, x.dtype)),
        merge_(fold_kernels(kind, kernels_.total_dtype).into_totals),
        widen_(cast_kernel(x.dtype, kernels_.total_dtype)),
        narrow_(cast_kernel(kernels_.total_dtype, x.dtype)),
        size_(size_of(x.dtype)),
        total_size_(size_of(kernels_.total_dtype)) {}

  void fold(std::byte* out) const {
    const std::int64_t n = strips_.n;
    const std::int64_t parts =
        part_count(n, std::max<std::int64_t>(kLightGrain / strips_.width(), 8));
    if (parts > 1 && strips_.count < 2 * parts) return fold_in_parts(parts, out);
    strips_.for_each([&](Strips::Strip strip) {
      Totals totals;
      fold_rows(strip, 0, n, totals);
      finish(strip, totals, out);
    });
  }

  /// Where along the axis each of `values`, the results of `fold`, first stands.
  void find(const std::byte* values, std::int32_t* positions) const {
    strips_.for_each([&](Strips::Strip strip) {
      kernels_.first_rows(x_ + strip.x_offset * size_, strips_.n, strips_.inner, strip.columns,
                          values + strip.out_offset * size_, positions + strip.out_offset);
    });
  }

  /// For rows with `inner` 1. Writes their results, or if `is_search` where those stand. The order
  /// of the terms is that of `each_row`.
  void fold_short_rows(bool is_search, const View& out) const {
    constexpr std::int64_t kAbreast = 128, kRoom = 16 << 10;
    const std::int64_t n = strips_.n;
    const std::int64_t abreast = std::min(kAbreast, kRoom / (n * size_) / 16 * 16);
    parallel_for(strips_.count, kLightGrain / n, [&](std::int64_t begin, std::int64_t end) {
      alignas(64) std::byte turned[kRoom];
      alignas(64) double totals[kAbreast], values[kAbreast];
      for (; begin < end; begin += abreast) {
        const std::int64_t rows = std::min(abreast, end - begin);
        transpose(x_ + begin * n * size_, n, turned, rows, n, rows, size_);
        widen_({.inputs = {turned}, .out = totals, .count = rows});
        for (std::int64_t i = 1; i < n; ++i)
          kernels_.into_totals(turned + i * rows * size_, 1, 0, rows, totals);
        void* const results =
            is_search ? static_cast<void*>(values) : out.as<std::byte>() + begin * size_;
        narrow_({.inputs = {totals}, .out = results, .count = rows});
        if (is_search)
          kernels_.first_rows(turned, n, rows, rows, values, out.as<std::int32_t>() + begin);
      }
    });
  }

 private:
  /// For too few strips to share out: the threads share each strip's rows.
  void fold_in_parts(std::int64_t parts, std::byte* out) const {
    const Buffer buffer(parts * sizeof(Totals));
    auto* totals = buffer.as<Totals>();
    for (std::int64_t number = 0; number < strips_.count; ++number) {
      const Strips::Strip strip = strips_[number];
      parallel_tasks(parts, [&](std::int64_t part) {
        fold_rows(strip, part_begin(strips_.n, parts, part), part_begin(strips_.n, parts, part + 1),
                  totals[part]);
      });
      merge_(totals + 1, parts - 1, sizeof(Totals) / total_size_, strip.columns, totals);
      finish(strip, totals[0], out);
    }
  }

  void fold_rows(Strips::Strip strip, std::int64_t begin, std::int64_t end, Totals& totals) const {
    const std::int64_t inner = strips_.inner, rows = end - begin;
    const std::byte* x = x_ + (strip.x_offset + begin * inner) * size_;
    const std::int64_t abreast = std::bit_floor<std::uint64_t>(
        std::max<std::int64_t>(std::min(kFullWidth / inner, rows / 4), 1));
    const std::int64_t width = abreast * strip.columns, stride = abreast * inner;
    widen_({.inputs = {x}, .out = &totals, .count = width});
    kernels_.into_totals(x + stride * size_, rows / abreast - 1, stride, width, &totals);
    if (const std::int64_t rest = rows % abreast; rest > 0) {
      kernels_.into_totals(x + (rows - rest) * inner * size_, 1, 0, rest * inner, &totals);
    }
    for (std::int64_t half = width / 2; half >= inner; half /= 2) {
      merge_(totals.bytes + half * total_size_, 1, 0, half, &totals);
    }
  }

  void finish(Strips::Strip strip, const Totals& totals, std::byte* out) const {
    narrow_({.inputs = {&totals}, .out = out + strip.out_offset * size_, .count = strip.columns});
  }

  const std::byte* x_;
  Strips strips_;
  FoldKernels kernels_;
  FoldKernels::Fold merge_;
  SpanKernel widen_, narrow_;
  std::int64_t size_, total_size_;
};

template <class T>
void scan_strip(const T* x, std::int64_t rows, std::int64_t stride, std::int64_t columns, T* out) {
  using Total = std::conditional_t<std::is_same_v<T, float>, double, T>;
  if (stride == 1) {
    Total total = 0;
    for (std::int64_t i = 0; i < rows; ++i) out[i] = total = scalar::add<Total>(total, x[i]);
    return;
  }
  Total totals[kStripWidth];
  std::fill_n(totals, columns, Total{0});
  for (std::int64_t start = 0; start < rows * stride; start += stride) {
#pragma omp simd
    for (std::int64_t i = 0; i < columns; ++i) {
      out[start + i] = totals[i] = scalar::add<Total>(totals[i], x[start + i]);
    }
  }
}

/// Whether one position comes before another among the largest.
template <class T>
struct RanksBefore {
  bool operator()(std::int32_t a, std::int32_t b) const {
    if (x[a] < x[b] || x[b] < x[a]) return x[b] < x[a];
    const bool a_is_nan = scalar::is_nan(x[a]);
    return a_is_nan == scalar::is_nan(x[b]) ? a < b : a_is_nan;
  }

  const T* x;
};

/// Most values cannot beat the last of the best so far, and are passed over a run at a time.
template <class T>
void few_largest(const T* x, std::int32_t n, std::int32_t k, std::int32_t* best) {
  constexpr std::int32_t kRun = 16;
  const RanksBefore<T> ranks_before{x};
  const auto insert = [&](std::int32_t position, std::int32_t place) {
    for (; place > 0 && ranks_before(position, best[place - 1]); --place)
      best[place] = best[place - 1];
    best[place] = position;
  };
  for (std::int32_t i = 0; i < k; ++i) insert(i, i);
  for (std::int32_t first = k, count = 0; first < n; first += count) {
    count = std::min(kRun, n - first);
    const T last = x[best[k - 1]], *run = x + first;
    if (count == kRun) {
      std::int32_t beaten = 0;
#pragma omp simd reduction(+ : beaten)
      for (std::int32_t i = 0; i < kRun; ++i) beaten += run[i] <= last ? 1 : 0;
      if (beaten == kRun) continue;
    }
    for (std::int32_t i = 0; i < count; ++i) {
      if (!(run[i] <= last) && ranks_before(first + i, best[k - 1])) insert(first + i, k - 1);
    }
  }
}

template <class T>
void top_of_rows(const View& x, std::int64_t begin, std::int64_t end, const View& positions) {
  const std::int64_t n = x.shape[1], k = positions.shape[1];
  const bool widens = x.dtype != dtype_of<T>();
  const Buffer wide(widens ? n * sizeof(T) : 0),
      all(k > kFewLargest ? n * sizeof(std::int32_t) : 0);
  for (std::int64_t row = begin; row < end; ++row) {
    const void* stored = x.as<std::byte>() + row * n * size_of(x.dtype);
    if (widens)
      cast_kernel(x.dtype, dtype_of<T>())({.inputs = {stored}, .out = wide.data(), .count = n});
    const T* values = widens ? wide.as<T>() : static_cast<const T*>(stored);
    std::int32_t *const best = positions.as<std::int32_t>() + row * k, *const order =
                                                                           all.as<std::int32_t>();
    if (k <= kFewLargest) {
      few_largest(values, static_cast<std::int32_t>(n), static_cast<std::int32_t>(k), best);
      continue;
    }
    std::iota(order, order + n, 0);
    if (k > n / 16) {
      std::nth_element(order, order + k - 1, order + n, RanksBefore<T>{values});
      std::sort(order, order + k, RanksBefore<T>{values});
    } else {
      std::partial_sort(order, order + k, order + n, RanksBefore<T>{values});
    }
    std::copy_n(order, k, best);
  }
}

/// For a few short rows, with no set-up.
void fold_few_rows(Reduction kind, bool is_search, const View& x, const View& out) {
  const std::int64_t rows = x.shape[0], n = x.shape[1];
  const FoldKernels kernels = fold_kernels(kind, x.dtype);
  if (!is_search) return kernels.each_row(x.data, rows, n, n, out.data);
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::byte* values = x.as<std::byte>() + row * n * size_of(x.dtype);
    alignas(8) std::byte extreme[8];
    kernels.each_row(values, 1, n, n, extreme);
    kernels.first_rows(values, n, 1, 1, extreme, out.as<std::int32_t>() + row);
  }
}

void reduce_wide(Reduction kind, const View& x, const View& out) {
  const bool is_search = kind == Reduction::argmax || kind == Reduction::argmin;
  const bool has_short_rows = x.shape[2] == 1 && x.shape[1] <= kShortRow;
  if (has_short_rows && x.shape[0] < kFewRows) return fold_few_rows(kind, is_search, x, out);
  const Folder folder(kind, x);
  if (has_short_rows) return folder.fold_short_rows(is_search, out);
  if (!is_search) return folder.fold(out.as<std::byte>());
  const Buffer values(out.shape.count() * size_of(x.dtype));
  folder.fold(values.as<std::byte>());
  folder.find(values.as<std::byte>(), out.as<std::int32_t>());
}

}  // namespace

void reduce(Reduction kind, const View& x, const View& out) {
  const Widened result = Widened::blank(out);
  reduce_wide(kind, *Widened(x), *result);
  result.store();
}

void cumulative_sum(const View& x, const View& out) {
  const Widened input(x), result = Widened::blank(out);
  const Strips strips(x.shape);
  with_computed_type(x.dtype, [&]<class T>(T) {
    strips.for_each([&](Strips::Strip strip) {
      scan_strip(input->as<const T>() + strip.x_offset, strips.n, strips.inner, strip.columns,
                 result->as<T>() + strip.x_offset);
    });
  });
  result.store();
}

void top_k(const View& x, const View& positions) {
  parallel_for(x.shape[0], kHeavyGrain / x.shape[1], [&](std::int64_t begin, std::int64_t end) {
    with_computed_type(x.dtype, [&]<class T>(T) { top_of_rows<T>(x, begin, end, positions); });
  });
}

}  // namespace cornu::internal::cpu
