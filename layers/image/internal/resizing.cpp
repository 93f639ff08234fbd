#include <cornu/layers/image/internal/resizing.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu::internal {

namespace {

double triangle(double distance) { return 1.0 - distance; }

/// Keys's cubic, with a slope of -0.5 at distance 1.
double cubic(double distance) {
  if (distance < 1.0) return 1.0 + distance * distance * (1.5 * distance - 2.5);
  return -0.5 * (distance - 1.0) * (distance - 2.0) * (distance - 2.0);
}

template <int Radius>
double lanczos(double distance) {
  if (distance <= 1e-3) return 1.0;
  const double angle = std::numbers::pi * distance;
  return Radius * std::sin(angle) * std::sin(angle / Radius) / (angle * angle);
}

struct Filter {
  std::string_view name;
  int radius;
  double (*weight)(double distance);  ///< For distances below the radius.
};

constexpr std::array<Filter, 4> kFilters = {{{"bilinear", 1, triangle},
                                             {"bicubic", 2, cubic},
                                             {"lanczos3", 3, lanczos<3>},
                                             {"lanczos5", 5, lanczos<5>}}};

/// For each result, a run of source positions and their weights. Both are (taps, results).
struct Taps {
  Tensor positions, weights;
};

Taps taps_for(const Filter& filter, std::int64_t from, std::int64_t to, bool antialias) {
  const double stride = static_cast<double>(from) / static_cast<double>(to);
  const double width = antialias ? std::max(stride, 1.0) : 1.0, reach = filter.radius * width;
  const std::int64_t taps = std::min(from, static_cast<std::int64_t>(std::ceil(2 * reach)));
  std::vector<std::int64_t> positions(taps * to);
  std::vector<double> weights(taps * to);
  for (std::int64_t result = 0; result < to; ++result) {
    const double centre = (static_cast<double>(result) + 0.5) * stride - 0.5;
    const std::int64_t first = std::clamp<std::int64_t>(
        static_cast<std::int64_t>(std::floor(centre - reach)) + 1, 0, from - taps);
    double total = 0.0;
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const double distance = std::abs(static_cast<double>(first + tap) - centre) / width;
      const double weight = distance < filter.radius ? filter.weight(distance) : 0.0;
      positions[tap * to + result] = first + tap;
      weights[tap * to + result] = weight;
      total += weight;
    }
    // At the edges, what is left of the filter is made to sum to 1.
    for (std::int64_t tap = 0; tap < taps; ++tap) weights[tap * to + result] /= total;
  }
  return {Tensor(positions, {taps, to}), Tensor(weights, {taps, to})};
}

}  // namespace

void describe_interpolation(Fields& fields, std::string& interpolation) {
  describe_choice(fields, "interpolation", interpolation,
                  {"nearest", "bilinear", "bicubic", "lanczos3", "lanczos5"});
}

Tensor resize_axis(const Tensor& x, int axis, std::int64_t size, std::string_view interpolation,
                   bool antialias) {
  const std::int64_t from = x.shape()[axis];
  if (from == size) return x;
  if (from == 0) fail<ShapeError>("an image of shape {} has no pixel to resize.", x.shape());
  const auto* filter = std::find_if(kFilters.begin(), kFilters.end(), [&](const Filter& known) {
    return known.name == interpolation;
  });
  const Tensor source = filter == kFilters.end() ? x : widened(x);
  // The size may come from a file, so nothing that large is made before there is data.
  if (is_placeholder(x)) return placeholder(x.shape().with(axis, size), source.dtype());
  if (filter == kFilters.end()) {
    std::vector<std::int64_t> nearest(size);
    for (std::int64_t i = 0; i < size; ++i) nearest[i] = (2 * i + 1) * from / (2 * size);
    return take(x, Tensor(nearest), axis);
  }

  const Taps taps = taps_for(*filter, from, size, antialias);
  Shape spread = taps.weights.shape();
  for (int later = x.shape().position(axis) + 1; later < x.rank(); ++later) spread.push_back(1);
  const Tensor weights = reshape(cast(taps.weights, source.dtype()), spread).to(x.device());
  const Tensor dense = contiguous(source);
  Tensor result;
  for (std::int64_t tap = 0; tap < spread.front(); ++tap) {
    const Tensor term = take(dense, taps.positions[tap], axis) * weights[tap];
    result = result.defined() ? result + term : term;
  }
  return result;
}

}  // namespace cornu::internal
