#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>

#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/internal/padded_rank.h>
#include <cornu/layers/internal/penalties.h>
#include <cornu/layers/recurrent/internal/input_checks.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/streaming/internal/stream_plan.h>

namespace cornu::internal {

namespace {

void take_initial_state(const Tensors& initial_state, Memory& memory) {
  const Tensor rows =
      memory.waiting_rows.defined()
          ? memory.waiting_rows
          : Tensor(std::vector<std::uint8_t>(memory.waiting.begin(), memory.waiting.end()));
  for (std::size_t i = 0; i < memory.states.size(); ++i) {
    Tensor& state = memory.states[i];
    state = where(padded_rank(rows, state.rank()), cast(initial_state[i], state.dtype()), state);
  }
}

/// The graphs run themselves, so that they treat masks and `training` as they do in `predict`.
class ChunkRun {
 public:
  ChunkRun(const StreamPlan& plan, std::int64_t steps, std::vector<Memory>& memories)
      : plan_(plan),
        steps_(steps),
        memories_(memories),
        starting_(std::any_of(memories.begin(), memories.end(), std::mem_fn(&Memory::waits))) {}

  Tensors walk(const Graph& graph, const Tensors& inputs, std::optional<bool> training) {
    const auto caller = [this](const Layer& layer, const Tensors& arguments,
                               const CallOptions& options) {
      return call(layer, arguments, options);
    };
    return graph.run(inputs, caller, training);
  }

 private:
  Tensors call(const Layer& layer, const Tensors& inputs, const CallOptions& options) {
    const StreamPlan::Call& planned = plan_.calls[next_];
    Memory& memory = memories_[next_++];
    if (!planned.idle_results.empty() && !starting_) return planned.idle_results;
    if (planned.follows_steps) return repeated(layer, inputs.front(), steps_);
    if (!planned.graph && !planned.carrier) return layer.outputs(inputs, options);

    Tensors masked = inputs;
    masked[0] = with_step_mask(inputs[0], options.mask.defined() ? options.mask : inputs[0].mask());
    if (planned.carrier) {
      if (memory.waits()) take_initial_state(options.initial_state, memory);
      memory.waiting.clear();
      return planned.carrier->advance(masked.front(), memory);
    }
    for (std::size_t i = 0; i < masked.size(); ++i) {
      masked[i] = conformed(masked[i], planned.graph->inputs()[i]);
    }
    return walk(*planned.graph, masked, options.training);
  }

  const StreamPlan& plan_;
  std::int64_t steps_;
  std::vector<Memory>& memories_;
  bool starting_;
  std::size_t next_ = 0;
};

}  // namespace

std::vector<Memory> fresh_memories(const StreamPlan& plan, std::int64_t batch) {
  std::vector<Memory> memories(plan.calls.size());
  for (std::size_t i = 0; i < memories.size(); ++i) {
    if (plan.calls[i].carrier) memories[i] = plan.calls[i].carrier->start(batch);
    if (plan.calls[i].takes_initial_state) memories[i].waiting.assign(batch, true);
  }
  return memories;
}

Tensors run_plan(const StreamPlan& plan, const Tensors& inputs, std::int64_t steps,
                 std::vector<Memory>& memories) {
  const NoPenalties no_penalties;
  return ChunkRun(plan, steps, memories).walk(*plan.graph, inputs, false);
}

Tensor repeated(const Layer& layer, const Tensor& x, std::int64_t steps) {
  return repeat(expand_dims(is_floating(x.dtype()) ? cast(x, layer.compute_dtype()) : x, 1), steps,
                1);
}

}  // namespace cornu::internal
