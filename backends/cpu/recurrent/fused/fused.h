#pragma once

#include <memory>

#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cpu::fused {

// The fused path, for float32 and float64.

std::unique_ptr<SavedState> forward(const RecurrentCall& call);
void backward(const RecurrentCall& call, SavedState& saved, const RecurrentGradients& gradients);

}  // namespace cornu::internal::cpu::fused
