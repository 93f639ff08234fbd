#include <cornu/framework/internal/step/derivative.h>

#include <algorithm>
#include <map>
#include <numbers>
#include <set>
#include <utility>

namespace cornu::internal::step {

namespace {

/// Reverse mode over one step. Each rule is that of the op which the node came from, corners
/// included. In its result, a `saved` node has the number of a node of the forward graph.
class Differentiator {
 public:
  Differentiator(const Graph& forward, bool of_input, const std::vector<bool>& of_operands)
      : forward_(forward),
        of_operands_(of_operands),
        wanted_(forward.size()),
        shares_(forward.size()) {
    for (Value value = 0; value < forward.size(); ++value) {
      wanted_[value] = forward[value].code == Code::input ? of_input : leads_to_source(value);
    }
  }

  Graph run() && {
    for (Value value = forward_.size() - 1; value >= 0; --value) {
      const Node& node = forward_[value];
      if (node.code == Code::write) give(node.operands[0], out_.add({Code::input, node.width}));
      if (node.code == Code::commit) {
        give(node.operands[0], out_.add({Code::state, node.width, {}, node.index}));
        unreached_states_[node.index] = node.width;
      }
      if (!shares_[value].empty()) propagate(value, total(value));
    }
    for (const auto& [state, width] : unreached_states_) {
      out_.sink(Code::commit, out_.constant(0, width), state);
    }
    return std::move(out_);
  }

 private:
  /// The gradient of some columns of a value.
  struct Share {
    int first;
    Value gradient;
  };

  bool leads_to_source(Value value) const {
    const Node& node = forward_[value];
    if (node.code == Code::compare || node.code == Code::stop_gradient) return false;
    const bool reads_operand =
        node.code == Code::row || node.code == Code::shared || node.code == Code::product;
    return node.code == Code::state || (reads_operand && of_operands_[node.index]) ||
           std::any_of(node.operands.begin(), node.operands.end(),
                       [&](Value operand) -> bool { return wanted_[operand]; });
  }

  Value saved(Value value) { return out_.add({Code::saved, forward_.width(value), {}, value}); }
  Value number(double value) { return out_.constant(value); }
  Value plus(Value a, Value b) { return a == kNoValue ? b : out_.binary(Binary::add, a, b); }
  Value times(Value a, Value b) { return out_.binary(Binary::multiply, a, b); }
  Value over(Value a, Value b) { return out_.binary(Binary::divide, a, b); }
  Value negative(Value x) { return out_.unary(Unary::negative, x); }
  Value equal(Value a, Value b) { return out_.compare(Comparison::equal, a, b); }

  void give(Value value, Value gradient, int first = 0) {
    if (wanted_[value]) shares_[value].push_back({first, gradient});
  }

  /// `gradient`, summed if `value` was a number that was repeated.
  Value fitted(Value value, Value gradient) {
    if (forward_.width(value) > 1) return gradient;
    return out_.fold(Fold::sum, gradient, out_.width(gradient), 1);
  }

  Value total(Value value) {
    const int width = forward_.width(value);
    Value whole = kNoValue;
    std::vector<Share> parts;
    std::set<int> cuts = {0, width};
    for (const Share& share : shares_[value]) {
      if (out_.width(share.gradient) == width) {
        whole = plus(whole, share.gradient);
      } else {
        parts.push_back(share);
        cuts.insert({share.first, share.first + out_.width(share.gradient)});
      }
    }
    if (parts.empty()) return whole;

    std::vector<Value> pieces;
    for (auto from = cuts.begin(), to = std::next(from); to != cuts.end(); from = to++) {
      Value sum = kNoValue;
      for (const auto [first, gradient] : parts) {
        if (first > *from || first + out_.width(gradient) < *to) continue;
        sum = plus(sum, out_.slice(gradient, *from - first, *to - *from));
      }
      pieces.push_back(sum == kNoValue ? out_.constant(0, *to - *from) : sum);
    }
    return plus(whole, out_.concatenate(pieces));
  }

  void propagate(Value value, Value g) {
    const Node& node = forward_[value];
    switch (node.code) {
      case Code::input:
        return out_.sink(Code::write, g);
      case Code::state:
        unreached_states_.erase(node.index);
        return out_.sink(Code::commit, g, node.index);
      case Code::row:
      case Code::shared:
        return out_.sink(Code::accumulate, g, node.index);
      case Code::slice:
        return give(node.operands[0], g, static_cast<int>(node.index));
      case Code::concatenate:
        return through_concatenation(node, g);
      case Code::fold:
        return give(node.operands[0], through_fold(value, g));
      case Code::mix:
        return give(node.operands[0], through_mix(node, g));
      case Code::product:
        return through_product(node, g);
      default:
        return through_elementwise(value, g);
    }
  }

