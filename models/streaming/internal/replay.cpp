#include <cornu/models/streaming/internal/replay.h>

#include <algorithm>
#include <bit>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu::internal {

namespace {

bool are_alike(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype();
}

std::vector<std::int64_t> sizes_up_to(std::int64_t largest) {
  std::vector<std::int64_t> sizes = {largest};
  for (auto size = std::bit_floor(static_cast<std::uint64_t>(largest - 1)); size > 0; size /= 2) {
    sizes.push_back(static_cast<std::int64_t>(size));
  }
  return sizes;
}

/// The place in `sizes` of the largest that is at most `limit`.
std::size_t largest_within(const std::vector<std::int64_t>& sizes, std::int64_t limit) {
  return std::find_if(sizes.begin(), sizes.end(), [&](auto size) { return size <= limit; }) -
         sizes.begin();
}

View part_of(View view, bool is_sequence, ChunkSize first, ChunkSize size) {
  std::int64_t offset = first.rows * view.strides[0];
  view.shape[0] = size.rows;
  if (is_sequence) {
    offset += first.steps * view.strides[1];
    view.shape[1] = size.steps;
  }
  view.data = view.as<std::byte>() + offset * static_cast<std::int64_t>(size_of(view.dtype));
  return view;
}

[[noreturn]] void refuse_to_prepare(const Layer& model, const std::string& reason) {
  fail<UnsupportedError>("{} cannot be prepared for real time: {}", LayerAccess::label(model),
                         reason);
}

Tensors zero_inputs(const StreamPlan& stream, const Layer& model, ChunkSize size) {
  Tensors inputs;
  for (std::size_t i = 0; i < stream.inputs.size(); ++i) {
    const auto& [declared, dtype] = stream.inputs[i].spec;
    Shape shape = declared.with(0, size.rows);
    if (stream.inputs[i].is_sequence) shape[1] = size.steps;
    if (shape.count() < 0 || dtype == DType::string) {
      refuse_to_prepare(model, text("the input \"{}\" is {} of shape {}.\nGive it numbers, with a "
                                    "fixed size on every axis but those of the batch and of time.",
                                    stream.input_names[i], dtype, declared));
    }
    inputs.push_back(zeros(shape, dtype));
  }
  return inputs;
}

/// Runs the plan once, so that it has all the memory that it will need.
std::unique_ptr<Plan> rehearsed(RecordedCall call, const Tensors& inputs, const Layer& model) {
  if (!call.plan->refusal().empty()) {
    refuse_to_prepare(model, text("it {}.\nChange that, or use the stream without prepare.",
                                  call.plan->refusal()));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) call.plan->set_input(i, view_of(inputs[i]));
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    call.plan->set_output(i, view_of(call.outputs[i]).data);
  }
  call.plan->rehearse();
  return std::move(call.plan);
}

Tensors arguments_for(const StreamPlan& stream, const Tensors& inputs,
                      const std::vector<Memory>& memories, std::int64_t rows, bool starting) {
  Tensors all = inputs;
  all.set_names({});
  for (const Tensor& state : flattened(memories)) all.push_back(state);
  for (const StreamPlan::Call& call : stream.calls) {
    if (starting && call.takes_initial_state) all.push_back(ones({rows}, DType::bool_));
  }
  return all;
}

}  // namespace

RecordedCall record_chunk(const StreamPlan& stream, const Tensors& inputs,
                          const std::vector<Memory>& memories, ChunkSize size, bool starting,
                          PlanUse use) {
  const BackendScope on_host(host_backend());
  const Tensors before = flattened(memories);
  const auto body = [&](const Tensors& all) {
    Tensors x;
    for (const StreamPlan::Input& input : stream.inputs) {
      x.push_back(cast(all[x.size()], input.spec.dtype));
    }
    std::vector<Memory> now = memories;
    unflatten(std::span(all).subspan(x.size()), now);
    std::size_t next = x.size() + before.size();
    for (std::size_t i = 0; i < now.size(); ++i) {
      const bool waits = starting && stream.calls[i].takes_initial_state;
      now[i].waiting.assign(waits ? size.rows : 0, true);
      if (waits) now[i].waiting_rows = all[next++];
    }
    Tensors results = run_plan(stream, x, size.steps, now);
    results.set_names({});
    const Tensors after = flattened(now);
    if (!std::equal(before.begin(), before.end(), after.begin(), after.end(), are_alike)) {
      abandon_plan("changes the shape or the dtype of a state");
    }
    results.insert(results.end(), after.begin(), after.end());
    return results;
  };
  return record_plan(arguments_for(stream, inputs, memories, size.rows, starting), use, body);
}

