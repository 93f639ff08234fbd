#include <cornu/models/streaming/stream.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <numeric>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/penalties.h>
#include <cornu/models/streaming/internal/stream_plan.h>

namespace cornu {

struct internal::StreamState {
  AnyLayer model;
  /// Where the model was when the plan was made.
  const Backend* backend = nullptr;
  std::shared_ptr<const StreamPlan> plan;
  std::int64_t batch = 0;
  /// One for each call of the plan, which is empty unless the call has a carrier.
  std::vector<Memory> memories;
};

using namespace internal;

namespace {

using Rows = std::vector<std::int64_t>;

std::vector<Memory> fresh_memories(const StreamPlan& plan, std::int64_t batch) {
  std::vector<Memory> memories(plan.calls.size());
  for (std::size_t i = 0; i < memories.size(); ++i) {
    if (plan.calls[i].carrier) memories[i] = plan.calls[i].carrier->start(batch);
    if (plan.calls[i].takes_initial_state) memories[i].waiting.assign(batch, true);
  }
  return memories;
}

Tensor own_host_copy(const Tensor& x) {
  return x.device() == Device() ? stop_gradient(x).clone() : stop_gradient(x).to(Device());
}

/// `given` in the order of `names`, undefined where one is left out.
Tensors arranged(const Tensors& given, const std::vector<std::string>& names, const char* noun) {
  if (given.names().empty()) {
    if (given.size() == names.size()) return given;
    fail("This stream has {} {}{} ({}), but got {}.", names.size(), noun,
         names.size() == 1 ? "" : "s", join(names), given.size());
  }
  Tensors result;
  result.resize(names.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto found = std::find(names.begin(), names.end(), given.names()[i]);
    if (found == names.end()) {
      fail("This stream has no {} \"{}\". {}", noun, given.names()[i],
           suggestion(given.names()[i], names));
    }
    result[found - names.begin()] = given[i];
  }
  return result;
}

/// `x` as the plan takes it.
Tensor checked_input(const StreamPlan::Input& input, const std::string& name, const Tensor& x,
                     bool one_step) {
  if (!x.defined() || x.is_symbolic()) {
    fail("A stream needs data for the input \"{}\" at every call.", name);
  }
  Shape wanted = input.spec.shape.with(0, kAnySize);
  if (input.is_sequence) wanted = one_step ? wanted.without(1) : wanted.with(1, kAnySize);
  const auto fits = [](std::int64_t size, std::int64_t declared) {
    return size > 0 && (declared == kAnySize || size == declared);
  };
  if (!std::equal(x.shape().begin(), x.shape().end(), wanted.begin(), wanted.end(), fits)) {
    fail<ShapeError>(
        "{} needs the shape {} for the {}input \"{}\", with no size of 0, but got {}.\n"
        "A sequence is (batch, steps, ...) for chunk, and lacks its steps for step.",
        one_step ? "step" : "chunk", wanted, input.is_sequence ? "" : "side ", name, x.shape());
  }
  const Tensor values = cast(x, input.spec.dtype), mask = x.mask();
  if (!one_step || !input.is_sequence) return values.with_mask(mask);
  return expand_dims(values, 1).with_mask(mask.defined() ? expand_dims(mask, 1) : mask);
}

/// The one size that `inputs` have on `axis`: all of them for the batch, and the sequences for
/// time.
std::int64_t common_size(const StreamPlan& plan, const Tensors& inputs, int axis) {
  std::int64_t size = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (axis == 1 && !plan.inputs[i].is_sequence) continue;
    const std::int64_t own = inputs[i].shape()[axis];
    if (size != 0 && own != size) {
      fail<ShapeError>("A stream needs inputs with equally many {}, but \"{}\" has {} and not {}.",
                       axis == 0 ? "rows" : "steps", plan.input_names[i], own, size);
    }
    size = own;
  }
  return size;
}

/// Changes nothing unless it succeeds.
Tensors feed(StreamState& stream, const Tensors& given, bool one_step) {
  if (stream.model->backend() != stream.backend) {
    fail<StateError>("{} has moved to another device since this stream was made. Make a new one.",
                     LayerAccess::label(*stream.model));
  }
  const StreamPlan& plan = *stream.plan;
  Tensors inputs = arranged(given, plan.input_names, "input");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = checked_input(plan.inputs[i], plan.input_names[i], inputs[i], one_step);
  }
  const std::int64_t batch = common_size(plan, inputs, 0);
  if (stream.batch != 0 && batch != stream.batch) {
    fail<ShapeError>(
        "This stream keeps the states of {} rows, but got a batch of {}.\n"
        "Call reset_states() to start afresh at that size, or set_states to go on with some rows.",
        stream.batch, batch);
  }
  std::vector<Memory> memories = stream.batch == 0 ? fresh_memories(plan, batch) : stream.memories;
  Tensors outputs = run_plan(plan, inputs, common_size(plan, inputs, 1), memories);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Tensor& y = outputs[i];
    y = own_host_copy(one_step && plan.output_is_sequence[i] ? y[{kAll, 0}] : y);
  }
  outputs.set_names(plan.output_names);
  stream.memories = std::move(memories);
  stream.batch = batch;
  return outputs;
}

void require_one_output(const StreamState& stream, const char* method) {
  const std::size_t count = stream.plan->output_is_sequence.size();
  if (count == 1) return;
  fail("{} has {} outputs. Call {}_outputs to get them.", LayerAccess::label(*stream.model), count,
       method);
}

