#include <cornu/models/internal/keras_graph.h>

#include <algorithm>
#include <array>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/mask_nodes.h>
#include <cornu/layers/operations/internal/op_nodes.h>
#include <cornu/layers/recurrent/cell.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/internal/node_order.h>
#include <cornu/models/internal/structure.h>

namespace cornu::internal {

namespace {

constexpr std::array<Keyword<Tensor>, 3> kInputMasks = {{{"query_mask", &CallOptions::query_mask},
                                                         {"value_mask", &CallOptions::value_mask},
                                                         {"key_mask", &CallOptions::key_mask}}};

bool has_masked_input(const Node& node) {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (mask_of_input(node, i).defined()) return true;
  }
  return node.options.query_mask.defined();
}

bool comes_from_with_mask(const Tensor& x) { return producer_of(x).get_if<WithMask>() != nullptr; }

/// Whether `test` holds for a node of `layer`, if that is a model, or of a model inside it.
bool has_node(const Layer& layer, bool (*test)(const Node&)) {
  bool found = false;
  for_each_layer(layer, [&](const Layer& inner) {
    const auto* model = dynamic_cast<const Model*>(&inner);
    if (model == nullptr || !ModelAccess::state(*model).graph) return;
    for (const Node* node : ModelAccess::state(*model).graph->nodes()) found = found || test(*node);
  });
  return found;
}

/// Whether Keras 3 would lose a mask there, if it were not told, and cornu does not.
bool keeps_more_than_keras(const Node& node) {
  if (node.rules.follows_keras()) return false;
  return erases_masks_in_keras(*node.layer) ||
         (!node.options.initial_state.empty() && !node.options.mask.defined());
}

bool is_attention_node(const Node& node) { return erases_masks_in_keras(*node.layer); }

/// Whether the masks on the node's inputs or results are others in Keras.
bool changes_masks(const Node& node) {
  if (node.rules.follows_keras() || node.inputs.empty() || is_auxiliary(*node.layer)) return false;
  if (std::any_of(node.inputs.begin(), node.inputs.end(), comes_from_with_mask)) return true;
  if (!has_masked_input(node)) return false;
  switch (call_style(node.layer)) {
    case CallStyle::plain:
      return node.options.mask.defined();
    case CallStyle::merge:
      return node.options.mask.defined() ||
             node.layer->get_config().find("cornu_keras2_rules") != nullptr;
    case CallStyle::multi_head:
      return erases_masks_in_keras(*node.layer) || node.options.mask.defined();
    default:
      return has_node(*node.layer, is_attention_node);
  }
}

/// Whether Keras's layer takes this one of the tensor keywords under that name.
bool keras_takes(CallStyle style, std::string_view keyword) {
  if (style == CallStyle::multi_head) return keyword != "mask";
  return style == CallStyle::custom || style == CallStyle::masked;
}

Config positional(const Node& node, CallStyle style) {
  std::vector<Config> leaves;
  leaves.reserve(node.inputs.size());
  for (std::size_t i = 0; i < node.inputs.size(); ++i) leaves.push_back(leaf(i));
  if (style == CallStyle::functional)
    return Config::list({ModelAccess::state(*node.layer.get_if<Model>()).input_structure});
  const bool takes_list = style == CallStyle::merge || style == CallStyle::attention;
  const bool is_bare = style == CallStyle::multi_head || (leaves.size() == 1 && !takes_list);
  const Config list = Config::list(std::move(leaves));
  return is_bare ? list : Config::list(std::vector<Config>(1, list));
}

}  // namespace

