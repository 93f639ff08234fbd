#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cornu/framework/random.h>
#include <cornu/layers/image/image_layer.h>

// Layers that change each image at random in training. At inference they only cast it to their
// dtype, except for RandomCrop.

namespace cornu {

/// The options of RandomFlip and RandomCrop.
struct AugmentationOptions {
  std::optional<std::int64_t> seed = {};
  std::string data_format = "channels_last";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The options of RandomBrightness and RandomContrast.
struct RandomIntensityOptions {
  /// Results are clipped to it.
  Interval value_range = {0, 255};
  std::optional<std::int64_t> seed = {};
  std::string data_format = "channels_last";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The options of RandomTranslation, RandomRotation and RandomZoom.
struct WarpOptions {
  /// What lies beyond the edge: "reflect", "wrap", "nearest", or "constant" for `fill_value`.
  std::string fill_mode = "reflect";
  /// "bilinear" or "nearest".
  std::string interpolation = "bilinear";
  std::optional<std::int64_t> seed = {};
  double fill_value = 0.0;
  std::string data_format = "channels_last";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

namespace internal {
struct AffineMap;
}

namespace detail {

class Augmentation : public ImageLayer {
 protected:
  Augmentation() = default;
  template <class Options>
  explicit Augmentation(const Options& options)
      : ImageLayer(options.data_format, LayerOptions::from(options)), seed_(options.seed) {}

  /// In training, for `images` that have values and the layer's dtype.
  virtual Tensor augment(const Tensor& images) const = 0;
  /// Uniform draws, on the host.
  std::vector<double> draw(std::int64_t count, const Interval& interval) const;
  /// One for each of `images`, in a shape that broadcasts to them.
  Tensor draw_for(const Tensor& images, const Interval& interval) const;

  void describe(Fields& fields) override;
  void configured() override;
  Tensor transform(const Tensor& images) const override;

 private:
  std::optional<std::int64_t> seed_;
  Seed draws_;
};

class Warp : public Augmentation {
 protected:
  Warp() = default;
  explicit Warp(const WarpOptions& options) : Augmentation(options), options_(options) {}

  /// For an image of this size.
  virtual internal::AffineMap draw_map(double height, double width) const = 0;

  void describe(Fields& fields) override;
  Tensor augment(const Tensor& images) const override;

 private:
  WarpOptions options_;
};

}  // namespace detail

/// Mirrors half of the images on each axis of `mode`: "horizontal", "vertical" or both.
class RandomFlip : public LayerOf<RandomFlip, detail::Augmentation> {
 public:
  explicit RandomFlip(std::string mode = "horizontal_and_vertical",
                      const AugmentationOptions& options = {});

 protected:
  void describe(Fields& fields) override;

 private:
  Tensor augment(const Tensor& images) const override;

  std::string mode_;
};

/// Cuts the same window out of all images of a batch. At inference, and from an image that is too
/// small, it takes the largest middle part of these proportions, and resizes that.
class RandomCrop : public LayerOf<RandomCrop, detail::Augmentation> {
 public:
  RandomCrop(Integer height, Integer width, const AugmentationOptions& options = {});
  explicit RandomCrop(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;

 private:
  Tensor transform(const Tensor& images) const override;
  Tensor augment(const Tensor& images) const override;

  std::int64_t height_ = 0, width_ = 0;
};

/// Adds `factor` times the width of `value_range`.
class RandomBrightness : public LayerOf<RandomBrightness, detail::Augmentation> {
 public:
  explicit RandomBrightness(const Interval& factor, const RandomIntensityOptions& options = {});
  explicit RandomBrightness(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;

 private:
  Tensor augment(const Tensor& images) const override;

  Interval factor_ = 0.0, value_range_ = {0, 255};
};

/// Multiplies the distance from each channel's mean by 1 - |factor.low| to 1 + factor.high.
class RandomContrast : public LayerOf<RandomContrast, detail::Augmentation> {
 public:
  explicit RandomContrast(const Interval& factor, const RandomIntensityOptions& options = {});
  explicit RandomContrast(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;

 private:
  Tensor augment(const Tensor& images) const override;

  Interval factor_ = 0.0, value_range_ = {0, 255};
};

/// Shifts down and to the right, by these fractions of the image.
class RandomTranslation : public LayerOf<RandomTranslation, detail::Warp> {
 public:
  RandomTranslation(const Interval& height_factor, const Interval& width_factor,
                    const WarpOptions& options = {});
  explicit RandomTranslation(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;

 private:
  internal::AffineMap draw_map(double height, double width) const override;

  Interval height_factor_ = 0.0, width_factor_ = 0.0;
};

/// Turns anticlockwise by `factor` of a full turn.
class RandomRotation : public LayerOf<RandomRotation, detail::Warp> {
 public:
  explicit RandomRotation(const Interval& factor, const WarpOptions& options = {});
  explicit RandomRotation(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;

 private:
  internal::AffineMap draw_map(double height, double width) const override;

  Interval factor_ = 0.0;
};

/// Shows 1 + factor times as much of the image. With no `width_factor` it keeps the proportions.
class RandomZoom : public LayerOf<RandomZoom, detail::Warp> {
 public:
  explicit RandomZoom(const Interval& height_factor,
                      const std::optional<Interval>& width_factor = {},
                      const WarpOptions& options = {});
  explicit RandomZoom(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;

 private:
  internal::AffineMap draw_map(double height, double width) const override;

  Interval height_factor_ = 0.0;
  std::optional<Interval> width_factor_;
};

}  // namespace cornu
