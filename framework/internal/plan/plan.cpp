#include <cornu/framework/internal/plan/plan.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/plan/recording.h>
#include <cornu/framework/ops/creation.h>

namespace cornu::internal {

namespace {

/// A call that needs more takes so long that a plan would save nothing.
constexpr std::size_t kMostImplicitBytes = std::size_t{16} << 20;

bool lies_as(const View& view, const Spec& spec) {
  return view.dtype == spec.dtype && is_contiguous(view.shape, view.strides);
}

std::size_t computed_constant_bytes(const Transcript& transcript) {
  std::size_t bytes = 0;
  for (const Transcript::Slot& slot : transcript.slots) {
    if (slot.is_result && slot.constant) bytes += slot.bytes;
  }
  return bytes;
}

}  // namespace

Plan::Plan(Transcript transcript, PlanUse use)
    : use_(use), refusal_(transcript.refusal), scratch_(host_backend()) {
  if (!refusal_.empty()) return;
  const ArenaLayout layout = lay_out(transcript);
  if (use == PlanUse::implicit &&
      layout.bytes + computed_constant_bytes(transcript) > kMostImplicitBytes) {
    refusal_ = "is too large to gain by it";
    return;
  }
  arena_ = std::make_unique<Storage>(host_backend(), layout.bytes);
  watches_ = std::move(transcript.watches);
  bind(transcript, layout);
}

void Plan::bind(Transcript& transcript, const ArenaLayout& layout) {
  std::vector<Port*> port_of(transcript.slots.size());
  const auto make_ports = [&](const std::vector<Transcript::Port>& from, std::vector<Port>& ports) {
    ports.reserve(from.size());
    for (const auto& [spec, slot] : from) port_of[slot] = &ports.emplace_back(Port{spec});
  };
  make_ports(transcript.inputs, inputs_);
  make_ports(transcript.outputs, outputs_);

  std::vector<PackedCache*> front_of(transcript.slots.size());
  const auto bind_view = [&](const Transcript::Use& use) {
    const std::shared_ptr<Storage>& constant = transcript.slots[use.slot].constant;
    if (constant && front_of[use.slot] == nullptr) {
      constants_.push_back(constant);
      front_of[use.slot] = &fronts_.emplace_back(&constant->cache);
    }
    use.view->storage = nullptr;
    use.view->cache = front_of[use.slot];
    if (port_of[use.slot] != nullptr) {
      port_of[use.slot]->uses.push_back(use);
    } else if (!constant && !transcript.slots[use.slot].state) {
      use.view->data =
          static_cast<std::byte*>(arena_->data) + layout.offsets[use.slot] + use.offset;
    }
  };
  for (Transcript::Call& call : transcript.calls) {
    std::for_each(call.reads.begin(), call.reads.end(), bind_view);
    std::for_each(call.writes.begin(), call.writes.end(), bind_view);
  }
  calls_ = std::move(transcript.calls);
  for (const Transcript::Slot& slot : transcript.slots) {
    if (slot.state) states_.push_back(slot.state);
  }
}

bool Plan::is_current() const {
  return std::all_of(watches_.begin(), watches_.end(), [](const Transcript::Watch& watch) {
    return watch.revision->load(std::memory_order_acquire) == watch.value;
  });
}

void Plan::Port::point_at(void* data) {
  for (const Transcript::Use& use : uses) {
    use.view->data = static_cast<std::byte*>(data) + use.offset;
  }
}

View Plan::Port::staged(const Shape& like) {
  if (!staging) {
    const std::size_t bytes = spec.shape.count() * size_of(spec.dtype);
    staging = std::make_unique<Storage>(host_backend(), bytes);
    std::fill_n(static_cast<std::byte*>(staging->data), bytes, std::byte{});  // Maps its pages.
  }
  return {staging->data, spec.dtype, like, row_major(like)};
}

void Plan::set_input(std::size_t index, const void* data) {
  inputs_[index].point_at(const_cast<void*>(data));  // No step writes to an input.
}

void Plan::set_input(std::size_t index, const View& view) {
  Port& port = inputs_[index];
  if (port.uses.empty() || lies_as(view, port.spec)) return port.point_at(view.data);
  const View staged = port.staged(view.shape);
  const ContextScope scope(context());
  host_backend().copy(view, staged);
  port.point_at(staged.data);
}

void Plan::set_output(std::size_t index, void* data) {
  outputs_[index].destination.reset();
  outputs_[index].point_at(data);
}

void Plan::set_output(std::size_t index, const View& view, bool last) {
  Port& port = outputs_[index];
  if (port.uses.empty() || (!last && lies_as(view, port.spec))) return set_output(index, view.data);
  port.destination = view;
  port.point_at(port.staged(view.shape).data);
}

void Plan::reserve_conversions(std::size_t inputs, std::size_t outputs) {
  for (std::size_t i = 0; i < inputs; ++i) inputs_[i].staged({});
  for (std::size_t i = 0; i < outputs; ++i) outputs_[i].staged({});
}

ThreadContext Plan::context() {
  return {.most_threads = thread_context().most_threads,
          .own_kernels = use_ == PlanUse::requested,
          .scratch = &scratch_};
}

void Plan::rehearse() {
  std::vector<std::vector<std::byte>> saved;
  saved.reserve(states_.size());
  for (const std::shared_ptr<Storage>& state : states_) {
    const auto* const bytes = static_cast<const std::byte*>(state->data);
    saved.emplace_back(bytes, bytes + state->bytes);
  }
  run_steps(false);
  for (std::size_t i = 0; i < saved.size(); ++i) {
    std::copy(saved[i].begin(), saved[i].end(), static_cast<std::byte*>(states_[i]->data));
  }
}

void Plan::run_steps(bool with_effects) {
  const ContextScope scope(context());
  int& cap = thread_context().most_threads;
  const int callers_cap = cap;
  for (const Transcript::Call& call : calls_) {
    cap = call.most_threads;
    if (with_effects || !call.step->writes.empty()) call.step->run();
  }
  cap = callers_cap;
  for (Port& port : outputs_) {
    if (!port.destination) continue;
    host_backend().copy(port.staged(port.destination->shape), *port.destination);
  }
}

RecordedCall record_plan(const Tensors& inputs, PlanUse use,
                         const std::function<Tensors(const Tensors&)>& body) {
  Recording recording(use == PlanUse::requested);
  Tensors copies, outputs;
  for (const Tensor& input : inputs) recording.add_input(copies.emplace_back(copy(input)));
  {
    const ContextScope scope(ThreadContext{.most_threads = thread_context().most_threads,
                                           .own_kernels = use == PlanUse::requested,
                                           .recording = &recording});
    // Each under a name of its own, so that one that a layer keeps shows in its storage's count.
    Tensors arguments;
    for (const Tensor& x : copies) arguments.push_back(untracked_view(x, impl(x).layout));
    const Tensors results = body(arguments);
    for (const Tensor& result : results) outputs.push_back(recording.add_output(result));
    outputs.set_names(results.names());
  }
  auto plan = std::make_unique<Plan>(std::move(recording).finish(), use);
  if (!plan->refusal().empty()) {
    log_at(use == PlanUse::requested ? LogLevel::info : LogLevel::debug,
           "A call runs op by op, and not from a plan, as it {}.", plan->refusal());
  }
  return {std::move(outputs), std::move(plan)};
}

}  // namespace cornu::internal
