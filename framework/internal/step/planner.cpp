#include <cornu/framework/internal/step/planner.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <climits>
#include <tuple>
#include <utility>

namespace cornu::internal::step {

namespace {

std::atomic<std::uint64_t> next_pass_id = 1;

constexpr int aligned(int width) { return (width + kAlignment - 1) / kAlignment * kAlignment; }

/// Hands out the columns of an area, again once their owner's last reader has run.
class Columns {
 public:
  int take(int width, int now, int until) {
    std::erase_if(taken_, [&](const Taken& block) { return block.until < now; });
    int first = 0;
    auto next = taken_.begin();
    for (; next != taken_.end() && next->first - first < width; ++next) first = next->end;
    taken_.insert(next, {first, first + aligned(width), until});
    end_ = std::max(end_, first + aligned(width));
    return first;
  }
  int take_for_good(int width) { return take(width, 0, INT_MAX); }
  void extend(int first, int until) {
    for (Taken& block : taken_) {
      if (block.first == first) block.until = until;
    }
  }
  int width() const { return end_ == 0 ? 0 : end_ + kAlignment; }

 private:
  struct Taken {
    int first, end, until;
  };

  std::vector<Taken> taken_;  // In the order of their columns.
  int end_ = 0;
};

enum StageName : std::uint8_t { kBefore, kLoop, kAfter };

class Planner {
 public:
  Planner(const Graph& graph, bool hoists_everything, std::vector<int>& tape)
      : graph_(graph),
        tape_(tape),
        uses_(graph.uses()),
        stages_(graph.size(), kLoop),
        homes_(graph.size()),
        blocks_(graph.size()) {
    choose_stages(hoists_everything);
    choose_order();
    choose_homes();
    find_lifetimes();
  }

  Pass run() && {
    for (int now = 0; now < std::ssize(order_); ++now) emit(order_[now], now);
    pass_.id = next_pass_id++;
    pass_.row_width = std::max(rows_.width(), kAlignment);
    pass_.slot_width = slots_.width();
    pass_.tape_width = kept_.width();
    pass_.shared.resize(std::max(shared_.width(), kAlignment));
    for (const StageName name : {kBefore, kLoop, kAfter}) {
      stage(name).local_width = locals_[name].width();
    }
    return std::move(pass_);
  }

 private:
  /// A value lies in the memory of `owner`, from `column` on.
  struct Home {
    Value owner = kNoValue;
    int column = 0;
  };
  /// The memory of an owner. A run is a stretch of one stage with no product in it.
  struct Block {
    Place place = {};
    Area area = Area::local;
    int run = -1;
    int last_use = -1;
  };

  Stage& stage(StageName name) {
    return name == kBefore ? pass_.before : (name == kLoop ? pass_.loop : pass_.after);
  }

  // Products leave the loop wherever they can, to be made for many steps at once. Other work stays,
  // where its operands are in cache, unless such a product needs it or it needs one.
  void choose_stages(bool hoists_everything) {
    std::vector<bool> feeds_state(graph_.size());
    for (Value value = graph_.size() - 1; value >= 0; --value) {
      const Node& node = graph_[value];
      if (uses_[value] == 0) continue;
      if (node.code == Code::commit) feeds_state[value] = true;
      const bool can_lead = !graph_.is_carried(value) && !node.is_sink();
      if (can_lead && (hoists_everything || node.code == Code::product)) stages_[value] = kBefore;
      for (const Value operand : node.operands) {
        if (feeds_state[value]) feeds_state[operand] = true;
        if (stages_[value] == kBefore) stages_[operand] = kBefore;
      }
    }
    for (Value value = 0; value < graph_.size(); ++value) {
      const Node& node = graph_[value];
      if (stages_[value] == kBefore || feeds_state[value]) continue;
      const auto is_late = [&](Value operand) { return stages_[operand] == kAfter; };
      if (is_matrix_work(node.code) ||
          std::any_of(node.operands.begin(), node.operands.end(), is_late)) {
        stages_[value] = kAfter;
      }
    }
  }

