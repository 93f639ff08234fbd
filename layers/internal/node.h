#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <cornu/framework/internal/op.h>
#include <cornu/layers/layer.h>

namespace cornu::internal {

/// A call as a file holds it: "args" and "kwargs", with a position in `tensors` for each tensor.
struct SavedCall {
  Config form;
  /// In the order in which Keras flattens the arguments.
  Tensors tensors;
};

/// What a node keeps of the file that it came from.
struct NodeRules {
  /// The call that Keras 3 wrote, if it did. Such a node loses masks where Keras 3 does.
  SavedCall from_keras = {};
  /// Whether its `training` overrules the caller's, as in Keras 2.
  bool training_wins = false;

  bool follows_keras() const { return !from_keras.form.is_null(); }
};

/// The mask on a result of a node.
struct ResultMask {
  /// The symbolic mask that the node was given, if it is that one.
  Tensor passed = {};
  /// The rank of a mask that the node makes.
  std::optional<int> own_rank = {};
};

/// One call of a layer on symbolic tensors, perhaps with constants among them. An InputLayer's node
/// has no inputs.
struct Node {
  AnyLayer layer;
  Tensors inputs;
  CallOptions options;
  std::vector<Spec> results;
  /// One for each result, or none.
  std::vector<ResultMask> masks = {};
  NodeRules rules = {};
  /// A later call has a greater one.
  std::uint64_t serial = 0;
};

/// What a symbolic tensor stands for: one result of a node.
struct NodeResult : Symbol {
  NodeResult(std::shared_ptr<const Node> source, std::size_t position)
      : node(std::move(source)), index(position) {}

  std::shared_ptr<const Node> node;
  std::size_t index;
};

/// For a symbolic tensor.
inline const NodeResult& origin_of(const Tensor& tensor) {
  return static_cast<const NodeResult&>(*impl(tensor).symbol);
}

/// Every tensor that a call takes: its inputs, its initial state and its masks.
Tensors arguments_of(const Tensors& inputs, const CallOptions& options);

/// The symbolic tensors for the results of `node`.
Tensors symbols_for(Node node);
/// The same for a node that is in a graph already.
Tensors symbols_of(const std::shared_ptr<const Node>& node);

/// `results`, which are all those of one node, as the results of its twin that has these rules.
Tensors with_rules(const Tensors& results, NodeRules rules);

}  // namespace cornu::internal
