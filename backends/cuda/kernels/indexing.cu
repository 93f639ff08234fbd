// gather, scatter_add and top_k. They share a file because CUB's sort is slow to compile.

#include <cornu_launch_reduce.h>
#include <cornu_launch_sort.h>

#include <algorithm>
#include <bit>
#include <utility>

#include <cornu/backends/common/arithmetic.h>
#include <cornu/backends/cuda/index_checks.h>
#include <cornu/backends/cuda/kernels/layout.h>
#include <cornu/backends/cuda/primitives.h>

namespace cornu::internal::cuda {
namespace {

/// Keys, and where each came from.
struct Pairs {
  std::uint64_t* keys;
  std::int64_t* sources;
};

/// Scratch for `count` pairs.
class PairList {
 public:
  PairList(Context& context, std::int64_t count)
      : count_(count),
        keys_(context.buffer(count * sizeof(std::uint64_t))),
        sources_(context.buffer(count * sizeof(std::int64_t))) {}

  Pairs pairs() const { return {keys_.as<std::uint64_t>(), sources_.as<std::int64_t>()}; }

  /// Equal keys keep their order.
  void sort(Context& context, std::uint64_t largest_key) {
    if (largest_key == 0) return;
    PairList sorted(context, count_);
    const Pairs from = pairs(), to = sorted.pairs();
    sort_pairs(context, count_, static_cast<int>(std::bit_width(largest_key)), from.keys,
               from.sources, to.keys, to.sources);
    *this = std::move(sorted);
  }

 private:
  std::int64_t count_;
  Buffer keys_, sources_;
};

/// Indices into the middle axis of a table.
struct Lookup {
  Lookup(const View& view, const View& table_view)
      : indices(view),
        strides{view.strides[0], view.strides[1], view.strides[2]},
        box(box_of(view)),
        table(box_of(table_view)) {}

  /// The offset in the table for the index at a row-major position.
  CORNU_PORTABLE std::int64_t operator[](std::int64_t position) const {
    const Box::Place at = box.place(position);
    const auto index = indices.load<std::int64_t>(at.outer * strides[0] + at.row * strides[1] +
                                                  at.column * strides[2]);
    return table.offset({at.outer, index < 0 ? index + table.n : index, at.column});
  }

  Elements indices;
  std::int64_t strides[3];
  Box box, table;
};

struct Gather {
  CORNU_PORTABLE void operator()(std::int64_t i) const { move(x, lookup[i], out, i); }

  Lookup lookup;
  Mover move;
  const void* x;
  void* out;
};

/// Pairs each entry, a run of `width` terms, with the run of sums that it is added to.
struct FindTargets {
  CORNU_PORTABLE void operator()(std::int64_t entry) const {
    pairs.keys[entry] = divide(lookup[entry * width], width).quotient;
    pairs.sources[entry] = entry;
  }

  Lookup lookup;
  std::int64_t width;
  Pairs pairs;
};

/// Adds up entries whose equal keys lie together, with no atomics. A thread sums one column of one
/// key within one chunk. A sum that opens its chunk is carried to the next level, where each chunk
/// is one entry; any other is the only one for its key at this level, and goes straight to `out`.
/// So a token that fills half a batch costs a few short levels, and not one long loop.
struct AddRuns {
  CORNU_PORTABLE std::uint64_t key(std::int64_t entry) const { return keys[entry * key_stride]; }

  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const auto [first, column] = divide(i, width);
    const auto [number, place] = divide(first, chunk);
    const std::uint64_t target = key(first);
    if (place > 0 && key(first - 1) == target) return;
    const std::int64_t end = std::min(entries, (number + 1) * chunk);
    double sum = 0;
    for (std::int64_t entry = first; entry < end && key(entry) == target; ++entry) {
      sum += terms.load<double>((sources != nullptr ? sources[entry] : entry) * width + column);
    }
    if (place == 0 && carries != nullptr) {
      carries[number * width + column] = sum;
    } else {
      const std::int64_t at = static_cast<std::int64_t>(target) * width + column;
      out.store(at, out.load<double>(at) + sum);
    }
  }

  std::int64_t entries, width, chunk;
  const std::uint64_t* keys;
  std::int64_t key_stride;
  const std::int64_t* sources;  ///< Null where the terms are in the keys' order.
  Elements terms, out;
  double* carries = nullptr;  ///< Null at the last level, which has one chunk.
};

void add_in_levels(Context& context, AddRuns level) {
  const std::int64_t chunks = divide_up(level.entries, level.chunk);
  const Buffer carries = context.buffer(chunks > 1 ? chunks * level.width * sizeof(double) : 0);
  level.carries = carries.as<double>();
  for_each(context.stream(), level.entries * level.width, level);
  if (chunks == 1) return;
  level.entries = chunks;
  level.key_stride *= level.chunk;
  level.sources = nullptr;
  level.terms = {carries.data(), DType::float64};
  add_in_levels(context, level);
}

/// Keys that put larger values first, and NaN before all.
struct Ranks {
  explicit Ranks(const View& x) : values(x), real(is_floating(x.dtype)), n(x.shape[1]) {}

