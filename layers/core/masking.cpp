#include <cornu/layers/core/masking.h>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/internal/tensor_config.h>

namespace cornu {

Masking::Masking(const MaskingOptions& options)
    : LayerOf(LayerOptions::from(options)), mask_value_(options.mask_value) {
  check_options();
}

void Masking::describe(Fields& fields) {
  Config value = mask_value_;
  fields.option("mask_value", value);
  if (value.is_number()) {
    mask_value_ = value.as_double();
    return;
  }
  const Tensor values = internal::tensor_from_config(value);
  fields.check(values.size() == 1, "mask_value", "one number", value);
  mask_value_ = values.item();
}

void Masking::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  if (inputs.front().rank() == 0) {
    internal::fail<ShapeError>(
        "{} needs an input of shape (batch, steps, features), but got a scalar.", label());
  }
}

Tensor Masking::call(const Tensor& x) const {
  // Made where `x` lies, as a mask that is on the host spares a GPU's recurrent layers a wait.
  const Tensor values = is_floating(x.dtype()) ? cast(x, compute_dtype()) : x;
  const Tensor keep = any(values != mask_value_, -1);
  return where(expand_dims(keep, -1), values.to(device()), 0).with_mask(keep);
}

}  // namespace cornu
