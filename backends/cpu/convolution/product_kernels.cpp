// Convolution as a product of matrices, whose rows are found through a patch's offsets.

#include <algorithm>
#include <utility>

#include <cornu/backends/cpu/convolution/kernels.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/convolution/product_kernels.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/convolution/channels-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::sliding::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kStrip = 2 * kLanes;

std::int64_t strip_width_for(std::int64_t width, std::int64_t depth, std::int64_t taps) {
  return 2 * width <= kLanes && depth % kLanes == 0 && depth * taps >= 8 * kLanes ? 1 : kStrip;
}

/// Adds element `at` of each of `rows`, times one row of strips that are `strip_size` apart.
template <int kRows, int kVectors>
HWY_INLINE void add_terms(Tile<kRows, kVectors>& tile, const float* const (&rows)[kRows],
                          std::int64_t at, const float* strips, std::int64_t strip_size) {
  tile.for_each([&](int row, int vector, Vector& sum) HWY_ATTR {
    const float* const weights = strips + vector / 2 * strip_size + vector % 2 * kLanes;
    sum = hn::MulAdd(hn::Set(Tag(), rows[row][at]), hn::Load(Tag(), weights), sum);
  });
}

HWY_NOINLINE HWY_FLATTEN void finish_edge(const Mixing& m, const float* sums, std::int64_t column,
                                          float* target) {
  for_channels(column, m.width, [&](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU(Finish(d, hn::LoadU(d, sums + (i - column)), m.bias, i, m.rectifies), d, target + i);
  });
}

/// The columns [begin, end) of up to kRows cells. If there are fewer, the last is repeated.
template <int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void mix_tiles(const Mixing& mixing, const Patch& patch,
                                        std::span<const Cell> cells, std::int64_t begin,
                                        std::int64_t end) {
  const Mixing m = mixing;  // Stores could change the original, for all the compiler knows.
  const float* sources[kRows];
  float* targets[kRows];
#pragma GCC unroll 8
  for (std::size_t row = 0; row < kRows; ++row) {
    const Cell& cell = cells[std::min(row, cells.size() - 1)];
    sources[row] = m.source + cell.source;
    targets[row] = m.target + cell.target;
  }
  const std::int64_t run = m.joins_taps ? patch.adjacent : 1, length = run * m.depth;
  const Tap* const last_tap = patch.taps.data() + patch.taps.size();
  for (std::int64_t column = begin; column < end; column += kVectors * kLanes) {
    Tile<kRows, kVectors> tile;
    const float* const strips = m.weights + column / kStrip * m.strip_size;
    for (const Tap* tap = patch.taps.data(); tap != last_tap; tap += run) {
      const float* weights = strips + tap->place * m.depth * kStrip;
      std::int64_t at = tap->source;
      const std::int64_t stop = at + length;
      do {
        add_terms(tile, sources, at, weights, m.strip_size);
        weights += kStrip;
      } while (++at != stop);
    }
    if (kVectors > 2 || column + kVectors * kLanes <= m.width) {
      tile.for_each([&](int row, int vector, Vector& sum) HWY_ATTR {
        const std::int64_t i = column + vector * kLanes;
        hn::StoreU(Finish(Tag(), sum, m.bias, i, m.rectifies), Tag(), targets[row] + i);
      });
      continue;
    }
    float edge[kRows][kVectors * kLanes];
    tile.spill(edge);
    for (std::size_t row = 0; row < cells.size(); ++row) {
      finish_edge(mixing, edge[row], column, m.target + cells[row].target);
    }
  }
}

// Every tile adds its terms in the same order, so the bits do not depend on which one a cell is in.
void mix_cells(const Mixing& m, const Patch& patch, std::span<const Cell> cells) {
  std::int64_t column = 0;
  const auto up_to = [&](std::int64_t end, auto tiles) {
    if (column < end) tiles(m, patch, cells, column, end);
    column = end;
  };
  // Fewer than eight sums would each wait for the last multiply-add.
  if (cells.size() == 1) up_to(m.width / (8 * kLanes) * (8 * kLanes), mix_tiles<1, 8>);
  if (cells.size() <= 2) up_to(m.width / (4 * kLanes) * (4 * kLanes), mix_tiles<2, 4>);
  static constexpr decltype(&mix_tiles<4, 2>) kWhole[] = {mix_tiles<4, 2>, mix_tiles<5, 2>,
                                                          mix_tiles<6, 2>};
  up_to((m.width + kLanes - 1) / kStrip * kStrip,
        kWhole[std::max<std::size_t>(cells.size(), 4) - 4]);
  up_to(m.width, mix_tiles<kTileCells, 1>);
}

