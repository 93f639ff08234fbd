// A stream's steps and chunks: from a plan where there is one, and op by op otherwise.

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_call.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/models/inference/internal/buffer_views.h>
#include <cornu/models/streaming/internal/stream_state.h>

namespace cornu {

using namespace internal;

namespace {

using Advice = PlanShelf::Advice;

/// One call of a stream. It changes nothing in the stream unless it succeeds.
class Feeding {
 public:
  Feeding(StreamState& stream, std::span<const InputBuffer> inputs, bool one_step)
      : stream_(stream),
        plan_(*stream.plan),
        inputs_(inputs),
        one_step_(one_step),
        threads_(capped_context(LayerAccess::state(*stream.model).max_threads)) {
    if (stream.model->backend() != stream.backend) {
      fail<StateError>("{} has moved to another device since this stream was made. Make a new one.",
                       LayerAccess::label(*stream.model));
    }
    check_count(inputs.size(), plan_.input_names, "input");
    for (std::size_t i = 0; i < inputs.size(); ++i) check_input(i);
    size_ = {common_size(0), one_step ? 1 : common_size(1)};
    if (stream.batch != 0 && size_.rows != stream.batch) {
      fail<ShapeError>(
          "This stream keeps the states of {} rows, but got a batch of {}.\n"
          "Call reset_states() to start afresh at that size, or set_states to go on with some "
          "rows.",
          stream.batch, size_.rows);
    }
  }

  Tensors outputs() {
    const Advice advice = look_for_plan(PlanUse::implicit);
    if (advice == Advice::call) return commit(call());
    if (advice == Advice::record) return commit(record(PlanUse::implicit));
    Plan& plan = *entry_->plan;
    Tensors results;
    for (std::size_t i = 0; i < output_count(); ++i) {
      const auto& [shape, dtype] = plan.output_spec(i);
      results.push_back(uninitialized(as_given(i, shape), dtype, host_backend()));
      plan.set_output(i, impl(results.back()).storage->data);
    }
    results.set_names(plan_.output_names);
    replay(&Plan::run);
    return results;
  }

  void write_to(std::span<const OutputBuffer> buffers) {
    check_output_count(buffers.size(), output_count(), caller());
    const auto suits = [](const OutputBuffer& buffer) { return suits_plans(buffer); };
    const bool buffers_suit = std::all_of(buffers.begin(), buffers.end(), suits);
    if (stream_.preparation && may_replay()) return run_prepared(buffers, buffers_suit);

    const Advice advice = buffers_suit ? look_for_plan(PlanUse::requested) : Advice::call;
    if (advice != Advice::replay) {
      Outcome outcome = advice == Advice::call ? call() : record(PlanUse::requested);
      if (advice == Advice::call || !entry_->plan->refusal().empty()) {
        store(outcome.outputs, buffers, caller());
        commit(std::move(outcome));
        return;
      }
    }
    Plan& plan = *entry_->plan;
    view_outputs(buffers, [&](std::size_t i) { return plan.output_spec(i).shape; });
    for (std::size_t i = 0; i < output_count(); ++i) {
      const View& output = stream_.outputs[i];
      const auto meets = [&](const View& input) { return overlap(input, output); };
      plan.set_output(i, output, std::any_of(stream_.inputs.begin(), stream_.inputs.end(), meets));
    }
    // A plan's first run gathers its scratch memory, so that the next call finds all it needs.
    replay(advice == Advice::replay ? &Plan::run : &Plan::rehearse);
  }

 private:
  struct Outcome {
    Tensors outputs;
    std::vector<Memory> memories;
  };

  std::size_t output_count() const { return plan_.output_is_sequence.size(); }
  std::string_view caller() const { return one_step_ ? "step_into" : "chunk_into"; }
  /// The shape that the caller knows an output by.
  Shape as_given(std::size_t output, const Shape& shape) const {
    return one_step_ && plan_.output_is_sequence[output] ? shape.without(1) : shape;
  }
  View with_time_axis(View view, bool is_sequence) const {
    if (!one_step_ || !is_sequence) return view;
    view.shape = view.shape.inserted(1, 1);
    view.strides = view.strides.inserted(1, 0);
    return view;
  }

