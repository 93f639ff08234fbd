#include <cornu/layers/initializers/constant_initializers.h>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/internal/tensor_config.h>

namespace cornu::initializers {

Tensor Zeros::operator()(const Shape& shape, DType dtype) const { return zeros(shape, dtype); }

Tensor Ones::operator()(const Shape& shape, DType dtype) const { return ones(shape, dtype); }

Constant::Constant(double value) : value_{Tensor(value)} {}

Constant::Constant(const Tensor& value) : value_{stop_gradient(value).clone()} {}

Tensor Constant::operator()(const Shape& shape, DType dtype) const {
  Tensor result = zeros(shape, dtype);
  try {
    result.assign(value_.tensor.to(result.device()));
  } catch (const ShapeError&) {
    internal::fail<ShapeError>(
        "Constant holds values of shape {}, which do not fit a weight of {}.",
        value_.tensor.shape(), shape);
  }
  return result;
}

void Constant::describe(Fields& fields) { fields.option("value", value_); }

Config Constant::Value::to_config() const { return internal::tensor_to_config(tensor); }

Constant::Value Constant::Value::from_config(const Config& config) {
  return {internal::tensor_from_config(config)};
}

Tensor Identity::operator()(const Shape& shape, DType dtype) const {
  if (shape.rank() != 2) {
    internal::fail<ShapeError>("Identity initializes matrices only, but got the shape {}.", shape);
  }
  return cast(eye(shape[0], shape[1], 0, dtype) * options_.gain, dtype);
}

void Identity::describe(Fields& fields) { fields.option("gain", options_.gain); }

}  // namespace cornu::initializers