/// For so few channels that they would leave most lanes empty: the lanes take the depth instead.
HWY_NOINLINE HWY_FLATTEN void mix_by_dots(const Mixing& m, const Patch& patch) {
  constexpr std::size_t kCells = 8;
  for (std::size_t first = 0; first < patch.cells.size(); first += kCells) {
    const auto cells = patch.cells.subspan(first, std::min(kCells, patch.cells.size() - first));
    const float* sources[kCells];
#pragma GCC unroll 8
    for (std::size_t row = 0; row < kCells; ++row) {
      sources[row] = m.source + cells[std::min(row, cells.size() - 1)].source;
    }
    for (std::int64_t column = 0; column < m.width; ++column) {
      Tile<kCells, 1> tile;
      for (const Tap& tap : patch.taps) {
        const float* const weights = m.weights + column * m.strip_size + tap.place * m.depth;
        for (std::int64_t i = 0; i < m.depth; i += kLanes) {
          const Vector weight = hn::Load(Tag(), weights + i);
          tile.for_each([&](int row, int /*vector*/, Vector& sum) HWY_ATTR {
            sum = hn::MulAdd(hn::LoadU(Tag(), sources[row] + (tap.source + i)), weight, sum);
          });
        }
      }
      tile.for_each([&](std::size_t row, int /*vector*/, Vector& sum) HWY_ATTR {
        const hn::CappedTag<float, 1> one;
        const auto total = hn::Set(one, hn::GetLane(hn::SumOfLanes(Tag(), sum)));
        hn::StoreU(Finish(one, total, m.bias, column, m.rectifies), one,
                   m.target + cells[std::min(row, cells.size() - 1)].target + column);
      });
    }
  }
}

void mix_patch(const Mixing& mixing, const Patch& patch) {
  if (mixing.strip_width == 1) return mix_by_dots(mixing, patch);
  for (std::span<const Cell> left = patch.cells; !left.empty();) {
    const std::size_t count =
        left.size() == 7 || left.size() == 8 ? 4 : std::min<std::size_t>(left.size(), kTileCells);
    mix_cells(mixing, patch, left.first(count));
    left = left.subspan(count);
  }
}

/// One strip of the output's gradient, with a row for each cell of a patch.
struct Panel {
  std::int64_t column, width;
  alignas(64) float values[Patch::kMostCells * kStrip];
};

HWY_NOINLINE HWY_FLATTEN void fill_panel(const Correlation c, std::span<const Cell> cells,
                                         Panel& panel) {
  const std::int64_t column = panel.column, width = panel.width;
  if (width < kStrip) std::fill_n(panel.values, cells.size() * kStrip, 0.0F);
  float* row = panel.values;
  for (const Cell& cell : cells) {
    const std::int64_t at = cell.target + column;
    if (width == kStrip) {
      __builtin_prefetch(c.dy + at + kStrip, 0, 2);  // For the next panel.
      hn::Store(Gated(Tag(), c.dy, c.gate, at), Tag(), row);
      hn::Store(Gated(Tag(), c.dy, c.gate, at + kLanes), Tag(), row + kLanes);
    } else {
      for_channels(0, width, [&](auto d, std::int64_t i) HWY_ATTR {
        hn::StoreU(Gated(d, c.dy, c.gate, at + i), d, row + i);
      });
    }
    row += kStrip;
  }
  if (c.dbias == nullptr) return;
  Tile<1, 2> tile;
  for (const float* values = panel.values; values != row; values += kStrip) {
    tile.for_each([&](int /*row*/, int vector, Vector& sum)
                      HWY_ATTR { sum = hn::Add(sum, hn::Load(Tag(), values + vector * kLanes)); });
  }
  float sums[1][kStrip];
  tile.spill(sums);
  for (std::int64_t i = 0; i < width; ++i) c.dbias[column + i] += sums[0][i];
}

/// A row of the kernel: what it reads of a cell, and where its gradient goes.
struct KernelRow {
  const float* x;
  float* dkernel;
};

/// Lists in `rows` every `step`th row of the kernel that the patch reaches, and calls `use(count)`
/// whenever they are full, and at the end.
template <std::size_t kRows, class Function>
HWY_INLINE void for_each_row(const Correlation& c, const Patch& patch, std::int64_t column,
                             std::int64_t step, KernelRow (&rows)[kRows], const Function& use) {
  std::size_t count = 0;
  for (const Tap& tap : patch.taps) {
    for (std::int64_t channel = 0; channel < c.depth; channel += step) {
      rows[count++] = {c.x + tap.source + channel,
                       c.dkernel + (tap.place * c.depth + channel) * c.filters + column};
      if (count == kRows) use(std::exchange(count, 0));
    }
  }
  if (count > 0) use(count);
}

