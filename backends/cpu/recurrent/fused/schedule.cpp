#include <cornu/backends/cpu/recurrent/fused/schedule.h>

#include <algorithm>
#include <cstddef>
#include <utility>

namespace cornu::internal::cpu::fused {
namespace {

struct RowProgress {
  std::int64_t row;
  std::int64_t length;
  std::int64_t next_step;
};

Slot take_live_step(const Reading& reading, RowProgress& progress) {
  std::int64_t step = progress.next_step;
  while (!reading.is_live(progress.row, step)) step = reading.after(step);
  progress.next_step = reading.after(step);
  return {progress.row, step};
}

/// Returns the end of the bands that it has written.
Band* add_bands(std::int64_t first_slot, std::int64_t running, Band* bands) {
  for (std::int64_t first = 0; first < running;) {
    // The last two bands share what is left, so that neither is tiny.
    const std::int64_t left = running - first;
    const std::int64_t size = left <= kMaxBandSize ? left : std::min(kMaxBandSize, left / 2);
    *bands++ = {first_slot + first, first, size};
    first += size;
  }
  return bands;
}

/// Takes `count` elements from the front of `memory`.
template <class T>
T* carve(std::byte*& memory, std::int64_t count) {
  return reinterpret_cast<T*>(std::exchange(memory, memory + count * sizeof(T)));
}

void rank_rows(const Reading& reading, RowProgress* ranked) {
  for (std::int64_t row = 0; row < reading.rows(); ++row) {
    ranked[row] = {row, reading.live_steps(row), reading.first()};
  }
  if (!reading.has_mask()) return;
  std::sort(ranked, ranked + reading.rows(), [](const RowProgress& a, const RowProgress& b) {
    return a.length != b.length ? a.length > b.length : a.row < b.row;
  });
}

}  // namespace

std::int64_t Reading::live_steps(std::int64_t row) const {
  if (mask_ == nullptr) return steps_;
  return steps_ - std::count(mask_ + row * steps_, mask_ + (row + 1) * steps_, 0);
}

std::int64_t Reading::live_steps() const {
  std::int64_t total = 0;
  for (std::int64_t row = 0; row < rows_; ++row) total += live_steps(row);
  return total;
}

Schedule make_schedule(const Reading& reading, std::int64_t group_count) {
  const std::int64_t rows = reading.rows();
  const std::int64_t most_slots = rows * reading.steps();
  const std::int64_t most_bands = (rows / kMaxBandSize + group_count) * reading.steps();
  Schedule schedule;
  schedule.memory = Buffer(group_count * sizeof(RowGroup) +
                           rows * (sizeof(std::int64_t) + 2 * sizeof(RowProgress)) +
                           most_bands * sizeof(Band) + most_slots * sizeof(Slot));
  auto* memory = schedule.memory.as<std::byte>();
  auto* const groups = carve<RowGroup>(memory, group_count);
  auto* const ranked = carve<RowProgress>(memory, rows);
  auto* const running = carve<RowProgress>(memory, rows);
  auto* members = carve<std::int64_t>(memory, rows);
  auto* bands = carve<Band>(memory, most_bands);
  auto* const slots = carve<Slot>(memory, most_slots);

  rank_rows(reading, ranked);
  std::int64_t slot_count = 0;
  for (std::int64_t index = 0; index < group_count; ++index) {
    std::int64_t* const first_member = members;
    Band* const first_band = bands;
    std::int64_t running_count = 0;
    // Dealing to and fro gives no group the longer row of every round.
    for (std::int64_t round = 0; round * group_count < rows; ++round) {
      const std::int64_t seat = round % 2 == 0 ? index : group_count - 1 - index;
      const std::int64_t rank = round * group_count + seat;
      if (rank >= rows) break;
      *members++ = ranked[rank].row;
      if (ranked[rank].length > 0) running[running_count++] = ranked[rank];
    }
    for (std::int64_t taken = 1; running_count > 0; ++taken) {
      bands = add_bands(slot_count, running_count, bands);
      for (std::int64_t i = 0; i < running_count; ++i) {
        slots[slot_count++] = take_live_step(reading, running[i]);
      }
      while (running_count > 0 && running[running_count - 1].length == taken) --running_count;
    }
    groups[index] = {{first_member, members}, {first_band, bands}};
  }
  schedule.groups = {groups, groups + group_count};
  schedule.slots = {slots, slots + slot_count};
  return schedule;
}

}  // namespace cornu::internal::cpu::fused
