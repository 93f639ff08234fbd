#pragma once

#include <string_view>

#include <cornu/framework/internal/view.h>
#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// The shape that both broadcast to, as in NumPy. `op` is for the error.
Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);

/// The strides with which an array of `shape` and `strides` reads as one of the shape `to`.
Shape broadcast_strides(const Shape& shape, const Shape& strides, const Shape& to);
View broadcast_view(const Tensor& tensor, const Shape& to);

/// The gradient of a broadcast: sums `gradient` down to `shape`.
Tensor sum_to_shape(const Tensor& gradient, const Shape& shape);

/// Refuses a tensor that cannot be written to, as several of its elements share one place.
void require_writable(std::string_view op, const Tensor& tensor);

}  // namespace cornu::internal
