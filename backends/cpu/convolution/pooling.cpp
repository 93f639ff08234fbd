#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>

#include <cornu/backends/cpu/convolution/kernels.h>
#include <cornu/backends/cpu/convolution/sliding.h>
#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/pool.h>

namespace cornu::internal::cpu::sliding {
namespace {

/// The fewest elements that are worth a thread.
constexpr std::int64_t kGrain = 1 << 16;

/// Which tap won each window.
class Winners final : public SavedState {
 public:
  explicit Winners(const Windows& windows)
      : narrow_(most_taps(windows) <= 256),
        taps_(windows.output.count() * (narrow_ ? 1 : sizeof(std::int32_t))) {}

  void lend_to(Pooling& pooling) const {
    if (narrow_) {
      pooling.narrow_winners = taps_.as<std::uint8_t>();
    } else {
      pooling.wide_winners = taps_.as<std::int32_t>();
    }
  }

 private:
  bool narrow_;
  Buffer taps_;
};

}  // namespace

void pool(PoolKind kind, const Windows& windows, float* x, float* y,
          std::shared_ptr<SavedState>* saved) {
  Pooling pooling{kind, x, y, windows.input.back()};
  const std::int64_t taps = most_taps(windows);
  if (kind == PoolKind::max && saved != nullptr &&
      taps <= std::numeric_limits<std::int32_t>::max()) {
    const auto winners = std::make_shared<Winners>(windows);
    winners->lend_to(pooling);
    *saved = winners;
  }
  const std::int64_t parts = part_count(windows.output.count() * std::min(taps, kGrain), kGrain);
  parallel_tasks(parts, [&](std::int64_t part) {
    for_each_patch(windows, cached_walk(windows, Direction::forward, part, parts),
                   [&](const Patch& patch) { pool_patch(pooling, patch); });
  });
}

void pool_gradient(PoolKind kind, const Windows& windows, const SavedState* saved, float* dy,
                   float* dx) {
  constexpr std::int64_t kCachedElements = 1 << 12;
  Pooling pooling{kind, dx, dy, windows.input.back()};
  if (kind == PoolKind::max) static_cast<const Winners*>(saved)->lend_to(pooling);
  const std::int64_t size = windows.input.count() / windows.input.front();
  const std::int64_t at_once = std::max<std::int64_t>(kCachedElements / size, 1);
  // Windows may overlap, so an image belongs to one thread.
  parallel_for(windows.input.front(), kGrain / size, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t image = begin; image < end; image += at_once) {
      const std::int64_t next = std::min(image + at_once, end);
      std::fill(dx + image * size, dx + next * size, 0.0F);
      for_each_patch(windows, {Direction::forward, image, next, at_once},
                     [&](const Patch& patch) { unpool_patch(pooling, patch); });
    }
  });
}

}  // namespace cornu::internal::cpu::sliding
