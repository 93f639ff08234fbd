// Sums are made in double or int64. How the work is shared depends on the shape alone, so the same
// input gives the same bits. That is why the scan is not CUB's, whose order varies between runs.

#include <cornu_launch_reduce.h>

#include <algorithm>

#include <cornu/backends/common/arithmetic.h>
#include <cornu/backends/cuda/kernels/layout.h>
#include <cornu/backends/cuda/primitives.h>

namespace cornu::internal::cuda {
namespace {

/// About as many threads as the largest GPU runs at once.
constexpr std::int64_t kEnoughThreads = 1 << 18;
/// Less than this for each thread does not repay another pass.
constexpr std::int64_t kRowsPerThread = 64;
/// Up to this length, a contiguous row is left to one thread.
constexpr std::int64_t kShortRow = 16;

/// Into how many parts to cut the middle axis, if `threads` work on each column of a part.
std::int64_t part_count(Box box, std::int64_t threads) {
  const std::int64_t wanted = kEnoughThreads / (box.outer * box.inner * threads);
  return std::max<std::int64_t>(std::min(wanted, box.n / (kRowsPerThread * threads)), 1);
}

CORNU_PORTABLE bool finds_position(Reduction kind) { return kind >= Reduction::argmax; }

/// What a pass reads or writes. The first reads no positions; the last writes only what is wanted.
struct Totals {
  Elements values;
  std::int32_t* positions = nullptr;
};

/// One pass, from (outer, n, inner) to (outer, parts, inner). Parts take rows in turn, so that
/// neighbouring threads read neighbouring memory however narrow the rows are.
template <class T>
struct Fold {
  struct Total {
    T value;
    std::int32_t position;
  };

  CORNU_PORTABLE Total combine(Total a, Total b) const {
    if (kind == Reduction::sum) return {scalar::add(a.value, b.value), 0};
    if (kind == Reduction::prod) return {scalar::multiply(a.value, b.value), 0};
    if (a.value < b.value || b.value < a.value) {
      const bool largest = kind == Reduction::max || kind == Reduction::argmax;
      return (a.value > b.value) == largest ? a : b;
    }
    if (scalar::is_nan(a.value) != scalar::is_nan(b.value)) return scalar::is_nan(a.value) ? a : b;
    return a.position < b.position ? a : b;
  }

  /// Rows `first`, `first + step`... as `read(row)` gives them. There may be none.
  template <class Read>
  CORNU_PORTABLE Total fold(std::int64_t first, std::int64_t step, const Read& read) const {
    // Adding -0 changes nothing, and neither does meeting an extreme twice.
    Total total = kind == Reduction::sum    ? Total{static_cast<T>(-0.0), 0}
                  : kind == Reduction::prod ? Total{1, 0}
                                            : read(0);
    std::int64_t row = first;
    for (; row + 3 * step < box.n; row += 4 * step) {  // Four loads are in flight at once.
      const Total a = read(row), b = read(row + step), c = read(row + 2 * step),
                  d = read(row + 3 * step);
      total = combine(total, combine(combine(a, b), combine(c, d)));
    }
    for (; row < box.n; row += step) total = combine(total, read(row));
    return total;
  }

  CORNU_PORTABLE Total fold_column(Box::Place first, std::int64_t step) const {
    const std::int64_t top = box.offset({first.outer, 0, first.column});
    if constexpr (std::is_floating_point_v<T>) {
      if (x.values.dtype == DType::float32) {
        return fold(first.row, step, [&](std::int64_t row) {
          return Total{x.values.at<float>(top + row * box.inner), static_cast<std::int32_t>(row)};
        });
      }
    }
    return fold(first.row, step, [&](std::int64_t row) {
      const std::int64_t i = top + row * box.inner;
      return Total{x.values.load<T>(i),
                   x.positions != nullptr ? x.positions[i] : static_cast<std::int32_t>(row)};
    });
  }

  CORNU_PORTABLE void finish(std::int64_t i, Total total) const {
    if (out.values.present()) out.values.store(i, total.value);
    if (out.positions != nullptr) out.positions[i] = total.position;
  }

  /// As a functor of `reduce_segments`, for long contiguous rows.
  CORNU_PORTABLE Total share(std::int64_t segment, int lane) const {
    const Division at = divide(segment, parts);
    return fold_column({at.quotient, at.rest * kLanes + lane, 0}, parts * kLanes);
  }

  /// As a functor of `for_each`, for the rest.
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    finish(i, fold_column(box.with_rows(parts).place(i), parts));
  }

  Reduction kind;
  Box box;
  std::int64_t parts;
  Totals x, out;
};

template <class T>
void fold_in_passes(Context& context, Reduction kind, Box box, Totals x, Totals out) {
  const bool by_lanes = box.inner == 1 && box.n > kShortRow;
  const Box folded = box.with_rows(part_count(box, by_lanes ? kLanes : 1));
  const auto pass = [&](Totals to) {
    const Fold<T> fold{kind, box, folded.n, x, to};
    if (by_lanes) return reduce_segments(context.stream(), folded.count(), fold);
    for_each(context.stream(), folded.count(), fold);
  };
  if (folded.n == 1) return pass(out);
  const Buffer values = context.buffer(folded.count() * sizeof(T));
  const Buffer positions =
      context.buffer(finds_position(kind) ? folded.count() * sizeof(std::int32_t) : 0);
  const Totals partial{{values.data(), dtype_of<T>()}, positions.as<std::int32_t>()};
  pass(partial);
  fold_in_passes<T>(context, kind, folded, partial, out);
}

/// A thread runs down one column of one part: `length` rows that follow each other.
template <class T>
struct Scan {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const Box::Place part = box.with_rows(parts).place(i);
    const std::int64_t first = part.row * length;
    T total = out.present() && part.row > 0 ? part_totals[i - box.inner] : 0;
    for (std::int64_t row = first; row < first + length && row < box.n; ++row) {
      const std::int64_t at = box.offset({part.outer, row, part.column});
      total = scalar::add(total, x.load<T>(at));
      if (out.present()) out.store(at, total);
    }
    if (!out.present()) part_totals[i] = total;
  }

  Box box;
  std::int64_t parts, length;
  T* part_totals;  ///< Written if there is no `out`. Otherwise read, as running totals.
  Elements x, out;
};

/// `out` may be `x`.
template <class T>
void scan_in_passes(Context& context, Box box, Elements x, Elements out) {
  const Box parts = box.with_rows(part_count(box, 1));
  const Buffer totals = context.buffer(parts.n > 1 ? parts.count() * sizeof(T) : 0);
  const auto pass = [&](Elements to) {
    for_each(context.stream(), parts.count(),
             Scan<T>{box, parts.n, divide_up(box.n, parts.n), totals.as<T>(), x, to});
  };
  if (parts.n > 1) {
    pass({});
    const Elements running(totals.data(), dtype_of<T>());
    scan_in_passes<T>(context, parts, running, running);
  }
  pass(out);
}

}  // namespace

void reduce(Context& context, Reduction kind, const View& x, const View& out) {
  const Totals result = finds_position(kind) ? Totals{{}, out.as<std::int32_t>()} : Totals{out};
  with_widest_type(
      x.dtype, [&]<class T>(T) { fold_in_passes<T>(context, kind, box_of(x), Totals{x}, result); });
}

void cumulative_sum(Context& context, const View& x, const View& out) {
  with_widest_type(x.dtype, [&]<class T>(T) { scan_in_passes<T>(context, box_of(x), x, out); });
}

}  // namespace cornu::internal::cuda
