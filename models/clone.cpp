#include <map>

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

}  // namespace

Model Model::clone() const { return clone_layer(); }

AnyLayer Model::clone_layer() const {
  if (whole_) return whole_->clone_layer();
  return model_->subclassed ? Layer::clone_layer() : AnyLayer(Cloner().clone(*this));
}

}  // namespace cornu