  // All states are read before any is committed, and a sink follows what it takes at once.
  void choose_order() {
    for (Value value = 0; value < graph_.size(); ++value) {
      if (uses_[value] > 0) order_.push_back(value);
    }
    const auto rank = [&](Value value) {
      const Node& node = graph_[value];
      const int group = node.code == Code::state ? 0 : (node.code == Code::outer ? 2 : 1);
      return std::tuple(stages_[value], group, node.is_sink() ? node.operands.back() : value,
                        value);
    };
    std::sort(order_.begin(), order_.end(), [&](Value a, Value b) { return rank(a) < rank(b); });
  }

  // The parts of a concatenation are computed where it wants them. Not so a product, which
  // overruns its width.
  void choose_homes() {
    for (const Value value : order_) {
      if (graph_[value].code != Code::concatenate) continue;
      int column = 0;
      for (const Value part : graph_[value].operands) {
        const Node& node = graph_[part];
        const bool can_move = !node.is_view() && !node.is_given() && node.code != Code::product;
        if (can_move && homes_[part].owner == kNoValue) homes_[part] = {value, column};
        column += node.width;
      }
    }
    for (Value value = 0; value < graph_.size(); ++value) {
      const Node& node = graph_[value];
      if (node.is_view()) {
        homes_[value] = homes_[node.operands[0]];
        homes_[value].column += static_cast<int>(node.index);
      } else if (homes_[value].owner == kNoValue) {
        homes_[value].owner = value;
      }
    }
  }

  void find_lifetimes() {
    int run = 0;
    for (int now = 0; now < std::ssize(order_); ++now) {
      const Value value = order_[now];
      const Node& node = graph_[value];
      if (is_matrix_work(node.code) || (now > 0 && stages_[value] != stages_[order_[now - 1]])) {
        ++run;
      }
      if (node.is_view()) continue;
      const auto touch = [&](Value touched) {
        Block& block = blocks_[homes_[touched].owner];
        const bool outlives_run = is_matrix_work(node.code) || (block.run >= 0 && block.run != run);
        if (outlives_run) block.area = std::max(block.area, Area::slot);
        if (node.code == Code::keep) block.area = Area::tape;
        block.run = run;
        block.last_use = now;
      };
      for (const Value operand : node.operands) touch(operand);
      touch(value);
    }
  }

  int bind(std::vector<Binding>& bindings, Columns& area, const Node& node) {
    for (const Binding& binding : bindings) {
      if (binding.index == node.index) return binding.column;
    }
    bindings.push_back({static_cast<int>(node.index), area.take_for_good(node.width), node.width});
    return bindings.back().column;
  }

  Place place_of_given(const Node& node) {
    if (node.code == Code::saved) return {Area::tape, false, tape_[node.index]};
    if (node.code == Code::row) return {Area::row, false, bind(pass_.row_operands, rows_, node)};
    if (node.code == Code::shared) {
      return {Area::shared, false, bind(pass_.shared_operands, shared_, node)};
    }
    const int column = shared_.take_for_good(1);
    pass_.shared.resize(shared_.width());
    pass_.shared[column] = std::bit_cast<double>(node.index);
    return {Area::shared, false, column};
  }

  /// Finds it memory if it has none yet.
  Place place_of(Value value, int now) {
    const auto [owner, column] = homes_[value];
    Block& block = blocks_[owner];
    if (block.place.area == Area::none && graph_[owner].is_given()) {
      block.place = place_of_given(graph_[owner]);
    } else if (block.place.area == Area::none) {
      const int width = graph_.width(owner);
      Columns& scratch = block.area == Area::slot ? slots_ : locals_[stages_[order_[now]]];
      block.place = {block.area, false,
                     block.area == Area::tape ? kept_.take_for_good(width)
                                              : scratch.take(width, now, block.last_use)};
    }
    return {block.place.area, false, block.place.column + column};
  }

  /// As an operand of something `width` wide.
  Place read(Value value, int width, int now) {
    Place place = place_of(value, now);
    place.repeats = graph_.width(value) < width;
    return place;
  }

  void append(Value value, const Instruction& instruction) {
    // An element-wise instruction takes about as long as a product of this depth.
    constexpr int kElementwiseDepth = 8;
    const int depth = is_matrix_work(instruction.code) ? instruction.count : kElementwiseDepth;
    pass_.cost += std::int64_t{instruction.width} * depth;
    stage(stages_[value]).instructions.push_back(instruction);
  }

