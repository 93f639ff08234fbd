#include <algorithm>
#include <map>
#include <vector>

#include <cornu/framework/internal/backends.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/mask_nodes.h>
#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/internal/node_order.h>
#include <cornu/models/sequential.h>

namespace cornu {

using namespace internal;

namespace {

/// Clones each layer once, so that one which nested models share stays shared.
class Cloner {
 public:
  Model clone(const Model& model) {
    const BackendScope beside(LayerAccess::backend(model));
    Tensors inputs;
    for (const Tensor& input : model.input_tensors()) {
      inputs.push_back(producer_of(input).recreate().get_if<InputLayer>()->symbol());
    }
    Model twin = ModelAccess::state(model).sequential ? clone_stack(model, inputs)
                                                      : clone_graph(model, inputs);
    LayerAccess::state(twin).trainable = model.trainable();
    return twin;
  }

 private:
  Model clone_stack(const Model& model, const Tensors& inputs) {
    Sequential twin({.name = model.name()});
    if (!inputs.empty()) twin.add(inputs.front());
    for (const AnyLayer& layer : model.layers()) twin.add(twin_of(*layer));
    return twin;
  }

  Model clone_graph(const Model& model, const Tensors& inputs) {
    const ModelState& state = ModelAccess::state(model);
    const Tensors outputs = replay(state.graph->inputs(), state.graph->outputs(), inputs,
                                   [&](const AnyLayer& layer) { return twin_of(*layer); });
    Model twin(Blank{});
    LayerAccess::state(twin).name = model.name();
    adopt_graph(twin, inputs, outputs, state.input_structure, state.output_structure);
    return twin;
  }

  AnyLayer twin_of(const Layer& layer) {
    if (is_auxiliary(layer)) return layer;
    AnyLayer& twin = twins_[&LayerAccess::state(layer)];
    if (twin.has_value()) return twin;
    const auto* nested = dynamic_cast<const Model*>(&layer);
    const bool is_plain_model = nested != nullptr && !ModelAccess::state(*nested).subclassed;
    return twin = is_plain_model ? AnyLayer(clone(*nested)) : LayerAccess::clone(layer);
  }

  std::map<const LayerState*, AnyLayer> twins_;
};

/// Whether a layer that makes its own sublayers, as TimeDistributed does, has one in common with
/// another.
bool shares_with_a_wrapper(const Model& model) {
  std::map<const LayerState*, int> uses;
  std::vector<const LayerState*> wrapped;
  for_each_layer(model, [&](const Layer& layer) {
    for (const Sublayer& inner : layer.sublayers()) {
      const LayerState* state = &LayerAccess::state(*inner.layer);
      ++uses[state];
      if (!LayerAccess::state(layer).is_model) wrapped.push_back(state);
    }
  });
  return std::any_of(wrapped.begin(), wrapped.end(),
                     [&](const LayerState* state) { return uses[state] > 1; });
}

}  // namespace

Model Model::clone() const { return clone_layer(); }

AnyLayer Model::clone_layer() const {
  if (whole_) return whole_->clone_layer();
  if (!model_->subclassed && !shares_with_a_wrapper(*this)) return Cloner().clone(*this);
  // By way of its config, which keeps any layer shared.
  AnyLayer twin = Layer::clone_layer();
  std::vector<std::vector<Asset>> assets;
  for_each_layer(*this,
                 [&](const Layer& layer) { assets.push_back(LayerAccess::save_assets(layer)); });
  std::size_t next = 0;
  for_each_layer(*twin, [&](const Layer& layer) {
    if (next < assets.size() && !assets[next].empty())
      LayerAccess::load_assets(layer, assets[next]);
    ++next;
  });
  return twin;
}

}  // namespace cornu
