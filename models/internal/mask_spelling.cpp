#include <cornu/models/internal/mask_spelling.h>

#include <algorithm>

#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/mask_nodes.h>
#include <cornu/layers/merging/merge.h>
#include <cornu/models/internal/keras_calls.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/internal/node_order.h>

namespace cornu::internal {

namespace {

/// Whether each of `masks` that is defined has one axis fewer than `x`.
bool are_step_masks(const Tensors& masks, const Tensor& x) {
  return std::all_of(masks.begin(), masks.end(), [&](const Tensor& mask) {
    return !mask.defined() || mask.rank() == x.rank() - 1;
  });
}

Tensor concatenated(const Tensors& inputs, const Tensors& masks, int axis, bool needs_all) {
  Tensors parts;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!masks[i].defined()) {
      parts.push_back(ones_like(inputs[i], DType::bool_));
    } else if (masks[i].rank() < inputs[i].rank()) {
      const Tensor column = expand_dims(masks[i], -1);
      parts.push_back(logical_or(column, zeros_like(inputs[i], DType::bool_)));
    } else {
      parts.push_back(masks[i]);
    }
  }
  const Tensor joined = concatenate(parts, axis);
  return needs_all ? all(joined, -1) : any(joined, -1);
}

}  // namespace

Tensor mask_of_input(const Node& node, std::size_t position) {
  if (position == 0 && node.options.mask.defined()) return node.options.mask;
  return node.inputs[position].mask();
}

MaskSpelling::MaskSpelling(const Graph& graph) {
  for (const Node* node : graph.nodes()) own_nodes_.insert(node);
}

Tensor MaskSpelling::visible(Tensor x) {
  while (producer_of(x).get_if<WithMask>() != nullptr) x = Tensor(origin_of(x).node->inputs[0]);
  if (producer_of(x).get_if<MaskOf>() == nullptr) return x;
  const Tensor spelling = spelled(x);
  return spelling.defined() ? spelling : x;
}

Tensor MaskSpelling::spelled(const Tensor& mask) {
  if (producer_of(mask).get_if<MaskOf>() == nullptr) return mask.defined() ? visible(mask) : mask;
  const Node* node = origin_of(mask).node.get();
  if (const auto found = known_.find(node); found != known_.end()) return found->second.second;
  const NodeResult& owner = origin_of(node->inputs[0]);
  Tensor spelling = spell(*owner.node, owner.index);
  if (spelling.defined() && spelling.rank() != mask.rank()) spelling = Tensor();
  known_[node] = {mask, spelling};
  return spelling;
}

Tensor MaskSpelling::spell(const Node& maker, std::size_t result) {
  if (maker.inputs.empty()) return {};
  const Layer& layer = *maker.layer;
  const Tensor x = visible(maker.inputs[0]);
  if (typeid(layer) == typeid(Embedding)) return not_equal(x, 0);
  if (typeid(layer) == typeid(Masking))
    return any(not_equal(x, layer.get_config().at("mask_value").as_double()), -1);
  if (maker.layer.get_if<Model>() != nullptr) return spell_nested(maker, result);
  if (maker.layer.get_if<WithMask>() != nullptr)
    return maker.inputs.size() > 1 ? cast(visible(maker.inputs[1]), DType::bool_) : Tensor();

  const CallStyle style = call_style(maker.layer);
  if (style == CallStyle::merge) return spell_merged(maker);
  // These may make masks of their own, in code that no file holds.
  if (style == CallStyle::custom || layer.class_name() == "Lambda") return {};
  const Tensor& query_mask = maker.options.query_mask;
  Tensor passed = spelled(query_mask.defined() ? query_mask : mask_of_input(maker, 0));
  if (!passed.defined() || passed.dtype() == DType::bool_) return passed;
  return cast(passed, DType::bool_);
}

Tensor MaskSpelling::spell_merged(const Node& maker) {
  Tensors inputs, masks;
  for (std::size_t i = 0; i < maker.inputs.size(); ++i) {
    const Tensor mask = mask_of_input(maker, i);
    inputs.push_back(visible(maker.inputs[i]));
    masks.push_back(spelled(mask));
    if (mask.defined() && !masks.back().defined()) return {};
  }
  const Config options = maker.layer->get_config();
  const bool needs_all = options.find("cornu_keras2_rules") != nullptr;
  if (maker.layer.get_if<Concatenate>() != nullptr) {
    if (!are_step_masks(masks, inputs[0])) return {};
    return concatenated(inputs, masks, static_cast<int>(options.at("axis").as_integer()),
                        needs_all);
  }
  Tensor merged;
  for (const Tensor& mask : masks) {
    if (!mask.defined()) continue;
    if (merged.defined() && merged.rank() != mask.rank()) return {};
    merged = !merged.defined() ? mask : needs_all ? merged & mask : merged | mask;
  }
  return merged;
}

/// Follows the nested model's layers, and succeeds if the mask needs none of their results.
Tensor MaskSpelling::spell_nested(const Node& maker, std::size_t result) {
  const ModelState& state = ModelAccess::state(*maker.layer.get_if<Model>());
  if (!state.graph || state.subclassed) return {};
  const Graph& graph = *state.graph;
  Tensors inputs = maker.inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].is_symbolic() || inputs[i].rank() != graph.inputs()[i].rank()) return {};
  }
  if (maker.options.mask.defined()) inputs[0] = inputs[0].with_mask(maker.options.mask);
  const Tensor output = replay(graph.inputs(), graph.outputs().at(result), inputs).front();
  Tensor spelling = spelled(output.mask());
  if (!spelling.defined()) return {};

  const auto is_own = [&](const Node& node) { return own_nodes_.contains(&node); };
  const NodeWalk walk(spelling,
                      [&](const Node& node) { return is_own(node) ? Tensors() : node.inputs; });
  const bool needs_inner = std::any_of(walk.finished.begin(), walk.finished.end(), [&](auto* node) {
    return !is_own(*node) && !is_auxiliary(*node->layer);
  });
  return needs_inner ? Tensor() : spelling;
}

}  // namespace cornu::internal