  void copy(Value value, int width, Place from, Place to) {
    append(value, {.code = Code::copy, .width = width, .out = to, .in = {from}});
  }

  void emit(Value value, int now) {
    const Node& node = graph_[value];
    if (node.is_view() || node.is_given()) return;
    const auto operand = [&] { return place_of(node.operands[0], now); };
    const auto state = [&] { return Place{Area::row, false, bind(pass_.states, rows_, node)}; };
    switch (node.code) {
      case Code::input:
        return copy(value, node.width, {Area::input}, place_of(value, now));
      case Code::state:
        return copy(value, node.width, state(), place_of(value, now));
      case Code::hold:
        return copy(value, node.width, operand(), place_of(value, now));
      case Code::write:
        return copy(value, node.width, operand(), {Area::output});
      case Code::commit:
        return copy(value, node.width, operand(), state());
      case Code::keep:
        tape_.resize(std::max<std::size_t>(tape_.size(), node.index + 1));
        tape_[node.index] = operand().column;
        return;
      case Code::accumulate: {
        const Place sum{Area::row, false, bind(pass_.gradients, rows_, node)};
        return append(value, {Code::binary,
                              static_cast<std::uint8_t>(Binary::add),
                              node.width,
                              sum,
                              {sum, operand()}});
      }
      case Code::concatenate:
        return emit_concatenation(value, now);
      default:
        return emit_work(value, now);
    }
  }

  void emit_concatenation(Value value, int now) {
    Place to = place_of(value, now);
    for (const Value part : graph_[value].operands) {
      const Place from = place_of(part, now);
      if (from.area != to.area || from.column != to.column) {
        copy(value, graph_.width(part), from, to);
      }
      to.column += graph_.width(part);
    }
  }

  void emit_work(Value value, int now) {
    const Node& node = graph_[value];
    Instruction work{.code = node.code,
                     .kind = node.kind,
                     .width = node.width,
                     .index = static_cast<int>(node.index),
                     .count = node.code == Code::fold ? node.count : graph_.width(node.operands[0]),
                     .inner = node.inner};
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      work.in[i] = read(node.operands[i], is_elementwise(node.code) || i > 0 ? node.width : 1, now);
    }
    if (node.code == Code::mix) {
      work.index = static_cast<int>(pass_.tables.size());
      pass_.tables.insert(pass_.tables.end(), node.table.begin(), node.table.end());
    }
    const bool has_addend = node.code == Code::product && node.operands.size() == 2;
    if (has_addend) reuse_addend(value, now);
    if (node.code != Code::outer) work.out = place_of(value, now);
    const Place addend = work.in[1];
    if (has_addend &&
        (addend.repeats || addend.area == Area::row || addend.column % kAlignment != 0)) {
      copy(value, node.width, addend, work.out);
      work.in[1] = work.out;
    }
    append(value, work);
  }

  /// Lets a product overwrite an addend that nothing else will read.
  void reuse_addend(Value product, int now) {
    const Value left = graph_[product].operands[0], addend = graph_[product].operands[1];
    const Block& old = blocks_[addend];
    Block& result = blocks_[product];
    if (homes_[addend].owner == addend && homes_[left].owner != addend && old.last_use == now &&
        old.place.area == Area::slot && result.area == Area::slot &&
        graph_.width(addend) == graph_.width(product)) {
      result.place = old.place;
      slots_.extend(old.place.column, result.last_use);
    }
  }

  const Graph& graph_;
  std::vector<int>& tape_;
  std::vector<int> uses_;
  std::vector<StageName> stages_;
  std::vector<Value> order_;
  std::vector<Home> homes_;
  std::vector<Block> blocks_;
  Columns shared_, rows_, slots_, kept_, locals_[3];
  Pass pass_;
};

}  // namespace

Pass plan_pass(const Graph& graph, bool hoists_everything, std::vector<int>& tape) {
  return Planner(graph, hoists_everything, tape).run();
}

}  // namespace cornu::internal::step
