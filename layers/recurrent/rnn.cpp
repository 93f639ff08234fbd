#include <cornu/layers/recurrent/rnn.h>

#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/recurrent/internal/input_checks.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/layers/recurrent/internal/sequence_run.h>
#include <cornu/layers/recurrent/internal/stages.h>
#include <cornu/layers/recurrent/stacked_cells.h>

namespace cornu {

RNN::RNN(const Cell& cell, const RNNOptions& options) : RNN(options) {
  loop_->cell = cell;
  check_options();
}

RNN::RNN(const std::vector<AnyLayer>& cells, const RNNOptions& options)
    : RNN(StackedRNNCells(cells, {.dtype = options.dtype}), options) {}

RNN::RNN(Blank /*blank*/) {}

RNN::RNN(const RNNOptions& options) : LayerOf(LayerOptions::from(options)) {
  loop_->options = options;
}

// `set_cell` has checked the class.
const Cell& RNN::cell() const { return static_cast<const Cell&>(*loop_->cell); }
bool RNN::return_sequences() const { return loop_->options.return_sequences; }
bool RNN::return_state() const { return loop_->options.return_state; }
bool RNN::go_backwards() const { return loop_->options.go_backwards; }
bool RNN::stateful() const { return loop_->options.stateful; }

Tensors RNN::states() const {
  if (!stateful()) {
    internal::fail<StateError>("{} keeps no states. Set stateful = true, or use return_state.",
                               label());
  }
  if (!built()) {
    internal::fail<StateError>("{} has no states until it is built. Call it first.", label());
  }
  Tensors states = loop_->carried.copies();
  if (states.empty()) {
    return cell().get_initial_state(internal::LayerAccess::built_shapes(*this).front().front());
  }
  return states;
}

void RNN::reset_states() const { loop_->carried.reset(); }

std::vector<Sublayer> RNN::sublayers() const {
  if (!loop_->cell.has_value()) return {};
  return {{"cell", loop_->cell}};
}

void RNN::set_cell(const AnyLayer& cell) {
  if (cell.get_if<Cell>() == nullptr) {
    internal::fail("cell must be a recurrent cell, such as LSTMCell, but is {}.",
                   cell.has_value() ? "a " + cell->class_name() : "null");
  }
  if (internal::LayerAccess::state(*cell).activity_regularizer.has_value()) {
    internal::fail<UnsupportedError>(
        "{} has an activity_regularizer, which a cell cannot have. Give it to the RNN instead.",
        internal::LayerAccess::label(*cell));
  }
  loop_->cell = cell;
  internal::RecurrentAccess::update_traits(*this);
  internal::make_stages(*this);
}

void RNN::describe_loop(Fields& fields) {
  RNNOptions& options = loop_->options;
  fields.option("return_sequences", options.return_sequences);
  fields.option("return_state", options.return_state);
  fields.option("go_backwards", options.go_backwards);
  fields.option("stateful", options.stateful);
  fields.option("unroll", options.unroll);
  fields.unsaved("use_cudnn", options.use_cudnn);
  fields.option("zero_output_for_mask", options.zero_output_for_mask);
}

void RNN::describe(Fields& fields) {
  describe_loop(fields);
  fields.required("cell", loop_->cell);
}

void RNN::configured() { set_cell(loop_->cell); }

void RNN::moved() const {
  loop_->carried.move_to(device());
  for (const RNN& stage : loop_->stages) stage.to(device());
  loop_->tally.clear();
}

void RNN::check_inputs(const Tensors& inputs, const CallOptions& options) const {
  internal::check_sequence_call(*this, {this}, inputs, options);
}

void RNN::build(const Shape& input) const {
  internal::LayerAccess::build(cell(), {input.without(1)});
  Shape shape = input;
  for (const RNN& stage : loop_->stages) {
    internal::LayerAccess::build(stage, {shape});
    shape[-1] = stage.cell().output_size();
  }
  loop_->description = label() + " returns output" + internal::state_names(cell(), "");
}

Tensors RNN::call_all(const Tensors& inputs, const CallOptions& options) const {
  const internal::Direction direction{*this, go_backwards(), options.initial_state};
  const Tensor x = internal::with_step_mask(inputs.front(), inputs.front().mask());
  auto [results, states] = internal::run_sequence(*this, {&direction, 1}, x);
  const Tensor mask = x.mask();
  // Keras passes the mask on as it came, even where go_backwards has reversed the steps.
  if (return_sequences() && mask.defined()) results[0] = results[0].with_mask(mask);
  if (return_state()) {
    results.insert(results.end(), states.begin(), states.end());
    results.set_description(loop_->description);
  }
  return std::move(results);
}

}  // namespace cornu
