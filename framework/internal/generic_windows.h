#pragma once

#include <cornu/framework/internal/convolutions.h>
#include <cornu/framework/tensor.h>

/// Convolution and pooling made of other ops, one tap of the window at a time. This defines their
/// meaning. The tensors are float32 or float64, and no tape follows them.
namespace cornu::internal::generic {

Tensor convolve(const Windows& windows, const Tensor& x, const Tensor& kernel, const Tensor& bias);
Tensor input_gradient(const Windows& windows, const Tensor& dy, const Tensor& kernel);
Tensor kernel_gradient(const Windows& windows, const Tensor& x, const Tensor& dy);

Tensor average_pool(const Windows& windows, const Tensor& x);
Tensor average_pool_gradient(const Windows& windows, const Tensor& dy);

Tensor max_pool(const Windows& windows, const Tensor& x);
/// Adds each of `dy` to the cell that won its window, where `y` is `max_pool` of `x`.
Tensor send_to_winners(const Windows& windows, const Tensor& x, const Tensor& y, const Tensor& dy);
/// For each window, what `values` has in that cell.
Tensor take_from_winners(const Windows& windows, const Tensor& x, const Tensor& y,
                         const Tensor& values);

}  // namespace cornu::internal::generic
