#include <cornu/layers/image/augmentation.h>

#include <cmath>
#include <numbers>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/image/internal/warping.h>
#include <cornu/layers/image/internal/windows.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu {

using namespace internal;

namespace {

void check_factor(const Fields& fields, std::string_view key, const Interval& factor) {
  fields.check(factor.low >= -1 && factor.high <= 1, key, "within -1 and 1", factor.to_config());
}

void describe_factor(Fields& fields, std::string_view key, Interval& factor) {
  fields.required(key, factor);
  check_factor(fields, key, factor);
}

}  // namespace

void detail::Augmentation::describe(Fields& fields) {
  fields.option("seed", seed_);
  ImageLayer::describe(fields);
}

void detail::Augmentation::configured() { draws_ = SeedGenerator(seed_); }

std::vector<double> detail::Augmentation::draw(std::int64_t count, const Interval& interval) const {
  const BackendScope host(host_backend());
  const WholeDraws on_every_rank;
  std::vector<double> values =
      random::uniform({count}, {.dtype = DType::float64, .seed = draws_}).to_vector<double>();
  for (double& value : values) value = interval.low + value * (interval.high - interval.low);
  return values;
}

Tensor detail::Augmentation::draw_for(const Tensor& images, const Interval& interval) const {
  return draw_by_rows({images.shape().front(), 1, 1, 1}, 0, [&](const Shape& shape) {
    return cast(Tensor(draw(shape.front(), interval), shape), images.dtype());
  });
}

Tensor detail::Augmentation::transform(const Tensor& images) const {
  const Tensor real = cast(images.to(device()), compute_dtype());
  return training() && !is_placeholder(real) && real.size() > 0 ? augment(real) : real;
}

void detail::Warp::describe(Fields& fields) {
  describe_choice(fields, "fill_mode", options_.fill_mode,
                  {"reflect", "wrap", "constant", "nearest"});
  describe_choice(fields, "interpolation", options_.interpolation, {"nearest", "bilinear"});
  describe_finite(fields, "fill_value", options_.fill_value);
  Augmentation::describe(fields);
}

Tensor detail::Warp::augment(const Tensor& images) const {
  const Part part = part_of_axis(images.shape().front());
  std::vector<AffineMap> maps(part.whole);
  for (AffineMap& map : maps)
    map = draw_map(static_cast<double>(images.shape()[1]), static_cast<double>(images.shape()[2]));
  maps.erase(maps.begin(), maps.begin() + part.first);
  maps.resize(images.shape().front());
  return warp(images, maps, options_.interpolation, options_.fill_mode, options_.fill_value);
}

RandomFlip::RandomFlip(std::string mode, const AugmentationOptions& options)
    : LayerOf(options), mode_(std::move(mode)) {
  check_options();
}

void RandomFlip::describe(Fields& fields) {
  describe_choice(fields, "mode", mode_, {"horizontal", "vertical", "horizontal_and_vertical"});
  Augmentation::describe(fields);
}

Tensor RandomFlip::augment(const Tensor& images) const {
  const auto flip_half = [&](const Tensor& x, int axis) {
    return where(draw_for(x, 1.0) < 0, flip(x, axis), x);
  };
  const Tensor across = mode_ == "vertical" ? images : flip_half(images, 2);
  return mode_ == "horizontal" ? across : flip_half(across, 1);
}

RandomCrop::RandomCrop(Integer height, Integer width, const AugmentationOptions& options)
    : LayerOf(options), height_(height), width_(width) {
  check_options();
}

void RandomCrop::describe(Fields& fields) {
  describe_image_size(fields, height_, width_);
  Augmentation::describe(fields);
}

Tensor RandomCrop::transform(const Tensor& images) const {
  const ImageSize size{height_, width_};
  return cast(resized(middle_like(Augmentation::transform(images), size), size), compute_dtype());
}

