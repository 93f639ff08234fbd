#include <cornu/framework/internal/step/graph.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace cornu::internal::step {

namespace {

/// Neighbouring columns, or one column repeated.
struct Run {
  int first;
  int size;
  int stride;
};

std::vector<Run> runs_in(const std::vector<int>& columns) {
  std::vector<Run> runs;
  for (const int column : columns) {
    if (!runs.empty()) {
      Run& run = runs.back();
      if (run.size == 1 && column == run.first) run.stride = 0;
      if (column == run.first + run.size * run.stride) {
        ++run.size;
        continue;
      }
    }
    runs.push_back({column, 1, 1});
  }
  return runs;
}

}  // namespace

std::optional<double> Graph::constant_in(Value value) const {
  const Node& node = nodes_[value];
  if (node.code == Code::copy) return constant_in(node.operands[0]);
  if (node.code != Code::constant) return std::nullopt;
  return std::bit_cast<double>(node.index);
}

std::vector<int> Graph::uses() const {
  std::vector<int> counts(nodes_.size());
  for (Value value = size() - 1; value >= 0; --value) {
    if (nodes_[value].is_sink()) counts[value] = 1;
    if (counts[value] == 0) continue;
    for (const Value operand : nodes_[value].operands) ++counts[operand];
  }
  return counts;
}

Value Graph::add(Node node) {
  if (is_elementwise(node.code)) return add_elementwise(std::move(node));
  if (node.code == Code::slice) return add_slice(std::move(node));
  if (node.code == Code::concatenate) return add_concatenation(std::move(node));
  return intern(std::move(node));
}

Value Graph::intern(Node node) {
  const auto [entry, is_new] = known_.try_emplace(node, size());
  if (is_new) {
    carried_.push_back(node.code == Code::state ||
                       std::any_of(node.operands.begin(), node.operands.end(),
                                   [&](Value operand) { return is_carried(operand); }));
    nodes_.push_back(std::move(node));
  }
  return entry->second;
}

// A repeated number is written out only where something other than an element-wise node needs it.
Value Graph::add_elementwise(Node node) {
  int widest = 1;
  for (Value& operand : node.operands) {
    if (nodes_[operand].code == Code::copy) operand = nodes_[operand].operands[0];
    widest = std::max(widest, width(operand));
  }
  if (node.code == Code::copy) {
    return widest == node.width ? node.operands[0] : intern(std::move(node));
  }
  const int wanted = std::exchange(node.width, widest);
  return spread(intern(std::move(node)), wanted);
}

Value Graph::add_slice(Node node) {
  const Node& whole = nodes_[node.operands[0]];
  const int first = static_cast<int>(node.index);
  if (node.width == whole.width) return node.operands[0];
  if (whole.code == Code::copy) return spread(whole.operands[0], node.width);
  if (whole.code == Code::slice) {
    return slice(whole.operands[0], static_cast<int>(whole.index) + first, node.width);
  }
  if (whole.code != Code::concatenate) return intern(std::move(node));

  std::vector<Value> parts;
  int start = 0;
  for (const Value part : whole.operands) {
    const int from = std::max(first, start), to = std::min(first + node.width, start + width(part));
    if (from < to) parts.push_back(slice(part, from - start, to - from));
    start += width(part);
  }
  return concatenate(parts);
}

Value Graph::add_concatenation(Node node) {
  std::vector<Value> parts;
  const auto append = [&](Value part) {
    const Node &next = nodes_[part], &last = nodes_[parts.empty() ? part : parts.back()];
    if (!parts.empty() && last.code == Code::slice && next.code == Code::slice &&
        last.operands == next.operands && last.index + last.width == next.index) {
      parts.back() = slice(last.operands[0], static_cast<int>(last.index), last.width + next.width);
    } else {
      parts.push_back(part);
    }
  };
  for (const Value operand : node.operands) {
    if (nodes_[operand].code != Code::concatenate) {
      append(operand);
      continue;
    }
    for (const Value part : nodes_[operand].operands) append(part);
  }
  if (parts.size() == 1) return parts[0];
  node.operands = std::move(parts);
  return intern(std::move(node));
}

Value Graph::constant(double number, int width) {
  return spread(intern({Code::constant, 1, {}, std::bit_cast<std::int64_t>(number)}), width);
}

Value Graph::concatenate(const std::vector<Value>& parts) {
  int total = 0;
  for (const Value part : parts) total += width(part);
  return add({Code::concatenate, total, parts});
}

Value Graph::pick(Value value, const std::vector<int>& columns) {
  // Runs are moved by vector code, which pays while they are long or few.
  constexpr std::size_t kFewRuns = 4, kMostRuns = 256, kLongRun = 8;
  const std::vector<Run> runs = runs_in(columns);
  if (runs.size() > std::clamp(columns.size() / kLongRun, kFewRuns, kMostRuns)) {
    std::vector<std::vector<int>> terms;
    terms.reserve(columns.size());
    for (const int column : columns) terms.push_back({column});
    return mix(value, terms);
  }
  std::vector<Value> parts;
  parts.reserve(runs.size());
  for (const Run& run : runs) {
    parts.push_back(spread(slice(value, run.first, run.stride == 0 ? 1 : run.size), run.size));
  }
  return concatenate(parts);
}

Value Graph::map(Code code, int kind, std::vector<Value> operands) {
  int widest = 1;
  for (const Value operand : operands) widest = std::max(widest, width(operand));
  return add({code, widest, std::move(operands), 0, static_cast<std::uint8_t>(kind)});
}

Value Graph::binary(Binary kind, Value a, Value b) {
  if (kind == Binary::power && constant_in(b) == 2.0) {
    return spread(binary(Binary::multiply, a, a), std::max(width(a), width(b)));
  }
  return map(Code::binary, static_cast<int>(kind), {a, b});
}

Value Graph::fold(Fold kind, Value x, int count, int inner) {
  if (count == 1) return x;
  const int result = kind >= Fold::sum_so_far ? width(x) : width(x) / count;
  return add({Code::fold, result, {x}, 0, static_cast<std::uint8_t>(kind), count, inner});
}

Value Graph::mix(Value x, const std::vector<std::vector<int>>& terms) {
  Node node{Code::mix, static_cast<int>(terms.size()), {x}};
  node.table.assign(terms.size() + 1, node.width + 1);
  for (int j = 0; j < node.width; ++j) {
    node.table.insert(node.table.end(), terms[j].begin(), terms[j].end());
    node.table[j + 1] = static_cast<int>(node.table.size());
  }
  return add(std::move(node));
}

Graph Graph::rewritten(const Rule& rule) const {
  const std::vector<int> counts = uses();
  std::vector<Value> images(nodes_.size(), kNoValue);
  Graph result;
  for (Value value = 0; value < size(); ++value) {
    if (counts[value] == 0) continue;
    Node node = nodes_[value];
    for (Value& operand : node.operands) operand = images[operand];
    images[value] = rule(result, value, std::move(node));
  }
  return result;
}

}  // namespace cornu::internal::step
