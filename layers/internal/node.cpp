#include <cornu/layers/internal/node.h>

#include <atomic>
#include <utility>

#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/mask_nodes.h>

namespace cornu::internal {

Tensors arguments_of(const Tensors& inputs, const CallOptions& options) {
  Tensors all = inputs;
  for_each_tensor(options, [&](const Tensor& tensor) { all.push_back(tensor); });
  return all;
}

Tensors symbols_for(Node node) {
  static std::atomic<std::uint64_t> nodes_made = 0;
  node.serial = ++nodes_made;
  return symbols_of(std::make_shared<const Node>(std::move(node)));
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
