#pragma once

#include <functional>

#include <cornu/framework/tensors.h>

namespace cornu {

/// The result of a function, and one gradient for each source.
struct ValueAndGradients {
  Tensor value;
  Tensors gradients;
};

/// Runs `function`, and differentiates the sum of its result with respect to each of `sources`,
/// which it captures. A source that the result does not depend on gets zeros. Calls may be nested,
/// which gives higher derivatives. An `output_gradient`, of the result's shape, weighs that sum.
ValueAndGradients value_and_grad(const std::function<Tensor()>& function, const Tensors& sources,
                                 const Tensor& output_gradient = {});

/// `value_and_grad`, less the value.
Tensors grad(const std::function<Tensor()>& function, const Tensors& sources,
             const Tensor& output_gradient = {});

/// The same values, treated as a constant by differentiation.
Tensor stop_gradient(const Tensor& x);

}  // namespace cornu
