#pragma once

#include <cstdint>

#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// `ctc_loss` over the steps that `kept` (batch, steps) marks, wherever they lie. Undefined is all.
Tensor masked_ctc_loss(const Tensor& target, const Tensor& output, const Tensor& target_length,
                       const Tensor& kept, std::int64_t blank);

}  // namespace cornu::internal
