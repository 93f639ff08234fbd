#pragma once

// The twin of backends/cuda/device_launch: it queues host loops on the stand-in's streams.

#include <cstdint>
#include <type_traits>

#include <cornu/backends/cuda/status.h>
#include <cornu/tests/standin/standin.h>

#define CORNU_UNROLL

namespace cornu::internal::cuda {

/// It runs backwards, so that a functor that counts on an order gives wrong results here too.
template <class Functor>
void for_each(cudaStream_t stream, std::int64_t count, const Functor& functor) {
  static_assert(std::is_trivially_copyable_v<Functor> && sizeof(Functor) <= 4000,
                "A kernel's arguments are copied as bytes, and fit in 4 KiB.");
  if (count == 0) return;
  const auto loop = [count, functor] {
    for (std::int64_t i = count - 1; i >= 0; --i) functor(i);
  };
  check(standin::enqueue_kernel(stream, loop), "A kernel launch");
}

}  // namespace cornu::internal::cuda
