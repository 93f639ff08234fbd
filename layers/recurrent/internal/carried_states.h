#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/layers/recurrent/cell.h>

namespace cornu::internal {

/// Where a stateful layer left off. The states keep their memory from call to call and through a
/// reset, so that a plan can update them. Gradients do not cross from call to call.
class CarriedStates {
 public:
  /// Copies of the states. None at the start.
  Tensors copies() const;
  /// The same for a call that is about to run, which a plan may be recording.
  Tensors to_go_on_from(const Cell& cell) const;

  void keep(const Tensors& states);
  void reset();
  void move_to(const Device& device);

 private:
  bool has_started() const;
  /// Whether the plan that is being recorded, if any, can update the states.
  bool join_plan() const;

  Tensors states_;
  /// A bool on the host. It is a tensor so that a plan can read and set it.
  Tensor started_;
  /// Moves on when the states get other memory.
  Revision revision_ = std::make_shared<std::atomic<std::uint64_t>>(0);
};

}  // namespace cornu::internal