template <int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void correlate_tile(std::span<const KernelRow> rows, const Patch& patch,
                                             const Panel& panel) {
  const float* sources[kRows];
#pragma GCC unroll 8
  for (std::size_t row = 0; row < kRows; ++row) {
    const KernelRow& nearest = rows[std::min(row, rows.size() - 1)];
    sources[row] = nearest.x;
    __builtin_prefetch(nearest.dkernel, 1);
  }
  Tile<kRows, kVectors> tile;
  const float* dy = panel.values;
  for (const Cell& cell : patch.cells) {
    add_terms(tile, sources, cell.source, dy, 0);
    dy += kStrip;
  }
  if (rows.size() == kRows && panel.width == kVectors * kLanes) {
    return tile.for_each([&](int row, int vector, Vector& sum)
                             HWY_ATTR { AddTo(Tag(), sum, rows[row].dkernel + vector * kLanes); });
  }
  float edge[kRows][kVectors * kLanes];
  tile.spill(edge);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for_channels(0, panel.width, [&](auto d, std::int64_t i) HWY_ATTR {
      AddTo(d, hn::LoadU(d, edge[row] + i), rows[row].dkernel + i);
    });
  }
}

/// The mirror of `mix_by_dots`: the lanes take the rows of the kernel, for one column of `panel`.
HWY_NOINLINE HWY_FLATTEN void correlate_column(const Correlation& c, const Patch& patch,
                                               const Panel& panel, std::int64_t column) {
  constexpr std::size_t kVectors = 8;
  KernelRow rows[kVectors];
  const auto finish_rows = [&](std::size_t count) HWY_ATTR {
    std::fill(rows + count, rows + kVectors, rows[0]);
    Tile<kVectors, 1> tile;
    const float* dy = panel.values + column;
    for (const Cell& cell : patch.cells) {
      tile.for_each([&](int row, int /*vector*/, Vector& sum) HWY_ATTR {
        sum = hn::MulAdd(hn::LoadU(Tag(), rows[row].x + cell.source), hn::Set(Tag(), *dy), sum);
      });
      dy += kStrip;
    }
    float sums[kVectors][kLanes];
    tile.spill(sums);
    for (std::size_t row = 0; row < count; ++row) {
      for (std::int64_t i = 0; i < kLanes; ++i) rows[row].dkernel[i * c.filters] += sums[row][i];
    }
  };
  for_each_row(c, patch, panel.column + column, kLanes, rows, finish_rows);
}

void correlate_patch(const Correlation& c, const Patch& patch) {
  Panel panel;
  KernelRow rows[kTileCells];
  const auto finish_rows = [&](std::size_t count) {
    const auto tile = panel.width <= kLanes ? correlate_tile<kTileCells, 1>
                      : count <= 4          ? correlate_tile<4, 2>
                                            : correlate_tile<kTileCells, 2>;
    tile({rows, count}, patch, panel);
  };
  for (panel.column = 0; panel.column < c.width; panel.column += kStrip) {
    panel.width = std::min(kStrip, c.width - panel.column);
    fill_panel(c, patch.cells, panel);
    if (strip_width_for(panel.width, c.depth, std::ssize(patch.taps)) > 1) {
      for_each_row(c, patch, panel.column, 1, rows, finish_rows);
      continue;
    }
    for (std::int64_t i = 0; i < panel.width; ++i) correlate_column(c, patch, panel, i);
  }
}

}  // namespace
}  // namespace cornu::internal::cpu::sliding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu::sliding {

HWY_EXPORT(strip_width_for);
std::int64_t strip_width(std::int64_t width, std::int64_t depth, std::int64_t taps) {
  return HWY_DYNAMIC_DISPATCH(strip_width_for)(width, depth, taps);
}

HWY_EXPORT(mix_patch);
void mix(const Mixing& mixing, const Patch& patch) {
  HWY_DYNAMIC_DISPATCH(mix_patch)(mixing, patch);
}

HWY_EXPORT(correlate_patch);
void correlate(const Correlation& correlation, const Patch& patch) {
  HWY_DYNAMIC_DISPATCH(correlate_patch)(correlation, patch);
}

}  // namespace cornu::internal::cpu::sliding
#endif
