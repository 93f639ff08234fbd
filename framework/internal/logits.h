#pragma once

#include <optional>

#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// Notes that `probabilities` is the softmax of `logits` along an axis, or with none their sigmoid.
void remember_logits(const Tensor& probabilities, const Tensor& logits,
                     std::optional<int> softmax_axis);

/// Those logits, if they can stand in for `probabilities` in value and gradient; else undefined.
Tensor logits_behind(const Tensor& probabilities, std::optional<int> softmax_axis);

}  // namespace cornu::internal
