#pragma once

#include <cornu/framework/internal/step/engine.h>

namespace cornu::internal::cpu {

/// Interprets step programs on the schedule and the product kernels of the fused loop. Each thread
/// owns a group of rows for the whole sequence, and masked steps cost nothing.
StepEngine& step_engine();

}  // namespace cornu::internal::cpu
