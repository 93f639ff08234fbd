#pragma once

#include <cornu/framework/internal/step/program_cache.h>
#include <cornu/framework/internal/step/trace.h>

namespace cornu::internal {

struct ScanArguments {
  Tensor x;     ///< (batch, steps, features), not empty.
  Tensor mask;  ///< Optional.
  /// One for each that the step commits, of shape (batch, its width).
  Tensors states;
  bool reverse = false;
};

/// Runs a traced step over a sequence, in one call of the backend's step engine. Returns what the
/// step writes, if it does, by the input's step and zero where masked; and then the final states.
/// They are float32 or float64. The gradient cannot be differentiated again.
Tensors scan(const TracedStep& traced, step::ProgramCache& programs,
             const ScanArguments& arguments);

}  // namespace cornu::internal
