#pragma once

#include <string_view>
#include <vector>

#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// Where a pixel of the result comes from. With x and y measured from the middle of the image, that
/// is (xx * x + xy * y + x_shift, yx * x + yy * y + y_shift).
struct AffineMap {
  double xx = 1, xy = 0, x_shift = 0;
  double yx = 0, yy = 1, y_shift = 0;
};

/// Resamples each of the floating `images`, (batch, height, width, channels), by its own map.
/// `interpolation` and `fill_mode` are as WarpOptions lists them.
Tensor warp(const Tensor& images, const std::vector<AffineMap>& maps,
            std::string_view interpolation, std::string_view fill_mode, double fill_value);

}  // namespace cornu::internal
