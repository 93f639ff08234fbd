#include <cornu/layers/core/dense.h>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops/creation.h>

namespace cornu {

Dense::Dense(Integer units, const DenseOptions& options)
    : LayerOf(LayerOptions::from(options)), units_(units), options_(options) {
  check_options();
}

void Dense::describe(Fields& fields) {
  fields.required("units", units_);
  fields.check(units_ > 0, "units", "at least 1", units_);
  fields.option("activation", options_.activation);
  fields.option("use_bias", options_.use_bias);
  fields.option("kernel_initializer", options_.kernel_initializer);
  fields.option("bias_initializer", options_.bias_initializer);
  fields.option("kernel_regularizer", options_.kernel_regularizer);
  fields.option("bias_regularizer", options_.bias_regularizer);
  fields.option("kernel_constraint", options_.kernel_constraint);
  fields.option("bias_constraint", options_.bias_constraint);
  for (const char* key : {"lora_rank", "lora_alpha", "quantization_config"}) fields.fixed(key);
}

void Dense::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  const Shape& shape = inputs.front().shape();
  if (shape.rank() < 2) {
    internal::fail<ShapeError>(
        "{} needs an input of shape (batch, ..., features), but got {}.\n"
        "Use expand_dims(x, 0) for one sample, or expand_dims(x, -1) for one feature.",
        label(), shape);
  }
  if (shape.back() == kAnySize) {
    internal::fail<ShapeError>(
        "{} needs to know the size of its input's last axis, but got {}.\n"
        "Give the model's Input a fixed size on every axis that ends up there.",
        label(), shape);
  }
  if (kernel_.defined() && shape.back() != kernel_.shape().front()) {
    internal::fail<ShapeError>(
        "{} was built for {} features, but got an input of shape {}.\n"
        "Give it a last axis of that size, or use another Dense for this input.",
        label(), kernel_.shape().front(), shape);
  }
}

void Dense::build(const Shape& input) const {
  add_weight(kernel_, "kernel", {input.back(), units_},
             {.initializer = options_.kernel_initializer,
              .regularizer = options_.kernel_regularizer,
              .constraint = options_.kernel_constraint});
  if (options_.use_bias) {
    add_weight(bias_, "bias", {units_},
               {.initializer = options_.bias_initializer,
                .regularizer = options_.bias_regularizer,
                .constraint = options_.bias_constraint});
  }
}

Tensor Dense::call(const Tensor& x) const {
  // Floating inputs are cast already; this is for integers.
  return options_.activation(internal::affine(cast(x, compute_dtype()), kernel_, bias_));
}

}  // namespace cornu
