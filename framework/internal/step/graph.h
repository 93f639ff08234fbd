#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include <cornu/framework/internal/step/instruction.h>

namespace cornu::internal::step {

/// The number of a node. A node's operands have lower ones.
using Value = int;
inline constexpr Value kNoValue = -1;

struct Node {
  Code code;
  int width;
  /// One of an element-wise node may have a width of 1, and is then repeated.
  std::vector<Value> operands = {};
  std::int64_t index = 0;  ///< Which state, operand or saved value.
  std::uint8_t kind = 0;
  int count = 0, inner = 0;
  std::vector<int> table = {};

  bool is(Binary wanted) const {
    return code == Code::binary && static_cast<Binary>(kind) == wanted;
  }
  bool is_sink() const { return code >= Code::write || code == Code::outer; }
  /// Whether it names some columns of its operand, and computes nothing.
  bool is_view() const { return code == Code::slice || code == Code::stop_gradient; }
  /// Whether its values are there before the pass begins.
  bool is_given() const { return code >= Code::row && code <= Code::saved; }

  friend std::strong_ordering operator<=>(const Node&, const Node&) = default;
};

/// One step of one row, as a graph with no repeated node.
class Graph {
 public:
  int size() const { return static_cast<int>(nodes_.size()); }
  /// The reference outlives later additions.
  const Node& operator[](Value value) const { return nodes_[value]; }
  int width(Value value) const { return nodes_[value].width; }
  /// Whether it depends on a state, and so on the step before.
  bool is_carried(Value value) const { return carried_[value]; }
  std::optional<double> constant_in(Value value) const;
  /// How often each node is read on the way to a sink. A sink counts once; 0 means dead.
  std::vector<int> uses() const;

  /// Returns the node or something simpler that equals it.
  Value add(Node node);

  Value constant(double number, int width = 1);
  /// `value`, repeated if its width is 1.
  Value spread(Value value, int width) { return add({Code::copy, width, {value}}); }
  Value slice(Value value, int first, int width) {
    return add({Code::slice, width, {value}, first});
  }
  Value concatenate(const std::vector<Value>& parts);
  /// These columns of `value`, in this order.
  Value pick(Value value, const std::vector<int>& columns);
  Value unary(Unary kind, Value x) { return map(Code::unary, static_cast<int>(kind), {x}); }
  Value binary(Binary kind, Value a, Value b);
  Value compare(Comparison kind, Value a, Value b) {
    return map(Code::compare, static_cast<int>(kind), {a, b});
  }
  Value select(Value condition, Value a, Value b) {
    return map(Code::select, 0, {condition, a, b});
  }
  Value multiply_add(Value a, Value b, Value c) { return map(Code::multiply_add, 0, {a, b, c}); }
  Value fold(Fold kind, Value x, int count, int inner);
  /// Column j of the result is the sum of the columns `terms[j]` of `x`.
  Value mix(Value x, const std::vector<std::vector<int>>& terms);
  Value product(Value x, std::int64_t matrix, int width, bool transposed = false) {
    return add({Code::product, width, {x}, matrix, static_cast<std::uint8_t>(transposed)});
  }
  void sink(Code code, Value value, std::int64_t index = 0) {
    add({code, width(value), {value}, index});
  }

  /// Gets a node whose operands are in the new graph already, and gives what stands for it there.
  using Rule = std::function<Value(Graph& graph, Value old, Node node)>;
  /// A new graph, made by handing each live node to `rule` in order.
  Graph rewritten(const Rule& rule) const;

  friend bool operator==(const Graph& a, const Graph& b) { return a.nodes_ == b.nodes_; }

 private:
  Value map(Code code, int kind, std::vector<Value> operands);
  Value add_elementwise(Node node);
  Value add_slice(Node node);
  Value add_concatenation(Node node);
  Value intern(Node node);

  std::deque<Node> nodes_;
  std::vector<bool> carried_;
  std::map<Node, Value> known_;
};

}  // namespace cornu::internal::step
