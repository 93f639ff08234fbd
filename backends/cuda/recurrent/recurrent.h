#pragma once

#include <memory>
#include <optional>
#include <string>

#include <cornu/backends/cuda/context.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cuda {

// Whole-sequence recurrent calls on a GPU, as `Backend` describes them.

std::optional<std::string> declines_recurrent(Path path, const RecurrentSpec& spec, DType dtype,
                                              bool will_differentiate);

std::unique_ptr<SavedState> recurrent(Context& context, const RecurrentCall& call);

void recurrent_gradient(Context& context, const RecurrentCall& call, SavedState& saved,
                        const RecurrentGradients& gradients);

/// Drops the captured loops, and hands their workspace to the pool.
void release_recurrent_cache(Context& context);

}  // namespace cornu::internal::cuda
