#include <cornu/models/streaming/internal/stream_plan.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <cornu/framework/internal/copy_scope.h>
#include <cornu/framework/internal/message.h>
#include <cornu/layers/attention/attention.h>
#include <cornu/layers/attention/multi_head_attention.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/penalties.h>
#include <cornu/layers/recurrent/rnn.h>
#include <cornu/layers/recurrent/time_distributed.h>
#include <cornu/models/internal/model_state.h>

namespace cornu::internal {

namespace {

// The plan is made by running the graph on placeholders with these open sizes. No real size is a
// multiple of the steps by luck, so it shows where the time axis goes.
constexpr std::int64_t kSteps = 100003, kRows = 7, kOtherSize = 89;

/// How a value depends on the sequence.
enum class Kind : std::uint8_t {
  side,      ///< Not at all.
  sequence,  ///< It has the chunk's steps on axis 1.
  summary,   ///< It sums up all the steps so far, as a final state does.
};

struct Value {
  Tensor probe = {};
  Kind kind = Kind::side;
  /// For a summary, the layer that made it one.
  std::string source = {};
  /// For a side value, the calls of RepeatVector whose steps it may have.
  std::set<int> repeats = {};
  /// Whether every chunk needs it, and not just the first.
  bool needed = false;
};

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void choose_sequences(std::vector<StreamPlan::Input>& inputs) {
  bool any_open = false;
  for (StreamPlan::Input& input : inputs) {
    input.is_sequence = input.spec.shape.rank() > 1 && input.spec.shape[1] == kAnySize;
    any_open = any_open || input.is_sequence;
  }
  if (any_open) return;
  // Features for each step are surely a sequence, and ids more likely so than a row of reals.
  const auto likelihood = [](const StreamPlan::Input& input) {
    const int rank = input.spec.shape.rank();
    if (rank != 2) return rank > 2 ? 3 : 0;
    return is_floating(input.spec.dtype) ? 1 : 2;
  };
  const StreamPlan::Input& first = *std::max_element(
      inputs.begin(), inputs.end(),
      [&](const auto& a, const auto& b) { return likelihood(a) < likelihood(b); });
  if (likelihood(first) == 0) return;
  for (StreamPlan::Input& input : inputs) {
    input.is_sequence = likelihood(input) >= std::min(likelihood(first), 2) &&
                        input.spec.shape[1] == first.spec.shape[1];
  }
}

/// Null for a layer that is no graph, or that may have a `call` of its own.
std::shared_ptr<const Graph> graph_of(const Layer& layer) {
  const auto* model = dynamic_cast<const Model*>(&layer);
  if (model == nullptr || ModelAccess::state(*model).subclassed) return nullptr;
  return ModelAccess::state(*model).graph;
}

/// Attention that reads a side input treats each step of its query apart, unless it counts them.
bool attends_to_side(const Layer& layer, const CallOptions& options,
                     const std::vector<Kind>& inputs) {
  const bool side_values =
      std::all_of(inputs.begin() + 1, inputs.end(), [](Kind kind) { return kind == Kind::side; });
  const bool is_attention = dynamic_cast<const detail::ScoredAttention*>(&layer) != nullptr ||
                            dynamic_cast<const detail::ProjectedAttention*>(&layer) != nullptr;
  if (!is_attention || !is_builtin(layer) || inputs.size() < 2 || !side_values) return false;
  const CopyScope unsaved;  // Its initializers need not be of a kind that a file can hold.
  const Config config = layer.get_config();
  const Config* window = config.find("sliding_window");
  if (options.use_causal_mask || (window != nullptr && !window->is_null())) {
    refuse_to_stream(layer, text("with {} what a step sees depends on its place in the sequence.",
                                 options.use_causal_mask ? "use_causal_mask" : "sliding_window"));
  }
  return true;
}

/// Throws unless each of `results` has the steps on axis 1.
void require_sequences(const Layer& layer, const Tensors& results) {
  const auto grows = [](std::int64_t size) { return size > 0 && size % kSteps == 0; };
  for (const Tensor& result : results) {
    const Shape& shape = result.shape();
    if (shape.rank() < 2 || shape[1] != kSteps ||
        std::count_if(shape.begin(), shape.end(), grows) != 1) {
      refuse_to_stream(layer, "its result does not keep the steps on axis 1, and there alone.");
    }
  }
}

void require_stateless(const Layer& layer) {
  for_each_layer(layer, [](const Layer& inner) {
    if (const auto* rnn = dynamic_cast<const RNN*>(&inner); rnn != nullptr && rnn->stateful()) {
      refuse_to_stream(inner,
                       "it is stateful, and placed where a stream would change its states.\n"
                       "Make it stateless.");
    }
  });
}

[[noreturn]] void refuse_summary(const Layer& layer, const Value& summary) {
  refuse_to_stream(
      layer, text("its steps depend on what {} gives at the end of the sequence.\nIf that reads "
                  "an input which is known beforehand, name only the others in sequence_inputs.",
                  summary.source));
}

class Planner {
 public:
  /// `following` numbers the calls of RepeatVector that are to follow the steps of each chunk. A
  /// plan that fails where another such call meets a sequence adds that one.
  Planner(const Model& model, const StreamOptions& options, std::set<int>& following)
      : model_(model), options_(options), following_(following), followed_(following.size()) {}

