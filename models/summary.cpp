#include <algorithm>
#include <array>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plain_text.h>
#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/layer_report.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/model.h>

namespace cornu {

using namespace internal;

namespace {

using Row = std::vector<std::string>;
constexpr std::size_t kCountColumn = 2;
/// A longer cell juts out, and does not widen every row.
constexpr std::size_t kWidestColumn = 200;

std::string with_commas(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

/// "encoder", with "#1" for the second call of a shared layer and "[2]" for one of several results.
std::string source_text(const Graph& graph, const Connection& source) {
  const NodeResult& origin = origin_of(source.tensor);
  std::string name = (source.is_mask ? "mask of " : "") + origin.node->layer->name();
  if (const auto calls = graph.nodes_of(*origin.node->layer); calls.size() > 1)
    name += text("#{}", std::find(calls.begin(), calls.end(), origin.node.get()) - calls.begin());
  return origin.node->results.size() > 1 ? text("{}[{}]", name, origin.index) : name;
}

std::string connections(const Graph& graph, const Node& node) {
  std::vector<std::string> names;
  for (const Connection& source : sources_of(arguments_of(node.inputs, node.options)))
    names.push_back(source_text(graph, source));
  return names.empty() ? "-" : join(names);
}

class Table {
 public:
  Table(const Model& model, const SummaryOptions& options) : options_(options) {
    rows_ = {{"Layer (type)", "Output Shape", "Param #", "Connected to", "Trainable"}};
    add_rows(model, "");
    for (Row& row : rows_) {
      if (!options.show_trainable) row.pop_back();
      if (!has_connections_) row.erase(row.begin() + kCountColumn + 1);
    }
  }

  std::string lines() const {
    std::vector<std::size_t> widths(rows_.front().size());
    for (const Row& row : rows_) {
      for (std::size_t i = 0; i < row.size(); ++i)
        widths[i] = std::clamp(row[i].size(), widths[i], kWidestColumn);
    }
    std::string out, rule;
    for (const Row& row : rows_) {
      std::vector<std::string> cells;
      cells.reserve(row.size());
      for (std::size_t i = 0; i < row.size(); ++i) {
        cells.push_back(i == kCountColumn ? text("{:>{}}", row[i], widths[i])
                                          : text("{:<{}}", row[i], widths[i]));
      }
      const std::string line = join(cells, "   ");
      out += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
      if (rule.empty()) out += rule = std::string(line.size(), '-') + "\n";
    }
    return out + rule;
  }

 private:
  /// A row for each call of each layer.
  void add_rows(const Model& model, const std::string& indent) {
    const ModelState& state = ModelAccess::state(model);
    has_connections_ = has_connections_ || state.keras != nullptr;
    std::vector<AnyLayer> listed;
    for (const AnyLayer& layer : shown_layers(model)) {
      const auto is_this = [&](const AnyLayer& other) { return other->is(*layer); };
      if (std::any_of(listed.begin(), listed.end(), is_this)) continue;
      listed.push_back(layer);
      const auto calls = results_of_calls(model, *layer);
      const auto nodes = state.keras ? state.graph->nodes_of(*layer) : std::vector<const Node*>();
      const std::string trains = layer->weights().empty() ? "-" : layer->trainable() ? "Y" : "N";
      for (std::size_t call = 0; call < std::max<std::size_t>(calls.size(), 1); ++call) {
        Row row = {text("{}{} ({})", indent, layer->name(), layer->class_name()),
                   calls.empty() ? "?" : shapes_text(calls[call]),
                   with_commas(layer->count_params()) + (layer->built() ? "" : " (unbuilt)"),
                   call < nodes.size() ? connections(*state.graph, *nodes[call]) : "", trains};
        if (call > 0) row = {text("{}  #{}", indent, call), row[1], "", row[3], ""};
        for (std::string& cell : row) cell = plain_text(cell);
        rows_.push_back(std::move(row));
      }
      const auto* nested = layer.get_if<Model>();
      if (nested != nullptr && options_.expand_nested) add_rows(*nested, indent + "| ");
    }
  }

  const SummaryOptions& options_;
  std::vector<Row> rows_;
  bool has_connections_ = false;
};

std::string total(std::string_view title, const std::vector<Weight>& weights) {
  std::int64_t count = 0;
  double bytes = 0;
  for (const Weight& weight : weights) {
    count += weight.size();
    bytes += static_cast<double>(weight.size()) * static_cast<double>(size_of(weight.dtype()));
  }
  constexpr std::array kUnits = {"B", "KB", "MB", "GB", "TB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return text("{} params: {} ({:.2f} {})\n", title, with_commas(count), bytes, kUnits[unit]);
}

}  // namespace

std::string Model::summary(const SummaryOptions& options) const {
  return text("Model: \"{}\"\n", plain_text(name())) + Table(*this, options).lines() +
         total("Total", weights()) + total("Trainable", trainable_weights()) +
         total("Non-trainable", non_trainable_weights());
}

}  // namespace cornu
