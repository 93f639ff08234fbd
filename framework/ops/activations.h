#pragma once

#include <cornu/framework/tensor.h>

namespace cornu {

Tensor relu(const Tensor& x);
Tensor relu6(const Tensor& x);
Tensor leaky_relu(const Tensor& x, double negative_slope = 0.2);
Tensor elu(const Tensor& x, double alpha = 1.0);
Tensor selu(const Tensor& x);
/// The default is the tanh form, as in keras.ops; the activation "gelu" is the exact one.
Tensor gelu(const Tensor& x, bool approximate = true);
Tensor sigmoid(const Tensor& x);
Tensor log_sigmoid(const Tensor& x);
/// clip(x / 6 + 0.5, 0, 1).
Tensor hard_sigmoid(const Tensor& x);
Tensor hard_silu(const Tensor& x);
Tensor hard_tanh(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor softsign(const Tensor& x);

/// x * sigmoid(x) in one pass. Its gradient is one pass too, and keeps only `x`.
Tensor silu(const Tensor& x);
/// Overwrites `x` with `silu(x)`. While `x` is being differentiated, its old values are kept.
void silu_inplace(const Tensor& x);

Tensor softmax(const Tensor& x, int axis = -1);
Tensor log_softmax(const Tensor& x, int axis = -1);

}  // namespace cornu
