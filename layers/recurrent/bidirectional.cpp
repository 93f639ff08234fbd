#include <cornu/layers/recurrent/bidirectional.h>

#include <array>
#include <span>
#include <string_view>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/penalties.h>
#include <cornu/layers/recurrent/internal/input_checks.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/layers/recurrent/internal/sequence_run.h>
#include <cornu/layers/recurrent/internal/stages.h>

namespace cornu {

using internal::RecurrentAccess;

namespace {

std::string with_prefix(const std::string& prefix, const std::string& name) {
  return name.starts_with(prefix) ? name : prefix + name;
}

const RNN& as_recurrent(const AnyLayer& layer, const char* key) {
  const auto* rnn = layer.get_if<RNN>();
  if (rnn == nullptr) {
    internal::fail("{} must be a recurrent layer, such as LSTM, but is {}.", key,
                   layer.has_value() ? "a " + layer->class_name() : "null");
  }
  return *rnn;
}

/// `outputs` holds the two directions, or one tensor with both side by side.
Tensors merge(const std::optional<std::string>& mode, const Tensors& outputs) {
  const bool joint = outputs.size() == 1;
  if (mode == "concat") return joint ? outputs.front() : concatenate(outputs, -1);
  Tensors both = joint ? split(outputs.front(), 2, -1) : outputs;
  if (!mode) return both;
  if (mode == "mul") return both[0] * both[1];
  return mode == "sum" ? both[0] + both[1] : (both[0] + both[1]) / 2;
}

const AnyRegularizer& activity_regularizer(const RNN& layer) {
  return internal::LayerAccess::state(layer).activity_regularizer;
}

/// Notes the penalties that calling a direction as a layer would: one for each of its results.
void penalise(const RNN& layer, const Tensor& output, std::span<const Tensor> states) {
  const std::int64_t rows = output.shape().front();
  if (!activity_regularizer(layer).has_value() || rows == 0) return;
  Tensors results = output;
  if (layer.return_state()) results.insert(results.end(), states.begin(), states.end());
  for (const Tensor& result : results) {
    internal::note_penalty(layer, (*activity_regularizer(layer))(internal::widened(result)) / rows);
  }
}

}  // namespace

Bidirectional::Bidirectional(const RNN& layer, const BidirectionalOptions& options)
    : LayerOf(LayerOptions::from(options)),
      merge_mode_(options.merge_mode),
      forward_(layer),
      backward_(options.backward_layer) {
  check_options();
}

// `configured` has checked their class.
const RNN& Bidirectional::forward_layer() const { return static_cast<const RNN&>(*forward_); }
const RNN& Bidirectional::backward_layer() const { return static_cast<const RNN&>(*backward_); }

Tensors Bidirectional::states() const {
  Tensors states = forward_layer().states();
  for (const Tensor& state : backward_layer().states()) states.push_back(state);
  return states;
}

void Bidirectional::reset_states() const {
  forward_layer().reset_states();
  backward_layer().reset_states();
}

std::vector<Sublayer> Bidirectional::sublayers() const {
  if (!backward_.has_value()) return {};
  return {{"forward_layer", forward_}, {"backward_layer", backward_}};
}

void Bidirectional::describe(Fields& fields) {
  fields.option("merge_mode", merge_mode_);
  const std::string mode = merge_mode_.value_or("concat");
  fields.check(mode == "concat" || mode == "sum" || mode == "mul" || mode == "ave", "merge_mode",
               R"("concat", "sum", "mul", "ave" or none)", mode);
  fields.required("layer", forward_);
  fields.option("backward_layer", backward_);
}

void Bidirectional::configured() {
  const AnyLayer given = forward_;
  const RNN& layer = as_recurrent(given, "layer");
  forward_ =
      RecurrentAccess::remake(layer, with_prefix("forward_", layer.name()), layer.go_backwards());
  if (!backward_.has_value()) {
    backward_ = RecurrentAccess::remake(layer, with_prefix("backward_", layer.name()), true);
  }
  check_directions();

  for (const RNN* direction : {&forward_layer(), &backward_layer()}) {
    // Keras overwrites this option, so that both halves of a masked step are zero.
    RecurrentAccess::state(*direction).options.zero_output_for_mask = layer.return_sequences();
    RecurrentAccess::update_traits(*direction);
    internal::make_stages(*direction);
  }
  for (const RNN* first : internal::stages_of(forward_layer())) {
    for (const RNN* second : internal::stages_of(backward_layer())) {
      RecurrentAccess::separate_dropout(*first, *second);
    }
  }
}

void Bidirectional::check_directions() const {
  const RNN& forward = forward_layer();
  const RNN& backward = as_recurrent(backward_, "backward_layer");
  if (forward.go_backwards() == backward.go_backwards()) {
    internal::fail(
        "The two directions of a Bidirectional must differ in go_backwards, but both have {}.\n"
        "Set it on backward_layer alone.",
        forward.go_backwards());
  }
  const auto require_same = [&](std::string_view key, bool (RNN::*option)() const) {
    if ((forward.*option)() == (backward.*option)()) return;
    internal::fail(
        "The two directions of a Bidirectional must agree in {}, but layer has {} and "
        "backward_layer has {}.",
        key, (forward.*option)(), (backward.*option)());
  };
  require_same("return_sequences", &RNN::return_sequences);
  require_same("return_state", &RNN::return_state);
  require_same("stateful", &RNN::stateful);

  const std::int64_t first = forward.cell().output_size(), second = backward.cell().output_size();
  if (merge_mode_ && merge_mode_ != "concat" && first != second) {
    internal::fail<ShapeError>(
        "merge_mode \"{}\" needs the same units in both directions, but they have {} and {}.\n"
        "Use \"concat\", or no merge_mode.",
        *merge_mode_, first, second);
  }
}

void Bidirectional::check_inputs(const Tensors& inputs, const CallOptions& options) const {
  internal::check_sequence_call(*this, {&forward_layer(), &backward_layer()}, inputs, options);
}

void Bidirectional::build(const Shape& input) const {
  for (const RNN* direction : {&forward_layer(), &backward_layer()}) {
    internal::LayerAccess::build(*direction, {input});
    // A direction is never called as a layer, which is when a frozen one freezes its cell.
    if (!direction->trainable() && !internal::DeferredWeights::active()) {
      direction->set_trainable(false);
    }
  }
  *description_ =
      label() + " returns " + (merge_mode_ ? "output" : "forward_output, backward_output");
  if (forward_layer().return_state()) {
    *description_ += internal::state_names(forward_layer().cell(), "forward_") +
                     internal::state_names(backward_layer().cell(), "backward_");
  }
}

Tensors Bidirectional::call_all(const Tensors& inputs, const CallOptions& options) const {
  const RNN& forward = forward_layer();
  const RNN& backward = backward_layer();
  const std::span<const Tensor> given = options.initial_state;
  const std::size_t cut = given.empty() ? 0 : forward.cell().state_size().size();
  // A layer returns its steps in the order of reading, and the backward one's are flipped again.
  const std::array<internal::Direction, 2> directions = {
      {{forward, forward.go_backwards(), given.first(cut)},
       {backward, !backward.go_backwards(), given.subspan(cut)}}};
  const Tensor x = internal::with_step_mask(inputs.front(), inputs.front().mask());
  const auto [outputs, states] = internal::run_sequence(*this, directions, x);

  if (!internal::NoPenalties::active() &&
      (activity_regularizer(forward).has_value() || activity_regularizer(backward).has_value())) {
    const Tensors both = merge(std::nullopt, outputs);
    const std::size_t count = forward.cell().state_size().size();
    penalise(forward, both[0], std::span(states).first(count));
    penalise(backward, both[1], std::span(states).subspan(count));
  }

  Tensors results = merge(merge_mode_, outputs);
  const Tensor mask = x.mask();
  if (forward.return_sequences() && mask.defined()) {
    for (Tensor& result : results) result = result.with_mask(mask);
  }
  if (forward.return_state()) results.insert(results.end(), states.begin(), states.end());
  if (results.size() > 1) results.set_description(*description_);
  return results;
}

}  // namespace cornu
