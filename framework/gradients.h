#pragma once

#include <functional>

#include <cornu/framework/tensors.h>

namespace cornu {

struct ValueAndGradients {
  Tensor value;
  Tensors gradients;
};

/// Runs `function`, and differentiates the sum of its result with respect to each of `sources`,
/// which it captures. A source that the result does not depend on gets zeros. Calls may be nested,
/// which gives higher derivatives.
ValueAndGradients value_and_grad(const std::function<Tensor()>& function, const Tensors& sources);

/// `value_and_grad`, less the value.
Tensors grad(const std::function<Tensor()>& function, const Tensors& sources);

/// The same values, treated as a constant by differentiation.
Tensor stop_gradient(const Tensor& x);

}  // namespace cornu
