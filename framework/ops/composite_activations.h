#pragma once

#include <cornu/framework/tensor.h>

// The rarer activations, which have no kernels of their own.

namespace cornu {

/// alpha * elu(x / alpha), whose slope is continuous.
Tensor celu(const Tensor& x, double alpha = 1.0);
/// The first half of `axis` times the sigmoid of the second half.
Tensor glu(const Tensor& x, int axis = -1);
/// 0 within `threshold` of 0, and else `x`.
Tensor hard_shrink(const Tensor& x, double threshold = 0.5);
/// `x`, moved towards 0 by at most `threshold`.
Tensor soft_shrink(const Tensor& x, double threshold = 0.5);
/// x - tanh(x).
Tensor tanh_shrink(const Tensor& x);
/// `relu`, with a parabola from -1 to 1.
Tensor sparse_plus(const Tensor& x);
/// clip((x + 1) / 2, 0, 1).
Tensor sparse_sigmoid(const Tensor& x);
/// Keras's numbers, which unlike the paper's add up to 1 only where one class takes all.
Tensor sparsemax(const Tensor& x, int axis = -1);
/// (x + sqrt(x^2 + b)) / 2.
Tensor squareplus(const Tensor& x, double b = 4.0);
/// `x` where it is above `threshold`, and else `default_value`.
Tensor threshold(const Tensor& x, double threshold, double default_value);

}  // namespace cornu
