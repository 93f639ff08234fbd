#include <cornu/models/inference/internal/lanes.h>

#include <cstddef>
#include <memory>

#include <cornu/models/inference/internal/lane.h>

namespace cornu::internal {

namespace {

/// Threads that keep to their own lanes find their plans warm, and in their own caches.
thread_local std::size_t usual_lane = 0;

bool try_to_take(Lane* lane) {
  return lane != nullptr && !lane->taken.exchange(true, std::memory_order_acquire);
}

}  // namespace

Lanes::~Lanes() {
  for (const std::atomic<Lane*>& lane : lanes_) delete lane.load();
}

Lane* Lanes::take() {
  Lane* lane = lanes_[usual_lane].load(std::memory_order_acquire);
  if (try_to_take(lane)) return lane;
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    usual_lane = i;
    lane = lanes_[i].load(std::memory_order_acquire);
    if (try_to_take(lane)) return lane;
    if (lane != nullptr) continue;
    auto made = std::make_unique<Lane>();
    if (lanes_[i].compare_exchange_strong(lane, made.get())) return made.release();
  }
  return nullptr;
}

void Lanes::give_back(Lane* lane) { lane->taken.store(false, std::memory_order_release); }

void Lanes::clear() {
  for (const std::atomic<Lane*>& slot : lanes_) {
    Lane* const lane = slot.load(std::memory_order_acquire);
    if (!try_to_take(lane)) continue;
    lane->shelf = PlanShelf();
    give_back(lane);
  }
}

}  // namespace cornu::internal
