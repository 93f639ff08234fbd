#include <cornu/framework/internal/tape.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/source_watcher.h>
#include <cornu/framework/internal/step/trace.h>
#include <cornu/framework/ops/arithmetic.h>

namespace cornu::internal {

namespace {

thread_local std::vector<Tape*> recording;
thread_local SourceWatcher* waiting_watcher = nullptr;
thread_local int backward_passes = 0;

/// Tells the watcher, if there is one, when the pass has gone beyond the first use of each source.
class BackwardPass {
 public:
  template <class Records>
  BackwardPass(const Records& records, const std::vector<int>& source_slots)
      : watcher_(std::exchange(waiting_watcher, nullptr)) {
    if (watcher_ != nullptr) {
      // There are no more slots of sources than sources, and they come first.
      std::vector<std::size_t> first_use(source_slots.size(), records.size());
      for (std::size_t i = records.size(); i-- > 0;) {
        for (const int slot : records[i].input_slots) {
          if (slot >= 0 && slot < std::ssize(first_use)) first_use[slot] = i;
        }
      }
      open_.reserve(source_slots.size());
      for (const int slot : source_slots) open_.push_back({first_use[slot], open_.size(), slot});
      std::sort(open_.begin(), open_.end(),
                [](const Source& a, const Source& b) { return a.first_use < b.first_use; });
    }
    ++backward_passes;
  }
  BackwardPass(const BackwardPass&) = delete;
  BackwardPass& operator=(const BackwardPass&) = delete;
  ~BackwardPass() { --backward_passes; }

  void reached(std::size_t records_left, const Tensors& gradients) {
    for (; !open_.empty() && open_.back().first_use >= records_left; open_.pop_back())
      watcher_->on_final(open_.back().index, gradients[open_.back().slot]);
  }

 private:
  struct Source {
    std::size_t first_use, index;
    int slot;
  };

  SourceWatcher* watcher_;
  std::vector<Source> open_;
};

Spec spec_of(const Tensor& tensor) {
  return tensor.defined() ? Spec{tensor.shape(), tensor.dtype()} : Spec{};
}

}  // namespace

Tape::Tape(const Tensors& sources) {
  for (const Tensor& source : sources) {
    source_slots_.push_back(follows(source) ? slot_of(source, "grad") : new_slot(source));
  }
  source_slot_count_ = slot_count_;
  recording.push_back(this);
}

Tape::~Tape() { stop_recording(); }

void Tape::stop_recording() { std::erase(recording, this); }

bool Tape::follows(const Tensor& tensor) const {
  return tensor.defined() && slots_.contains(impl(tensor).id);
}

bool Tape::follows_any(const Tensors& tensors) const {
  return std::any_of(tensors.begin(), tensors.end(),
                     [&](const Tensor& tensor) { return follows(tensor); });
}

bool Tape::has_source(const Tensor& tensor) const {
  return follows(tensor) && slots_.at(impl(tensor).id).index < source_slot_count_;
}

int Tape::new_slot(const Tensor& tensor) {
  slots_[impl(tensor).id] = {slot_count_, version_of(tensor)};
  return slot_count_++;
}

int Tape::slot_of(const Tensor& tensor, std::string_view user) const {
  const auto found = tensor.defined() ? slots_.find(impl(tensor).id) : slots_.end();
  if (found == slots_.end()) return kNoSlot;
  if (found->second.version != version_of(tensor)) {
    fail<StateError>(
        "{} was given a tensor of shape {} that was overwritten while its gradient was being "
        "recorded. Overwrite a clone() of it instead.",
        user, tensor.shape());
  }
  return found->second.index;
}

void Tape::add(const std::shared_ptr<const Op>& op, const Tensors& inputs, const Tensors& outputs,
               const std::shared_ptr<SavedState>& saved) {
  const auto differentiable = [](const Tensor& output) { return is_floating(output.dtype()); };
  if (std::none_of(outputs.begin(), outputs.end(), differentiable)) return;

  Record record;
  record.op = op;
  if (profiling()) record.origin = profile_origin();
  Backward& call = record.call;
  call.saved = saved;
  const auto keep_if = [&](bool wanted, const Tensor& tensor) {
    if (!wanted || !tensor.defined()) return Tensor();
    record.kept.push_back({tensor, version_of(tensor)});
    return tensor;
  };
  for (const Tensor& input : inputs) {
    record.input_slots.push_back(slot_of(input, op->name()));
    call.wanted.push_back(record.input_slots.back() != kNoSlot);
    call.input_specs.push_back(spec_of(input));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i)
    call.inputs.push_back(keep_if(op->keeps_input(i, call.wanted), inputs[i]));
  for (const Tensor& output : outputs) {
    record.output_slots.push_back(differentiable(output) ? new_slot(output) : kNoSlot);
    call.output_specs.push_back(spec_of(output));
    call.outputs.push_back(keep_if(op->keeps_outputs(), output));
  }
  records_.push_back(std::move(record));
}

void Tape::propagate(Record& record, Tensors& gradients) {
  Backward& call = record.call;
  const Tensor* reached = nullptr;
  call.gradients.reserve(record.output_slots.size());
  for (const int slot : record.output_slots) {
    call.gradients.push_back(slot == kNoSlot ? Tensor() : std::exchange(gradients[slot], Tensor()));
    if (call.gradients.back().defined()) reached = &call.gradients.back();
  }
  if (reached == nullptr) return;

  for (const auto& [tensor, version] : record.kept) {
    if (version_of(tensor) != version) {
      fail<StateError>(
          "The gradient of {} needs a tensor of shape {} that has been overwritten since. "
          "Overwrite a clone() of it instead.",
          record.op->name(), tensor.shape());
    }
  }
  const BackendScope scope(backend_of(*reached));
  ProfileSpan span;
  if (profiling() && !is_placeholder(*reached))
    span.open_gradient(record.op->name(), record.origin, backend_of(*reached));
  const Tensors results = record.op->gradient(call);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!call.wanted[i] || !results[i].defined()) continue;
    Tensor& total = gradients[record.input_slots[i]];
    total = total.defined() ? total + results[i] : results[i];
  }
}

