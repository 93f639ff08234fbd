#pragma once

#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// `x` as int32 or int64, the dtypes in which kernels take indices. Reals are truncated.
Tensor as_indices(const Tensor& x);

/// `take_along_axis`, except that a negative index is an error too.
Tensor take_along_axis_from_zero(const Tensor& x, const Tensor& indices, int axis);

/// `shape` seen as (outer, n, inner), where n spans the axes from `first` up to `last`.
Shape around_axes(const Shape& shape, int first, int last);

}  // namespace cornu::internal
