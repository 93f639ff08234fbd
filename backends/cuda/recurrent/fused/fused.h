#pragma once

#include <memory>

#include <cornu/backends/cuda/context.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cuda::fused {

// The fused path takes every call. Whatever does not depend on the step before is done for all
// steps at once, in large products before and after the loop.

std::unique_ptr<SavedState> forward(Context& context, const RecurrentCall& call);
void backward(Context& context, const RecurrentCall& call, SavedState& saved,
              const RecurrentGradients& gradients);

}  // namespace cornu::internal::cuda::fused
