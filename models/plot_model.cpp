#include <cornu/models/plot_model.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plain_text.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/mask_nodes.h>
#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/layer_report.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/saving/internal/atomic_file.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu {

using namespace internal;

namespace {

/// A DOT string that shows `lines` as they are. Graphviz reads HTML entities in any label.
std::string quoted(const std::vector<std::string>& lines) {
  std::string out = "\"";
  for (const std::string& line : lines) {
    if (&line != &lines.front()) out += "\\n";
    for (const char c : plain_text(line)) {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
      if (c == '&') out += "amp;";
    }
  }
  return out + '"';
}

void add_once(std::vector<std::string>& lines, const std::string& line) {
  if (std::find(lines.begin(), lines.end(), line) == lines.end()) lines.push_back(line);
}

std::string activation_of(const Layer& layer) {
  if (is_auxiliary(layer) || dynamic_cast<const Model*>(&layer) != nullptr) return "";
  try {
    const Config config = layer.get_config();
    const Config* found = config.find("activation");
    return found != nullptr && found->is_string() ? found->as_string() : "";
  } catch (const UnsupportedError&) {
    return "";  // It holds a C++ function, which has no name to show.
  }
}

class Drawing {
 public:
  Drawing(const Model& model, const PlotOptions& options) : options_(options) {
    explanation_ = explain_layers(model, {.device = options.device}, owners_);
    add_layers(model, "  ");
  }

  std::string body() const { return nodes_ + edges_; }

 private:
  /// The graph of a nested model that is drawn layer by layer, or nullptr.
  const Graph* opened(const AnyLayer& layer) const {
    const auto* model = layer.get_if<Model>();
    if (model == nullptr || !options_.expand_nested) return nullptr;
    return ModelAccess::state(*model).graph.get();
  }

  std::size_t number_of(const Layer& layer) {
    return numbers_.emplace(&LayerAccess::state(layer), numbers_.size()).first->second;
  }

  void add_layers(const Model& model, const std::string& indent) {
    const ModelState& state = ModelAccess::state(model);
    for (const AnyLayer& layer : state.sequential ? state.stack : shown_layers(model)) {
      if (!drawn_.insert(number_of(*layer)).second) continue;
      if (opened(layer) != nullptr) {
        nodes_ += text("{0}subgraph cluster_{1} {{\n{0}  style=dashed;\n{0}  label={2};\n", indent,
                       number_of(*layer), quoted({layer->name()}));
        add_layers(*layer.get_if<Model>(), indent + "  ");
        nodes_ += indent + "}\n";
      } else {
        nodes_ +=
            text("{}n{} [label={}{}];\n", indent, number_of(*layer),
                 quoted(lines_for(model, *layer)), is_auxiliary(*layer) ? ", style=rounded" : "");
      }
    }
    if (!state.graph) return;
    for (const Node* node : state.graph->nodes()) {
      if (node->layer.get_if<MaskOf>() == nullptr && node->layer.get_if<WithMask>() == nullptr)
        add_edges(*node);
    }
  }

  std::vector<std::string> lines_for(const Model& model, const Layer& layer) const {
    std::vector<std::string> lines = {options_.show_layer_names
                                          ? text("{} ({})", layer.name(), layer.class_name())
                                          : layer.class_name()};
    if (options_.show_layer_activations) {
      if (const std::string name = activation_of(layer); !name.empty())
        lines.push_back("activation: " + name);
    }
    for (const std::vector<Spec>& results : results_of_calls(model, layer)) {
      if (options_.show_shapes) add_once(lines, shapes_text(results));
      if (options_.show_dtype) add_once(lines, to_string(results.front().dtype));
    }
    if (options_.show_trainable && !layer.weights().empty())
      lines.emplace_back(layer.trainable() ? "trainable" : "frozen");
    for_each_layer(layer, [&](const Layer& inner) {
      for (std::size_t i = 0; i < owners_.size(); ++i) {
        if (!owners_[i]->is(inner)) continue;
        const Explanation::Row& row = explanation_.rows[i];
        lines.push_back(row.layer == layer.name() ? text("path: {}", row.path)
                                                  : text("path of {}: {}", row.layer, row.path));
      }
    });
    return lines;
  }

  void add_edges(const Node& node) {
    const Tensors arguments = arguments_of(node.inputs, node.options);
    const Graph* inner = opened(node.layer);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const bool is_input = i < node.inputs.size();
      const AnyLayer target =
          inner != nullptr ? producer_of(inner->inputs()[is_input ? i : 0]) : node.layer;
      add_edge(arguments[i], *target, !is_input);
    }
  }

  /// States and masks are dashed.
  void add_edge(const Tensor& from, const Layer& to, bool dashed) {
    for (const auto& [tensor, is_mask] : sources_of(from)) {
      const AnyLayer producer = producer_of(tensor);
      if (const Graph* inner = opened(producer)) {
        add_edge(inner->outputs()[origin_of(tensor).index], to, dashed || is_mask);
        continue;
      }
      const std::size_t source = number_of(*producer);
      const std::string edge = text("  n{} -> n{}{};\n", source, number_of(to),
                                    dashed || is_mask ? " [style=dashed]" : "");
      if (known_edges_.insert(edge).second) edges_ += edge;
    }
  }

  const PlotOptions& options_;
  Explanation explanation_;
  std::vector<AnyLayer> owners_;
  std::map<const LayerState*, std::size_t> numbers_;
  std::set<std::size_t> drawn_;
  std::set<std::string> known_edges_;
  std::string nodes_, edges_;
};

}  // namespace

std::string model_to_dot(const Model& model, const PlotOptions& options) {
  if (options.rankdir != "TB" && options.rankdir != "LR")
    fail("rankdir must be \"TB\" or \"LR\", but is \"{}\".", options.rankdir);
  if (!model.built()) {
    fail<StateError>("{} has no graph to draw yet. Give it an Input, or call it on data first.",
                     LayerAccess::label(model));
  }
  return text("digraph {} {{\n  rankdir={};\n  node [shape=box];\n{}}}\n", quoted({model.name()}),
              options.rankdir, Drawing(model, options).body());
}

void plot_model(const Model& model, const FilePath& to_file, const PlotOptions& options) {
  const std::string& path = to_file.string();
  while_saving(path, [&] {
    if (!path.ends_with(".dot") && !path.ends_with(".gv")) {
      fail(
          "plot_model writes Graphviz's DOT, so the name must end in .dot or .gv. Then draw it "
          "with: dot -Tpng model.dot -o model.png");
    }
    const std::string dot = model_to_dot(model, options);
    AtomicFile file(path);
    file.write(dot);
    file.commit();
  });
}

}  // namespace cornu
