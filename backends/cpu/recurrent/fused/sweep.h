#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/recurrent/fused/layout.h>
#include <cornu/backends/cpu/recurrent/fused/owned_matrix.h>
#include <cornu/backends/cpu/recurrent/fused/schedule.h>
#include <cornu/backends/cpu/recurrent/fused/sharing.h>
#include <cornu/backends/cpu/recurrent/view_rows.h>

namespace cornu::internal::cpu::fused {

/// One direction's way through the sequence, and what it keeps for the way back.
template <class T>
struct Sweep {
  const Kernels<T>& kernels;
  Layout layout;
  Schedule schedule;
  Sharing sharing;
  OwnedMatrix<T> records = {};  ///< One a slot, if the call will be differentiated.

  /// A step of `band`, whose group's states are `h` and `c`.
  CellStep<T> cell_step(const RecurrentSpec& spec, const GateSpan& span, const Band& band,
                        Matrix<T> band_records, Matrix<T> h, Matrix<T> c) const {
    return {.equations = span.then,
            .activation = spec.activation,
            .recurrent_activation = spec.recurrent_activation,
            .rows = band.size,
            .units = layout.units,
            .block_width = layout.block_width,
            .previous_h_block = layout.previous_h_block,
            .records = band_records,
            .h = h.from(band.first_member),
            .c = c.from(band.first_member)};
  }

  /// A state with a row for each member of `group`, from a (B, H) view that is zero if absent.
  OwnedMatrix<T> load_state(const RowGroup& group, const View& view) const {
    const Rows<const T> rows(view);
    OwnedMatrix<T> state(std::ssize(group.members), layout.block_width);
    state.clear();
    for (std::int64_t i = 0; rows.present() && i < std::ssize(group.members); ++i) {
      kernels.assign(rows.at(group.members[i]), nullptr, layout.units, state.row(i));
    }
    return state;
  }

  /// The reverse of `load_state`.
  void store_state(const RowGroup& group, Matrix<const T> state, const View& view) const {
    const Rows<T> rows(view);
    for (std::int64_t i = 0; rows.present() && i < std::ssize(group.members); ++i) {
      kernels.assign(state.row(i), nullptr, layout.units, rows.at(group.members[i]));
    }
  }
};

template <class T>
using Sweeps = std::array<std::optional<Sweep<T>>, 2>;

/// Calls `function(direction, group)` for every group, on the threads they were dealt for.
template <class T, class Function>
void for_each_group(const RecurrentCall& call, const Sweeps<T>& sweeps, const Function& function) {
  const std::int64_t groups = std::ssize(sweeps[0]->schedule.groups);
  const std::int64_t threads = sweeps[0]->sharing.threads;
  parallel_tasks(threads, [&](std::int64_t thread) {
    for (std::int64_t task = thread; task < groups * call.direction_count; task += threads) {
      const int direction = static_cast<int>(task / groups);
      function(direction, sweeps[direction]->schedule.groups[task % groups]);
    }
  });
}

template <class T>
void clear_masked_steps(const Reading& reading, std::int64_t width, const Rows<T>& sequence) {
  if (!reading.has_mask()) return;
  constexpr std::int64_t kElementsPerThread = 1 << 17;
  const std::int64_t grain = kElementsPerThread / (reading.steps() * width);
  parallel_for(reading.rows(), grain, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first; row < last; ++row) {
      for (std::int64_t t = 0; t < reading.steps(); ++t) {
        if (!reading.is_live(row, t)) std::fill_n(sequence.at(row, t), width, T{0});
      }
    }
  });
}

/// Whether a row's output, without return_sequences, is its final h. Otherwise it is zero.
inline bool ends_with_output(const RecurrentSpec& spec, const Reading& reading, std::int64_t row) {
  return spec.zero_output_for_mask ? reading.is_live(row, reading.last())
                                   : reading.live_steps(row) > 0;
}

}  // namespace cornu::internal::cpu::fused
