#include <cornu/backends/cpu/recurrent/fused/schedule.h>

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include <cornu/backends/cpu/recurrent/fused/sharing.h>
#include <cornu/framework/device.h>

namespace cornu::internal::cpu::fused {
namespace {

/// Row r has 1 + r % steps live steps, at the front.
Schedule schedule_for(std::int64_t rows, std::int64_t steps, std::int64_t groups) {
  std::vector<std::uint8_t> mask(rows * steps);
  for (std::int64_t row = 0; row < rows; ++row) {
    std::fill_n(mask.begin() + row * steps, 1 + row % steps, 1);
  }
  RecurrentCall call;
  call.input.shape = {rows, steps, 1};
  call.mask.data = mask.data();
  return make_schedule(Reading(call, false), groups);
}

std::int64_t work_of(const RowGroup& group) {
  return std::accumulate(group.bands.begin(), group.bands.end(), std::int64_t{0},
                         [](std::int64_t sum, const Band& band) { return sum + band.size; });
}

TEST(Schedule, SpendsNothingOnPaddingAndSharesTheRestEvenly) {
  const Schedule schedule = schedule_for(24, 24, 3);
  EXPECT_EQ(schedule.slot_count(), 24 * 25 / 2);
  for (const RowGroup& group : schedule.groups) EXPECT_EQ(work_of(group), 100);
}

TEST(Schedule, CutsALargeBatchIntoBandsThatAreNeitherTooLargeNorTiny) {
  const Schedule schedule = schedule_for(2 * kMaxBandSize + 1, 1, 1);
  EXPECT_EQ(work_of(schedule.groups[0]), 2 * kMaxBandSize + 1);
  for (const Band& band : schedule.groups[0].bands) {
    EXPECT_LE(band.size, kMaxBandSize);
    EXPECT_GE(band.size, kMaxBandSize / 2);
  }
}

TEST(Sharing, SplitsRowsWhereThereAreEnoughAndColumnsWhereWeightsAreLarge) {
  const auto threads_by_rows_and_columns = [](std::int64_t rows, std::int64_t units) {
    RecurrentCall call;
    call.spec.units = units;
    call.input.shape = {rows, 4, 9};
    const Sharing sharing = share_steps(call, Layout(call, call.directions[0], 8));
    return std::pair<int, int>(sharing.threads, sharing.column_parts);
  };
  set_num_threads(2);
  EXPECT_EQ(threads_by_rows_and_columns(1, 64), std::pair(1, 1));
  EXPECT_EQ(threads_by_rows_and_columns(1, 331), std::pair(1, 2));
  EXPECT_EQ(threads_by_rows_and_columns(3, 331), std::pair(1, 2));
  EXPECT_EQ(threads_by_rows_and_columns(64, 331), std::pair(2, 1));
  set_num_threads(0);
}

}  // namespace
}  // namespace cornu::internal::cpu::fused
