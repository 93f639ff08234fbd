#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <cornu/layers/layer.h>

namespace cornu::internal {

/// What one call of a layer keeps from chunk to chunk. Its tensors are replaced, never written to,
/// so that streams can share them.
struct Memory {
  Tensors states = {};
  /// What a masked step repeats, if the layer does that.
  Tensor output = {};
  /// The rows that have yet to take the call's `initial_state`. Empty if there are none.
  std::vector<bool> waiting = {};
  /// While a plan is recorded, the input of the plan that stands for those.
  Tensor waiting_rows = {};

  bool waits() const { return std::find(waiting.begin(), waiting.end(), true) != waiting.end(); }
};

/// Runs a layer that looks back in time on one chunk after another.
class Carrier {
 public:
  virtual ~Carrier() = default;

  virtual std::vector<std::string> state_names() const = 0;
  /// Whether the first result is a sequence. Any other sums up the steps so far.
  virtual bool gives_sequence() const { return true; }
  /// The memory before the first step.
  virtual Memory start(std::int64_t batch) const = 0;
  /// The `output` that goes best with states that were set by hand.
  virtual Tensor output_for(const Tensors& /*states*/) const { return {}; }
  /// The layer's results for the chunk `x`, which carries its mask.
  virtual Tensors advance(const Tensor& x, Memory& memory) const = 0;
};

/// The carrier of `layer` for sequences like `x`, or null if it is not of a kind that has one. If
/// it is of such a kind and cannot stream, that is refused.
std::unique_ptr<const Carrier> make_carrier(const AnyLayer& layer, const Tensor& x);

/// Throws an UnsupportedError: `layer` "cannot stream: " `reason`.
[[noreturn]] void refuse_to_stream(const Layer& layer, const std::string& reason);

}  // namespace cornu::internal
