#include <cornu/backends/cpu/recurrent/fused/sharing.h>

#include <algorithm>
#include <numeric>

#include <cornu/backends/cpu/parallel.h>

namespace cornu::internal::cpu::fused {
namespace {

/// One gate of one unit, and its way from one core to another, in multiply-adds.
constexpr std::int64_t kGateCost = 40;

std::int64_t divide_up(std::int64_t total, std::int64_t parts) {
  return (total + parts - 1) / parts;
}

/// Of one thread that takes `rows` rows through the sequence, in `columns` columns.
std::int64_t sequence_cost(const Layout& layout, std::int64_t rows, std::int64_t steps,
                           std::int64_t columns) {
  return product_cost(rows * steps, layout.features * columns) +
         steps * product_cost(rows, layout.units * columns);
}

}  // namespace

Sharing share_steps(const RecurrentCall& call, const Layout& layout) {
  const std::int64_t rows = call.input.shape[0], steps = call.input.shape[1];
  const std::int64_t columns = layout.column(layout.gates), directions = call.direction_count;
  const std::int64_t most_threads =
      part_count(directions * sequence_cost(layout, rows, steps, columns), kWorkPerThread);
  if (most_threads == 1) return {};

  const std::int64_t threads = std::min(most_threads, rows * directions);
  // Threads share out the directions before the rows, so that each reads only one set of weights.
  const std::int64_t groups = threads / std::gcd(threads, directions);
  const std::int64_t cost_by_rows = divide_up(groups * directions, threads) *
                                    sequence_cost(layout, divide_up(rows, groups), steps, columns);

  const std::int64_t parts = std::clamp<std::int64_t>(
      product_cost(rows, layout.units * columns) / kWorkPerPart, 1, most_threads);
  const std::int64_t between_products =
      layout.recurrent_spans.size() * kWorkPerPart + rows * columns * kGateCost;
  const std::int64_t cost_by_columns =
      directions * (sequence_cost(layout, rows, steps, columns / parts) + steps * between_products);
  // Threads that meet at every step suffer more on a busy machine, so they must gain a tenth.
  if (cost_by_columns < cost_by_rows - cost_by_rows / 10) return {.column_parts = parts};
  return {.threads = threads, .groups = groups};
}

}  // namespace cornu::internal::cpu::fused
