#pragma once

// A stream's chunks as plans. The inputs of such a plan are the model's, then the flattened
// memories, and then, if rows may be starting, the flags of those that are. Its outputs are the
// model's, and then the new memories.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <cornu/framework/internal/plan/plan.h>
#include <cornu/models/streaming/internal/state_bank.h>

namespace cornu::internal {

/// The rows and the steps of a call.
struct ChunkSize {
  std::int64_t rows, steps;
};

/// Sequences among `inputs` have their time axis. With `starting`, every row takes its initial
/// state in the recorded call.
RecordedCall record_chunk(const StreamPlan& stream, const Tensors& inputs,
                          const std::vector<Memory>& memories, ChunkSize size, bool starting,
                          PlanUse use);

/// Has `plan` take the memories of the rows from `row` on out of one generation, into the next.
void connect(Plan& plan, const StreamPlan& stream, const StateBank& bank, int generation,
             std::int64_t row);

/// Plans for chunks of any size, up to a number of rows. There is one for each power of two of the
/// rows and of the steps, and for the largest; any other chunk is cut into those.
class Preparation {
 public:
  /// Throws an UnsupportedError, which names `model`, if it has no such plans.
  Preparation(const StreamPlan& stream, const Layer& model, ChunkSize largest);

  ChunkSize largest() const { return {row_sizes_.front(), step_sizes_.front()}; }
  bool is_current() const;
  /// For such a chunk, with its time axis.
  Shape output_shape(const StreamPlan& stream, std::size_t index, ChunkSize size) const;

  /// Gives a row the memories that it has before its first step.
  void start(const StateBank& bank, std::int64_t row) const;
  /// Sequences have their time axis. An output is either apart from an input, or that very one.
  void run(const StreamPlan& stream, StateBank& bank, std::span<const View> inputs,
           std::span<const View> outputs, ChunkSize size) const;

 private:
  std::size_t place_of(bool starting, std::size_t rows, std::size_t steps) const {
    return ((starting ? row_sizes_.size() : 0) + rows) * step_sizes_.size() + steps;
  }

  std::vector<std::int64_t> row_sizes_, step_sizes_;  // The largest first.
  std::unique_ptr<Plan> start_;
  std::vector<std::unique_ptr<Plan>> plans_;
};

}  // namespace cornu::internal
