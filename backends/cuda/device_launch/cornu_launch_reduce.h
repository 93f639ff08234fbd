#pragma once

#include <cornu_launch.h>

#include <cub/warp/warp_reduce.cuh>

namespace cornu::internal::cuda {

/// How many threads share one segment.
inline constexpr int kLanes = 32;

template <class Functor>
__global__ void __launch_bounds__(kBlockThreads)
    reduce_segments_kernel(std::int64_t segments, const __grid_constant__ Functor functor) {
  using Total = decltype(functor.share(0, 0));
  using Warp = cub::WarpReduce<Total, kLanes>;
  __shared__ typename Warp::TempStorage scratch[kBlockThreads / kLanes];
  const std::int64_t segment = thread_number() / kLanes;
  const int lane = static_cast<int>(threadIdx.x % kLanes);
  if (segment >= segments) return;  // The whole warp leaves.
  const Total total = Warp(scratch[threadIdx.x / kLanes])
                          .Reduce(functor.share(segment, lane),
                                  [&](Total a, Total b) { return functor.combine(a, b); });
  if (lane == 0) functor.finish(segment, total);
}

/// Queues, for each segment, `functor.share(segment, lane)` for every lane, `functor.combine` of
/// the shares in a fixed but unstated order, and `functor.finish(segment, total)`.
template <class Functor>
void reduce_segments(cudaStream_t stream, std::int64_t segments, const Functor& functor) {
  reduce_segments_kernel<<<blocks_for(segments * kLanes), kBlockThreads, 0, stream>>>(segments,
                                                                                      functor);
  check(cudaGetLastError(), "A kernel launch");
}

}  // namespace cornu::internal::cuda