  StreamPlan plan() {
    plan_.graph = graph_of(model_);
    if (ModelAccess::state(model_).subclassed) {
      refuse_to_stream(model_,
                       "its class may have a call that a stream cannot see into.\nCall its layers "
                       "on an Input, and "
                       "stream the Model of that.");
    }
    if (!plan_.graph) {
      fail<StateError>("{} is not built, so it cannot stream. Start it with an Input.",
                       LayerAccess::label(model_));
    }
    check_layer_names();
    plan_.input_names = LayerAccess::state(model_).input_names;
    plan_.output_names = LayerAccess::state(model_).output_names;

    const NoPenalties no_penalties;
    const Tensors outputs = walk(*plan_.graph, add_inputs(), "");
    for (const Tensor& output : outputs) {
      plan_.output_is_sequence.push_back(value_of(output).kind == Kind::sequence);
    }
    find_idle_calls(outputs);
    return std::move(plan_);
  }

 private:
  /// One that is not known is a constant, and so a side value.
  Value& value_of(const Tensor& probe) {
    return values_.try_emplace(&impl(probe), Value{probe}).first->second;
  }

  Tensor add_value(const Shape& shape, DType dtype, Kind kind, const std::string& source = {}) {
    Tensor probe = placeholder(shape, dtype);
    value_of(probe) = {probe, kind, source};
    return probe;
  }

  void add_call(StreamPlan::Call call, const Tensors& arguments, const Tensors& results) {
    plan_.calls.push_back(std::move(call));
    flows_.emplace_back(arguments, results);
  }

  void check_layer_names() const {
    std::vector<std::string> names;
    for_each_layer(model_, [&](const Layer& layer) { names.push_back(layer.name()); });
    for (const std::string& name : options_.step_by_step_layers) {
      if (contains(names, name)) continue;
      fail("step_by_step_layers names \"{}\", which is no layer of the model. {}", name,
           suggestion(name, names));
    }
  }

  void mark_sequences() {
    if (options_.sequence_inputs.empty()) choose_sequences(plan_.inputs);
    for (const std::string& name : options_.sequence_inputs) {
      const auto found = std::find(plan_.input_names.begin(), plan_.input_names.end(), name);
      if (found == plan_.input_names.end()) {
        fail("sequence_inputs names \"{}\", which is no input of the model. {}", name,
             suggestion(name, plan_.input_names));
      }
      StreamPlan::Input& input = plan_.inputs[found - plan_.input_names.begin()];
      if (input.spec.shape.rank() < 2) {
        fail<ShapeError>("sequence_inputs names \"{}\", whose shape {} has no axis for the steps.",
                         name, input.spec.shape);
      }
      input.is_sequence = true;
    }
    if (std::none_of(plan_.inputs.begin(), plan_.inputs.end(),
                     [](const StreamPlan::Input& input) { return input.is_sequence; })) {
      refuse_to_stream(model_, "none of its inputs has the shape (batch, steps, ...).");
    }
  }

  Tensors add_inputs() {
    std::int64_t rows = kRows;
    for (const Tensor& symbol : plan_.graph->inputs()) {
      plan_.inputs.push_back({{symbol.shape(), symbol.dtype()}});
      if (symbol.shape().front() != kAnySize) rows = symbol.shape().front();
    }
    mark_sequences();

    Tensors probes;
    for (const auto& [spec, is_sequence] : plan_.inputs) {
      Shape shape = spec.shape.with(0, rows);
      if (is_sequence) declared_steps_.insert(std::exchange(shape[1], kSteps));
      for (int axis = 1; axis < shape.rank(); ++axis) {
        if (shape[axis] == kAnySize) shape[axis] = kOtherSize;
      }
      probes.push_back(add_value(shape, spec.dtype, is_sequence ? Kind::sequence : Kind::side));
    }
    return probes;
  }

