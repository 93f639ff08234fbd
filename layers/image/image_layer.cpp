#include <cornu/layers/image/image_layer.h>

#include <cmath>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/image/augmentation.h>
#include <cornu/layers/image/geometry.h>
#include <cornu/layers/image/intensity.h>
#include <cornu/layers/image/internal/inference_only.h>
#include <cornu/layers/internal/classes.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu {

using namespace internal;

Interval Interval::from_config(const Config& config) {
  if (!config.is_list()) return config.as_double();
  const std::vector<Config>& ends = config.as_list();
  if (ends.size() != 2) fail("it must be one number or two, but is {}.", config);
  return {ends[0].as_double(), ends[1].as_double()};
}

void detail::ImageLayer::describe(Fields& fields) {
  // Older releases of Keras 3 know the key for only some of these layers.
  if (fields.loading() || data_format_ != "channels_last")
    describe_channel_order(fields, data_format_);
  fields.harmless("bounding_box_format");  // Only images come here.
}

void detail::ImageLayer::describe_values(Fields& fields, Interval& value_range) {
  const bool is_usual = value_range.low == 0 && value_range.high == 255;
  describe_recent(fields, "value_range", value_range, !is_usual);
  const double span = value_range.high - value_range.low;
  fields.check(span > 0 && std::isfinite(span), "value_range", "two different finite numbers",
               value_range.to_config());
}

void detail::ImageLayer::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  if (inputs.front().rank() == 3) return;
  require_rank(*this, inputs.front().shape(), 4,
               data_format_ == "channels_last" ? "(batch, height, width, channels)"
                                               : "(batch, channels, height, width)");
}

Tensor detail::ImageLayer::call(const Tensor& x) const {
  const bool is_single = x.rank() == 3, moves_channels = data_format_ == "channels_first";
  Tensor images = is_single ? expand_dims(x, 0) : alias(x);  // Neither has a mask.
  images = moves_channels ? moveaxis(transform(moveaxis(images, 1, -1)), -1, 1) : transform(images);
  return is_single ? squeeze(images, 0) : images;
}

void internal::register_image_layers() {
  register_class<AutoContrast>();
  register_class<CenterCrop>();
  register_class<ContrastLimitedAdaptiveHistogramEqualization>();
  register_class<RandomBrightness>();
  register_class<RandomContrast>();
  register_class<RandomCrop>();
  register_class<RandomFlip>();
  register_class<RandomRotation>();
  register_class<RandomTranslation>();
  register_class<RandomZoom>();
  register_class<Rescaling>();
  register_class<Resizing>();
  register_inference_only_layers();
}

}  // namespace cornu