  void through_concatenation(const Node& node, Value g) {
    int first = 0;
    for (const Value part : node.operands) {
      give(part, out_.slice(g, first, forward_.width(part)));
      first += forward_.width(part);
    }
  }

  void through_product(const Node& node, Value g) {
    const Value x = node.operands[0];
    give(x, out_.product(g, node.index, forward_.width(x), true));
    if (of_operands_[node.index]) out_.add({Code::outer, node.width, {saved(x), g}, node.index});
  }

  Value through_mix(const Node& node, Value g) {
    std::vector<std::vector<int>> readers(forward_.width(node.operands[0]));
    for (int j = 0; j < node.width; ++j) {
      for (int i = node.table[j]; i < node.table[j + 1]; ++i) readers[node.table[i]].push_back(j);
    }
    return out_.mix(g, readers);
  }

  Value through_fold(Value value, Value g) {
    const Node& node = forward_[value];
    const auto kind = static_cast<Fold>(node.kind);
    if (kind >= Fold::sum_so_far) {
      const Fold opposite = kind == Fold::sum_so_far ? Fold::sum_from_here : Fold::sum_so_far;
      return out_.fold(opposite, g, node.count, node.inner);
    }
    std::vector<int> origins(forward_.width(node.operands[0]));
    for (int i = 0; i < std::ssize(origins); ++i) {
      origins[i] = i / (node.count * node.inner) * node.inner + i % node.inner;
    }
    if (kind == Fold::sum) return out_.pick(g, origins);
    const Value chosen = equal(saved(node.operands[0]), out_.pick(saved(value), origins));
    const Value each = over(g, out_.fold(Fold::sum, chosen, node.count, node.inner));
    return out_.select(chosen, out_.pick(each, origins), number(0));
  }

  void through_elementwise(Value value, Value g) {
    const Node& node = forward_[value];
    for (int i = 0; i < std::ssize(node.operands); ++i) {
      const Value operand = node.operands[i];
      if (!wanted_[operand]) continue;
      Value share = g;
      if (node.code == Code::unary) share = through_unary(value, g);
      if (node.code == Code::binary) share = through_binary(value, i, g);
      if (node.code == Code::select) {
        const Value condition = saved(node.operands[0]), zero = number(0);
        share = i == 0 ? kNoValue : out_.select(condition, i == 1 ? g : zero, i == 1 ? zero : g);
      }
      if (share == kNoValue) continue;
      // The sign is changed after the sum, where it may be that of a single number.
      const bool is_negated =
          i == 1 && (node.is(Binary::subtract) || node.is(Binary::divide) || node.is(Binary::mod));
      share = fitted(operand, share);
      give(operand, is_negated ? negative(share) : share);
    }
  }

  Value through_unary(Value value, Value g) {
    const Value x = saved(forward_[value].operands[0]), y = saved(value);
    switch (static_cast<Unary>(forward_[value].kind)) {
      case Unary::negative:
        return negative(g);
      case Unary::abs:
        return times(g, out_.unary(Unary::sign, x));
      case Unary::sqrt:
        return over(g, plus(y, y));
      case Unary::rsqrt:
        return times(times(times(times(number(-0.5), g), y), y), y);
      case Unary::exp:
        return times(g, y);
      case Unary::expm1:
        return times(g, out_.unary(Unary::exp, x));
      case Unary::log:
        return over(g, x);
      case Unary::log1p:
        return over(g, plus(x, number(1)));
      case Unary::sin:
        return times(g, out_.unary(Unary::cos, x));
      case Unary::cos:
        return negative(times(g, out_.unary(Unary::sin, x)));
      case Unary::tanh:
        return out_.binary(Binary::tanh_gradient, y, g);
      case Unary::erf:
        return times(times(g, number(2 * std::numbers::inv_sqrtpi)),
                     out_.unary(Unary::exp, negative(times(x, x))));
      case Unary::relu:
        return out_.binary(Binary::relu_gradient, y, g);
      case Unary::sigmoid:
        return out_.binary(Binary::sigmoid_gradient, y, g);
      case Unary::softplus:
        return times(g, out_.unary(Unary::sigmoid, x));
      case Unary::silu:
        return out_.binary(Binary::silu_gradient, x, g);
      case Unary::sign:
      case Unary::floor:
      case Unary::ceil:
      case Unary::round:
        break;
    }
    return kNoValue;
  }