  Tensors walk(const Graph& graph, const Tensors& inputs, const std::string& prefix) {
    const auto caller = [&](const Layer& layer, const Tensors& arguments,
                            const CallOptions& options) {
      try {
        return add_any(layer, arguments, options, prefix);
      } catch (const UnsupportedError&) {
        // Only the innermost call knows which values met.
        if (following_.size() == followed_) following_.merge(repeats_in(arguments));
        throw;
      }
    };
    return graph.run(inputs, caller, false);
  }

  std::set<int> repeats_in(const Tensors& probes) {
    std::set<int> all;
    for (const Tensor& probe : probes) {
      const std::set<int>& own = value_of(probe).repeats;
      all.insert(own.begin(), own.end());
    }
    return all;
  }

  Tensors add_any(const Layer& layer, const Tensors& inputs, const CallOptions& options,
                  const std::string& prefix) {
    if (graph_of(layer)) return add_nested(layer, inputs, options, prefix);
    if (value_of(inputs[0]).kind == Kind::sequence) {
      if (auto carrier = make_carrier(layer, inputs[0])) {
        return add_carrier(layer, std::move(carrier), inputs[0], options, prefix);
      }
    }
    std::set<int> repeats = repeats_in(inputs);
    if (may_spread_over_steps(layer, inputs[0])) {
      const int number = repeat_count_++;
      if (following_.contains(number)) return add_repeating(layer, inputs[0]);
      repeats = {number};
    }
    Tensors results = add_plain(layer, inputs, options);
    for (const Tensor& y : results) {
      if (y.rank() > 2 && value_of(y).kind == Kind::side) value_of(y).repeats = repeats;
    }
    return results;
  }

  void check_mask(const Layer& layer, const Tensor& x, const Tensor& mask) {
    if (!mask.defined() || mask.rank() < 2 || value_of(mask).kind == value_of(x).kind) return;
    if (value_of(mask).kind != Kind::sequence && value_of(x).kind != Kind::sequence) return;
    refuse_to_stream(layer,
                     "of its input and its mask, only one is taken for a sequence.\nName the "
                     "inputs that are sequences in sequence_inputs.");
  }

  Tensors add_nested(const Layer& layer, const Tensors& inputs, const CallOptions& options,
                     const std::string& prefix) {
    check_mask(layer, inputs[0], options.mask);
    const std::shared_ptr<const Graph> graph = graph_of(layer);
    Tensors inner;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Tensor x = conformed(inputs[i], graph->inputs()[i]);
      const Value& value = value_of(inputs[i]);
      inner.push_back(add_value(x.shape(), x.dtype(), value.kind, value.source));
      value_of(inner.back()).repeats = value.repeats;
    }
    add_call({.graph = graph}, arguments_of(inputs, options), inner);
    return walk(*graph, inner, prefix + layer.name() + "/");
  }

  bool may_spread_over_steps(const Layer& layer, const Tensor& x) {
    if (typeid(layer) != typeid(RepeatVector)) return false;
    return value_of(x).kind == Kind::side &&
           (declared_steps_.contains(kAnySize) ||
            declared_steps_.contains(layer.get_config().at("n").as_integer()));
  }

  Tensors add_repeating(const Layer& layer, const Tensor& x) {
    const Tensor y = repeated(layer, placeholder(x.shape(), x.dtype()), kSteps);
    Tensors result = add_value(y.shape(), y.dtype(), Kind::sequence);
    add_call({.follows_steps = true}, x, result);
    return result;
  }

  void require_step_by_step(const Layer& layer, const Tensors& inputs, const CallOptions& options,
                            int rank) {
    std::vector<Kind> kinds;
    kinds.reserve(inputs.size());
    for (const Tensor& input : inputs) kinds.push_back(value_of(input).kind);
    if (contains(options_.step_by_step_layers, layer.name()) ||
        LayerAccess::works_step_by_step(layer, rank) || attends_to_side(layer, options, kinds)) {
      return;
    }
    refuse_to_stream(layer,
                     "what it gives for a step may depend on other steps.\nIf it does not, name it "
                     "in step_by_step_layers, or override works_step_by_step.");
  }

