#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <cornu/framework/internal/step/program.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal {

namespace step {

/// What pays on one kind of hardware.
struct Tuning {
  /// Products of one value are joined if each has fewer columns than this.
  int join_below = 0;
  /// Whether all work on the input alone leaves the loop, and not only the products.
  bool hoists_everything = false;

  friend bool operator==(const Tuning&, const Tuning&) = default;
};

/// A pass over B rows and T steps, both at least 1. All but the mask is float32, or all float64.
/// A masked step runs nothing, whatever the input holds there, and its output is zero.
struct PassCall {
  const Pass& pass;
  std::int64_t batch = 0, steps = 0;
  bool reverse = false;  ///< Whether the forward pass reads the steps from T - 1 down to 0.
  View mask = {};        ///< (B, T) bool, contiguous. Optional.
  /// (B, T, width), with the last axis contiguous. Absent if the pass does not touch it.
  View input = {}, output = {};
  View rows = {};    ///< The row area, (B, row_width), which is updated in place.
  View shared = {};  ///< The shared area.
  /// By operand, contiguous. Those that no product reads are not looked at.
  std::vector<View> matrices = {};
  /// Likewise. Those that are present hold zeros.
  std::vector<View> matrix_gradients = {};
  /// Whether a backward pass will follow.
  bool keeps_tape = true;
  /// What `pass` is a part of, for a plan that keeps the call.
  std::shared_ptr<const Program> program = {};
};

}  // namespace step

/// Runs step programs on one backend. Any thread may call it.
class StepEngine {
 public:
  virtual ~StepEngine() = default;

  virtual step::Tuning tuning() const = 0;
  /// Returns the tape, if the call keeps one.
  virtual std::unique_ptr<SavedState> forward(const step::PassCall& call) = 0;
  /// Takes the steps in the opposite order, with the mask of the forward pass.
  virtual void backward(const step::PassCall& call, const SavedState& tape) = 0;
};

}  // namespace cornu::internal
