#pragma once

#include <cornu/backends/cuda/context.h>

namespace cornu::internal::cuda {

/// `Backend::softmax`, for what cuDNN does not take.
void softmax_by_kernel(Context& context, const View& x, bool logarithm, const View& out);

}  // namespace cornu::internal::cuda
