#pragma once

#include <cstdint>
#include <cub/device/device_radix_sort.cuh>

#include <cornu/backends/cuda/context.h>

namespace cornu::internal::cuda {

/// Queues a stable sort of pairs by the low `bits` bits of their keys. No arrays overlap.
inline void sort_pairs(Context& context, std::int64_t count, int bits, const std::uint64_t* keys,
                       const std::int64_t* values, std::uint64_t* sorted_keys,
                       std::int64_t* sorted_values) {
  std::size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    check(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                          count, 0, bits, context.stream()),
          "cub::DeviceRadixSort::SortPairs");
  };
  sort(nullptr);  // Only sets `bytes`, and never to 0.
  sort(context.buffer(bytes).data());
}

}  // namespace cornu::internal::cuda
