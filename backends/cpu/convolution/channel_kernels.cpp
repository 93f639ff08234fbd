// Depthwise convolution and pooling, in which channels do not meet, so that they fill the lanes.

#include <type_traits>

#include <cornu/backends/cpu/convolution/kernels.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/convolution/channel_kernels.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/convolution/channels-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::sliding::HWY_NAMESPACE {
namespace {

/// The sums of kCells cells, for kVectors vectors of channels.
template <int kVectors, int kCells, class D>
HWY_INLINE void weigh_channels(D d, const Mixing& m, const float* const (&sources)[kCells],
                               const Cell* cells, std::span<const Tap> taps, std::int64_t channel) {
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  Tile<kCells, kVectors, D> tile;
  for (const Tap& tap : taps) {
    const float* const weights = m.weights + tap.place * m.width + channel;
    const std::int64_t at = tap.source + channel;
    tile.for_each([&](int cell, int vector, auto& sum) HWY_ATTR {
      sum = hn::MulAdd(hn::LoadU(d, sources[cell] + at + vector * lanes),
                       hn::LoadU(d, weights + vector * lanes), sum);
    });
  }
  tile.for_each([&](int cell, int vector, auto& sum) HWY_ATTR {
    const std::int64_t i = channel + vector * lanes;
    hn::StoreU(Finish(d, sum, m.bias, i, m.rectifies), d, m.target + cells[cell].target + i);
  });
}

template <int kCells, int kVectors>
HWY_NOINLINE HWY_FLATTEN void weigh_cells(const Mixing m, const Cell* cells,
                                          std::span<const Tap> taps) {
  const float* sources[kCells];
#pragma GCC unroll 8
  for (int cell = 0; cell < kCells; ++cell) sources[cell] = m.source + cells[cell].source;
  std::int64_t channel = 0;
  for (; channel + kVectors * kLanes <= m.width; channel += kVectors * kLanes) {
    weigh_channels<kVectors>(Tag(), m, sources, cells, taps, channel);
  }
  for_channels(channel, m.width, [&](auto d, std::int64_t i) HWY_ATTR {
    weigh_channels<1>(d, m, sources, cells, taps, i);
  });
}

template <int kCells>
HWY_NOINLINE HWY_FLATTEN void correlate_cells(const Correlation c, const Cell* cells,
                                              std::span<const Tap> taps) {
  const float* sources[kCells];
#pragma GCC unroll 8
  for (int cell = 0; cell < kCells; ++cell) sources[cell] = c.x + cells[cell].source;
  for_channels(0, c.width, [&](auto d, std::int64_t channel) HWY_ATTR {
    hn::Vec<decltype(d)> dy[kCells];
    auto total = hn::Zero(d);
#pragma GCC unroll 8
    for (int cell = 0; cell < kCells; ++cell) {
      dy[cell] = Gated(d, c.dy, c.gate, cells[cell].target + channel);
      total = hn::Add(total, dy[cell]);
    }
    if (c.dbias != nullptr) AddTo(d, total, c.dbias + channel);
    for (const Tap& tap : taps) {
      const std::int64_t at = tap.source + channel;
      auto sum = hn::Zero(d);
#pragma GCC unroll 8
      for (int cell = 0; cell < kCells; ++cell) {
        sum = hn::MulAdd(hn::LoadU(d, sources[cell] + at), dy[cell], sum);
      }
      AddTo(d, sum, c.dkernel + tap.place * c.width + channel);
    }
  });
}

/// Gives the cells to `several`, `count` at a time, and the rest to `one`.
template <class Call, class Kernel>
void for_each_cell(const Call& call, const Patch& patch, int count, Kernel several, Kernel one) {
  const Cell* cell = patch.cells.data();
  const Cell* const end = cell + patch.cells.size();
  for (; end - cell >= count; cell += count) several(call, cell, patch.taps);
  for (; cell != end; ++cell) one(call, cell, patch.taps);
}

void weigh_patch(const Mixing& mixing, const Patch& patch) {
  for_each_cell(mixing, patch, 4, weigh_cells<4, 2>, weigh_cells<1, 4>);
}

void correlate_patch(const Correlation& correlation, const Patch& patch) {
  for_each_cell(correlation, patch, 8, correlate_cells<8>, correlate_cells<1>);
}

/// Calls `body(d, tile, input, at)` for stretches of the patch's output, which lie at `at`, and
/// whose first tap lies at `input`. The zeroed `tile` has a vector for each of theirs: kVectors, or
/// one.
template <int kVectors, class Body>
HWY_INLINE HWY_FLATTEN void for_each_window(const Pooling& p, const Patch& patch,
                                            const Body& body) {
  for (const Cell cell : patch.cells) {
    std::int64_t channel = 0;
    for (; kVectors > 1 && channel + kVectors * kLanes <= p.channels;
         channel += kVectors * kLanes) {
      body(Tag(), Tile<1, kVectors>(), p.input + cell.source + channel, cell.target + channel);
    }
    for_channels(channel, p.channels, [&](auto d, std::int64_t i) HWY_ATTR {
      body(d, Tile<1, 1, decltype(d)>(), p.input + cell.source + i, cell.target + i);
    });
  }
}

/// Winner is void if they are not wanted.
template <class Winner>
HWY_NOINLINE HWY_FLATTEN void take_maxima(const Pooling p, const Patch patch, Winner* winners) {
  for_each_window<1>(p, patch,
                     [&](auto d, auto&& /*tile*/, const float* x, std::int64_t at) HWY_ATTR {
                       const hn::RebindToSigned<decltype(d)> di;
                       auto best = hn::LoadU(d, x);
                       auto number = hn::Zero(di), winner = number;
                       for (const Tap& tap : patch.taps.subspan(1)) {
                         const auto value = hn::LoadU(d, x + tap.source);
                         // NaN wins, and of equal values the first.
                         const auto wins = hn::AndNot(hn::Ge(best, value), hn::Eq(best, best));
                         best = hn::IfThenElse(wins, value, best);
                         number = hn::Add(number, hn::Set(di, 1));
                         winner = hn::IfThenElse(hn::RebindMask(di, wins), number, winner);
                       }
                       hn::StoreU(best, d, p.output + at);
                       if constexpr (std::is_same_v<Winner, std::uint8_t>) {
                         const hn::Rebind<Winner, decltype(d)> narrow;
                         hn::StoreU(hn::DemoteTo(narrow, winner), narrow, winners + at);
                       } else if constexpr (!std::is_void_v<Winner>) {
                         hn::StoreU(winner, di, winners + at);
                       }
                     });
}

template <class D>
HWY_INLINE hn::Vec<D> LoadWinners(D d, const std::int32_t* winners) {
  return hn::LoadU(d, winners);
}
template <class D>
HWY_INLINE hn::Vec<D> LoadWinners(D d, const std::uint8_t* winners) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::uint8_t, D>(), winners));
}

