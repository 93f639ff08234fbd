#include <cornu/models/internal/graph_config.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/mask_nodes.h>
#include <cornu/layers/internal/named_tensors.h>
#include <cornu/layers/internal/tensor_config.h>
#include <cornu/layers/operations/internal/op_nodes.h>
#include <cornu/models/internal/keras_graph.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/internal/node_order.h>
#include <cornu/models/internal/structure.h>

namespace cornu::internal {

namespace {

Config constant(const Tensor& x) {
  const Config numbers = tensor_to_config(stop_gradient(x));
  const Config array =
      Config::map({{"value", x.rank() == 0 ? numbers : numbers.at("config").at("value")},
                   {"dtype", to_string(x.dtype())}});
  return Config::map({{"class_name", "__tensor__"}, {"config", array}});
}

class GraphWriter {
 public:
  explicit GraphWriter(const KerasGraph& graph) : graph_(graph) {
    // A layer keeps its name, and an operation that has the same one gives way.
    std::vector<AnyLayer> layers = graph.layers();
    std::stable_partition(layers.begin(), layers.end(),
                          [](const AnyLayer& layer) { return !is_auxiliary(*layer); });
    std::vector<std::string> names;
    names.reserve(layers.size());
    for (const AnyLayer& layer : layers) names.push_back(layer->name());
    names = made_distinct(std::move(names));
    for (std::size_t i = 0; i < layers.size(); ++i) entry_of(*layers[i]).name = names[i];

    std::vector<const Node*> nodes = graph.nodes();
    std::sort(nodes.begin(), nodes.end(),
              [](const Node* a, const Node* b) { return a->serial < b->serial; });
    for (const Node* node : nodes) {
      std::vector<const Node*>& calls = entry_of(*node->layer).calls;
      numbers_[node] = calls.size();
      calls.push_back(node);
    }
  }

  Config layers() {
    Config list = Config::list();
    for (const AnyLayer& layer : graph_.layers()) list.push_back(write_layer(layer));
    return list;
  }

  /// Here, and only here, Keras counts a nested functional model's calls from 1.
  Config ends(const Config& structure, const Tensors& tensors) {
    return filled(structure, tensors, [&](const Tensor& x) {
      return history(x, call_style(producer_of(x)) == CallStyle::functional ? 1 : 0);
    });
  }

 private:
  struct Entry {
    std::string name;
    std::vector<const Node*> calls;
  };

  Entry& entry_of(const Layer& layer) { return entries_[&LayerAccess::state(layer)]; }

  Config history(const Tensor& x, std::size_t first_number) {
    const NodeResult& origin = origin_of(x);
    return Config::list({entry_of(*origin.node->layer).name,
                         numbers_.at(origin.node.get()) + first_number, origin.index});
  }

  Config reference(const Tensor& x) {
    if (!x.is_symbolic()) return constant(x);
    const Config tensor = Config::map({{"shape", ConfigCodec<Shape>::write(x.shape())},
                                       {"dtype", to_string(x.dtype())},
                                       {"keras_history", history(x, 0)}});
    return Config::map({{"class_name", "__keras_tensor__"}, {"config", tensor}});
  }

  Config write_operation(const Node& node) {
    const Tensors& operands = graph_.call_of(node).tensors;
    return operation_entry(node, [&](const Tensor& x) {
      const auto is_x = [&](const Tensor& other) { return same_symbol(x, other); };
      return reference(operands[std::find_if(node.inputs.begin(), node.inputs.end(), is_x) -
                                node.inputs.begin()]);
    });
  }

  Config write_layer(const AnyLayer& layer) {
    const auto& [name, calls] = entry_of(*layer);
    Config entry = is_operation(*layer) ? Config() : layer.to_config();
    Config inbound = Config::list();
    for (const Node* node : calls) {
      if (is_operation(*layer)) {
        entry = write_operation(*node);
        inbound.push_back(entry.at("inbound_nodes").as_list().front());
      } else if (!node->inputs.empty()) {
        const SavedCall& call = graph_.call_of(*node);
        inbound.push_back(
            filled(call.form, call.tensors, [&](const Tensor& x) { return reference(x); }));
      }
    }
    if (name != layer->name()) {
      Config options = entry.at("config");
      options.set("name", name);
      entry.set("config", std::move(options));
    }
    if (layer.get_if<MaskOf>() != nullptr) entry.set("module", "cornu");
    entry.set("name", name);
    entry.set("inbound_nodes", std::move(inbound));
    return entry;
  }

  const KerasGraph& graph_;
  std::map<const LayerState*, Entry> entries_;
  std::unordered_map<const Node*, std::size_t> numbers_;
};

}  // namespace

Config write_graph(const Model& model) {
  const ModelState& state = ModelAccess::state(model);
  for (const Tensor& output : state.graph->outputs()) {
    if (producer_of(output).get_if<WithMask>() == nullptr) continue;
    fail<UnsupportedError>(
        "an output comes straight from with_mask, which a Keras file cannot say. Put a layer after "
        "it, such as Identity.");
  }
  GraphWriter writer(*state.keras);
  Config config = Config::map();
  config.set("layers", writer.layers());
  config.set("input_layers", writer.ends(state.input_structure, state.graph->inputs()));
  config.set("output_layers", writer.ends(state.output_structure, state.keras->outputs()));
  return config;
}

}  // namespace cornu::internal
