#pragma once

#include <atomic>
#include <vector>

#include <cornu/framework/internal/plan/shelf.h>

namespace cornu::internal {

/// On cache lines of its own, as its neighbours belong to other threads.
struct alignas(64) Lane {
  std::atomic<bool> taken = true;
  PlanShelf shelf;
  /// The inputs of the running call, each followed by its mask if it has one.
  std::vector<View> inputs;
};

}  // namespace cornu::internal
