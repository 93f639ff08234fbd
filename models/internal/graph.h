#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include <cornu/layers/internal/node.h>

namespace cornu::internal {

/// The nodes that lead from some symbolic tensors to others, in an order in which they can run.
class Graph {
 public:
  /// `inputs` come from `Input`, and `outputs` must depend on no other.
  Graph(Tensors inputs, Tensors outputs);

  const Tensors& inputs() const { return inputs_; }
  const Tensors& outputs() const { return outputs_; }
  /// Each once, in order of first use, the InputLayers first.
  const std::vector<AnyLayer>& layers() const { return layers_; }
  /// The calls of `layer`.
  std::vector<const Node*> nodes_of(const Layer& layer) const;

  /// Calls a node's layer, or another in its place.
  using Caller =
      std::function<Tensors(const Layer& layer, const Tensors& inputs, const CallOptions& options)>;
  /// Each value is dropped after its last use.
  Tensors run(const Tensors& inputs, const Caller& call) const;

 private:
  struct Step {
    std::shared_ptr<const Node> node;
    std::size_t first_result;            ///< The slot of its first result. The rest follow.
    std::vector<std::size_t> arguments;  ///< Slots, in the order of `arguments_of`.
    std::vector<std::size_t> spent;      ///< Slots that nothing after it reads.
  };

  void order_nodes();
  void find_last_uses();
  void list_layers();

  Tensors inputs_, outputs_;
  std::vector<Step> steps_;  // The first are the inputs', whose slots are 0, 1...
  std::vector<std::size_t> output_slots_;
  std::size_t slot_count_ = 0;
  std::vector<AnyLayer> layers_;
};

}  // namespace cornu::internal
