#include <cornu/framework/internal/plan/recording.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/ops/creation.h>

namespace cornu::internal {

namespace {

using Slot = Transcript::Slot;
using Use = Transcript::Use;

/// A step takes about a kilobyte, and a long unrolled sequence has very many.
constexpr std::size_t kMostImplicitSteps = 4096, kMostSteps = 1 << 18;
constexpr const char* kReadsWrapped = "reads a tensor that wraps the program's memory";

}  // namespace

std::size_t Recording::slot_of(Storage& storage) {
  const auto [found, is_new] = slots_.try_emplace(&storage, transcript_.slots.size());
  if (!is_new) return found->second;
  const std::shared_ptr<Storage> owner = storage.shared_from_this();
  transcript_.slots.push_back(
      {.storage = owner, .constant = owner, .start = storage.data, .bytes = storage.bytes});
  return found->second;
}

void Recording::add_result(Storage& storage) {
  if (!is_abandoned()) transcript_.slots[slot_of(storage)].is_result = true;
}

void Recording::add_state(Storage& storage) {
  if (is_abandoned()) return;
  Slot& slot = transcript_.slots[slot_of(storage)];
  slot.constant = nullptr;
  slot.state = storage.shared_from_this();
}

Use Recording::use_of(View& view) {
  depend_on(*view.storage);
  const std::size_t index = slot_of(*view.storage);
  const auto* start = static_cast<const std::byte*>(transcript_.slots[index].start);
  return {&view, index, view.as<std::byte>() - start};
}

void Recording::depend_on(Storage& storage) {
  if (is_abandoned()) return;
  const Slot& slot = transcript_.slots[slot_of(storage)];
  if (slot.constant && !slot.is_result) watch({slot.constant, &storage.version});
}

void Recording::watch(const Revision& revision) {
  if (watched_.insert(revision.get()).second) transcript_.watches.push_back({revision, *revision});
}

void Recording::add_input(const Tensor& x) {
  const std::size_t index = slot_of(*impl(x).storage);
  transcript_.slots[index].constant = nullptr;
  transcript_.slots[index].is_input = true;
  transcript_.inputs.push_back({{x.shape(), x.dtype()}, index});
}

Tensor Recording::add_output(const Tensor& y) {
  Tensor output = untracked_view(y, impl(y).layout);
  if (is_placeholder(y) || y.dtype() == DType::string) abandon("gives no numbers");
  if (&backend_of(y) != &host_backend()) abandon("runs on a GPU");
  if (is_abandoned()) return output;

  std::size_t index = slot_of(*impl(y).storage);
  const Slot& slot = transcript_.slots[index];
  const auto is_taken = [&](const Transcript::Port& port) { return port.slot == index; };
  const bool is_whole = y.is_contiguous() && y.size() * size_of(y.dtype()) == slot.bytes;
  if (!slot.is_result || slot.constant || !is_whole ||
      std::any_of(transcript_.outputs.begin(), transcript_.outputs.end(), is_taken)) {
    output = copy(output);
    if (is_abandoned()) return output;
    index = slot_of(*impl(output).storage);
    transcript_.slots[index].constant = nullptr;  // So that a replay fills it all the same.
  }
  transcript_.outputs.push_back({{y.shape(), y.dtype()}, index});
  return output;
}

void Recording::keep(std::unique_ptr<PlanStep> step) {
  if (is_abandoned()) return;
  if (transcript_.calls.size() == (is_explicit_ ? kMostSteps : kMostImplicitSteps)) {
    return abandon("has too many ops");
  }
  Transcript::Call call{std::move(step), thread_context().most_threads};
  std::vector<Slot>& slots = transcript_.slots;
  bool varies = false;
  for (View* view : call.step->writes) {
    // Values on their way to the program, which `host_read` has allowed.
    if (view->storage == nullptr) return;
    const Slot& slot = slots[call.writes.emplace_back(use_of(*view)).slot];
    if (!slot.is_result && !slot.state) return abandon("overwrites a tensor");
    // The values that were read are gone, so a replay must make them again. And a call that is run
    // again writes all its results again.
    varies = varies || slot.was_read || !slot.constant;
  }
  for (View* view : call.step->reads) {
    if (view->storage == nullptr || view->storage->borrowed) return abandon(kReadsWrapped);
    Slot& slot = slots[call.reads.emplace_back(use_of(*view)).slot];
    slot.was_read = true;
    varies = varies || !slot.constant;
  }
  for (const Use& use : call.writes) {
    if (varies) slots[use.slot].constant = nullptr;
  }
  transcript_.calls.push_back(std::move(call));
}

void Recording::host_read(Storage& storage) {
  if (storage.borrowed) return abandon(kReadsWrapped);
  depend_on(storage);
  if (!is_abandoned() && !transcript_.slots[slot_of(storage)].constant) {
    abandon("reads tensor values on the host");
  }
}

void Recording::abandon(std::string_view deed) {
  if (!is_abandoned()) transcript_.refusal = deed;
  transcript_.calls.clear();
  transcript_.slots.clear();
  slots_.clear();
  if (thread_context().recording != this) return;
  thread_context().recording = nullptr;
  thread_context().own_kernels = false;
}

bool Recording::has_kept_values() const {
  std::vector<long> owners(transcript_.slots.size());
  for (const auto* ports : {&transcript_.inputs, &transcript_.outputs}) {
    for (const Transcript::Port& port : *ports) ++owners[port.slot];
  }
  for (std::size_t i = 0; i < owners.size(); ++i) {
    const Slot& slot = transcript_.slots[i];
    const bool is_held = slot.storage.use_count() > owners[i] + (slot.constant ? 1 : 0);
    if (is_held && (slot.is_result || slot.is_input)) return true;
  }
  return false;
}

Transcript Recording::finish() && {
  if (!is_abandoned() && has_kept_values()) abandon("keeps a value from one call to the next");
  if (!is_abandoned()) simplify(transcript_);
  // With no plan there is no reason to keep tensors alive, or to try again as they change.
  if (is_abandoned()) transcript_.watches.clear();
  return std::move(transcript_);
}

}  // namespace cornu::internal
