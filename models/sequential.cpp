#include <cornu/models/sequential.h>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/model_state.h>

namespace cornu {

using namespace internal;

namespace {

Tensor next_in_stack(const Layer& layer, const Tensor& x) {
  const Tensors results = layer.outputs(x);
  if (results.size() != 1) {
    fail(
        "{} has {} results, but a layer in a Sequential must have one. Make a Model(inputs, "
        "outputs) instead.",
        LayerAccess::label(layer), results.size());
  }
  return results.front();
}

void require_free_name(const Model& model, const Layer& layer) {
  for (const AnyLayer& other : ModelAccess::state(model).stack) {
    if (other->name() == layer.name() && !other->is(layer)) {
      fail("{} has a layer named \"{}\" already. Give the new one another name.",
           LayerAccess::label(model), layer.name());
    }
  }
}

}  // namespace

void internal::start_stack(const Model& model, const Tensor& input) {
  std::vector<AnyLayer>& stack = ModelAccess::state(model).stack;
  Tensor x = input;
  for (const AnyLayer& layer : stack) x = next_in_stack(*layer, x);
  adopt_graph(model, input, x);
  stack.insert(stack.begin(), producer_of(input));
}

Sequential::Sequential(const std::vector<AnyLayer>& layers, const ModelOptions& options)
    : Model(options) {
  for (const AnyLayer& layer : layers) add(layer);
}

Sequential::Sequential(std::initializer_list<Item> items, const ModelOptions& options)
    : Model(options) {
  for (const Item& item : items) item.input_.defined() ? add(item.input_) : add(item.layer_);
}

void Sequential::add(const Tensor& input) const {
  if (!input.is_symbolic() || producer_of(input).get_if<InputLayer>() == nullptr) {
    fail("{} takes layers, and of tensors only the one that Input returns.", label());
  }
  if (!ModelAccess::state(*this).stack.empty())
    fail("{} takes an Input only as its first item.", label());
  start_stack(*this, input);
}

void Sequential::add(const AnyLayer& layer) const {
  if (const auto* input = layer.get_if<InputLayer>()) return add(input->symbol());
  for_each_layer(*layer, [&](const Layer& inner) {
    if (inner.is(*this)) fail("{} cannot be a layer of itself.", label());
  });
  require_free_name(*this, *layer);

  ModelState& state = ModelAccess::state(*this);
  if (state.graph)
    adopt_graph(*this, state.graph->inputs(),
                next_in_stack(*layer, state.graph->outputs().front()));
  state.stack.push_back(layer);
  // A loaded file has a flag for each layer already.
  if (!trainable() && !DeferredWeights::active()) layer->set_trainable(false);
}

Sequential Sequential::from(const Model& model) {
  if (!ModelAccess::state(model).sequential)
    fail("{} is not a Sequential.", LayerAccess::label(model));
  Sequential shared(Blank{});
  static_cast<Model&>(shared) = model;
  return shared;
}

}  // namespace cornu
