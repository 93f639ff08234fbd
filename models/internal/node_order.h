#pragma once

#include <functional>
#include <vector>

#include <cornu/layers/internal/node.h>

namespace cornu::internal {

/// The tensors that a node depends on, in the order in which to visit them. Constants are skipped.
using Parents = std::function<Tensors(const Node&)>;

/// What a node needs to run, after the tensors of the call that Keras wrote for it.
Tensors parents_of(const Node& node);

/// Whether two symbolic tensors stand for one value.
bool same_symbol(const Tensor& a, const Tensor& b);

/// The nodes that some tensors depend on, as Keras's depth-first walk finds them.
struct NodeWalk {
  /// It stops at `boundary`, and leaves out the nodes that made those tensors.
  NodeWalk(const Tensors& outputs, const Parents& parents, const Tensors& boundary = {});

  std::vector<const Node*> entered;   ///< Each comes before those of its parents that are new.
  std::vector<const Node*> finished;  ///< Each comes after its parents.
};

/// Keras's order: the deepest first, where depth is the longest path to an output.
struct DepthOrder {
  DepthOrder(const Tensors& inputs, const Tensors& outputs, const Parents& parents);

  /// In the order in which Keras runs them. An input that nothing uses has none.
  std::vector<const Node*> nodes;
  /// Each once, operations too.
  std::vector<AnyLayer> layers;
};

/// Calls the layers between `inputs` and `outputs` again, on `substitutes`, and gives the new
/// outputs. The tensors of `inputs` may lie anywhere in a graph. `twin_of` may exchange layers.
Tensors replay(const Tensors& inputs, const Tensors& outputs, const Tensors& substitutes,
               const std::function<AnyLayer(const AnyLayer&)>& twin_of = {});

}  // namespace cornu::internal