  void check_input(std::size_t index) const {
    const InputBuffer& x = inputs_[index];
    const StreamPlan::Input& input = plan_.inputs[index];
    const std::string& name = plan_.input_names[index];
    if (x.tensor().defined() ? x.tensor().is_symbolic() : x.pointer() == nullptr) {
      fail("A stream needs data for the input \"{}\" at every call.", name);
    }
    Shape wanted = input.spec.shape.with(0, kAnySize);
    if (input.is_sequence) wanted = one_step_ ? wanted.without(1) : wanted.with(1, kAnySize);
    const auto fits = [](std::int64_t size, std::int64_t declared) {
      return size > 0 && (declared == kAnySize || size == declared);
    };
    if (!std::equal(x.shape().begin(), x.shape().end(), wanted.begin(), wanted.end(), fits)) {
      fail<ShapeError>(
          "{} needs the shape {} for the {}input \"{}\", with no size of 0, but got {}.\n"
          "A sequence is (batch, steps, ...) for chunk, and lacks its steps for step.",
          one_step_ ? "step" : "chunk", wanted, input.is_sequence ? "" : "side ", name, x.shape());
    }
  }

  /// The one size that the inputs have on `axis`: all of them for the batch, and the sequences for
  /// time.
  std::int64_t common_size(int axis) const {
    std::int64_t size = 0;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (axis == 1 && !plan_.inputs[i].is_sequence) continue;
      const std::int64_t own = inputs_[i].shape()[axis];
      if (size != 0 && own != size) {
        fail<ShapeError>(
            "A stream needs inputs with equally many {}, but \"{}\" has {} and not {}.",
            axis == 0 ? "rows" : "steps", plan_.input_names[i], own, size);
      }
      size = own;
    }
    return size;
  }

  /// The inputs, with their time axes.
  Tensors tensors() const {
    Tensors all = tensors_of(inputs_);
    for (std::size_t i = 0; one_step_ && i < all.size(); ++i) {
      if (!plan_.inputs[i].is_sequence) continue;
      const Tensor mask = all[i].mask();
      all[i] = expand_dims(all[i], 1).with_mask(mask.defined() ? expand_dims(mask, 1) : mask);
    }
    return all;
  }

  Outcome outcome_of(Tensors outputs, std::vector<Memory> memories) const {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      Tensor& y = outputs[i];
      y = own_host_copy(one_step_ && plan_.output_is_sequence[i] ? y[{kAll, 0}] : y);
    }
    outputs.set_names(plan_.output_names);
    return {std::move(outputs), std::move(memories)};
  }

