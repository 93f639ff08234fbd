#pragma once

#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

// As `Backend` describes them.

void softmax(const View& x, bool logarithm, const View& out);
void softmax_loss(const View& logits, const View& labels, const View& loss);
void softmax_loss_gradient(const View& logits, const View& labels, const View& loss_gradient,
                           const View& out);

}  // namespace cornu::internal::cpu
