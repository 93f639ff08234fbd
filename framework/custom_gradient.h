#pragma once

#include <functional>

#include <cornu/framework/tensors.h>

namespace cornu {

/// Given the gradient of the output, returns one gradient for each input. An undefined one is zero.
using GradientFunction =
    std::function<Tensors(const Tensor& upstream, const Tensors& inputs, const Tensor& output)>;

/// `function(inputs)`, differentiated by `gradient` rather than by the ops inside it. Every tensor
/// that needs a gradient, a weight too, must be among `inputs`.
Tensor custom_gradient(const Tensors& inputs,
                       const std::function<Tensor(const Tensors& inputs)>& function,
                       GradientFunction gradient);

}  // namespace cornu