  Outcome call() const {
    Tensors x = tensors();
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] = cast(x[i], plan_.inputs[i].spec.dtype).with_mask(x[i].mask());
    }
    std::vector<Memory> memories = stream_.remembered(size_.rows);
    Tensors outputs = run_plan(plan_, x, size_.steps, memories);
    return outcome_of(std::move(outputs), std::move(memories));
  }

  Outcome record(PlanUse use) {
    std::vector<Memory> memories = stream_.remembered();
    RecordedCall recorded = record_chunk(plan_, tensors(), memories, size_, false, use);
    entry_->plan = std::move(recorded.plan);
    unflatten(std::span(recorded.outputs).subspan(output_count()), memories);
    recorded.outputs.resize(output_count());
    return outcome_of(std::move(recorded.outputs), std::move(memories));
  }

  Tensors commit(Outcome outcome) {
    stream_.remember(std::move(outcome.memories), size_.rows);
    return std::move(outcome.outputs);
  }

  /// False if an input does not suit a plan.
  bool view_inputs() {
    stream_.inputs.clear();
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const InputBuffer& x = inputs_[i];
      if (!suits_plans(x) || (x.tensor().defined() && x.tensor().mask().defined())) return false;
      stream_.inputs.push_back(with_time_axis(view_to_read(x), plan_.inputs[i].is_sequence));
    }
    return true;
  }

  template <class ShapeOf>
  void view_outputs(std::span<const OutputBuffer> buffers, const ShapeOf& shape_of) {
    std::vector<View>& views = stream_.outputs;
    views.clear();
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      check_output(buffers[i], as_given(i, shape_of(i)), i, caller());
      views.push_back(with_time_axis(view_to_write(buffers[i]), plan_.output_is_sequence[i]));
      for (std::size_t j = 0; j < i; ++j) require_apart(views[j], views[i], caller());
    }
  }

  bool is_starting() const {
    if (stream_.batch == 0) return true;
    return stream_.is_banked ? stream_.bank->any_waits(0, stream_.batch)
                             : std::any_of(stream_.memories.begin(), stream_.memories.end(),
                                           [](const Memory& memory) { return memory.waits(); });
  }

  Advice look_for_plan(PlanUse use) {
    if (stream_.backend != &host_backend() || is_starting() || !may_replay() ||
        LayerCall::in_progress() || !view_inputs()) {
      return Advice::call;
    }
    const PlanShelf::Finding found = stream_.shelf.find(stream_.inputs, use);
    entry_ = &found.entry;
    return found.advice;
  }

  /// A kernel's error does not say which layer it is about, so the layers are asked.
  template <class Run>
  void with_layers_errors(const Run& run) {
    try {
      run();
    } catch (const Error&) {
      call();
      throw;
    }
  }

  void replay(void (Plan::*run)()) {
    Plan& plan = *entry_->plan;
    StateBank& bank = stream_.banked(size_.rows);
    with_layers_errors([&] {
      for (std::size_t i = 0; i < inputs_.size(); ++i) plan.set_input(i, stream_.inputs[i]);
      connect(plan, plan_, bank, bank.current(), 0);
      (plan.*run)();
    });
    bank.commit(bank.after(bank.current()));
  }

  /// A prepared stream cuts a chunk into parts, so it could overwrite what it has yet to read.
  void refuse_partial_overlap() const {
    for (std::size_t i = 0; i < output_count(); ++i) {
      for (std::size_t j = 0; j < inputs_.size(); ++j) {
        const View &y = stream_.outputs[i], &x = stream_.inputs[j];
        const bool is_same = x.data == y.data && x.dtype == y.dtype && x.shape == y.shape &&
                             x.strides == y.strides && plan_.inputs[j].is_sequence &&
                             plan_.output_is_sequence[i];
        if (is_same || !overlap(x, y)) continue;
        fail(
            "{} got an output that overlaps the input \"{}\". On a prepared stream, use other "
            "memory, or the very same buffer for two sequences of one shape.",
            caller(), plan_.input_names[j]);
      }
    }
  }

  void run_prepared(std::span<const OutputBuffer> buffers, bool buffers_suit) {
    if (!view_inputs() || !buffers_suit) {
      fail<UnsupportedError>(
          "On a prepared stream, {} takes numbers on the CPU, with no mask attached. Let a Masking "
          "layer or mask_zero make the mask.",
          caller());
    }
    const Preparation& preparation = stream_.current_preparation();
    if (size_.rows > preparation.largest().rows) {
      fail<ShapeError>("This stream is prepared for {} rows, but got {}. Prepare it for more.",
                       preparation.largest().rows, size_.rows);
    }
    view_outputs(buffers, [&](std::size_t i) { return preparation.output_shape(plan_, i, size_); });
    refuse_partial_overlap();

    const ContextScope alone(capped_context(1));
    StateBank& bank = stream_.banked(size_.rows);
    for (std::int64_t row = stream_.batch; row < size_.rows; ++row) preparation.start(bank, row);
    with_layers_errors(
        [&] { preparation.run(plan_, bank, stream_.inputs, stream_.outputs, size_); });
    stream_.batch = size_.rows;
  }

  StreamState& stream_;
  const StreamPlan& plan_;
  std::span<const InputBuffer> inputs_;
  bool one_step_;
  ContextScope threads_;
  ChunkSize size_ = {};
  PlanShelf::Entry* entry_ = nullptr;
};

Tensors feed(StreamState& stream, const Tensors& given, bool one_step) {
  const Tensors inputs = arranged(given, stream.plan->input_names, "input");
  const std::vector<InputBuffer> buffers(inputs.begin(), inputs.end());
  return Feeding(stream, buffers, one_step).outputs();
}

void require_one_output(const StreamState& stream, const char* method) {
  const std::size_t count = stream.plan->output_is_sequence.size();
  if (count == 1) return;
  fail("{} has {} outputs. Call {}_outputs to get them.", LayerAccess::label(*stream.model), count,
       method);
}

}  // namespace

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

void Stream::step_into(const InputBuffers& inputs, const OutputBuffers& outputs) const {
  Feeding(*state_, inputs.all(), true).write_to(outputs.all());
}

void Stream::chunk_into(const InputBuffers& inputs, const OutputBuffers& outputs) const {
  Feeding(*state_, inputs.all(), false).write_to(outputs.all());
}

}  // namespace cornu
