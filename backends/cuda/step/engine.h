#pragma once

#include <memory>

#include <cornu/backends/cuda/context.h>
#include <cornu/framework/internal/step/engine.h>

namespace cornu::internal::cuda {

/// Runs step programs with cuBLAS and one interpreting kernel. The loop is replayed from the CUDA
/// graphs that the fused loop uses; the other stages take all steps at once.
std::unique_ptr<StepEngine> make_step_engine(Context& context);

}  // namespace cornu::internal::cuda
