#include <cornu/layers/image/geometry.h>

#include <algorithm>

#include <cornu/framework/ops.h>
#include <cornu/layers/image/internal/resizing.h>
#include <cornu/layers/image/internal/windows.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu {

using namespace internal;

void internal::describe_image_size(Fields& fields, std::int64_t& height, std::int64_t& width) {
  fields.required("height", height);
  check_size(fields, "height", height);
  fields.required("width", width);
  check_size(fields, "width", width);
}

bool internal::covers(const Tensor& images, ImageSize size) {
  return images.shape()[1] >= size.height && images.shape()[2] >= size.width;
}

Tensor internal::window(const Tensor& images, std::int64_t top, std::int64_t left, ImageSize size) {
  return images[{kAll, Slice{top, top + size.height}, Slice{left, left + size.width}}];
}

Tensor internal::middle(const Tensor& images, ImageSize size) {
  return window(images, (images.shape()[1] - size.height) / 2, (images.shape()[2] - size.width) / 2,
                size);
}

Tensor internal::middle_like(const Tensor& images, ImageSize size) {
  const std::int64_t height = images.shape()[1], width = images.shape()[2];
  const auto within = [](std::int64_t wanted, std::int64_t most) {
    return std::min(std::max<std::int64_t>(wanted, 1), most);
  };
  return middle(images, {within(width * size.height / size.width, height),
                         within(height * size.width / size.height, width)});
}

Tensor internal::padded_like(const Tensor& images, ImageSize size, double fill_value) {
  const std::int64_t height = images.shape()[1], width = images.shape()[2];
  const auto half = [](std::int64_t spare) { return std::max<std::int64_t>(spare, 0) / 2; };
  const std::int64_t rows = half(width * size.height / size.width - height);
  const std::int64_t columns = half(height * size.width / size.height - width);
  return pad(images, {{0, 0}, {rows, rows}, {columns, columns}, {0, 0}},
             {.constant_values = fill_value});
}

Tensor internal::in_dtype_of(const Tensor& images, const Tensor& result) {
  const bool rounds = is_floating(result.dtype()) && !is_floating(images.dtype());
  return cast(rounds ? round(result) : result, images.dtype());
}

Tensor internal::resized(const Tensor& images, ImageSize size, std::string_view interpolation,
                         bool antialias) {
  return resize_axis(resize_axis(images, 1, size.height, interpolation, antialias), 2, size.width,
                     interpolation, antialias);
}

Resizing::Resizing(Integer height, Integer width, const ResizingOptions& options)
    : LayerOf(options.data_format, LayerOptions::from(options)),
      height_(height),
      width_(width),
      options_(options) {
  check_options();
}

void Resizing::describe(Fields& fields) {
  describe_image_size(fields, height_, width_);
  describe_interpolation(fields, options_.interpolation);
  fields.option("crop_to_aspect_ratio", options_.crop_to_aspect_ratio);
  const bool pads = options_.pad_to_aspect_ratio;
  describe_recent(fields, "pad_to_aspect_ratio", options_.pad_to_aspect_ratio, pads);
  fields.check(!options_.crop_to_aspect_ratio || !options_.pad_to_aspect_ratio,
               "pad_to_aspect_ratio", "false with crop_to_aspect_ratio", true);
  fields.fixed("fill_mode", "constant");
  describe_recent(fields, "fill_value", options_.fill_value, pads);
  describe_recent(fields, "antialias", options_.antialias, options_.antialias);
  ImageLayer::describe(fields);
}

Tensor Resizing::padded(const Tensor& images) const {
  return padded_like(images, {height_, width_}, options_.fill_value);
}

Tensor Resizing::transform(const Tensor& images) const {
  Tensor framed = images;
  if (options_.crop_to_aspect_ratio) framed = middle_like(images, {height_, width_});
  if (options_.pad_to_aspect_ratio) framed = padded(images);
  return in_dtype_of(
      images, resized(framed, {height_, width_}, options_.interpolation, options_.antialias));
}

CenterCrop::CenterCrop(Integer height, Integer width, const CenterCropOptions& options)
    : LayerOf(options.data_format, LayerOptions::from(options)), height_(height), width_(width) {
  check_options();
}

void CenterCrop::describe(Fields& fields) {
  describe_image_size(fields, height_, width_);
  ImageLayer::describe(fields);
}

Tensor CenterCrop::transform(const Tensor& images) const {
  const ImageSize size{height_, width_};
  return cast(
      covers(images, size) ? middle(images, size) : resized(middle_like(images, size), size),
      compute_dtype());
}

}  // namespace cornu
