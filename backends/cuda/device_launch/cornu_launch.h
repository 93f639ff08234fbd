#pragma once

// How functors are run on a GPU. This folder is all the code that only a GPU can run. The tests
// put a twin of it on the include path, which runs the same functors on the host.

#include <cstdint>

#include <cornu/backends/cuda/status.h>

/// Before a loop over a small array, which stays in registers only if the loop is unrolled.
#define CORNU_UNROLL _Pragma("unroll")

namespace cornu::internal::cuda {

inline constexpr int kBlockThreads = 256;

/// The largest grid has 2^39 threads, more than any device has bytes.
inline unsigned blocks_for(std::int64_t threads) {
  return static_cast<unsigned>((threads + kBlockThreads - 1) / kBlockThreads);
}

__device__ inline std::int64_t thread_number() {
  return std::int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
}

template <class Functor>
__global__ void __launch_bounds__(kBlockThreads)
    for_each_kernel(std::int64_t count, const __grid_constant__ Functor functor) {
  if (const std::int64_t i = thread_number(); i < count) functor(i);
}

/// Queues `functor(i)` for each i in [0, count), in no order. The functor is trivially copyable,
/// is not local to a function, and has a const CORNU_PORTABLE call operator.
template <class Functor>
void for_each(cudaStream_t stream, std::int64_t count, const Functor& functor) {
  if (count == 0) return;
  for_each_kernel<<<blocks_for(count), kBlockThreads, 0, stream>>>(count, functor);
  check(cudaGetLastError(), "A kernel launch");
}

}  // namespace cornu::internal::cuda
