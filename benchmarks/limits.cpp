#include <algorithm>
#include <cstddef>
#include <cstring>
#include <vector>

#include <cornu/framework/device.h>

#include "studies.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "limits.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::bench::HWY_NAMESPACE {

/// Returns the number of operations. Twelve chains hide the latency, and fit in 16 registers.
double multiply_adds(int rounds) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<float> d;
  volatile float opaque = 0.5F;
  const auto half = hn::Set(d, opaque);
  const auto chains = [&](auto... sums) HWY_ATTR {
    for (int round = 0; round < rounds; ++round) ((sums = hn::MulAdd(sums, half, half)), ...);
    opaque = (hn::GetLane(sums) + ...);
    return 2.0 * rounds * static_cast<double>(sizeof...(sums) * hn::Lanes(d));
  };
  const auto fresh = [&]() HWY_ATTR { return hn::Set(d, opaque); };
  return chains(fresh(), fresh(), fresh(), fresh(), fresh(), fresh(), fresh(), fresh(), fresh(),
                fresh(), fresh(), fresh());
}

}  // namespace cornu::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::bench {

HWY_EXPORT(multiply_adds);

namespace {

/// Billions a second, in the best of the runs. `work` returns the amount that its thread did.
double best_rate(int threads, Seconds duration, const std::function<double(int)>& work) {
  std::vector<double> amounts(threads);
  double best = 0;
  const auto stop = Clock::now() + duration;
  while (best == 0 || Clock::now() < stop) {
    const Seconds taken = on_threads(threads, [&](int thread) { amounts[thread] = work(thread); });
    best = std::max(best, amounts[0] * threads / taken.count() / 1e9);
  }
  return best;
}

}  // namespace

Figures machine_limits(Seconds duration) {
  const int threads = num_threads();
  const auto compute = [](int) { return HWY_DYNAMIC_DISPATCH(multiply_adds)(10'000'000); };
  // Together far more than a cache holds. Each byte is read and written, and so counts twice.
  const std::size_t part = (std::size_t{512} << 20) / threads;
  std::vector<char> from(part * threads, 1), to(part * threads, 2);
  const auto copy = [&](int thread) {
    std::memcpy(&to[thread * part], &from[thread * part], part);
    return 2.0 * static_cast<double>(part);
  };
  return {{"all_cores_gflops", best_rate(threads, duration / 3, compute)},
          {"one_core_gflops", best_rate(1, duration / 3, compute)},
          {"copy_gb_per_s", best_rate(threads, duration / 3, copy)}};
}

}  // namespace cornu::bench
#endif
