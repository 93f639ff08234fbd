#include <cornu/layers/image/internal/warping.h>

#include <cmath>
#include <cstdint>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/ops.h>

namespace cornu::internal {

namespace {

/// The pixel that stands for `position` on an axis of `size`, or -1 for the fill value.
std::int64_t pixel_at(std::int64_t position, std::int64_t size, std::string_view fill_mode) {
  if (position >= 0 && position < size) return position;
  if (fill_mode == "constant") return -1;
  if (fill_mode == "nearest") return position < 0 ? 0 : size - 1;
  const std::int64_t period = fill_mode == "wrap" ? size : 2 * size;
  const std::int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - 1 - phase;
}

struct Neighbour {
  std::int64_t position;
  double share;
};

/// The pixel before a place or the one after it, by `side`; with no side, the nearest.
Neighbour neighbour(double place, int side) {
  if (side < 0) return {std::llround(place), 1.0};
  const double before = std::floor(place);
  return {static_cast<std::int64_t>(before) + side,
          side == 0 ? 1 - (place - before) : place - before};
}

}  // namespace

Tensor warp(const Tensor& images, const std::vector<AffineMap>& maps,
            std::string_view interpolation, std::string_view fill_mode, double fill_value) {
  const std::int64_t height = images.shape()[1], width = images.shape()[2];
  const double x_middle = static_cast<double>(width - 1) / 2;
  const double y_middle = static_cast<double>(height - 1) / 2;
  const Shape grid = images.shape().without(-1);
  // Measured from the fill value, a pixel outside the image is one of no weight.
  const double base = fill_mode == "constant" ? fill_value : 0.0;
  const Tensor wide = base == 0.0 ? widened(images) : widened(images) - base;
  const Tensor pixels = reshape(wide, {grid.count(), images.shape().back()});

  // Positions are worked out on the host, where they can be checked with no wait for a device.
  std::vector<std::int64_t> sources(grid.count());
  std::vector<double> shares(grid.count());
  const auto corner = [&](int y_side, int x_side) {
    std::size_t i = 0;
    for (std::int64_t image = 0; image < grid[0]; ++image) {
      const AffineMap& map = maps[image];
      for (std::int64_t row = 0; row < height; ++row) {
        for (std::int64_t column = 0; column < width; ++column, ++i) {
          const double x = static_cast<double>(column) - x_middle;
          const double y = static_cast<double>(row) - y_middle;
          const Neighbour across =
              neighbour(map.xx * x + map.xy * y + map.x_shift + x_middle, x_side);
          const Neighbour down =
              neighbour(map.yx * x + map.yy * y + map.y_shift + y_middle, y_side);
          const std::int64_t from_row = pixel_at(down.position, height, fill_mode);
          const std::int64_t from_column = pixel_at(across.position, width, fill_mode);
          const bool is_inside = from_row >= 0 && from_column >= 0;
          sources[i] = image * height * width + (is_inside ? from_row * width + from_column : 0);
          shares[i] = is_inside ? across.share * down.share : 0.0;
        }
      }
    }
    return take(pixels, Tensor(sources, grid), 0) *
           cast(Tensor(shares, grid.inserted(-1, 1)), pixels.dtype());
  };

  Tensor result = corner(interpolation == "nearest" ? -1 : 0, interpolation == "nearest" ? -1 : 0);
  for (int other = 1; other < 4 && interpolation != "nearest"; ++other)
    result = result + corner(other / 2, other % 2);
  return cast(base == 0.0 ? result : result + base, images.dtype());
}

}  // namespace cornu::internal
