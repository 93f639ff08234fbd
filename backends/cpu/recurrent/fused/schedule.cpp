#include <cornu/backends/cpu/recurrent/fused/schedule.h>

#include <algorithm>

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

void add_bands(std::int64_t first_slot, std::int64_t running, std::vector<Band>& bands) {
  for (std::int64_t first = 0; first < running;) {
    // The last two bands share what is left, so that neither is tiny.
    const std::int64_t left = running - first;
    const std::int64_t size = left <= kMaxBandSize ? left : std::min(kMaxBandSize, left / 2);
    bands.push_back({first_slot + first, first, size});
    first += size;
  }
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
  std::vector<RowProgress> rows(reading.rows());
  for (std::int64_t row = 0; row < reading.rows(); ++row) {
    rows[row] = {row, reading.live_steps(row), reading.first()};
  }
  std::sort(rows.begin(), rows.end(), [](const RowProgress& a, const RowProgress& b) {
    return a.length != b.length ? a.length > b.length : a.row < b.row;
  });

  Schedule schedule;
  schedule.groups.resize(group_count);
  schedule.slots.reserve(reading.live_steps());
  std::vector<RowProgress> running;
  for (std::int64_t index = 0; index < group_count; ++index) {
    RowGroup& group = schedule.groups[index];
    // Dealing to and fro gives no group the longer row of every round.
    for (std::int64_t round = 0; round * group_count < reading.rows(); ++round) {
      const std::int64_t seat = round % 2 == 0 ? index : group_count - 1 - index;
      const std::int64_t rank = round * group_count + seat;
      if (rank >= reading.rows()) break;
      group.members.push_back(rows[rank].row);
      if (rows[rank].length > 0) running.push_back(rows[rank]);
    }
    if (!running.empty()) group.bands.reserve(running.front().length);
    for (std::int64_t taken = 1; !running.empty(); ++taken) {
      add_bands(schedule.slot_count(), std::ssize(running), group.bands);
      for (RowProgress& row : running) schedule.slots.push_back(take_live_step(reading, row));
      while (!running.empty() && running.back().length == taken) running.pop_back();
    }
  }
  return schedule;
}

}  // namespace cornu::internal::cpu::fused
