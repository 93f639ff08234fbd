#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include <cornu/layers/internal/node.h>

namespace cornu::internal {

/// The nodes that lead from some symbolic tensors to others, in the order in which Keras runs them.
class Graph {
 public:
  /// `inputs` come from `Input`, and `outputs` must depend on no other.
  Graph(Tensors inputs, Tensors outputs);

  const Tensors& inputs() const { return inputs_; }
  const Tensors& outputs() const { return outputs_; }
  /// The inputs' nodes, and then the rest in the order in which they run.
  std::vector<const Node*> nodes() const;
  /// The calls of `layer`, in the order in which they were made.
  std::vector<const Node*> nodes_of(const Layer& layer) const;
  /// The symbolic results of one of its nodes.
  Tensors results_of(const Node& node) const;

  /// Calls a node's layer, or another in its place.
  using Caller =
      std::function<Tensors(const Layer& layer, const Tensors& inputs, const CallOptions& options)>;
  /// Each value is dropped after its last use. As in Keras 3, a `training` that is fixed on a node
  /// applies only if none is given here.
  Tensors run(const Tensors& inputs, const Caller& call, std::optional<bool> training = {}) const;

 private:
  struct Step {
    const Node* node;
    std::size_t first_result;            ///< The slot of its first result. The rest follow.
    std::vector<std::size_t> arguments;  ///< The slots of the symbolic ones of `arguments_of`.
    std::vector<std::size_t> spent;      ///< Slots that nothing after it reads.
    std::vector<std::size_t> erased;     ///< Positions of the inputs that lose their mask to it.
  };

  void place_nodes();
  void find_last_uses();
  void require_distinct_names() const;
  static std::vector<std::size_t> inputs_erased_by(const Node& node);

  Tensors run_as_keras(const Step& step, Tensors inputs, CallOptions options, const Caller& call,
                       Tensors& values) const;
  void erase_mask(const Step& step, const Tensor& x, Tensors& values) const;

  Tensors inputs_, outputs_;
  std::vector<Step> steps_;  // The first are the inputs', whose slots are 0, 1...
  std::vector<std::size_t> output_slots_;
  std::size_t slot_count_ = 0;
  mutable std::atomic<bool> warned_of_lost_mask_ = false;
};

}  // namespace cornu::internal
