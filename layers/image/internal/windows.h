#pragma once

#include <cstdint>
#include <string_view>

#include <cornu/framework/fields.h>
#include <cornu/framework/tensor.h>

namespace cornu::internal {

// Images here are (batch, height, width, channels).

struct ImageSize {
  std::int64_t height, width;
};

/// Lists `height` and `width`.
void describe_image_size(Fields& fields, std::int64_t& height, std::int64_t& width);

bool covers(const Tensor& images, ImageSize size);
Tensor window(const Tensor& images, std::int64_t top, std::int64_t left, ImageSize size);
Tensor middle(const Tensor& images, ImageSize size);
/// The largest window in the middle that has the proportions of `size`.
Tensor middle_like(const Tensor& images, ImageSize size);
/// `images`, with margins of `fill_value` that give them the proportions of `size`.
Tensor padded_like(const Tensor& images, ImageSize size, double fill_value);
/// As `resize_axis` does it.
Tensor resized(const Tensor& images, ImageSize size, std::string_view interpolation = "bilinear",
               bool antialias = false);
/// The `result` of resampling, in the dtype that the images had.
Tensor in_dtype_of(const Tensor& images, const Tensor& result);

}  // namespace cornu::internal