KerasGraph::KerasGraph(const Graph& graph) : spelling_(graph) {
  survey(graph);
  for (const Tensor& output : graph.outputs()) outputs_.push_back(spelling_.visible(output));
  const auto seen_by_keras = [&](const Node& node) {
    const SavedCall& call = call_for(node);
    if (call.form.is_null()) return call.tensors;
    return flattened(Config::list({call.form.at("args"), call.form.at("kwargs")}), call.tensors);
  };
  layers_ = DepthOrder(graph.inputs(), outputs_, seen_by_keras).layers;

  // Last come the layers that only make a mask for `with_mask`, which Keras leaves unconnected.
  Tensors ends = graph.inputs();
  ends.insert(ends.end(), outputs_.begin(), outputs_.end());
  nodes_ = NodeWalk(ends, [&](const Node& node) { return call_for(node).tensors; }).finished;
  std::unordered_set<const LayerState*> listed;
  for (const AnyLayer& layer : layers_) listed.insert(&LayerAccess::state(*layer));
  std::vector<const Node*> all = nodes_;
  for (const Node* node : graph.nodes()) {
    if (!is_auxiliary(*node->layer)) all.push_back(node);
  }
  for (const Node* node : all) {
    if (listed.insert(&LayerAccess::state(*node->layer)).second) layers_.push_back(node->layer);
  }
  find_caveats(graph);
}

void KerasGraph::survey(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    const auto* model = node->layer.get_if<Model>();
    const KerasGraph* inner = model != nullptr ? ModelAccess::state(*model).keras.get() : nullptr;
    masks_differ_ = masks_differ_ || changes_masks(*node) || (inner && inner->masks_differ_);

    const auto is_unforeseen = [&](const Tensor& x) {
      return x.is_symbolic() && x.mask().defined() && unforeseen_.contains(origin_of(x).node.get());
    };
    if (model != nullptr ||
        (!node->options.mask.defined() &&
         std::any_of(node->inputs.begin(), node->inputs.end(), is_unforeseen))) {
      unforeseen_.insert(node);
    }
  }
}

void KerasGraph::find_caveats(const Graph& graph) {
  for (const Node* node : nodes_) {
    if (node->inputs.empty() || node->rules.follows_keras() || is_operation(*node->layer)) continue;
    const std::string type = node->layer->class_name();
    const auto add = [&](std::string_view what) {
      caveats_.push_back(text("{} {}", LayerAccess::label(*node->layer), what));
    };
    if (node->layer.get_if<MaskOf>() != nullptr)
      add("reads a mask that no operation of Keras's computes, so only cornu can load the file.");
    if (node->layer.get_if<Cell>() != nullptr && node->options.initial_state.empty())
      add("is given no states, which Keras needs, so only cornu can load the file.");
    if (node->rules.training_wins && node->options.training)
      add("keeps its `training` whatever the caller says, but in Keras 3 the caller's wins.");
    if (!has_masked_input(*node)) continue;
    if (has_node(*node->layer, keeps_more_than_keras))
      add("is given a mask, which Keras 3 may lose inside it. Make the mask one of its inputs.");
    if (masks_differ_ && (type == "Multiply" || type == "Maximum" || type == "Minimum"))
      add("may see other masks in Keras 3, and so give other values at masked steps.");
  }
  const Tensors& outputs = graph.outputs();
  const auto is_masked = [](const Tensor& x) { return x.mask().defined(); };
  if (masks_differ_ && std::any_of(outputs.begin(), outputs.end(), is_masked)) {
    caveats_.emplace_back(
        "The mask of an output may not reach Keras 3's loss. To train there, give sample weights.");
  }
}

const SavedCall& KerasGraph::call_for(const Node& node) {
  if (const auto found = calls_.find(&node); found != calls_.end()) return found->second;
  SavedCall call = node.rules.from_keras;
  if (node.inputs.empty() || is_operation(*node.layer)) {
    call.tensors = node.inputs;
  } else if (!node.rules.follows_keras()) {
    call = write_call(node);
  }
  for (Tensor& tensor : call.tensors) tensor = spelling_.visible(tensor);
  return calls_[&node] = std::move(call);
}

/// Keras puts the input's mask among the keywords of a call that has none, and needs no cast.
bool KerasGraph::is_recorded_by_keras(const Node& node) const {
  const Tensor& x = node.inputs.front();
  return node.inputs.size() == 1 && x.is_symbolic() && !node.options.training &&
         x.dtype() == node.layer->compute_dtype() && !unforeseen_.contains(origin_of(x).node.get());
}

