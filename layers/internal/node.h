#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <cornu/framework/internal/op.h>
#include <cornu/layers/layer.h>

namespace cornu::internal {

/// One call of a layer on symbolic tensors. An InputLayer's node has no inputs.
struct Node {
  AnyLayer layer;
  Tensors inputs;
  CallOptions options;
  std::vector<Spec> results;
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

}  // namespace cornu::internal
