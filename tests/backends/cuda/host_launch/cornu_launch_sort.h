#pragma once

#include <cornu_launch.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include <cornu/backends/cuda/context.h>

namespace cornu::internal::cuda {

inline void sort_pairs(Context& context, std::int64_t count, int bits, const std::uint64_t* keys,
                       const std::int64_t* values, std::uint64_t* sorted_keys,
                       std::int64_t* sorted_values) {
  for_each(context.stream(), 1, [=](std::int64_t) {
    std::vector<std::int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [=](std::int64_t a, std::int64_t b) {
      return keys[a] << (64 - bits) < keys[b] << (64 - bits);
    });
    for (std::int64_t i = 0; i < count; ++i) {
      sorted_keys[i] = keys[order[i]];
      sorted_values[i] = values[order[i]];
    }
  });
}

}  // namespace cornu::internal::cuda
