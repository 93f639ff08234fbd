#pragma once

#include <cornu/framework/tensor.h>

namespace cornu {

///@{
/// Element by element. An integer dtype is kept.
Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor square(const Tensor& x);
///@}
/// To the nearest whole number; halves go to the even one. An integer dtype is kept.
Tensor round(const Tensor& x);

///@{
/// Element by element. Integers are taken as float32.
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
///@}

}  // namespace cornu
