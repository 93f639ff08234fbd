#include <cornu/models/internal/node_order.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/mask_nodes.h>

namespace cornu::internal {

namespace {

const Node* node_of(const Tensor& x) { return origin_of(x).node.get(); }
const LayerState* identity_of(const Node& node) { return &LayerAccess::state(*node.layer); }

}  // namespace

Tensors parents_of(const Node& node) {
  Tensors all = node.rules.from_keras.tensors;
  const Tensors arguments = arguments_of(node.inputs, node.options);
  all.insert(all.end(), arguments.begin(), arguments.end());
  return all;
}

bool same_symbol(const Tensor& a, const Tensor& b) {
  return node_of(a) == node_of(b) && origin_of(a).index == origin_of(b).index;
}

NodeWalk::NodeWalk(const Tensors& outputs, const Parents& parents, const Tensors& boundary) {
  // A stack of its own, as a graph may be deeper than a thread's.
  struct Visit {
    const Node* node;
    Tensors parents;
    std::size_t next;
  };
  std::vector<Visit> path = {{nullptr, outputs, 0}};
  std::unordered_set<const Node*> seen;
  while (!path.empty()) {
    Visit& visit = path.back();
    if (visit.next == visit.parents.size()) {
      if (visit.node != nullptr) finished.push_back(visit.node);
      path.pop_back();
      continue;
    }
    const Tensor x = visit.parents[visit.next++];
    const auto is_x = [&](const Tensor& other) { return same_symbol(x, other); };
    if (!x.is_symbolic() || std::any_of(boundary.begin(), boundary.end(), is_x)) continue;
    const Node* node = node_of(x);
    if (!seen.insert(node).second) continue;
    entered.push_back(node);
    path.push_back({node, parents(*node), 0});
  }
}

DepthOrder::DepthOrder(const Tensors& inputs, const Tensors& outputs, const Parents& parents) {
  const NodeWalk walk(outputs, parents);
  std::unordered_map<const Node*, int> node_depths;
  std::unordered_map<const LayerState*, int> layer_depths;
  const auto deepen = [&](const Node* node, int least) {
    const auto [entry, is_new] = node_depths.emplace(node, least);
    if (is_new) nodes.push_back(node);
    return entry->second = std::max(entry->second, least);
  };
  for (auto node = walk.finished.rbegin(); node != walk.finished.rend(); ++node) {
    // A call of a shared layer lies as deep as any that was met before it.
    int& depth = layer_depths[identity_of(**node)];
    depth = deepen(*node, depth);
    for (const Tensor& parent : parents(**node)) {
      if (parent.is_symbolic()) deepen(node_of(parent), depth + 1);
    }
  }
  std::stable_sort(nodes.begin(), nodes.end(), [&](const Node* a, const Node* b) {
    return node_depths.at(a) > node_depths.at(b);
  });

  std::vector<const Node*> firsts;
  for (const Tensor& input : inputs) {
    if (layer_depths.emplace(identity_of(*node_of(input)), 0).second)
      firsts.push_back(node_of(input));
  }
  std::unordered_set<const LayerState*> listed;
  for (const Node* node : walk.entered) {
    if (listed.insert(identity_of(*node)).second) firsts.push_back(node);
  }
  std::stable_sort(firsts.begin(), firsts.end(), [&](const Node* a, const Node* b) {
    return layer_depths.at(identity_of(*a)) > layer_depths.at(identity_of(*b));
  });
  layers.reserve(firsts.size());
  for (const Node* node : firsts) layers.push_back(node->layer);
}

Tensors replay(const Tensors& inputs, const Tensors& outputs, const Tensors& substitutes,
               const std::function<AnyLayer(const AnyLayer&)>& twin_of) {
  std::map<std::pair<const Node*, std::size_t>, Tensor> values;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    values[{node_of(inputs[i]), origin_of(inputs[i]).index}] = substitutes[i];
  const auto exchange = [&](Tensor& x) {
    if (x.is_symbolic()) x = values.at({node_of(x), origin_of(x).index});
  };

  const NodeWalk walk(outputs, parents_of, inputs);
  for (const Node* original : walk.finished) {
    if (original->inputs.empty()) {
      fail("The model's outputs depend on {}. Add it to the model's inputs.",
           LayerAccess::label(*original->layer));
    }
    Node node = *original;
    for (Tensor& input : node.inputs) exchange(input);
    for_each_tensor(node.options, exchange);
    for (Tensor& tensor : node.rules.from_keras.tensors) exchange(tensor);

    Tensors results;
    if (node.layer.get_if<MaskOf>() != nullptr && node.inputs[0].mask().defined()) {
      results = node.inputs[0].mask();
    } else {
      const AnyLayer layer = twin_of ? twin_of(node.layer) : node.layer;
      results = with_rules(layer->outputs(node.inputs, node.options), std::move(node.rules));
    }
    for (std::size_t i = 0; i < results.size(); ++i) values.insert({{original, i}, results[i]});
  }
  Tensors results = outputs;
  for (Tensor& result : results) exchange(result);
  return results;
}

}  // namespace cornu::internal
