#pragma once

#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// `Tensor::with_mask`, where either is symbolic. The layers' room, which knows graphs, defines it.
Tensor with_mask_node(const Tensor& x, const Tensor& mask);

}  // namespace cornu::internal
