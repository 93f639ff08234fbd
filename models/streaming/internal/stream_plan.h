#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <cornu/models/internal/graph.h>
#include <cornu/models/streaming/internal/carriers.h>
#include <cornu/models/streaming/stream.h>

namespace cornu::internal {

/// What a stream does in place of each call in a model's graph. It never changes, so streams share
/// it.
struct StreamPlan {
  struct Input {
    Spec spec;
    bool is_sequence = false;
  };

  /// With none of these set, the layer is called as it is.
  struct Call {
    /// A nested model's, whose calls come next.
    std::shared_ptr<const Graph> graph = {};
    std::unique_ptr<const Carrier> carrier = {};
    bool takes_initial_state = false;
    /// For a RepeatVector that is to repeat as often as the chunk has steps.
    bool follows_steps = false;
    /// For a call that only leads to initial states: placeholders, which stand for its results
    /// unless a row waits for those states.
    Tensors idle_results = {};
  };

  std::shared_ptr<const Graph> graph;
  std::vector<Input> inputs;
  /// In the order in which the graphs make them.
  std::vector<Call> calls;
  std::vector<bool> output_is_sequence;
  std::vector<std::string> input_names, output_names;
  /// Those of each carrier in turn.
  std::vector<std::string> state_names;
};

StreamPlan plan_stream(const Model& model, const StreamOptions& options);

/// One for each call, as they are before the first step.
std::vector<Memory> fresh_memories(const StreamPlan& plan, std::int64_t batch);

/// The outputs for one chunk of `steps`. `memories` has one for each call.
Tensors run_plan(const StreamPlan& plan, const Tensors& inputs, std::int64_t steps,
                 std::vector<Memory>& memories);

/// What `layer`, a RepeatVector, would give if its `n` were `steps`.
Tensor repeated(const Layer& layer, const Tensor& x, std::int64_t steps);

}  // namespace cornu::internal
