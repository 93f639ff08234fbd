#include <cornu/models/internal/graph.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/mask_nodes.h>
#include <cornu/models/internal/keras_calls.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/internal/node_order.h>

namespace cornu::internal {

namespace {

/// Whether Keras would hold both in one Python object, as it does Dropout's input and result when
/// nothing is dropped.
bool are_one_object(const Tensor& a, const Tensor& b) {
  const TensorImpl &first = impl(a), &second = impl(b);
  if (&first == &second) return true;
  return first.storage && first.storage == second.storage && a.shape() == b.shape() &&
         first.layout.offset == second.layout.offset && a.strides() == b.strides();
}

}  // namespace

Graph::Graph(Tensors inputs, Tensors outputs)
    : inputs_(std::move(inputs)), outputs_(std::move(outputs)) {
  place_nodes();
  find_last_uses();
  require_distinct_names();
}

void Graph::place_nodes() {
  std::unordered_map<const Node*, std::size_t> first_results;
  const auto slot_of = [&](const Tensor& x) {
    return first_results.at(origin_of(x).node.get()) + origin_of(x).index;
  };
  const auto place = [&](const Node* node) {
    spend(Cost::operations);
    Step step{node, slot_count_, {}, {}, inputs_erased_by(*node)};
    for (const Tensor& argument : arguments_of(node->inputs, node->options)) {
      if (argument.is_symbolic()) step.arguments.push_back(slot_of(argument));
    }
    first_results[node] = slot_count_;
    slot_count_ += node->results.size();
    steps_.push_back(std::move(step));
  };

  for (const Tensor& input : inputs_) place(origin_of(input).node.get());
  const DepthOrder order(inputs_, outputs_, parents_of);
  for (const Node* node : order.nodes) {
    if (first_results.contains(node)) continue;
    if (node->inputs.empty()) {
      fail("The model's outputs depend on {}. Add it to the model's inputs.",
           LayerAccess::label(*node->layer));
    }
    place(node);
  }
  for (const Tensor& output : outputs_) output_slots_.push_back(slot_of(output));
}

void Graph::find_last_uses() {
  std::vector<bool> read_later(slot_count_, false);
  for (const std::size_t slot : output_slots_) read_later[slot] = true;
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    for (const std::size_t slot : step->arguments) {
      if (!read_later[slot]) step->spent.push_back(slot);
      read_later[slot] = true;
    }
  }
}

void Graph::require_distinct_names() const {
  std::map<std::string, const Layer*> by_name;
  for (const Step& step : steps_) {
    const Layer& layer = *step.node->layer;
    if (!is_auxiliary(layer) && !by_name.emplace(layer.name(), &layer).first->second->is(layer))
      fail("Two layers of a model are named \"{}\". Give one another name.", layer.name());
  }
}

/// Keras 3's MultiHeadAttention takes the masks off the very tensors that it is given, and a model
/// hands its own on to it.
std::vector<std::size_t> Graph::inputs_erased_by(const Node& node) {
  const auto* model = node.layer.get_if<Model>();
  const Graph* inner = model != nullptr ? ModelAccess::state(*model).graph.get() : nullptr;
  const bool erases = node.rules.follows_keras() && erases_masks_in_keras(*node.layer);
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const auto erases_this = [&](const Step& step) {
      return std::any_of(step.erased.begin(), step.erased.end(), [&](std::size_t position) {
        const Tensor& x = step.node->inputs[position];
        return x.is_symbolic() && i < inner->inputs_.size() && same_symbol(x, inner->inputs_[i]);
      });
    };
    // Of an input that has to be cast, only the copy loses its mask.
    if (inner != nullptr ? std::any_of(inner->steps_.begin(), inner->steps_.end(), erases_this)
                         : erases && node.inputs[i].dtype() == node.layer->compute_dtype()) {
      positions.push_back(i);
    }
  }
  return positions;
}

std::vector<const Node*> Graph::nodes() const {
  spend(Cost::glances, steps_.size());
  std::vector<const Node*> all;
  all.reserve(steps_.size());
  for (const Step& step : steps_) all.push_back(step.node);
  return all;
}

std::vector<const Node*> Graph::nodes_of(const Layer& layer) const {
  std::vector<const Node*> calls = nodes();
  std::erase_if(calls, [&](const Node* node) { return !node->layer->is(layer); });
  std::sort(calls.begin(), calls.end(),
            [](const Node* a, const Node* b) { return a->serial < b->serial; });
  return calls;
}