template <class Winner>
HWY_NOINLINE HWY_FLATTEN void send_to_winners(const Pooling p, const Patch patch,
                                              const Winner* winners) {
  for_each_window<4>(p, patch, [&](auto d, auto&& tile, float* dx, std::int64_t at) HWY_ATTR {
    const hn::RebindToSigned<decltype(d)> di;
    tile.for_each([&](int /*row*/, int vector, auto& winner) HWY_ATTR {
      winner = hn::BitCast(d, LoadWinners(di, winners + at + vector * kLanes));
    });
    auto number = hn::Zero(di);
    for (const Tap tap : patch.taps) {
      tile.for_each([&](int /*row*/, int vector, auto& winner) HWY_ATTR {
        const auto won = hn::RebindMask(d, hn::Eq(hn::BitCast(di, winner), number));
        const auto dy = hn::LoadU(d, p.output + at + vector * kLanes);
        AddTo(d, hn::IfThenElseZero(won, dy), dx + tap.source + vector * kLanes);
      });
      number = hn::Add(number, hn::Set(di, 1));
    }
  });
}

HWY_NOINLINE HWY_FLATTEN void take_averages(const Pooling p, const Patch patch) {
  const auto count = static_cast<float>(patch.taps.size());
  for_each_window<4>(p, patch, [&](auto d, auto&& tile, const float* x, std::int64_t at) HWY_ATTR {
    for (const Tap tap : patch.taps) {
      tile.for_each([&](int /*row*/, int vector, auto& sum) HWY_ATTR {
        sum = hn::Add(sum, hn::LoadU(d, x + tap.source + vector * kLanes));
      });
    }
    tile.for_each([&](int /*row*/, int vector, auto& sum) HWY_ATTR {
      hn::StoreU(hn::Div(sum, hn::Set(d, count)), d, p.output + at + vector * kLanes);
    });
  });
}

HWY_NOINLINE HWY_FLATTEN void share_out(const Pooling p, const Patch patch) {
  const auto count = static_cast<float>(patch.taps.size());
  for_each_window<4>(p, patch, [&](auto d, auto&& tile, float* dx, std::int64_t at) HWY_ATTR {
    tile.for_each([&](int /*row*/, int vector, auto& share) HWY_ATTR {
      share = hn::Div(hn::LoadU(d, p.output + at + vector * kLanes), hn::Set(d, count));
    });
    for (const Tap tap : patch.taps) {
      tile.for_each([&](int /*row*/, int vector, auto& share)
                        HWY_ATTR { AddTo(d, share, dx + tap.source + vector * kLanes); });
    }
  });
}

void pool_cells(const Pooling& p, const Patch& patch) {
  if (p.kind == PoolKind::average) return take_averages(p, patch);
  if (p.narrow_winners != nullptr) return take_maxima(p, patch, p.narrow_winners);
  if (p.wide_winners != nullptr) return take_maxima(p, patch, p.wide_winners);
  take_maxima<void>(p, patch, nullptr);
}

void unpool_cells(const Pooling& p, const Patch& patch) {
  if (p.kind == PoolKind::average) return share_out(p, patch);
  if (p.narrow_winners != nullptr) return send_to_winners(p, patch, p.narrow_winners);
  send_to_winners(p, patch, p.wide_winners);
}

}  // namespace
}  // namespace cornu::internal::cpu::sliding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu::sliding {

HWY_EXPORT(weigh_patch);
void mix_depthwise(const Mixing& mixing, const Patch& patch) {
  HWY_DYNAMIC_DISPATCH(weigh_patch)(mixing, patch);
}

HWY_EXPORT(correlate_patch);
void correlate_depthwise(const Correlation& correlation, const Patch& patch) {
  HWY_DYNAMIC_DISPATCH(correlate_patch)(correlation, patch);
}

HWY_EXPORT(pool_cells);
void pool_patch(const Pooling& pooling, const Patch& patch) {
  HWY_DYNAMIC_DISPATCH(pool_cells)(pooling, patch);
}

HWY_EXPORT(unpool_cells);
void unpool_patch(const Pooling& pooling, const Patch& patch) {
  HWY_DYNAMIC_DISPATCH(unpool_cells)(pooling, patch);
}

}  // namespace cornu::internal::cpu::sliding
#endif
