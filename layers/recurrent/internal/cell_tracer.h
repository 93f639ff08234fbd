#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include <cornu/framework/internal/published.h>
#include <cornu/framework/internal/step/program_cache.h>
#include <cornu/framework/internal/step/trace.h>
#include <cornu/layers/recurrent/cell.h>

namespace cornu::internal {

/// The call that a step is traced for.
struct StepFacts {
  std::int64_t batch, features;
  bool training;
  /// Whether the output is written at each step. Otherwise it is one more state, after the cell's.
  bool writes_output;
};

/// Traces the cell of one layer. The step is traced at every call, which costs as much as one step
/// with no arithmetic, so nothing that it reads can go stale; what is kept is the program that a
/// trace compiles to. A step that was refused once is not tried again. Any thread may call.
class CellTracer {
 public:
  /// Whether the step can be traced, and is the same twice over. No random stream moves.
  bool examine(const Cell& cell, const StepFacts& facts);
  /// The same, except that it trusts an earlier answer.
  bool admits(const Cell& cell, const StepFacts& facts);
  /// The step of a new sequence, with its dropout masks drawn; or nothing, if it is refused.
  std::optional<TracedStep> trace(const Cell& cell, const StepFacts& facts);

  /// What the step was last refused for, in words that follow "its step".
  std::string refusal() const;
  step::ProgramCache& programs() { return programs_; }

 private:
  enum class Verdict : std::uint8_t { unknown, admitted, refused };

  Verdict verdict(bool training) const;
  /// Returns whether there is no refusal.
  bool record(bool training, const std::optional<std::string>& refusal);

  std::array<std::atomic<Verdict>, 2> verdicts_ = {};  // At inference, and in training.
  Published<std::string> refusal_;
  step::ProgramCache programs_;
};

/// Runs one step with no data and no effect, which checks its shapes and builds its sublayers.
void rehearse_step(const Cell& cell, const StepFacts& facts);

}  // namespace cornu::internal