Tensor RandomCrop::augment(const Tensor& images) const {
  if (!covers(images, {height_, width_})) return images;
  const auto start = [&](std::int64_t spare) {
    return static_cast<std::int64_t>(draw(1, {0, static_cast<double>(spare + 1)}).front());
  };
  const std::int64_t top = start(images.shape()[1] - height_);
  return window(images, top, start(images.shape()[2] - width_), {height_, width_});
}

RandomBrightness::RandomBrightness(const Interval& factor, const RandomIntensityOptions& options)
    : LayerOf(options), factor_(factor), value_range_(options.value_range) {
  check_options();
}

void RandomBrightness::describe(Fields& fields) {
  describe_factor(fields, "factor", factor_);
  describe_values(fields, value_range_);
  Augmentation::describe(fields);
}

Tensor RandomBrightness::augment(const Tensor& images) const {
  const auto [low, high] = value_range_;
  return clip(images + draw_for(images, factor_) * (high - low), low, high);
}

RandomContrast::RandomContrast(const Interval& factor, const RandomIntensityOptions& options)
    : LayerOf(options), factor_(factor), value_range_(options.value_range) {
  check_options();
}

void RandomContrast::describe(Fields& fields) {
  fields.required("factor", factor_);
  factor_ = {std::abs(factor_.low), factor_.high};
  fields.check(factor_.low >= 0 && factor_.low <= 1 && std::isfinite(factor_.high), "factor",
               "from 0 to 1 at its lower end", factor_.to_config());
  describe_values(fields, value_range_);
  Augmentation::describe(fields);
}

Tensor RandomContrast::augment(const Tensor& images) const {
  const Tensor centre = mean(images, {1, 2}, true);
  const Tensor contrast = draw_for(images, {1 - factor_.low, 1 + factor_.high});
  return clip((images - centre) * contrast + centre, value_range_.low, value_range_.high);
}

RandomTranslation::RandomTranslation(const Interval& height_factor, const Interval& width_factor,
                                     const WarpOptions& options)
    : LayerOf(options), height_factor_(height_factor), width_factor_(width_factor) {
  check_options();
}

void RandomTranslation::describe(Fields& fields) {
  describe_factor(fields, "height_factor", height_factor_);
  describe_factor(fields, "width_factor", width_factor_);
  Warp::describe(fields);
}

AffineMap RandomTranslation::draw_map(double height, double width) const {
  return {.x_shift = -width * draw(1, width_factor_).front(),
          .y_shift = -height * draw(1, height_factor_).front()};
}

RandomRotation::RandomRotation(const Interval& factor, const WarpOptions& options)
    : LayerOf(options), factor_(factor) {
  check_options();
}

void RandomRotation::describe(Fields& fields) {
  describe_factor(fields, "factor", factor_);
  fields.harmless("value_range");  // Early releases of Keras 3 saved it, and never read it.
  Warp::describe(fields);
}

AffineMap RandomRotation::draw_map(double /*height*/, double /*width*/) const {
  const double angle = 2 * std::numbers::pi * draw(1, factor_).front();
  return {
      .xx = std::cos(angle), .xy = -std::sin(angle), .yx = std::sin(angle), .yy = std::cos(angle)};
}

RandomZoom::RandomZoom(const Interval& height_factor, const std::optional<Interval>& width_factor,
                       const WarpOptions& options)
    : LayerOf(options), height_factor_(height_factor), width_factor_(width_factor) {
  check_options();
}

void RandomZoom::describe(Fields& fields) {
  describe_factor(fields, "height_factor", height_factor_);
  fields.option("width_factor", width_factor_);
  if (width_factor_) check_factor(fields, "width_factor", *width_factor_);
  Warp::describe(fields);
}

AffineMap RandomZoom::draw_map(double /*height*/, double /*width*/) const {
  const double down = 1 + draw(1, height_factor_).front();
  return {.xx = width_factor_ ? 1 + draw(1, *width_factor_).front() : down, .yy = down};
}

}  // namespace cornu
