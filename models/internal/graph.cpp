#include <cornu/models/internal/graph.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu::internal {

Graph::Graph(Tensors inputs, Tensors outputs)
    : inputs_(std::move(inputs)), outputs_(std::move(outputs)) {
  if (inputs_.empty() || outputs_.empty()) fail("A model needs at least one input and one output.");
  for (const Tensor& input : inputs_) {
    if (!input.is_symbolic() || !origin_of(input).node->inputs.empty())
      fail("A model's inputs must be the tensors that Input returned.");
  }
  for (const Tensor& output : outputs_) {
    if (!output.is_symbolic())
      fail("A model's outputs must come from calling layers on its inputs, but one holds data.");
  }
  order_nodes();
  find_last_uses();
  list_layers();
}

void Graph::order_nodes() {
  std::unordered_map<const Node*, std::size_t> first_results;
  const auto is_placed = [&](const Tensor& x) {
    return first_results.contains(origin_of(x).node.get());
  };
  const auto slot_of = [&](const Tensor& x) {
    return first_results.at(origin_of(x).node.get()) + origin_of(x).index;
  };
  const auto place = [&](const std::shared_ptr<const Node>& node) {
    Step step{node, slot_count_, {}, {}};
    for (const Tensor& argument : arguments_of(node->inputs, node->options))
      step.arguments.push_back(slot_of(argument));
    first_results[node.get()] = slot_count_;
    slot_count_ += node->results.size();
    steps_.push_back(std::move(step));
  };

  for (const Tensor& input : inputs_) {
    if (is_placed(input))
      fail("{} is given to the model twice.", LayerAccess::label(*producer_of(input)));
    place(origin_of(input).node);
  }
  // Depth first, with a stack of its own: a graph may be deeper than a thread's.
  std::vector<Tensor> pending(outputs_.rbegin(), outputs_.rend());
  while (!pending.empty()) {
    const Tensor wanted = pending.back();
    const std::shared_ptr<const Node>& node = origin_of(wanted).node;
    const Tensors arguments = arguments_of(node->inputs, node->options);
    const auto missing = std::find_if_not(arguments.begin(), arguments.end(), is_placed);
    if (missing != arguments.end()) {
      pending.push_back(*missing);
      continue;
    }
    pending.pop_back();
    if (is_placed(wanted)) continue;
    if (arguments.empty())
      fail("The model's outputs depend on {}. Add it to the model's inputs.",
           LayerAccess::label(*node->layer));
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

void Graph::list_layers() {
  std::map<std::string, const Layer*> by_name;
  for (const Step& step : steps_) {
    const Layer& layer = *step.node->layer;
    const auto [entry, is_new] = by_name.emplace(layer.name(), &layer);
    if (is_new) layers_.push_back(step.node->layer);
    if (!entry->second->is(layer))
      fail("Two layers of a model are named \"{}\". Give one another name.", layer.name());
  }
}

std::vector<const Node*> Graph::nodes_of(const Layer& layer) const {
  std::vector<const Node*> nodes;
  for (const Step& step : steps_) {
    if (step.node->layer->is(layer)) nodes.push_back(step.node.get());
  }
  return nodes;
}

Tensors Graph::run(const Tensors& inputs, const Caller& call) const {
  Tensors values = inputs;
  values.resize(slot_count_);
  for (auto step = steps_.begin() + std::ssize(inputs_); step != steps_.end(); ++step) {
    const Node& node = *step->node;
    Tensors arguments = node.inputs;
    CallOptions options = node.options;
    auto slot = step->arguments.begin();
    for (Tensor& input : arguments) input = values[*slot++];
    for_each_tensor(options, [&](Tensor& tensor) { tensor = values[*slot++]; });
    for (const std::size_t spent : step->spent) values[spent] = Tensor();

    Tensors results = call(*node.layer, arguments, options);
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

}  // namespace cornu::internal
