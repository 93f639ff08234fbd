#include <map>

#include <cornu/framework/internal/backends.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/model_state.h>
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
    const auto call_twin = [&](const Layer& layer, const Tensors& arguments,
                               const CallOptions& options) {
      return twin_of(layer)->outputs(arguments, options);
    };
    return {
        inputs, ModelAccess::state(model).graph->run(inputs, call_twin), {.name = model.name()}};
  }

  AnyLayer twin_of(const Layer& layer) {
    AnyLayer& twin = twins_[&LayerAccess::state(layer)];
    if (twin.has_value()) return twin;
    const auto* nested = dynamic_cast<const Model*>(&layer);
    return twin = nested != nullptr ? AnyLayer(clone(*nested)) : LayerAccess::clone(layer);
  }

  std::map<const LayerState*, AnyLayer> twins_;
};

}  // namespace

Model Model::clone() const { return Cloner().clone(*this); }

}  // namespace cornu
