#pragma once

#include <cstdint>
#include <optional>

#include <cornu/framework/tensor.h>

namespace cornu {

///@{
/// A tensor of one value, on the default device.
Tensor zeros(const Shape& shape, DType dtype = DType::float32);
Tensor ones(const Shape& shape, DType dtype = DType::float32);
Tensor full(const Shape& shape, Scalar value, DType dtype = DType::float32);
///@}
///@{
/// A tensor of one value with the shape, the device and by default the dtype of `x`.
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor full_like(const Tensor& x, Scalar value, std::optional<DType> dtype = {});
///@}

/// `start`, `start + step`... short of `stop`: int32 if all are integers, or else float32.
Tensor arange(Scalar start, Scalar stop, Scalar step = 1, std::optional<DType> dtype = {});
/// 0, 1... short of `stop`.
Tensor arange(Scalar stop);
/// `num` evenly spaced values, both ends included.
Tensor linspace(double start, double stop, std::int64_t num = 50, DType dtype = DType::float32);
/// Ones on diagonal `k`, where positive is above the main one.
Tensor eye(std::int64_t rows, std::optional<std::int64_t> columns = {}, std::int64_t k = 0,
           DType dtype = DType::float32);

/// `x` itself if it has that dtype. Reals are truncated to integers, saturating; NaN becomes 0.
Tensor cast(const Tensor& x, DType dtype);
/// A contiguous copy.
Tensor copy(const Tensor& x);

}  // namespace cornu
