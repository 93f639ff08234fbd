#include <cornu/models/internal/layer_report.h>

#include <unordered_set>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/mask_nodes.h>
#include <cornu/layers/operations/internal/op_nodes.h>
#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/keras_graph.h>
#include <cornu/models/internal/model_state.h>

namespace cornu::internal {

namespace {

void add_sources(const Tensor& x, bool is_mask, std::vector<Connection>& sources) {
  if (!x.is_symbolic()) return;
  const Node& node = *origin_of(x).node;
  const bool reads_mask = node.layer.get_if<MaskOf>() != nullptr;
  if (!reads_mask && node.layer.get_if<WithMask>() == nullptr) {
    sources.push_back({x, is_mask});
    return;
  }
  for (const Tensor& input : node.inputs) add_sources(input, is_mask || reads_mask, sources);
}

}  // namespace

std::vector<AnyLayer> shown_layers(const Model& model) {
  const ModelState& state = ModelAccess::state(model);
  if (!state.keras) return model.layers();
  std::unordered_set<const LayerState*> running;
  for (const Node* node : state.graph->nodes()) running.insert(&LayerAccess::state(*node->layer));
  std::vector<AnyLayer> layers = state.keras->layers();
  std::erase_if(layers, [&](const AnyLayer& layer) {
    return is_auxiliary(*layer) &&
           !(is_operation(*layer) && running.contains(&LayerAccess::state(*layer)));
  });
  for (const AnyLayer& layer : model.layers()) {
    if (!running.contains(&LayerAccess::state(*layer))) layers.push_back(layer);
  }
  return layers;
}

std::vector<Connection> sources_of(const Tensors& tensors) {
  std::vector<Connection> sources;
  for (const Tensor& x : tensors) add_sources(x, false, sources);
  return sources;
}

std::vector<std::vector<Spec>> results_of_calls(const Model& model, const Layer& layer) {
  std::vector<std::vector<Spec>> calls;
  if (const auto& graph = ModelAccess::state(model).graph) {
    for (const Node* node : graph->nodes_of(layer)) calls.push_back(node->results);
  }
  const LayerState& state = LayerAccess::state(layer);
  if (!calls.empty() || !state.called || !ModelAccess::state(model).subclassed) return calls;
  for (Spec& result : calls.emplace_back(state.first_results)) {
    if (result.shape.rank() > 0) result.shape[0] = kAnySize;
  }
  return calls;
}

std::string shapes_text(const std::vector<Spec>& specs) {
  std::vector<std::string> shapes;
  shapes.reserve(specs.size());
  for (const Spec& spec : specs) shapes.push_back(to_string(spec.shape));
  return shapes.size() == 1 ? shapes.front() : "[" + join(shapes) + "]";
}

}  // namespace cornu::internal
