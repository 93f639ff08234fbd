#include <cornu/models/internal/model_state.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/mask_nodes.h>
#include <cornu/layers/internal/named_tensors.h>
#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/keras_graph.h>
#include <cornu/models/internal/node_order.h>
#include <cornu/models/internal/structure.h>

namespace cornu::internal {

namespace {

bool is_input(const Tensor& x) { return producer_of(x).get_if<InputLayer>() != nullptr; }

void check_ends(const Tensors& inputs, const Tensors& outputs) {
  if (inputs.empty() || outputs.empty()) fail("A model needs at least one input and one output.");
  for (auto input = inputs.begin(); input != inputs.end(); ++input) {
    if (!input->is_symbolic())
      fail("A model's inputs must be symbolic tensors, such as Input returns, but one is not.");
    const auto repeats = [&](const Tensor& other) {
      return same_symbol(other, *input) ||
             (is_input(other) && producer_of(other)->is(*producer_of(*input)));
    };
    if (std::any_of(inputs.begin(), input, repeats))
      fail("{} is given to the model twice.", LayerAccess::label(*producer_of(*input)));
  }
  for (const Tensor& output : outputs) {
    if (!output.is_symbolic())
      fail("A model's outputs must come from calling layers on its inputs, but one holds data.");
  }
}

/// An Input that takes the place of a tensor from the middle of a graph.
Tensor input_for(const Tensor& x) {
  if (is_input(x)) return x;
  const AnyLayer producer = producer_of(x);
  if (x.rank() == 0) {
    fail<ShapeError>("A model's input needs an axis that counts samples, but {} gives a scalar.",
                     LayerAccess::label(*producer));
  }
  return Input(x.shape().without(0), {.batch_size = x.shape().front(), .dtype = x.dtype()});
}

std::vector<std::string> names_for(const Config& structure, const Tensors& tensors) {
  std::vector<std::string> names = leaf_names(structure);
  while (names.size() < tensors.size()) names.push_back(producer_of(tensors[names.size()])->name());
  return made_distinct(std::move(names));
}

}  // namespace

void adopt_graph(const Model& model, Tensors inputs, Tensors outputs, Config input_structure,
                 Config output_structure) {
  check_ends(inputs, outputs);
  if (!std::all_of(inputs.begin(), inputs.end(), is_input)) {
    const Tensors cuts = inputs;
    for (Tensor& input : inputs) input = input_for(input);
    outputs = replay(cuts, outputs, inputs);
  }
  ModelState& state = ModelAccess::state(model);
  auto graph = std::make_shared<const Graph>(std::move(inputs), std::move(outputs));
  if (!state.sequential) {
    state.keras = std::make_shared<const KerasGraph>(*graph);
    state.stack = state.keras->layers();
    std::erase_if(state.stack, [](const AnyLayer& layer) { return is_auxiliary(*layer); });
  }
  LayerState& common = LayerAccess::state(model);
  common.input_names = names_for(input_structure, graph->inputs());
  common.output_names =
      names_for(output_structure, state.keras ? state.keras->outputs() : graph->outputs());
  common.built_shapes.clear();
  for (const Tensor& input : graph->inputs()) common.built_shapes.push_back(input.shape());
  state.graph = std::move(graph);
  state.input_structure = std::move(input_structure);
  state.output_structure = std::move(output_structure);
  common.built = true;
  ++*common.revision;
}

void adopt_graph(const Model& model, Tensors inputs, Tensors outputs) {
  Config input_structure = structure_of(inputs), output_structure = structure_of(outputs);
  adopt_graph(model, std::move(inputs), std::move(outputs), std::move(input_structure),
              std::move(output_structure));
}

}  // namespace cornu::internal
