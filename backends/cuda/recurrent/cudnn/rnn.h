#pragma once

#include <memory>

#include <cornu/backends/cuda/context.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cuda::cudnn {

// For the calls that the path rule gives to cuDNN: its cells, and padding on the right only.

std::unique_ptr<SavedState> forward(Context& context, const RecurrentCall& call);
void backward(Context& context, const RecurrentCall& call, SavedState& saved,
              const RecurrentGradients& gradients);

}  // namespace cornu::internal::cuda::cudnn