  /// For operand `i`, less the sign that the caller gives it.
  Value through_binary(Value value, int i, Value g) {
    const Node& node = forward_[value];
    const Value own = saved(node.operands[i]), other = saved(node.operands[1 - i]);
    const auto if_above = [&](Value a, Value b) {
      const Value tie = out_.select(equal(a, b), times(g, number(0.5)), number(0));
      return out_.select(out_.compare(Comparison::less, b, a), g, tie);
    };
    switch (static_cast<Binary>(node.kind)) {
      case Binary::add:
      case Binary::subtract:
        return g;
      case Binary::multiply:
        return times(g, other);
      case Binary::divide:
        return i == 0 ? over(g, other) : times(over(g, own), saved(value));
      case Binary::maximum:
        return if_above(own, other);
      case Binary::minimum:
        return if_above(other, own);
      case Binary::mod:
        return i == 0 ? g : times(g, out_.binary(Binary::floor_divide, other, own));
      case Binary::power:
        return i == 0 ? by_base(own, other, g) : by_exponent(other, saved(value), g);
      default:
        return kNoValue;
    }
  }

  // 0 to the power 0 is kept from giving NaN in both.
  Value by_base(Value a, Value b, Value g) {
    const Value both_zero = times(equal(a, number(0)), equal(b, number(0)));
    const Value lowered = out_.select(both_zero, number(1), plus(b, number(-1)));
    return times(times(g, b), out_.binary(Binary::power, a, lowered));
  }
  Value by_exponent(Value a, Value y, Value g) {
    const Value base = out_.select(equal(a, number(0)), number(1), a);
    return times(times(g, y), out_.unary(Unary::log, base));
  }

  const Graph& forward_;
  const std::vector<bool>& of_operands_;
  std::vector<bool> wanted_;
  std::vector<std::vector<Share>> shares_;
  std::map<std::int64_t, int> unreached_states_;  // Their widths.
  Graph out_;
};

/// Decides how the backward pass gets each forward value that it reads. One that a cheap
/// instruction can make of others which it has anyway is made again, since memory is the dearer.
class Recollection {
 public:
  Recollection(Graph& forward, const Graph& backward)
      : forward_(forward), at_hand_(forward.size()) {
    const std::vector<int> uses = backward.uses();
    for (Value value = 0; value < backward.size(); ++value) {
      if (uses[value] == 0 || backward[value].code != Code::saved) continue;
      auto needed = static_cast<Value>(backward[value].index);
      while (is_alias(needed)) needed = forward[needed].operands[0];
      at_hand_[needed] = true;
    }
    for (Value value = 0; value < forward.size(); ++value) {
      if (forward[value].is_given()) at_hand_[value] = true;
      if (is_alias(value)) at_hand_[value] = at_hand_[forward[value].operands[0]];
    }
  }

  Value recall(Graph& out, Value value) {
    if (const auto found = recalled_.find(value); found != recalled_.end()) return found->second;
    Node node = forward_[value];
    if (node.is_given() || is_alias(value) || can_be_remade(node)) {
      for (Value& operand : node.operands) operand = recall(out, operand);
    } else {
      forward_.sink(Code::keep, value, kept_);
      node = {Code::saved, node.width, {}, kept_++};
    }
    return recalled_[value] = out.add(std::move(node));
  }

 private:
  bool is_alias(Value value) const {
    return forward_[value].is_view() || forward_[value].code == Code::copy;
  }

  bool can_be_remade(const Node& node) const {
    const bool is_cheap = node.is(Binary::add) || node.is(Binary::subtract) ||
                          node.is(Binary::multiply) || node.code == Code::compare ||
                          node.code == Code::select || node.code == Code::concatenate;
    return is_cheap && std::all_of(node.operands.begin(), node.operands.end(),
                                   [&](Value operand) -> bool { return at_hand_[operand]; });
  }

  Graph& forward_;
  std::vector<bool> at_hand_;
  std::map<Value, Value> recalled_;
  std::int64_t kept_ = 0;
};

}  // namespace

Graph differentiate(Graph& forward, bool of_input, const std::vector<bool>& of_operands) {
  const Graph backward = Differentiator(forward, of_input, of_operands).run();
  Recollection recollection(forward, backward);
  return backward.rewritten([&](Graph& out, Value /*old*/, Node node) {
    if (node.code != Code::saved) return out.add(std::move(node));
    return recollection.recall(out, static_cast<Value>(node.index));
  });
}

}  // namespace cornu::internal::step