Tensors Tape::differentiate(const Tensor& value, const Tensor& gradient) {
  stop_recording();
  Tensors gradients;
  gradients.resize(slot_count_);
  if (const int slot = slot_of(value, "grad"); slot != kNoSlot) gradients[slot] = gradient;
  BackwardPass pass(records_, source_slots_);
  for (; !records_.empty(); records_.pop_back()) {
    pass.reached(records_.size(), gradients);
    propagate(records_.back(), gradients);
  }
  pass.reached(0, gradients);

  Tensors result;
  for (const int slot : source_slots_) result.push_back(gradients[slot]);
  return result;
}

SourceWatcher::SourceWatcher() { waiting_watcher = this; }

SourceWatcher::~SourceWatcher() { waiting_watcher = nullptr; }

bool in_backward_pass() { return backward_passes > 0; }

int tracking_depth(const Tensors& tensors) {
  // An outer tape counts even if it follows none of them, as it may follow their gradients.
  int depth = static_cast<int>(recording.size());
  while (depth > 0 && !recording[depth - 1]->follows_any(tensors)) --depth;
  return depth;
}

bool is_tracked(const Tensors& tensors) { return tracking_depth(tensors) > 0; }

int open_tapes() { return static_cast<int>(recording.size()); }

bool is_recorded(const Tensors& tensors) {
  return StepTrace::active() != nullptr || is_tracked(tensors);
}

bool is_source(const Tensor& tensor) {
  return std::any_of(recording.begin(), recording.end(),
                     [&](const Tape* tape) { return tape->has_source(tensor); });
}

void record(const std::shared_ptr<const Op>& op, const Tensors& inputs, const Tensors& outputs,
            const std::shared_ptr<SavedState>& saved) {
  for (Tape* tape : recording) {
    if (tape->follows_any(inputs)) tape->add(op, inputs, outputs, saved);
  }
  if (StepTrace* trace = StepTrace::active()) trace->add(*op, inputs, outputs);
}

}  // namespace cornu::internal