void check_rows(const Rows& rows, std::int64_t batch) {
  for (const std::int64_t row : rows) {
    if (row >= 0 && row < batch) continue;
    fail<IndexError>("This stream has {} rows, so it has no row {}.{}", batch, row,
                     batch == 0 ? " The first call, or set_states, gives it its rows." : "");
  }
}

Rows all_rows(std::int64_t batch) {
  Rows rows(batch);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Tensor rows_of(const Tensor& x, const Rows& rows) {
  return rows.empty() ? x[Slice{0, 0}] : take(x, Tensor(rows), 0);
}

/// A copy of `x` whose `rows` are those of `values`, in turn.
Tensor with_rows(const Tensor& x, const Rows& rows, const Tensor& values) {
  Tensor result = x.clone();
  const Tensor source = stop_gradient(values).to(x.device());
  for (std::size_t i = 0; i < rows.size(); ++i) result[rows[i]].assign(source[i]);
  return result;
}

/// `states` has a place for each of the plan's.
void put_states(const StreamPlan& plan, const Tensors& states, const Rows& rows,
                std::vector<Memory>& memories) {
  std::size_t next = 0;
  for (std::size_t i = 0; i < memories.size(); ++i) {
    Memory& memory = memories[i];
    bool changed = false;
    for (Tensor& state : memory.states) {
      const std::size_t index = next++;
      if (!states[index].defined()) continue;
      const Shape wanted = state.shape().with(0, std::ssize(rows));
      if (states[index].shape() != wanted) {
        fail<ShapeError>("The state \"{}\" needs the shape {}, but set_states got {}.",
                         plan.state_names[index], wanted, states[index].shape());
      }
      state = with_rows(state, rows, states[index]);
      changed = true;
    }
    if (!changed) continue;
    if (memory.output.defined()) {
      const Tensor output = plan.calls[i].carrier->output_for(memory.states);
      memory.output = with_rows(memory.output, rows, rows_of(output, rows));
    }
    for (const std::int64_t row : rows) {
      if (!memory.waiting.empty()) memory.waiting[row] = false;
    }
  }
}

}  // namespace

Stream::Stream(const Model& model, const StreamOptions& options) {
  state_->model = model;
  state_->backend = model.backend();
  state_->plan = std::make_shared<const StreamPlan>(plan_stream(model, options));
  reset_states();
}

Tensor Stream::step(const Tensors& inputs) const {
  require_one_output(*state_, "step");
  return step_outputs(inputs).front();
}

Tensor Stream::chunk(const Tensors& inputs) const {
  require_one_output(*state_, "chunk");
  return chunk_outputs(inputs).front();
}

Tensors Stream::step_outputs(const Tensors& inputs) const { return feed(*state_, inputs, true); }

Tensors Stream::chunk_outputs(const Tensors& inputs) const { return feed(*state_, inputs, false); }

std::int64_t Stream::batch_size() const { return state_->batch; }

Tensors Stream::states() const { return states(all_rows(state_->batch)); }

Tensors Stream::states(const std::vector<std::int64_t>& rows) const {
  check_rows(rows, state_->batch);
  Tensors result;
  for (const Memory& memory : state_->memories) {
    for (const Tensor& state : memory.states) result.push_back(own_host_copy(rows_of(state, rows)));
  }
  result.set_names(state_->plan->state_names);
  return result;
}

void Stream::set_states(const Tensors& states) const {
  const StreamPlan& plan = *state_->plan;
  const Tensors given = arranged(states, plan.state_names, "state");
  const auto is_given = [](const Tensor& x) { return x.defined(); };
  const auto first = std::find_if(given.begin(), given.end(), is_given);
  if (first == given.end()) return;

  std::int64_t batch = state_->batch;
  if ((batch == 0 || std::all_of(given.begin(), given.end(), is_given)) && first->rank() > 0) {
    batch = first->shape().front();
  }
  std::vector<Memory> memories =
      batch == state_->batch ? state_->memories : fresh_memories(plan, batch);
  put_states(plan, given, all_rows(batch), memories);
  state_->memories = std::move(memories);
  state_->batch = batch;
}

void Stream::set_states(const Tensors& states, const std::vector<std::int64_t>& rows) const {
  check_rows(rows, state_->batch);
  const StreamPlan& plan = *state_->plan;
  std::vector<Memory> memories = state_->memories;
  put_states(plan, arranged(states, plan.state_names, "state"), rows, memories);
  state_->memories = std::move(memories);
}

void Stream::reset_states() const {
  state_->memories = fresh_memories(*state_->plan, 0);
  state_->batch = 0;
}

void Stream::reset_states(const std::vector<std::int64_t>& rows) const {
  if (state_->batch == 0) return;
  check_rows(rows, state_->batch);
  const std::vector<Memory> fresh = fresh_memories(*state_->plan, state_->batch);
  std::vector<Memory> memories = state_->memories;
  for (std::size_t i = 0; i < memories.size(); ++i) {
    Memory& memory = memories[i];
    for (std::size_t s = 0; s < memory.states.size(); ++s) {
      memory.states[s] = with_rows(memory.states[s], rows, rows_of(fresh[i].states[s], rows));
    }
    if (memory.output.defined()) {
      memory.output = with_rows(memory.output, rows, rows_of(fresh[i].output, rows));
    }
    memory.waiting.resize(fresh[i].waiting.size());
    for (const std::int64_t row : rows) {
      if (!memory.waiting.empty()) memory.waiting[row] = true;
    }
  }
  state_->memories = std::move(memories);
}

Stream Stream::clone() const {
  Stream twin = *this;
  twin.state_ = Shared<StreamState>(*state_);
  return twin;
}

}  // namespace cornu
