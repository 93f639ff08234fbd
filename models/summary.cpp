#include <algorithm>
#include <array>

#include <cornu/framework/internal/message.h>
#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/model.h>

namespace cornu {

using namespace internal;

namespace {

using Row = std::array<std::string, 3>;

std::string with_commas(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string output_shapes(const Graph* graph, const Layer& layer) {
  if (graph == nullptr) return "?";
  std::vector<std::string> calls;
  for (const Node* node : graph->nodes_of(layer)) {
    std::vector<std::string> shapes;
    for (const Spec& result : node->results) shapes.push_back(to_string(result.shape));
    calls.push_back(shapes.size() == 1 ? shapes.front() : "[" + join(shapes) + "]");
  }
  return std::count(calls.begin(), calls.end(), calls.front()) == std::ssize(calls) ? calls.front()
                                                                                    : "multiple";
}

std::string table(const std::vector<Row>& rows) {
  std::array<std::size_t, 3> widths = {};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  const std::string rule = std::string(widths[0] + widths[1] + widths[2] + 6, '-') + "\n";
  std::string out;
  for (const Row& row : rows) {
    out +=
        text("{:<{}}   {:<{}}   {:>{}}\n", row[0], widths[0], row[1], widths[1], row[2], widths[2]);
    if (&row == &rows.front()) out += rule;
  }
  return out + rule;
}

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

std::string Model::summary(const SummaryOptions& /*options*/) const {
  std::vector<Row> rows = {{"Layer (type)", "Output Shape", "Param #"}};
  for (const AnyLayer& layer : layers()) {
    rows.push_back({text("{} ({})", layer->name(), layer->class_name()),
                    output_shapes(model_->graph.get(), *layer),
                    with_commas(layer->count_params()) + (layer->built() ? "" : " (unbuilt)")});
  }
  return text("Model: \"{}\"\n", name()) + table(rows) + total("Total", weights()) +
         total("Trainable", trainable_weights()) + total("Non-trainable", non_trainable_weights());
}

}  // namespace cornu
