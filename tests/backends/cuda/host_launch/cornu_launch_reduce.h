#pragma once

#include <cornu_launch.h>

namespace cornu::internal::cuda {

inline constexpr int kLanes = 32;

template <class Functor>
void reduce_segments(cudaStream_t stream, std::int64_t segments, const Functor& functor) {
  for_each(stream, segments, [functor](std::int64_t segment) {
    decltype(functor.share(0, 0)) shares[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) shares[lane] = functor.share(segment, lane);
    // Later lanes come first, so that no functor can count on the order.
    for (int half = kLanes / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) shares[i] = functor.combine(shares[i + half], shares[i]);
    }
    functor.finish(segment, shares[0]);
  });
}

}  // namespace cornu::internal::cuda
