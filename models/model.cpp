#include <cornu/models/model.h>

#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_call.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/named_tensors.h>
#include <cornu/layers/preprocessing/internal/vocabulary.h>
#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/internal/structure.h>

namespace cornu {

using namespace internal;

namespace {

/// As in Keras, a last axis of size 1 is added or removed where that gives the declared rank.
Shape adjusted(const Shape& shape, int rank) {
  if (shape.rank() == rank + 1 && shape.back() == 1) return shape.without(-1);
  return shape.rank() == rank - 1 ? shape.inserted(-1, 1) : shape;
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

Tensors run_graph(const Graph& graph, const Tensors& inputs, std::optional<bool> training) {
  if (inputs.size() != graph.inputs().size())
    fail("its graph takes {} inputs, but got {}.", graph.inputs().size(), inputs.size());
  Tensors prepared;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    prepared.push_back(conformed(inputs[i], graph.inputs()[i]));
  const auto call = [](const Layer& layer, const Tensors& arguments, const CallOptions& options) {
    return layer.outputs(arguments, options);
  };
  return graph.run(prepared, call, training);
}

/// What a Sequential with no Input takes, if `first` is its first layer.
DType input_dtype_for(const AnyLayer& first) {
  if (const auto* lookup = first.get_if<detail::IndexLookup>()) {
    const LookupRules& rules = LookupAccess::vocabulary(*lookup).rules;
    return rules.integers || rules.invert ? DType::int64 : DType::string;
  }
  if (const auto* nested = first.get_if<Model>()) {
    if (!nested->input_tensors().empty()) return nested->input_tensors().front().dtype();
    if (!nested->layers().empty()) return input_dtype_for(nested->layers().front());
  }
  // Never a half type, which would round token ids.
  return result_type(first->compute_dtype(), DType::float32);
}

/// With their names, if Keras holds them in a plain dict.
Tensors as_structured(Tensors tensors, const Config& structure) {
  if (structure.is_map() && !is_leaf(structure) && structure.keys().size() == tensors.size())
    tensors.set_names(made_distinct(leaf_names(structure)));
  return tensors;
}

const Node& call_of(const Model& model, std::string_view name, std::optional<int> call) {
  const AnyLayer layer = model.get_layer(name);
  const std::shared_ptr<const Graph>& graph = ModelAccess::state(model).graph;
  const auto nodes = graph ? graph->nodes_of(*layer) : std::vector<const Node*>();
  const std::string owner = LayerAccess::label(model), label = LayerAccess::label(*layer);
  if (nodes.empty())
    fail<StateError>("{} has no graph that calls {}. Make the model from an Input.", owner, label);
  if (!call && nodes.size() > 1)
    fail("{} calls {} {} times. Say which call you mean, from 0.", owner, label, nodes.size());
  if (call && (*call < 0 || *call >= std::ssize(nodes))) {
    fail<IndexError>("{} has the calls 0 to {} of {}, and no call {}.", owner, nodes.size() - 1,
                     label, *call);
  }
  return *nodes[call.value_or(0)];
}

Tensor only(const Tensors& tensors, std::string_view layer, std::string_view role) {
  if (tensors.size() != 1)
    fail("The layer \"{0}\" has {1} {2}s. Use {2}s_of.", layer, tensors.size(), role);
  return tensors.front();
}

}  // namespace

Tensor internal::conformed(const Tensor& x, const Tensor& declared) {
  if (x.rank() == declared.rank() && x.dtype() == declared.dtype()) return x;
  const Tensor shaped =
      x.rank() == declared.rank() ? x : reshape(x, adjusted(x.shape(), declared.rank()));
  return cast(shaped, declared.dtype()).with_mask(x.mask());
}

Model::Model(Inside /*inside*/, const ModelOptions& options)
    : Layer({.name = options.name, .trainable = options.trainable}) {
  LayerAccess::state(*this).is_model = true;
}

Model::Model(const ModelOptions& options) : Model(Inside{}, options) {
  model_->sequential = true;
  check_options();
}

Model::Model(Blank /*blank*/) : Model(Inside{}, ModelOptions{}) {}

Model::Model(const Tensors& inputs, const Tensors& outputs, const ModelOptions& options)
    : Model(Inside{}, options) {
  check_options();
  adopt_graph(*this, inputs, outputs);
  if (!options.trainable) set_trainable(false);
}

std::vector<AnyLayer> Model::layers() const {
  std::vector<AnyLayer> all;
  for (const Sublayer& inner : sublayers()) all.push_back(inner.layer);
  return all;
}

std::vector<Sublayer> Model::sublayers() const {
  if (whole_) return whole_->sublayers();
  const bool hides_input = model_->sequential && model_->graph;
  std::vector<Sublayer> all;
  for (std::size_t i = hides_input ? 1 : 0; i < model_->stack.size(); ++i)
    all.push_back({"", model_->stack[i]});
  if (!model_->subclassed) return all;
  for (Sublayer& inner : Layer::sublayers()) all.push_back(std::move(inner));
  return all;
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

Tensors Model::input_tensors() const {
  return model_->graph ? as_structured(model_->graph->inputs(), model_->input_structure)
                       : Tensors();
}

Tensors Model::output_tensors() const {
  return model_->graph ? as_structured(model_->graph->outputs(), model_->output_structure)
                       : Tensors();
}

const std::vector<std::string>& Model::input_names() const& {
  return LayerAccess::state(*this).input_names;
}

const std::vector<std::string>& Model::output_names() const& {
  return LayerAccess::state(*this).output_names;
}

Tensors Model::inputs_of(std::string_view layer, std::optional<int> call) const {
  const Node& node = call_of(*this, layer, call);
  return node.inputs.empty() ? outputs_of(layer, call) : node.inputs;
}

Tensors Model::outputs_of(std::string_view layer, std::optional<int> call) const {
  const Node& node = call_of(*this, layer, call);
  return model_->graph->results_of(node);
}

Tensor Model::input_of(std::string_view layer, std::optional<int> call) const {
  return only(inputs_of(layer, call), layer, "input");
}

Tensor Model::output_of(std::string_view layer, std::optional<int> call) const {
  return only(outputs_of(layer, call), layer, "output");
}

void Model::check_inputs(const Tensors& inputs, const CallOptions& options) const {
  if (whole_) return whole_->check_inputs(inputs, options);
  if (model_->subclassed && !model_->graph) return;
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
          label(), declared.shape(), input_names()[i], inputs[i].shape());
    }
  }
}

void Model::build_all(const std::vector<Shape>& inputs) const {
  if (whole_) return whole_->build_all(inputs);
  if (model_->subclassed) return Layer::build_all(inputs);
  if (model_->stack.empty()) fail<StateError>("{} has no layers. Add some first.", label());
  if (inputs.at(0).rank() == 0)
    fail<ShapeError>("{} needs an input whose first axis counts samples, but got a scalar.",
                     label());
  start_stack(*this, Input(inputs[0].without(0), input_dtype_for(model_->stack.front())));
}

Tensor Model::call(const Tensor& x) const {
  if (!model_->graph) return Layer::call(x);
  return run_graph(*model_->graph, x, LayerCall::given_training()).front();
}

Tensors Model::call_all(const Tensors& inputs, const CallOptions& options) const {
  if (model_->subclassed) note_user_code();
  if (whole_) return whole_->call_all(inputs, options);
  const Graph* graph = model_->graph.get();
  // By way of `call` wherever that could serve, as a subclass may have overridden it.
  if (graph == nullptr ||
      (model_->subclassed && graph->inputs().size() == 1 && graph->outputs().size() == 1)) {
    return Layer::call_all(inputs, options);
  }
  return run_graph(*graph, inputs, options.training);
}

}  // namespace cornu
