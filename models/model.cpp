#include <cornu/models/model.h>

#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/sequential.h>

namespace cornu {

using namespace internal;

namespace {

/// As in Keras, a last axis of size 1 is added or removed where that gives the declared rank.
Shape adjusted(const Shape& shape, int rank) {
  if (shape.rank() == rank + 1 && shape.back() == 1) return shape.without(-1);
  return shape.rank() == rank - 1 ? shape.inserted(-1, 1) : shape;
}

Tensor conformed(const Tensor& x, const Tensor& declared) {
  if (x.rank() == declared.rank() && x.dtype() == declared.dtype()) return x;
  const Tensor shaped =
      x.rank() == declared.rank() ? x : reshape(x, adjusted(x.shape(), declared.rank()));
  return cast(shaped, declared.dtype()).with_mask(x.mask());
}

/// A Sequential leaves the sizes to its layers, so that Keras's habit of running one on sequences
/// of another length works. No model minds the batch size.
bool fits(const Shape& given, const Shape& declared, bool sequential) {
  const Shape shape = adjusted(given, declared.rank());
  if (shape.rank() != declared.rank()) return false;
  if (given.rank() < declared.rank() && declared.back() != 1) return false;
  for (int axis = 1; axis < shape.rank() && !sequential; ++axis) {
    if (shape[axis] != declared[axis] && shape[axis] != kAnySize && declared[axis] != kAnySize)
      return false;
  }
  return true;
}

}  // namespace

void internal::adopt_graph(const Model& model, Tensors inputs, Tensors outputs) {
  ModelAccess::state(model).graph =
      std::make_shared<const Graph>(std::move(inputs), std::move(outputs));
  LayerAccess::state(model).built = true;
}

Model::Model(const ModelOptions& options)
    : Layer({.name = options.name, .trainable = options.trainable}) {
  model_->sequential = true;
  check_options();
}

Model::Model(Blank /*blank*/) { model_->sequential = true; }

Model::Model(const Tensors& inputs, const Tensors& outputs, const ModelOptions& options)
    : Layer({.name = options.name}) {
  check_options();
  adopt_graph(*this, inputs, outputs);
  if (!options.trainable) set_trainable(false);
}

std::shared_ptr<Object> Model::share() const {
  if (model_->sequential) return std::make_shared<Sequential>(Sequential::from(*this));
  return std::make_shared<Model>(*this);
}

std::shared_ptr<Object> Model::blank() const { return std::make_shared<Sequential>(Blank{}); }

std::string Model::class_name() const { return model_->sequential ? "Sequential" : "Functional"; }

std::vector<AnyLayer> Model::layers() const {
  if (!model_->sequential) return model_->graph->layers();
  return {model_->stack.begin() + (model_->graph ? 1 : 0), model_->stack.end()};
}

std::vector<Sublayer> Model::sublayers() const {
  std::vector<Sublayer> result;
  for (const AnyLayer& layer : layers()) result.push_back({"", layer});
  return result;
}

AnyLayer Model::get_layer(std::string_view name) const {
  std::vector<std::string> names;
  for (const AnyLayer& layer : layers()) {
    if (layer->name() == name) return layer;
    names.push_back(layer->name());
  }
  fail("{} has no layer \"{}\". {}", label(), name, suggestion(name, names));
}

AnyLayer Model::layer_at(std::int64_t index) const {
  const std::vector<AnyLayer> all = layers();
  const std::int64_t count = std::ssize(all);
  if (index < -count || index >= count)
    fail<IndexError>("{} has {} layers, so it has no layer {}.", label(), count, index);
  return all[index < 0 ? index + count : index];
}

Tensors Model::input_tensors() const { return model_->graph ? model_->graph->inputs() : Tensors(); }

Tensors Model::output_tensors() const {
  return model_->graph ? model_->graph->outputs() : Tensors();
}

void Model::check_inputs(const Tensors& inputs, const CallOptions& options) const {
  if (!options.initial_state.empty())
    fail("{} takes no initial_state. Make each state an Input.", label());
  const std::size_t count = model_->graph ? model_->graph->inputs().size() : 1;
  if (inputs.size() != count)
    fail("{} takes {} input{}, but got {}.", label(), count, count == 1 ? "" : "s", inputs.size());
  for (std::size_t i = 0; i < count && model_->graph; ++i) {
    const Tensor& declared = model_->graph->inputs()[i];
    if (!fits(inputs[i].shape(), declared.shape(), model_->sequential)) {
      fail<ShapeError>(
          "{} needs the shape {} for its input \"{}\", but got {}. The first axis counts samples.",
          label(), declared.shape(), producer_of(declared)->name(), inputs[i].shape());
    }
  }
}

void Model::build_all(const std::vector<Shape>& inputs) const {
  if (model_->stack.empty()) fail<StateError>("{} has no layers. Add some first.", label());
  if (inputs.at(0).rank() == 0)
    fail<ShapeError>("{} needs an input whose first axis counts samples, but got a scalar.",
                     label());
  // Never a half type, which would round token ids.
  const DType dtype = result_type(model_->stack.front()->compute_dtype(), DType::float32);
  start_stack(*this, Input(inputs[0].without(0), dtype));
}

Tensors Model::call_all(const Tensors& inputs, const CallOptions& options) const {
  const Graph& graph = *model_->graph;
  Tensors prepared;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    prepared.push_back(conformed(inputs[i], graph.inputs()[i]));
  return graph.run(prepared,
                   [&](const Layer& layer, const Tensors& arguments, const CallOptions& own) {
                     // As in Keras 3, a flag fixed on a node applies only where the caller gave
                     // none.
                     CallOptions settled = own;
                     if (options.training) settled.training = options.training;
                     return layer.outputs(arguments, settled);
                   });
}

}  // namespace cornu
