#include <cornu/framework/internal/plan/shelf.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/profiling.h>
#include <cornu/framework/internal/step/trace.h>
#include <cornu/framework/internal/tape.h>

namespace cornu::internal {

namespace {

constexpr std::size_t kMostEntries = 8;

using Advice = PlanShelf::Advice;

Advice advice_on(PlanShelf::Entry& entry) {
  if (!entry.plan) return Advice::record;
  if (!entry.plan->refusal().empty()) {
    // A layer's first call may set up what its later ones only use.
    const bool tries_again = entry.use == PlanUse::requested && !entry.was_refused;
    entry.was_refused = true;
    return tries_again ? Advice::record : Advice::call;
  }
  if (entry.plan->is_current()) {
    entry.was_replayed = true;
    return Advice::replay;
  }
  entry.plan = nullptr;
  // Where the weights change between any two calls, recording each would be a waste.
  const bool paid_off = std::exchange(entry.was_replayed, false);
  return paid_off && entry.use == PlanUse::requested ? Advice::record : Advice::call;
}

}  // namespace

PlanShelf::Finding PlanShelf::find(std::span<const View> inputs, PlanUse use,
                                   std::uint64_t variant) {
  const int threads = usable_threads();
  const auto fits = [](const View& view, const Spec& spec) {
    return view.dtype == spec.dtype && view.shape == spec.shape;
  };
  for (Entry& entry : entries_) {
    if (entry.use == use && entry.threads == threads && entry.variant == variant &&
        std::equal(inputs.begin(), inputs.end(), entry.inputs.begin(), entry.inputs.end(), fits)) {
      entry.last_used = ++clock_;
      const Advice advice = advice_on(entry);
      return {entry, advice == Advice::record && !may_record() ? Advice::call : advice};
    }
  }

  // Once the shapes are too many to keep, one must come twice to be recorded.
  const bool has_room = entries_.size() < kMostEntries;
  if (!has_room) {
    const auto staler = [](const Entry& a, const Entry& b) { return a.last_used < b.last_used; };
    entries_.erase(std::min_element(entries_.begin(), entries_.end(), staler));
  }
  Entry& entry = entries_.emplace_back(Entry{{}, use, threads, variant});
  for (const View& input : inputs) entry.inputs.push_back({input.shape, input.dtype});
  entry.last_used = ++clock_;
  const bool records = has_room && use == PlanUse::requested && may_record();
  return {entry, records ? Advice::record : Advice::call};
}

bool may_replay() { return !profiling() && !is_recording_plan(); }

bool may_record() {
  return may_replay() && open_tapes() == 0 && StepTrace::active() == nullptr &&
         !CompositionScope::active();
}

}  // namespace cornu::internal
