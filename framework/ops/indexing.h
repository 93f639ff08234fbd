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

/// The slices of `x` at `indices` along `axis`. Negative indices count from the end, and one out of
/// range is an IndexError. With no axis, `x` is flattened first.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis = {});
/// Like `take`, but `indices` has the rank of `x`, and each picks one element.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::optional<int> axis = {});

/// Adds an axis that is 1 at the class in `x`. A class out of range gives a row of zeros.
Tensor one_hot(const Tensor& x, std::int64_t num_classes, int axis = -1,
               DType dtype = DType::float32);

}  // namespace cornu
