#include <cornu/layers/image/intensity.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_rules.h>
#include <cornu/layers/internal/tensor_config.h>

namespace cornu {

using namespace internal;

namespace {

void describe_operand(Fields& fields, std::string_view key, Operand& operand) {
  Config value = operand.is_number() ? Config(operand.number().as_double())
                                     : tensor_to_config(operand.tensor());
  fields.option(key, value);
  operand = value.is_number() ? Operand(value.as_double()) : Operand(tensor_from_config(value));
}

constexpr int kLevels = 256;
/// What each level of a tile becomes.
using LevelTable = std::array<double, kLevels>;

LevelTable equalized(LevelTable counts, double pixels, double clip_limit) {
  if (clip_limit > 0) {
    for (double& count : counts) count = std::min(count, clip_limit * pixels / kLevels);
    const double excess = pixels - std::accumulate(counts.begin(), counts.end(), 0.0);
    for (double& count : counts) count += excess / kLevels;
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  const double least = counts.front(), span = pixels == least ? 1.0 : pixels - least;
  for (double& count : counts) count = std::clamp((count - least) * 255.0 / span, 0.0, 255.0);
  return counts;
}

/// One axis of an image, cut into tiles. The last ones reach past the edge, into a mirror image.
struct Tiling {
  Tiling(std::int64_t pixels, std::int64_t tiles)
      : size(pixels), count(tiles), tile((pixels + tiles - 1) / tiles) {}

  std::int64_t mirrored(std::int64_t position) const {
    return std::min(position % (2 * size), 2 * size - 1 - position % (2 * size));
  }
  /// The tiles whose centres lie on either side of a position, each with its share.
  std::array<std::pair<std::int64_t, double>, 2> around(std::int64_t position) const {
    const double place = static_cast<double>(position) / static_cast<double>(tile) - 0.5;
    const auto before = static_cast<std::int64_t>(std::floor(place));
    const double share = place - std::floor(place);
    return {
        {{std::max<std::int64_t>(before, 0), 1 - share}, {std::min(before + 1, count - 1), share}}};
  }

  std::int64_t size, count, tile;
};

/// Equalises one channel of one image.
void equalize(const std::uint8_t* levels, const Tiling& down, const Tiling& across,
              double clip_limit, float* out) {
  std::vector<LevelTable> tables(down.count * across.count, LevelTable{});
  for (std::int64_t y = 0; y < down.count * down.tile; ++y) {
    for (std::int64_t x = 0; x < across.count * across.tile; ++x) {
      const std::uint8_t level = levels[down.mirrored(y) * across.size + across.mirrored(x)];
      ++tables[y / down.tile * across.count + x / across.tile][level];
    }
  }
  for (LevelTable& table : tables)
    table = equalized(table, static_cast<double>(down.tile * across.tile), clip_limit);

  for (std::int64_t i = 0; i < down.size * across.size; ++i) {
    double blend = 0;
    for (const auto& [row, row_share] : down.around(i / across.size)) {
      for (const auto& [column, column_share] : across.around(i % across.size))
        blend += row_share * column_share * tables[row * across.count + column][levels[i]];
    }
    out[i] = static_cast<float>(blend);
  }
}

}  // namespace

Rescaling::Rescaling(const Operand& scale, const RescalingOptions& options)
    : LayerOf(LayerOptions::from(options)), scale_(scale), offset_(options.offset) {
  check_options();
}

void Rescaling::describe(Fields& fields) {
  describe_operand(fields, "scale", scale_);
  describe_operand(fields, "offset", offset_);
}

Tensor Rescaling::call(const Tensor& x) const {
  const auto fitted = [&](const char* key, const Operand& operand) -> Operand {
    if (operand.is_number()) return operand;
    if (!is_placeholder(x) && !broadcasts_to(operand.tensor().shape(), x.shape())) {
      fail<ShapeError>("{} has a {} of shape {}, which does not broadcast to the input {}.",
                       label(), key, operand.tensor().shape(), x.shape());
    }
    return cast(operand.tensor(), compute_dtype());
  };
  const Tensor scaled = cast(x.to(device()), compute_dtype()) * fitted("scale", scale_);
  const bool shifts = !offset_.is_number() || offset_.number().as_double() != 0.0;
  return shifts ? scaled + fitted("offset", offset_) : scaled;
}

bool Rescaling::works_step_by_step(int rank) const {
  const auto skips_steps = [&](const Operand& operand) {
    return operand.is_number() || operand.tensor().rank() < rank - 1;
  };
  return skips_steps(scale_) && skips_steps(offset_);
}

AutoContrast::AutoContrast(const AutoContrastOptions& options)
    : LayerOf(options.data_format, LayerOptions::from(options)), value_range_(options.value_range) {
  check_options();
}

void AutoContrast::describe(Fields& fields) {
  describe_values(fields, value_range_);
  ImageLayer::describe(fields);
}

Tensor AutoContrast::transform(const Tensor& images) const {
  const Tensor wide = widened(cast(images, compute_dtype()));
  const Tensor darkest = min(wide, {1, 2}, true), span = max(wide, {1, 2}, true) - darkest;
  const Tensor stretched =
      divide_no_nan(wide - darkest, span) * (value_range_.high - value_range_.low) +
      value_range_.low;
  return cast(where(span > 0, stretched, wide), compute_dtype());
}

ContrastLimitedAdaptiveHistogramEqualization::ContrastLimitedAdaptiveHistogramEqualization(
    const ContrastLimitedAdaptiveHistogramEqualizationOptions& options)
    : LayerOf(options.data_format, LayerOptions::from(options)), options_(options) {
  check_options();
}

void ContrastLimitedAdaptiveHistogramEqualization::describe(Fields& fields) {
  constexpr std::int64_t kMostTiles = 256;
  describe_values(fields, options_.value_range);
  describe_finite(fields, "clip_limit", options_.clip_limit);
  fields.option("tile_grid_size", options_.tile_grid_size);
  const IntegerList& grid = options_.tile_grid_size;
  fields.check(std::ssize(grid) == 2 && std::min(grid[0], grid[1]) >= 1 &&
                   std::max(grid[0], grid[1]) <= kMostTiles,
               "tile_grid_size", "two numbers from 1 to 256", options_.tile_grid_size.to_config());
  ImageLayer::describe(fields);
}

Tensor ContrastLimitedAdaptiveHistogramEqualization::transform(const Tensor& images) const {
  if (is_placeholder(images) || images.size() == 0) return images;
  const double low = options_.value_range.low, span = options_.value_range.high - low;
  // On the host: the result is a step function of the pixels, so there is no gradient to lose.
  const Tensor planes = cast(moveaxis(stop_gradient(images), -1, 1), DType::float32);
  const Tensor scaled = low == 0 && span == 255 ? planes : (planes - low) / span * 255.0;
  const std::vector<std::uint8_t> levels = scaled.to_vector<std::uint8_t>();

  const IntegerList& grid = options_.tile_grid_size;
  const Tiling down(images.shape()[1], grid[0]), across(images.shape()[2], grid[1]);
  std::vector<float> values(levels.size());
  for (std::size_t first = 0; first < levels.size(); first += down.size * across.size)
    equalize(&levels[first], down, across, options_.clip_limit, &values[first]);
  const Tensor result = Tensor(values, planes.shape()).to(device()) * (span / 255.0) + low;
  return cast(moveaxis(result, 1, -1), images.dtype());
}

}  // namespace cornu
