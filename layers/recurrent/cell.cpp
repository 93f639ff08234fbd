#include <cornu/layers/recurrent/cell.h>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/recurrent/internal/input_checks.h>
#include <cornu/layers/recurrent/internal/sequence_masks.h>

namespace cornu {

namespace {

void require_shape(const Tensor& result, const Shape& wanted, const char* what, const char* rule) {
  if (result.defined() && result.shape() == wanted) return;
  internal::fail<ShapeError>("step must return {} of shape {}, as {} says, but returned {}.", what,
                             wanted, rule, result.defined() ? to_string(result.shape()) : "none");
}

}  // namespace

std::int64_t Cell::output_size() const {
  const std::vector<std::int64_t> widths = state_size();
  if (widths.empty()) internal::fail("{} has no state, so it must override output_size.", label());
  return widths.front();
}

Tensors Cell::get_initial_state(std::int64_t batch_size) const {
  Tensors states;
  for (const std::int64_t width : state_size()) {
    states.push_back(zeros({batch_size, width}, compute_dtype()));
  }
  return states;
}

Tensor Cell::sequence_dropout(const Tensor& x, double rate, const Seed& seed) {
  if (!training() || rate == 0.0) return x;
  return x * internal::SequenceMasks::next(x.shape(), x.dtype(), rate, seed);
}

void Cell::check_inputs(const Tensors& inputs, const CallOptions& options) const {
  internal::check_step_call(*this, inputs, options);
}

Tensors Cell::call_all(const Tensors& inputs, const CallOptions& options) const {
  const std::int64_t batch = inputs.front().shape().front();
  Tensors states = options.initial_state.empty() ? get_initial_state(batch) : options.initial_state;
  for (Tensor& state : states) state = cast(state, compute_dtype());

  const CellOutput next = step(cast(inputs.front(), compute_dtype()), states);
  if (next.states.size() != states.size()) {
    internal::fail("step must return as many states as state_size lists, {}, but returned {}.",
                   states.size(), next.states.size());
  }
  require_shape(next.output, {batch, output_size()}, "an output", "output_size");
  Tensors results = next.output;
  for (std::size_t i = 0; i < states.size(); ++i) {
    require_shape(next.states[i], states[i].shape(), "a state", "state_size");
    results.push_back(next.states[i]);
  }
  return results;
}

}  // namespace cornu
