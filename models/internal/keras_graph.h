#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/keras_calls.h>
#include <cornu/models/internal/mask_spelling.h>

namespace cornu::internal {

/// The key, beside a node's "args" and "kwargs", that Keras ignores. A node that has it keeps
/// masks where Keras 3 loses them. It holds a map, all of whose keys are optional:
///
///   "implied"        the names of the "kwargs" that only repeat the masks on the inputs, for Keras
///   "kwargs"         keywords that Keras's layer does not take
///   "input_masks"    a list of [position, mask or null], for the inputs that `with_mask` made
///   "training_wins"  whether the node's `training` overrules the caller's, as in Keras 2
inline constexpr std::string_view kOwnNodeKey = "cornu";

/// A graph as Keras has it, and as its files do. It also holds the operations that compute masks,
/// and they count when Keras orders the layers, and so the weights.
class KerasGraph {
 public:
  /// The graph must outlive it.
  explicit KerasGraph(const Graph& graph);

  /// In Keras's order, with operations.
  const std::vector<AnyLayer>& layers() const { return layers_; }
  const std::vector<const Node*>& nodes() const { return nodes_; }
  const Tensors& outputs() const { return outputs_; }
  /// The arguments of any node but an input's. For an operation there are only the tensors.
  const SavedCall& call_of(const Node& node) const { return calls_.at(&node); }
  /// Sentences on where Keras may give other numbers than cornu.
  const std::vector<std::string>& caveats() const { return caveats_; }

 private:
  void survey(const Graph& graph);
  void find_caveats(const Graph& graph);
  const SavedCall& call_for(const Node& node);
  SavedCall write_call(const Node& node);
  Tensor implied_mask(const Node& node, std::size_t position, bool needed);
  bool is_recorded_by_keras(const Node& node) const;

  MaskSpelling spelling_;
  /// Whether masks that travel on tensors may differ in Keras, so that each use must be explicit.
  bool masks_differ_ = false;
  /// The nodes whose results have masks that Keras does not know of while it builds a graph.
  std::unordered_set<const Node*> unforeseen_;
  std::unordered_map<const Node*, SavedCall> calls_;
  std::vector<AnyLayer> layers_;
  std::vector<const Node*> nodes_;
  Tensors outputs_;
  std::vector<std::string> caveats_;
};

}  // namespace cornu::internal
