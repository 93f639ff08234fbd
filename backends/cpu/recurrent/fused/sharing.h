#pragma once

#include <algorithm>
#include <cstdint>

#include <cornu/backends/cpu/recurrent/fused/layout.h>

namespace cornu::internal::cpu::fused {

/// Fewer multiply-adds than this do not pay for waking a thread.
inline constexpr std::int64_t kWorkPerThread = 1 << 20;
/// Nor do fewer than this pay for handing one that is awake a part of a product.
inline constexpr std::int64_t kWorkPerPart = 100'000;

/// How threads share the steps of a call: by directions and rows, which never wait for one another,
/// or else by the columns of each product.
struct Sharing {
  std::int64_t threads = 1;  ///< How many share the groups of all directions.
  std::int64_t groups = 1;   ///< Of one direction.
  std::int64_t column_parts = 1;
};

/// The multiply-adds that take as long as a product of `rows` rows with so many weights. A few rows
/// wait for the weights to arrive.
inline std::int64_t product_cost(std::int64_t rows, std::int64_t weights) {
  constexpr std::int64_t kNearWeights = 1 << 17;
  return std::max<std::int64_t>(rows, weights > kNearWeights ? 3 : 2) * weights;
}

/// The mask has no say, since sizes of scratch follow from this.
Sharing share_steps(const RecurrentCall& call, const Layout& layout);

}  // namespace cornu::internal::cpu::fused