/// The mask of an input, for a keyword. Undefined if it has none that Keras can compute.
Tensor KerasGraph::implied_mask(const Node& node, std::size_t position, bool needed) {
  Tensor mask = mask_of_input(node, position);
  const Tensor& x = node.inputs[position];
  if (!mask.defined() && comes_from_with_mask(x)) {
    // Only a mask that is all true can overrule the one that Keras still sees.
    const Tensor removed = spelling_.spelled(spelling_.visible(x).mask());
    return removed.defined() ? logical_or(removed, logical_not(removed)) : Tensor();
  }
  Tensor spelling = spelling_.spelled(mask);
  if (needed && mask.defined() && !spelling.defined()) {
    caveats_.push_back(text(
        "{} may lose its input's mask in Keras 3, as no operation of Keras's computes that mask.",
        LayerAccess::label(*node.layer)));
  }
  return spelling;
}

SavedCall KerasGraph::write_call(const Node& node) {
  const CallOptions& options = node.options;
  const CallStyle style = call_style(node.layer);
  Tensors tensors = node.inputs;
  const auto refer = [&](const Tensor& x) {
    if (!x.defined()) return Config();
    tensors.push_back(x);
    return leaf(tensors.size() - 1);
  };

  Config kwargs = Config::map(), own_kwargs = Config::map(), implied = Config::list();
  if (!options.initial_state.empty()) {
    Config states = Config::list();
    for (const Tensor& state : options.initial_state) states.push_back(refer(state));
    kwargs.set(node.layer.get_if<Cell>() != nullptr ? "states" : "initial_state",
               nested_states(node.layer, states));
  }
  for (const auto& [name, field] : kTensorKeywords) {
    if ((options.*field).defined())
      (keras_takes(style, name) ? kwargs : own_kwargs).set(name, refer(options.*field));
  }
  for (const auto& [name, field] : kFlagKeywords) {
    if (options.*field) kwargs.set(name, true);
  }
  if (options.training) kwargs.set("training", *options.training);

  const auto imply = [&](std::string_view name, Config value) {
    kwargs.set(name, std::move(value));
    implied.push_back(name);
  };
  const std::size_t count = std::min(node.inputs.size(), kInputMasks.size());
  if (style == CallStyle::masked && !options.mask.defined()) {
    // Even null matters: given no keyword, Keras would add nodes, and order the layers anew.
    const bool needed = masks_differ_ || !options.initial_state.empty();
    imply("mask",
          needed || is_recorded_by_keras(node) ? refer(implied_mask(node, 0, needed)) : Config());
  } else if (style == CallStyle::functional) {
    Config masks = Config::list();
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
      masks.push_back(refer(implied_mask(node, i, masks_differ_)));
    imply("mask", node.inputs.size() == 1 ? masks.as_list().front() : masks);
  } else if (style == CallStyle::attention && (masks_differ_ || !own_kwargs.keys().empty())) {
    Config masks = Config::list();
    for (std::size_t i = 0; i < 2; ++i) {
      const Tensor& given = options.*kInputMasks[i].field;
      masks.push_back(refer(given.defined() ? given : implied_mask(node, i, true)));
    }
    if (masks != Config::list({Config(), Config()})) imply("mask", std::move(masks));
  } else if (style == CallStyle::multi_head && masks_differ_) {
    for (std::size_t i = 0; i < count; ++i) {
      if ((options.*kInputMasks[i].field).defined()) continue;
      const Tensor mask = implied_mask(node, i, true);
      if (mask.defined()) imply(kInputMasks[i].name, refer(mask));
    }
  }

  Config input_masks = Config::list();
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (!comes_from_with_mask(node.inputs[i])) continue;
    const Tensors& given = origin_of(node.inputs[i]).node->inputs;
    input_masks.push_back(Config::list({i, given.size() > 1 ? refer(given[1]) : Config()}));
  }
  Config own = Config::map();
  if (!implied.as_list().empty()) own.set("implied", std::move(implied));
  if (!own_kwargs.keys().empty()) own.set("kwargs", std::move(own_kwargs));
  if (!input_masks.as_list().empty()) own.set("input_masks", std::move(input_masks));
  if (node.rules.training_wins) own.set("training_wins", true);
  return {Config::map({{"args", positional(node, style)}, {"kwargs", kwargs}, {kOwnNodeKey, own}}),
          std::move(tensors)};
}

}  // namespace cornu::internal
