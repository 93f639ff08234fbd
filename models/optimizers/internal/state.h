#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/models/optimizers/optimizer.h>

namespace cornu::internal {

/// The slots that the base class keeps.
inline constexpr char kAverageSlot[] = "average";
inline constexpr char kAccumulatorSlot[] = "gradient_accumulator";

/// Keras takes 0, like None, to mean "off".
template <class T>
bool is_on(const std::optional<T>& option) {
  return option.value_or(0) > 0;
}

/// What the copies of an optimizer share.
struct OptimizerState {
  struct Slots {
    std::string name;
    std::vector<Weight> of_weight;
  };

  // On the host, which reads both at every step.
  Weight calls;
  Weight learning_rate;

  bool built = false;
  /// The state of an unused row decays into subnormals, which are slow, and would stay there. A
  /// user's code keeps its mode, as any thread that it started would inherit this one.
  bool flushes_subnormals = false;
  std::vector<Weight> weights;
  /// Those that `build` added.
  std::vector<Weight> variables;
  std::vector<Slots> slots;
  WeightDecayExclusions exclusions;

  /// The slot of each weight under that name, or nullptr.
  const std::vector<Weight>* find(std::string_view name) const {
    for (const Slots& each : slots) {
      if (each.name == name) return &each.of_weight;
    }
    return nullptr;
  }
};

}  // namespace cornu::internal
