#include <cornu/models/streaming/stream.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <numeric>
#include <span>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/models/streaming/internal/stream_state.h>

namespace cornu {

using namespace internal;

namespace {

using Rows = std::span<const std::int64_t>;

void check_rows(Rows rows, std::int64_t batch) {
  for (const std::int64_t row : rows) {
    if (row >= 0 && row < batch) continue;
    fail<IndexError>("This stream has {} rows, so it has no row {}.{}", batch, row,
                     batch == 0 ? " The first call, or set_states, gives it its rows." : "");
  }
}

std::vector<std::int64_t> all_rows(std::int64_t batch) {
  std::vector<std::int64_t> rows(batch);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Tensor rows_of(const Tensor& x, Rows rows) {
  return rows.empty() ? x[Slice{0, 0}] : take(x, Tensor(rows), 0);
}

/// A copy of `x` whose `rows` are those of `values`, in turn.
Tensor with_rows(const Tensor& x, Rows rows, const Tensor& values) {
  Tensor result = x.clone();
  const Tensor source = stop_gradient(values).to(x.device());
  for (std::size_t i = 0; i < rows.size(); ++i) result[rows[i]].assign(source[i]);
  return result;
}

/// `states` has a place for each of the plan's.
void put_states(const StreamPlan& plan, const Tensors& states, Rows rows,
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

void restart(StreamState& stream, Rows rows) {
  if (stream.preparation) {
    const ContextScope alone(capped_context(1));
    const Preparation& preparation = stream.current_preparation();
    const StateBank& bank = stream.banked(stream.batch);
    for (const std::int64_t row : rows) preparation.start(bank, row);
    return;
  }
  const std::vector<Memory> fresh = fresh_memories(*stream.plan, stream.batch);
  std::vector<Memory> memories = stream.remembered();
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
  stream.remember(std::move(memories), stream.batch);
}

}  // namespace

Stream::Stream(const Model& model, const StreamOptions& options) {
  state_->model = model;
  state_->backend = model.backend();
  state_->plan = std::make_shared<const StreamPlan>(plan_stream(model, options));
}

void Stream::prepare(std::int64_t max_batch, std::int64_t max_steps) const {
  if (max_batch < 1 || max_steps < 1) {
    fail("prepare needs max_batch and max_steps of 1 or more, but got {} and {}.", max_batch,
         max_steps);
  }
  state_->prepare({max_batch, max_steps});
}

std::int64_t Stream::batch_size() const { return state_->batch; }

Tensors Stream::states() const { return states(all_rows(state_->batch)); }

Tensors Stream::states(const std::vector<std::int64_t>& rows) const {
  check_rows(rows, state_->batch);
  Tensors result;
  for (const Memory& memory : state_->remembered()) {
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
      batch == state_->batch ? state_->remembered() : fresh_memories(plan, batch);
  put_states(plan, given, all_rows(batch), memories);
  state_->remember(std::move(memories), batch);
}

void Stream::set_states(const Tensors& states, const std::vector<std::int64_t>& rows) const {
  check_rows(rows, state_->batch);
  const StreamPlan& plan = *state_->plan;
  std::vector<Memory> memories = state_->remembered();
  put_states(plan, arranged(states, plan.state_names, "state"), rows, memories);
  state_->remember(std::move(memories), state_->batch);
}

void Stream::reset_states() const { state_->batch = 0; }

void Stream::reset_states(std::initializer_list<Integer> rows) const {
  if (state_->batch == 0) return;
  for (const std::int64_t row : rows) check_rows({&row, 1}, state_->batch);
  for (const std::int64_t row : rows) restart(*state_, {&row, 1});
}

void Stream::reset_states(const std::vector<std::int64_t>& rows) const {
  if (state_->batch == 0) return;
  check_rows(rows, state_->batch);
  restart(*state_, rows);
}

Stream Stream::clone() const {
  Stream twin = *this;
  twin.state_ = Shared<StreamState>();
  StreamState& copy = *twin.state_;
  copy.model = state_->model;
  copy.backend = state_->backend;
  copy.plan = state_->plan;
  copy.remember(state_->remembered(), state_->batch);
  if (state_->preparation) copy.prepare(state_->preparation->largest());
  return twin;
}

}  // namespace cornu
