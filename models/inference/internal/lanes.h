#pragma once

#include <array>
#include <atomic>

namespace cornu::internal {

struct Lane;

/// A model's plans. A plan serves one thread at a time, so each call takes a lane of them that is
/// free, and never waits.
class Lanes {
 public:
  Lanes() = default;
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  ~Lanes();

  /// Null if all are taken.
  Lane* take();
  static void give_back(Lane* lane);
  /// Frees the plans of the lanes that are not in use.
  void clear();

 private:
  std::array<std::atomic<Lane*>, 256> lanes_ = {};
};

}  // namespace cornu::internal