void connect(Plan& plan, const StreamPlan& stream, const StateBank& bank, int generation,
             std::int64_t row) {
  const int next = bank.after(generation);
  for (std::size_t i = 0; i < bank.size(); ++i) {
    plan.set_input(stream.inputs.size() + i, bank.at(i, generation, row));
    plan.set_output(stream.output_is_sequence.size() + i, bank.at(i, next, row));
  }
}

Preparation::Preparation(const StreamPlan& stream, const Layer& model, ChunkSize largest)
    : row_sizes_(sizes_up_to(largest.rows)), step_sizes_(sizes_up_to(largest.steps)) {
  if (model.backend() != &host_backend()) {
    refuse_to_prepare(model, "it is on a GPU.\nMove it with to(\"cpu\") first.");
  }
  const BackendScope on_host(host_backend());
  // A layer's first call may set up what its later ones only use.
  std::vector<Memory> first = fresh_memories(stream, 1);
  run_plan(stream, zero_inputs(stream, model, {1, 1}), 1, first);

  const auto start = [&](const Tensors& /*none*/) { return flattened(fresh_memories(stream, 1)); };
  start_ = rehearsed(record_plan({}, PlanUse::requested, start), {}, model);
  const bool has_starts = std::any_of(stream.calls.begin(), stream.calls.end(),
                                      [](const auto& call) { return call.takes_initial_state; });
  for (const bool starting : {false, true}) {
    if (starting && !has_starts) break;
    for (const std::int64_t rows : row_sizes_) {
      const std::vector<Memory> memories = fresh_memories(stream, rows);
      for (const std::int64_t steps : step_sizes_) {
        const Tensors x = zero_inputs(stream, model, {rows, steps});
        plans_.push_back(rehearsed(
            record_chunk(stream, x, memories, {rows, steps}, starting, PlanUse::requested),
            arguments_for(stream, x, memories, rows, starting), model));
        plans_.back()->reserve_conversions(x.size(), stream.output_is_sequence.size());
        for (std::size_t i = 0; i < stream.output_is_sequence.size(); ++i) {
          if (plans_.back()->output_spec(i).shape != output_shape(stream, i, {rows, steps})) {
            refuse_to_prepare(model, text("its output {} does not have a row for each row.", i));
          }
        }
      }
    }
  }
}

bool Preparation::is_current() const {
  // Plans of one kind depend on the same things, and those of rows that start on all of them.
  return start_->is_current() && plans_.back()->is_current();
}

Shape Preparation::output_shape(const StreamPlan& stream, std::size_t index, ChunkSize size) const {
  Shape shape = plans_.front()->output_spec(index).shape.with(0, size.rows);
  if (stream.output_is_sequence[index]) shape[1] = size.steps;
  return shape;
}

void Preparation::start(const StateBank& bank, std::int64_t row) const {
  for (std::size_t i = 0; i < bank.size(); ++i)
    start_->set_output(i, bank.at(i, bank.current(), row));
  start_->run();
  for (std::size_t list = 0; list < bank.waiting_lists(); ++list) *bank.waiting(list, row) = true;
}

void Preparation::run(const StreamPlan& stream, StateBank& bank, std::span<const View> inputs,
                      std::span<const View> outputs, ChunkSize size) const {
  int generation = bank.current();
  for (ChunkSize first{0, 0}, part{}; first.rows < size.rows; first.rows += part.rows) {
    const std::size_t rows = largest_within(row_sizes_, size.rows - first.rows);
    generation = bank.current();
    for (first.steps = 0; first.steps < size.steps; first.steps += part.steps) {
      const std::size_t steps = largest_within(step_sizes_, size.steps - first.steps);
      part = {row_sizes_[rows], step_sizes_[steps]};
      const bool starting = first.steps == 0 && bank.any_waits(first.rows, part.rows);
      Plan& plan = *plans_[place_of(starting, rows, steps)];
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        plan.set_input(i, part_of(inputs[i], stream.inputs[i].is_sequence, first, part));
      }
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        const auto is_same = [&](const View& input) { return input.data == outputs[i].data; };
        plan.set_output(i, part_of(outputs[i], stream.output_is_sequence[i], first, part),
                        std::any_of(inputs.begin(), inputs.end(), is_same));
      }
      connect(plan, stream, bank, generation, first.rows);
      for (std::size_t list = 0; starting && list < bank.waiting_lists(); ++list) {
        plan.set_input(inputs.size() + bank.size() + list, bank.waiting(list, first.rows));
      }
      plan.run();
      generation = bank.after(generation);
    }
  }
  bank.commit(generation);
}

}  // namespace cornu::internal
