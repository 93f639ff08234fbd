#include <cornu/layers/recurrent/internal/carried_states.h>

#include <algorithm>
#include <cstddef>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu::internal {

namespace {

Tensors clones_of(Tensors tensors) {
  for (Tensor& tensor : tensors) tensor = stop_gradient(tensor).clone();
  return tensors;
}

bool are_alike(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() && a.device() == b.device();
}

}  // namespace

bool CarriedStates::has_started() const {
  return started_.defined() && *view_of(started_).as<bool>();
}

bool CarriedStates::join_plan() const {
  if (states_.empty()) abandon_plan("starts a stateful layer");
  for (const Tensor& state : states_) plan_updates(state);
  if (!is_recording_plan()) return false;
  plan_updates(started_);
  plan_depends_on(revision_);
  return true;
}

Tensors CarriedStates::copies() const {
  abandon_plan("reads the states of a stateful layer");
  return has_started() ? clones_of(states_) : Tensors();
}

Tensors CarriedStates::to_go_on_from(const Cell& cell) const {
  if (is_recording_plan()) {
    for_each_layer(cell, [](const Layer& part) {
      if (!is_builtin(part)) note_user_code();
    });
  }
  if (!join_plan()) return copies();
  // A replay may come after a reset. Where these go unused, they must draw no random numbers.
  const RandomStreamScope frozen(has_started());
  Tensors states = cell.get_initial_state(states_.front().shape().front());
  for (std::size_t i = 0; i < states.size(); ++i) {
    states[i] = where(started_, states_.at(i), cast(states[i], states_.at(i).dtype()));
  }
  return states;
}

void CarriedStates::keep(const Tensors& states) {
  if (states.empty()) return;  // A cell need not have any.
  if (!std::equal(states.begin(), states.end(), states_.begin(), states_.end(), are_alike)) {
    abandon_plan("starts a stateful layer");
    states_ = clones_of(states);
    started_ = uninitialized({}, DType::bool_, host_backend());
    ++*revision_;
  } else {
    join_plan();
    for (std::size_t i = 0; i < states.size(); ++i) states_[i].assign(stop_gradient(states[i]));
  }
  started_.assign(true);
}

void CarriedStates::reset() {
  abandon_plan("resets a stateful layer");
  if (started_.defined()) *view_of(started_).as<bool>() = false;
}

void CarriedStates::move_to(const Device& device) {
  for (Tensor& state : states_) state = state.to(device);
  ++*revision_;
}

}  // namespace cornu::internal