Tensors Graph::results_of(const Node& node) const {
  // The graph owns a node through the tensors that come from it.
  Tensors known = inputs_;
  known.insert(known.end(), outputs_.begin(), outputs_.end());
  for (const Step& step : steps_) {
    const Tensors arguments = parents_of(*step.node);
    known.insert(known.end(), arguments.begin(), arguments.end());
  }
  const auto found = std::find_if(known.begin(), known.end(), [&](const Tensor& x) {
    return x.is_symbolic() && origin_of(x).node.get() == &node;
  });
  return found != known.end() ? symbols_of(origin_of(*found).node) : Tensors();
}

Tensors Graph::run(const Tensors& inputs, const Caller& call, std::optional<bool> training) const {
  Tensors values;
  values.reserve(slot_count_);
  values.assign(inputs.begin(), inputs.end());
  values.resize(slot_count_);
  for (auto step = steps_.begin() + std::ssize(inputs_); step != steps_.end(); ++step) {
    const Node& node = *step->node;
    Tensors arguments = node.inputs;
    CallOptions options = node.options;
    auto slot = step->arguments.begin();
    const auto fill = [&](Tensor& tensor) {
      if (tensor.is_symbolic()) tensor = values[*slot++];
    };
    for (Tensor& input : arguments) fill(input);
    for_each_tensor(options, fill);
    for (const std::size_t spent : step->spent) values[spent] = Tensor();
    if (training && !(node.rules.training_wins && options.training)) options.training = training;

    Tensors results = node.rules.follows_keras() ? run_as_keras(*step, std::move(arguments),
                                                                std::move(options), call, values)
                                                 : call(*node.layer, arguments, options);
    if (results.size() != node.results.size()) {
      fail<StateError>("{} gave {} results, but {} when the model was made.",
                       LayerAccess::label(*node.layer), results.size(), node.results.size());
    }
    std::move(results.begin(), results.end(),
              values.begin() + static_cast<std::ptrdiff_t>(step->first_result));
  }
  Tensors outputs;
  for (const std::size_t slot : output_slots_) outputs.push_back(values[slot]);
  return outputs;
}

Tensors Graph::run_as_keras(const Step& step, Tensors inputs, CallOptions options,
                            const Caller& call, Tensors& values) const {
  const Layer& layer = *step.node->layer;
  for (const std::size_t position : step.erased) erase_mask(step, inputs[position], values);
  // Keras 3's MultiHeadAttention goes by the mask on the query, whatever the keyword says.
  if (options.query_mask.defined() && erases_masks_in_keras(layer)) options.query_mask = Tensor();
  const Tensor mask = inputs.front().mask();
  if (options.initial_state.empty() || options.mask.defined() || !mask.defined())
    return call(layer, inputs, options);

  if (!warned_of_lost_mask_.exchange(true)) {
    log_at(LogLevel::warning,
           "{} runs over its input's padding, as it does in Keras 3, which wrote this model and "
           "loses the mask of a layer that is given initial_state. To honour the mask, call the "
           "layer anew in a Model of your own.",
           LayerAccess::label(layer));
  }
  inputs.front() = inputs.front().with_mask({});
  Tensors results = call(layer, inputs, options);
  for (Tensor& result : results) {
    const bool is_sequence = result.rank() == inputs.front().rank();
    if (is_sequence && result.shape().sub(0, mask.rank()) == mask.shape())
      result = result.with_mask(mask);
  }
  return results;
}

void Graph::erase_mask(const Step& step, const Tensor& x, Tensors& values) const {
  if (!x.mask().defined()) return;
  for (std::size_t slot = 0; slot < step.first_result; ++slot) {
    Tensor& value = values[slot];
    if (!value.defined() || !value.mask().defined() || !are_one_object(value, x)) continue;
    value = value.with_mask({});
    if (!warned_of_lost_mask_.exchange(true)) {
      log_at(LogLevel::warning,
             "{} takes the mask off its input, as it does in Keras 3, which wrote this model. So "
             "later layers that use that input count padding as data. To keep the mask, call the "
             "layers anew in a Model of your own.",
             LayerAccess::label(*step.node->layer));
    }
    // That warning speaks for the layers that now miss the mask.
    for (const Step& reader : steps_) {
      if (std::count(reader.arguments.begin(), reader.arguments.end(), slot) > 0)
        LayerAccess::state(*reader.node->layer).warned_of_lost_mask = true;
    }
  }
}

}  // namespace cornu::internal
