#include <cornu/layers/convolution/window_layer.h>

#include <algorithm>
#include <array>
#include <utility>

#include <cornu/framework/internal/lower_case.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/windows.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu::detail {

using internal::per_axis;

void ImageFormat::describe(Fields& fields) {
  internal::describe_channel_order(fields, data_format);
}

void ImageFormat::check(const std::string& label, const Shape& input, int leading) const {
  const int wanted = leading + rank + 1;
  if (input.rank() == wanted) return;
  constexpr std::array kAxes = {"length", "height, width", "depth, height, width"};
  const std::string axes = kAxes.at(rank - 1);
  internal::fail<ShapeError>(
      "{} needs an input of shape (batch, {}{}), but got {}.\n{}", label,
      leading > 1 ? "steps, " : "", channels_first() ? "channels, " + axes : axes + ", channels",
      input,
      input.rank() < wanted ? "Use expand_dims to add an axis, such as one for a single channel."
                            : "Use the layer for that many axes, or wrap this in TimeDistributed.");
}

void WindowSettings::describe(Fields& fields, std::string_view size_key, bool takes_causal) {
  fields.option(size_key, size);
  size = per_axis(size_key, size, format.rank);
  fields.option("strides", strides);
  if (strides.empty() && size_key == "pool_size") strides = size;
  strides = per_axis("strides", strides, format.rank);
  fields.option("padding", padding);
  padding = internal::lower_case(padding);
  internal::check_padding(padding, takes_causal);
  format.describe(fields);
}

void WindowSettings::describe_dilation(Fields& fields, bool with_strides) {
  fields.option("dilation_rate", dilation_rate);
  dilation_rate = per_axis("dilation_rate", dilation_rate, format.rank);
  const auto above_one = [](const IntegerList& extents) {
    return *std::max_element(extents.begin(), extents.end()) > 1;
  };
  fields.check(with_strides || !above_one(strides) || !above_one(dilation_rate), "dilation_rate",
               "1 where there are strides", dilation_rate.to_config());
}

WindowLayer::WindowLayer(WindowSettings window, const LayerOptions& options)
    : Layer(options), window_(std::move(window)) {}

std::int64_t window_extent(const WindowLayer& layer, int axis) {
  return (layer.window_.size[axis] - 1) * layer.window_.dilation_rate[axis] + 1;
}

void WindowLayer::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  window_.format.check(label(), inputs.front().shape());
}

bool WindowLayer::works_step_by_step(int /*rank*/) const {
  return !window_.format.channels_first() && window_extent(*this, 0) == 1 && strides()[0] == 1;
}

}  // namespace cornu::detail
