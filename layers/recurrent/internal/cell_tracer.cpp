#include <cornu/layers/recurrent/internal/cell_tracer.h>

#include <algorithm>
#include <utility>
#include <vector>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/layers/recurrent/internal/sequence_masks.h>

namespace cornu::internal {

namespace {

struct Attempt {
  TracedStep step = {};
  std::optional<std::string> refusal = {};
  bool ran_to_its_end = true;
};

/// On placeholders, or else on zeros, which a step that reads values needs.
Attempt attempt(const Cell& cell, const StepFacts& facts, SequenceMasks& masks,
                bool on_zeros = false) {
  // Fused calls are spelt out in the ops that a program has.
  const CompositionScope composed;
  masks.begin_step();
  StepTrace trace(std::max<std::int64_t>(facts.batch, 1), cell.compute_dtype());
  const auto argument = [&](const Tensor& traced) {
    return on_zeros ? zeros(traced.shape(), traced.dtype()) : traced;
  };
  const Tensor x = argument(trace.input(facts.features));
  CallOptions options{.training = facts.training};
  Tensors& states = options.initial_state;
  for (const std::int64_t width : cell.state_size()) {
    states.push_back(argument(trace.state(width, static_cast<int>(states.size()))));
  }

  Tensors results;
  try {
    results = cell.outputs(x, options);
  } catch (const Error&) {
    // A placeholder has no values to read. Any other fault will be met again on real data.
    if (!trace.refusal()) throw;
    return {.refusal = trace.refusal(), .ran_to_its_end = false};
  }
  const int count = static_cast<int>(states.size());
  for (int i = 0; i < count; ++i) trace.sink(step::Code::commit, results[i + 1], i);
  trace.sink(facts.writes_output ? step::Code::write : step::Code::commit, results[0], count);
  return {trace.take(), trace.refusal()};
}

bool hold_the_same(const Tensor& a, const Tensor& b) {
  if (&impl(a) == &impl(b)) return true;
  return a.shape() == b.shape() && all((a == b) | (isnan(a) & isnan(b))).item<bool>();
}

std::optional<std::string> objection_to(const Cell& cell, const StepFacts& facts) {
  const RandomStreamScope frozen(true);
  cell.get_initial_state(facts.batch);  // Where a cell prepares for a sequence.
  SequenceMasks masks;
  const Attempt first = attempt(cell, facts, masks);
  if (first.refusal) return first.refusal;
  const Attempt second = attempt(cell, facts, masks);
  if (second.refusal) return second.refusal;
  const Tensors &before = first.step.sources, &after = second.step.sources;
  if (first.step.graph == second.step.graph &&
      std::equal(before.begin(), before.end(), after.begin(), after.end(), hold_the_same)) {
    return std::nullopt;
  }
  return "differs from one time to the next";
}

}  // namespace

bool CellTracer::examine(const Cell& cell, const StepFacts& facts) {
  return verdict(facts.training) != Verdict::refused &&
         record(facts.training, objection_to(cell, facts));
}

bool CellTracer::admits(const Cell& cell, const StepFacts& facts) {
  return verdict(facts.training) == Verdict::admitted || examine(cell, facts);
}

std::optional<TracedStep> CellTracer::trace(const Cell& cell, const StepFacts& facts) {
  SequenceMasks masks;
  Attempt traced = attempt(cell, facts, masks);
  if (!traced.refusal) return std::move(traced.step);
  record(facts.training, traced.refusal);
  return std::nullopt;
}

std::string CellTracer::refusal() const {
  return refusal_.read([](const std::string& text) { return text; });
}

CellTracer::Verdict CellTracer::verdict(bool training) const { return verdicts_[training ? 1 : 0]; }

bool CellTracer::record(bool training, const std::optional<std::string>& refusal) {
  if (refusal) refusal_.update([&](std::string& text) { text = *refusal; });
  verdicts_[training ? 1 : 0] = refusal ? Verdict::refused : Verdict::admitted;
  return !refusal;
}

void rehearse_step(const Cell& cell, const StepFacts& facts) {
  const RandomStreamScope frozen(true);
  cell.get_initial_state(std::max<std::int64_t>(facts.batch, 1));
  SequenceMasks masks;
  if (!attempt(cell, facts, masks).ran_to_its_end) attempt(cell, facts, masks, true);
}

}  // namespace cornu::internal
