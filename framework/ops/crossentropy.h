#pragma once

#include <cornu/framework/tensor.h>

namespace cornu {

// Where `output` comes straight from `sigmoid` or `softmax`, these use the logits behind it, so
// they stay exact when it saturates. Other probabilities are clipped to [1e-7, 1 - 1e-7].

/// Element by element.
Tensor binary_crossentropy(const Tensor& target, const Tensor& output, bool from_logits = false);
/// `target` holds a distribution over `axis`, which the result lacks.
Tensor categorical_crossentropy(const Tensor& target, const Tensor& output,
                                bool from_logits = false, int axis = -1);
/// `target` holds class numbers. It lacks `axis`, or has a last axis of size 1.
Tensor sparse_categorical_crossentropy(const Tensor& target, const Tensor& output,
                                       bool from_logits = false, int axis = -1);

}  // namespace cornu
