#pragma once

#include <cornu/framework/tensor.h>

namespace cornu {

/// The matrix product over the last two axes, with NumPy's rules for vectors and leading axes.
Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace cornu