  CORNU_PORTABLE std::uint64_t operator[](std::int64_t i) const {
    constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
    if (!real) return ~(static_cast<std::uint64_t>(values.load<std::int64_t>(i)) ^ kSign);
    const auto value = values.load<double>(i);
    if (scalar::is_nan(value)) return 0;
    const auto bits = from_bits<std::uint64_t>(value);
    return value < 0 ? bits : ~(bits | kSign);  // The two zeros get one key.
  }

  Elements values;
  bool real;
  std::int64_t n;
};

/// Finds place number `rank` of each row: the best of all that come after the place before it.
struct PickNext {
  struct Candidate {
    std::uint64_t key;
    std::int64_t position;
  };

  CORNU_PORTABLE static bool before(Candidate a, Candidate b) {
    return a.key < b.key || (a.key == b.key && a.position < b.position);
  }
  CORNU_PORTABLE Candidate combine(Candidate a, Candidate b) const { return before(a, b) ? a : b; }
  CORNU_PORTABLE Candidate share(std::int64_t row, int lane) const {
    const auto at = [&](std::int64_t j) { return Candidate{ranks[row * ranks.n + j], j}; };
    const Candidate last = rank == 0 ? Candidate{0, -1} : at(positions[row * k + rank - 1]);
    Candidate best{~std::uint64_t{0}, ranks.n};
    for (std::int64_t j = lane; j < ranks.n; j += kLanes) {
      if (const Candidate next = at(j); before(last, next)) best = combine(best, next);
    }
    return best;
  }
  CORNU_PORTABLE void finish(std::int64_t row, Candidate best) const {
    positions[row * k + rank] = static_cast<std::int32_t>(best.position);
  }

  Ranks ranks;
  std::int64_t k, rank;
  std::int32_t* positions;
};

struct KeyByValue {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    pairs.keys[i] = ranks[i];
    pairs.sources[i] = i;
  }

  Ranks ranks;
  Pairs pairs;
};

struct KeyByRow {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    pairs.keys[i] = divide(pairs.sources[i], n).quotient;
  }

  std::int64_t n;
  Pairs pairs;
};

struct TakeFirst {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const auto [row, rank] = divide(i, k);
    positions[i] = static_cast<std::int32_t>(sources[row * n + rank] - row * n);
  }

  std::int64_t n, k;
  const std::int64_t* sources;
  std::int32_t* positions;
};

}  // namespace

void gather(Context& context, const View& x, const View& indices, bool from_end, const View& out) {
  check_indices(context, indices, x.shape[1], from_end);
  for_each(context.stream(), out.shape.count(),
           Gather{Lookup(indices, x), Mover(x.dtype), x.data, out.data});
}

void scatter_add(Context& context, const View& x, const View& indices, const View& out) {
  constexpr std::int64_t kChunk = 32;
  // In an embedding's gradient, one index stands for a whole row.
  const std::int64_t width = indices.strides[2] == 0 ? x.shape[2] : 1;
  const std::int64_t entries = x.shape.count() / width;
  const bool can_collide = x.shape[1] > 1;
  const std::int64_t chunk = can_collide ? kChunk : entries;
  if (size_of(out.dtype) < sizeof(float) && entries > chunk) {
    // Each level would round a half type once more.
    const Buffer sums = context.buffer(out.shape.count() * sizeof(float));
    const View wide = packed_view(sums.data(), DType::float32, out.shape);
    copy(context, out, wide);
    scatter_add(context, x, indices, wide);
    return copy(context, wide, out);
  }
  PairList list(context, entries);
  for_each(context.stream(), entries, FindTargets{Lookup(indices, out), width, list.pairs()});
  if (can_collide) list.sort(context, out.shape.count() / width - 1);
  const Pairs pairs = list.pairs();
  add_in_levels(context, {entries, width, chunk, pairs.keys, 1, pairs.sources, x, out});
}

void top_k(Context& context, const View& x, const View& positions) {
  constexpr std::int64_t kMostPicks = 16, kRowsToFillAGpu = 256, kLongRow = 4096;
  const std::int64_t rows = x.shape[0], n = x.shape[1], k = positions.shape[1];
  auto* out = positions.as<std::int32_t>();
  // A few passes are quicker than a sort, and need no scratch.
  if (k <= kMostPicks && (rows >= kRowsToFillAGpu || n <= kLongRow)) {
    for (std::int64_t rank = 0; rank < k; ++rank) {
      reduce_segments(context.stream(), rows, PickNext{Ranks(x), k, rank, out});
    }
    return;
  }
  PairList list(context, rows * n);
  for_each(context.stream(), rows * n, KeyByValue{Ranks(x), list.pairs()});
  list.sort(context, ~std::uint64_t{0});
  for_each(context.stream(), rows * n, KeyByRow{n, list.pairs()});
  list.sort(context, rows - 1);
  for_each(context.stream(), rows * k, TakeFirst{n, k, list.pairs().sources, out});
}

}  // namespace cornu::internal::cuda
