#pragma once

#include <cornu/framework/tensor.h>

namespace cornu {

// These keep an integer dtype.
Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor square(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x);

// These take integers as float32.
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
Tensor reciprocal(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor erf(const Tensor& x);

}  // namespace cornu
