#include <cornu/layers/internal/node.h>

#include <atomic>
#include <utility>
#include <vector>

#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/mask_nodes.h>

namespace cornu::internal {

namespace {

/// A node owns those before it. They wait their turn here, as a graph may be deeper than a stack.
void destroy(const Node* node) {
  thread_local std::vector<const Node*>* waiting = nullptr;
  if (waiting != nullptr) return waiting->push_back(node);
  std::vector<const Node*> others;
  waiting = &others;
  delete node;
  while (!others.empty()) {
    const Node* next = others.back();
    others.pop_back();
    delete next;
  }
  waiting = nullptr;
}

}  // namespace

Tensors arguments_of(const Tensors& inputs, const CallOptions& options) {
  Tensors all = inputs;
  for_each_tensor(options, [&](const Tensor& tensor) { all.push_back(tensor); });
  return all;
}

Tensors symbols_for(Node node) {
  static std::atomic<std::uint64_t> nodes_made = 0;
  node.serial = ++nodes_made;
  return symbols_of({new Node(std::move(node)), destroy});
}

Tensors symbols_of(const std::shared_ptr<const Node>& node) {
  Tensors symbols;
  for (const auto& [shape, dtype] : node->results) {
    const std::size_t index = symbols.size();
    Tensor symbol = placeholder(shape, dtype);
    impl(symbol).symbol = std::make_shared<NodeResult>(node, index);
    if (index < node->masks.size()) {
      const auto& [passed, own_rank] = node->masks[index];
      impl(symbol).mask = own_rank ? MaskOf::symbol(symbol, *own_rank) : passed;
    }
    symbols.push_back(std::move(symbol));
  }
  return symbols;
}

Tensors with_rules(const Tensors& results, NodeRules rules) {
  Node twin = *origin_of(results.front()).node;
  twin.rules = std::move(rules);
  return symbols_for(std::move(twin));
}

AnyLayer producer_of(const Tensor& tensor) {
  return tensor.is_symbolic() ? origin_of(tensor).node->layer : AnyLayer();
}

}  // namespace cornu::internal
