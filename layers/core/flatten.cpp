#include <cornu/layers/core/flatten.h>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu {

Flatten::Flatten(const FlattenOptions& options)
    : LayerOf(LayerOptions::from(options)), data_format_(options.data_format) {
  check_options();
}

void Flatten::describe(Fields& fields) { internal::describe_channel_order(fields, data_format_); }

void Flatten::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  if (inputs.front().rank() == 0) {
    internal::fail<ShapeError>(
        "{} needs an input of shape (batch, ...), but got a scalar.\n"
        "Use expand_dims(x, 0) to give it a batch axis.",
        label());
  }
}

Tensor Flatten::call(const Tensor& x) const {
  const Shape& shape = x.shape();
  const bool moves_channels = data_format_ == "channels_first" && shape.rank() > 2;
  return reshape(moves_channels ? moveaxis(x, 1, -1) : x,
                 {shape.front(), shape.without(0).count()});
}

}  // namespace cornu
