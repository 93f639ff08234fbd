#pragma once

#include <cornu/framework/internal/backend.h>

namespace cornu::internal::cpu {

// The families of calls as the backend hands them out: a plan hears of their forward calls.

Convolutions& recorded_convolutions();
Normalizations& recorded_normalizations();
StepEngine& recorded_step_engine();

/// For a call that belongs to training, which no plan holds.
void note_training_call();

}  // namespace cornu::internal::cpu
