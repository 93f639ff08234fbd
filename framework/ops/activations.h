#pragma once

#include <cornu/framework/tensor.h>

namespace cornu {

/// max(x, 0).
Tensor relu(const Tensor& x);
/// clip(x, 0, 6).
Tensor relu6(const Tensor& x);
/// `x` above 0, and else negative_slope * x.
Tensor leaky_relu(const Tensor& x, double negative_slope = 0.2);
/// `x` above 0, and else alpha * (exp(x) - 1).
Tensor elu(const Tensor& x, double alpha = 1.0);
/// `elu` with the constants that keep a mean of 0 and a variance of 1.
Tensor selu(const Tensor& x);
/// The Gaussian error linear unit. The default is the tanh form, as in keras.ops; the activation
/// "gelu" is the exact one.
Tensor gelu(const Tensor& x, bool approximate = true);
/// 1 / (1 + exp(-x)).
Tensor sigmoid(const Tensor& x);
/// log(sigmoid(x)), without overflow.
Tensor log_sigmoid(const Tensor& x);
/// clip(x / 6 + 0.5, 0, 1).
Tensor hard_sigmoid(const Tensor& x);
/// x * hard_sigmoid(x).
Tensor hard_silu(const Tensor& x);
/// clip(x, -1, 1).
Tensor hard_tanh(const Tensor& x);
/// log(1 + exp(x)), without overflow.
Tensor softplus(const Tensor& x);
/// x / (1 + abs(x)).
Tensor softsign(const Tensor& x);

/// x * sigmoid(x) in one pass. Its gradient is one pass too, and keeps only `x`.
Tensor silu(const Tensor& x);
/// Overwrites `x` with `silu(x)`. While `x` is being differentiated, its old values are kept.
void silu_inplace(const Tensor& x);

/// exp(x), scaled to add up to 1 along `axis`.
Tensor softmax(const Tensor& x, int axis = -1);
/// log(softmax(x)), without underflow.
Tensor log_softmax(const Tensor& x, int axis = -1);

}  // namespace cornu
