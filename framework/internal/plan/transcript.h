#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/framework/internal/plan/step.h>

namespace cornu::internal {

/// What a recording saw, from which a plan is laid out.
struct Transcript {
  /// One storage.
  struct Slot {
    /// Also keeps a later storage from taking its address.
    std::weak_ptr<Storage> storage;
    /// Set while its values are the same in every call, so that the plan can use them as they are.
    std::shared_ptr<Storage> constant = {};
    /// Set if it outlives the call, which updates it where it lies.
    std::shared_ptr<Storage> state = {};
    const void* start = nullptr;
    std::size_t bytes = 0;
    bool is_input = false;
    /// Whether it was made during the recording.
    bool is_result = false;
    bool was_read = false;
  };
  /// One view of a call.
  struct Use {
    View* view;
    std::size_t slot;
    std::ptrdiff_t offset;  ///< In bytes.
  };
  struct Call {
    std::unique_ptr<PlanStep> step;
    int most_threads;  ///< A nested model may have a cap of its own.
    std::vector<Use> reads = {}, writes = {};
  };
  /// An input or an output: the whole of a slot, in row-major order.
  struct Port {
    Spec spec;
    std::size_t slot;
  };
  struct Watch {
    Revision revision;
    std::uint64_t value;
  };

  std::vector<Slot> slots;
  std::vector<Call> calls;
  std::vector<Port> inputs, outputs;
  std::vector<Watch> watches;
  /// Why there can be no plan, or empty.
  std::string refusal;
};

/// Drops the calls whose results are constant or unused, and folds each activation into the product
/// before it.
void simplify(Transcript& transcript);

/// Where each slot lies in one block of memory. Slots whose lives do not meet share their places.
struct ArenaLayout {
  std::vector<std::size_t> offsets;  ///< By slot. Ports, constants and states have none.
  std::size_t bytes = 0;
};

ArenaLayout lay_out(const Transcript& transcript);

}  // namespace cornu::internal
