#include <cornu/layers/internal/node.h>

#include <utility>

#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu::internal {

Tensors arguments_of(const Tensors& inputs, const CallOptions& options) {
  Tensors all = inputs;
  for_each_tensor(options, [&](const Tensor& tensor) { all.push_back(tensor); });
  return all;
}

Tensors symbols_for(Node node) {
  const auto shared = std::make_shared<const Node>(std::move(node));
  Tensors symbols;
  for (const auto& [shape, dtype] : shared->results) {
    Tensor symbol = placeholder(shape, dtype);
    impl(symbol).symbol = std::make_shared<NodeResult>(shared, symbols.size());
    symbols.push_back(std::move(symbol));
  }
  return symbols;
}

AnyLayer producer_of(const Tensor& tensor) {
  return tensor.is_symbolic() ? origin_of(tensor).node->layer : AnyLayer();
}

}  // namespace cornu::internal