  Tensors add_plain(const Layer& layer, const Tensors& inputs, const CallOptions& options) {
    require_stateless(layer);
    const Tensors arguments = arguments_of(inputs, options);
    const Value* summary = nullptr;
    int sequence_rank = 0;
    for (const Tensor& argument : arguments) {
      const Value& value = value_of(argument);
      if (value.kind == Kind::sequence) sequence_rank = std::max(sequence_rank, argument.rank());
      if (value.kind == Kind::summary) summary = &value;
    }
    Value made = summary != nullptr ? *summary : Value();
    if (sequence_rank > 0) {
      if (summary != nullptr) refuse_summary(layer, *summary);
      require_step_by_step(layer, inputs, options, sequence_rank);
      made.kind = Kind::sequence;
    }

    Tensors results;
    try {
      results = layer.outputs(inputs, options);
    } catch (const ShapeError&) {
      if (sequence_rank == 0) throw;
      refuse_to_stream(layer,
                       "it needs a certain number of steps.\nIf another of its inputs has steps "
                       "too, that must come from one of the sequence_inputs.");
    }
    if (sequence_rank > 0) require_sequences(layer, results);
    for (Tensor& y : results) y = add_value(y.shape(), y.dtype(), made.kind, made.source);
    add_call({}, arguments, results);
    return results;
  }

  Tensors add_carrier(const Layer& layer, std::unique_ptr<const Carrier> carrier, const Tensor& x,
                      const CallOptions& options, const std::string& prefix) {
    check_mask(layer, x, options.mask);
    for (const Tensor& state : options.initial_state) {
      if (value_of(state).kind == Kind::summary) refuse_summary(layer, value_of(state));
      if (value_of(state).kind == Kind::sequence) {
        refuse_to_stream(layer,
                         "its initial_state is taken for a sequence.\nName the inputs that are "
                         "sequences in sequence_inputs.");
      }
    }
    std::string owner = prefix + layer.name();
    if (const int earlier = times_met_[owner]++) owner += text(":{}", earlier);
    for (const std::string& name : carrier->state_names()) {
      plan_.state_names.push_back(text("{}/{}", owner, name));
    }

    Memory memory = carrier->start(x.shape().front());
    Tensors results = carrier->advance(placeholder(x.shape().with(1, 1), x.dtype()), memory);
    for (Tensor& y : results) {
      y = &y == &results.front() && carrier->gives_sequence()
              ? add_value(y.shape().with(1, kSteps), y.dtype(), Kind::sequence)
              : add_value(y.shape(), y.dtype(), Kind::summary, LayerAccess::label(layer));
    }
    add_call({.carrier = std::move(carrier), .takes_initial_state = !options.initial_state.empty()},
             options.mask.defined() ? Tensors{x, options.mask} : Tensors(x), results);
    return results;
  }

  void find_idle_calls(const Tensors& outputs) {
    for (const Tensor& output : outputs) value_of(output).needed = true;
    for (std::size_t i = flows_.size(); i-- > 0;) {
      const auto& [arguments, results] = flows_[i];
      StreamPlan::Call& call = plan_.calls[i];
      if (call.carrier || std::any_of(results.begin(), results.end(),
                                      [&](const Tensor& y) { return value_of(y).needed; })) {
        for (const Tensor& argument : arguments) value_of(argument).needed = true;
      } else if (!call.graph) {
        call.idle_results = results;
      }
    }
  }

  const Model& model_;
  const StreamOptions& options_;
  std::set<int>& following_;
  std::size_t followed_;
  int repeat_count_ = 0;
  StreamPlan plan_;
  std::map<const TensorImpl*, Value> values_;
  /// For each call, what it reads for every chunk, and what it gives.
  std::vector<std::pair<Tensors, Tensors>> flows_;
  std::set<std::int64_t> declared_steps_;
  std::map<std::string, int> times_met_;
};

}  // namespace

StreamPlan plan_stream(const Model& model, const StreamOptions& options) {
  for (std::set<int> following;;) {
    const std::size_t count = following.size();
    try {
      return Planner(model, options, following).plan();
    } catch (const UnsupportedError&) {
      if (following.size() == count) throw;
    }
  }
}

}  // namespace cornu::internal
