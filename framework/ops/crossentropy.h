#pragma once

#include <cornu/framework/tensor.h>

namespace cornu {

/// Element by element. Where `output` comes straight from `sigmoid`, the logits behind it are used,
/// so the result stays exact when it saturates. Other probabilities are clipped to [1e-7, 1 -
/// 1e-7].
Tensor binary_crossentropy(const Tensor& target, const Tensor& output, bool from_logits = false);
/// `target` holds a distribution over `axis`, which the result lacks. Where `output` comes straight
/// from `softmax`, the logits behind it are used. Other probabilities are clipped to [1e-7, 1 -
/// 1e-7].
Tensor categorical_crossentropy(const Tensor& target, const Tensor& output,
                                bool from_logits = false, int axis = -1);
/// `categorical_crossentropy` for a `target` of class numbers. It lacks `axis`, or has a last axis
/// of size 1.
Tensor sparse_categorical_crossentropy(const Tensor& target, const Tensor& output,
                                       bool from_logits = false, int axis = -1);

}  // namespace cornu
