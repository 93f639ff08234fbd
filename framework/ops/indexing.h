#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <cornu/framework/tensor.h>

namespace cornu {

/// What `x[{...}]` calls. The result is a view: it shares the values of `x`.
Tensor get_item(const Tensor& x, std::span<const Index> indices);
/// A view of the block of size `shape` that begins at `start_indices`. -1 means "to the end".
Tensor slice(const Tensor& x, const Shape& start_indices, const Shape& shape);
/// A copy of `x` with `updates` written at `start_indices`.
Tensor slice_update(const Tensor& x, const Shape& start_indices, const Tensor& updates);

// Negative indices count from the end, and one out of range is an error. With no axis, `x` is
// flattened first.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis = {});
Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::optional<int> axis = {});

/// A class out of range gives a row of zeros.
Tensor one_hot(const Tensor& x, std::int64_t num_classes, int axis = -1,
               DType dtype = DType::float32);

}  // namespace cornu
