#pragma once

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <cornu/models/internal/graph.h>

namespace cornu::internal {

/// The mask that a node's input has when the node runs, as far as the graph knows. Often undefined.
Tensor mask_of_input(const Node& node, std::size_t position);

/// Keras cannot ask a tensor for its mask when the model runs, nor give it one. Its graphs hold
/// operations that compute the mask again, and this makes the ones that Keras would.
class MaskSpelling {
 public:
  explicit MaskSpelling(const Graph& graph);

  /// What stands for `x` in a file: `x` less any `with_mask`, or the operations that compute it if
  /// it is a mask. A mask that they cannot compute stays as it is.
  Tensor visible(Tensor x);
  /// The same for a mask, but undefined if Keras could not compute it.
  Tensor spelled(const Tensor& mask);

 private:
  Tensor spell(const Node& maker, std::size_t result);
  Tensor spell_merged(const Node& maker);
  Tensor spell_nested(const Node& maker, std::size_t result);

  std::unordered_set<const Node*> own_nodes_;
  /// By a MaskOf's node: its result, which keeps it alive, and its spelling.
  std::unordered_map<const Node*, std::pair<Tensor, Tensor>> known_;
};

}  // namespace cornu::internal
