#include <cornu/framework/internal/step/rewrites.h>

#include <algorithm>
#include <map>
#include <utility>

namespace cornu::internal::step {

namespace {

struct Columns {
  int first;
  int width;
};

/// The stretches of `value` whose parts all depend on a state, or all do not.
std::vector<Columns> stretches_of(const Graph& graph, Value value) {
  if (graph[value].code != Code::concatenate) return {{0, graph.width(value)}};
  std::vector<Columns> stretches;
  int column = 0;
  bool carried = false;
  for (const Value part : graph[value].operands) {
    if (column == 0 || graph.is_carried(part) != carried) stretches.push_back({column, 0});
    carried = graph.is_carried(part);
    stretches.back().width += graph.width(part);
    column += graph.width(part);
  }
  return stretches;
}

Value map_by_stretch(Graph& graph, const Node& node, const std::vector<Columns>& stretches) {
  std::vector<Value> parts;
  parts.reserve(stretches.size());
  for (const auto [first, width] : stretches) {
    Node part = node;
    part.width = width;
    for (Value& operand : part.operands) {
      if (graph.width(operand) > 1) operand = graph.slice(operand, first, width);
    }
    parts.push_back(graph.add(std::move(part)));
  }
  return graph.concatenate(parts);
}

/// The terms of sums, for `fuse_sums`.
class SumFuser {
 public:
  explicit SumFuser(const Graph& old) : old_(old), uses_(old.uses()), images_(old.size()) {}

  Value rewrite(Graph& graph, Value value, Node node) {
    // Matrix kernels read a row for each slot, which operands do not have.
    const int read_by_slot = node.code == Code::outer ? 2 : node.code == Code::product ? 1 : 0;
    for (int i = 0; i < read_by_slot; ++i) node.operands[i] = by_slot(graph, node.operands[i]);
    images_[value] = node.is(Binary::add) ? sum(graph, value) : graph.add(std::move(node));
    return images_[value];
  }

 private:
  enum class Form : std::uint8_t { plain, multiplication, product };
  struct Term {
    Value value;
    Form form;
  };

  static Value by_slot(Graph& graph, Value value) {
    Value root = value;
    while (graph[root].is_view()) root = graph[root].operands[0];
    if (!graph[root].is_given() || graph[root].code == Code::saved) return value;
    return graph.add({Code::hold, graph.width(value), {value}});
  }

  void collect(Value sum, std::vector<Term>& terms) const {
    for (const Value operand : old_[sum].operands) {
      const Node& node = old_[operand];
      const bool is_own = uses_[operand] == 1 && node.width == old_.width(sum);
      if (is_own && node.is(Binary::add)) {
        collect(operand, terms);
        continue;
      }
      Form form = Form::plain;
      if (is_own && node.is(Binary::multiply)) form = Form::multiplication;
      if (is_own && node.code == Code::product) form = Form::product;
      terms.push_back({images_[operand], form});
    }
  }

  Value sum(Graph& graph, Value value) const {
    std::vector<Term> terms;
    collect(value, terms);
    const auto rank = [&](const Term& term) {
      return std::pair(graph.is_carried(term.value), term.form);
    };
    std::stable_sort(terms.begin(), terms.end(),
                     [&](const Term& a, const Term& b) { return rank(a) < rank(b); });
    Value total = terms[0].value;
    for (auto term = terms.begin() + 1; term != terms.end(); ++term) {
      Node node = graph[term->value];
      if (term->form == Form::product) {
        node.operands.push_back(total);
        total = graph.add(std::move(node));
      } else if (term->form == Form::multiplication && node.is(Binary::multiply)) {
        total = graph.multiply_add(node.operands[0], node.operands[1], total);
      } else {
        total = graph.binary(Binary::add, total, term->value);
      }
    }
    return graph.spread(total, old_.width(value));
  }

  const Graph& old_;
  std::vector<int> uses_;
  std::vector<Value> images_;
};

}  // namespace

Graph split_products(const Graph& graph, std::vector<Recipe>& operands) {
  const auto multiply_by_stretch = [&](Graph& out, const Node& node,
                                       const std::vector<Columns>& stretches) {
    Value total = kNoValue;
    for (const auto [first, width] : stretches) {
      operands.push_back({{static_cast<int>(node.index), first, width}});
      const Value term = out.product(out.slice(node.operands[0], first, width),
                                     std::ssize(operands) - 1, node.width);
      total = total == kNoValue ? term : out.binary(Binary::add, total, term);
    }
    return total;
  };
  return graph.rewritten([&](Graph& out, Value /*old*/, Node node) {
    if (is_elementwise(node.code) || node.code == Code::product) {
      for (const Value operand : node.operands) {
        const std::vector<Columns> stretches = stretches_of(out, operand);
        if (stretches.size() == 1) continue;
        return node.code == Code::product ? multiply_by_stretch(out, node, stretches)
                                          : map_by_stretch(out, node, stretches);
      }
    }
    return out.add(std::move(node));
  });
}

Graph join_products(const Graph& graph, int below, std::vector<Recipe>& operands) {
  struct Group {
    Recipe recipe;
    int width = 0;
    std::int64_t operand = -1;
  };
  std::map<Value, Group> groups;  // By the value that they read.
  std::map<Value, int> columns;   // Where each product lies in its group's.
  const std::vector<int> uses = graph.uses();
  for (Value value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    if (uses[value] == 0 || node.code != Code::product || node.width >= below) continue;
    Group& group = groups[node.operands[0]];
    group.recipe.push_back(operands[node.index].front());
    columns[value] = std::exchange(group.width, group.width + node.width);
  }
  return graph.rewritten([&](Graph& out, Value old, Node node) {
    Group* const group = columns.contains(old) ? &groups[graph[old].operands[0]] : nullptr;
    if (group == nullptr || group->recipe.size() == 1) return out.add(std::move(node));
    if (group->operand < 0) {
      group->operand = std::ssize(operands);
      operands.push_back(group->recipe);
    }
    const Value joined = out.product(node.operands[0], group->operand, group->width);
    return out.slice(joined, columns[old], node.width);
  });
}

Graph fuse_sums(const Graph& graph) {
  SumFuser fuser(graph);
  return graph.rewritten(
      [&](Graph& out, Value old, Node node) { return fuser.rewrite(out, old, std::move(node)); });
}

}  // namespace cornu::internal::step
