#pragma once

#include <cstdint>
#include <string>

#include <cornu/layers/image/image_layer.h>

namespace cornu {

/// The options of Resizing.
struct ResizingOptions {
  /// "nearest", "bilinear", "bicubic", "lanczos3" or "lanczos5".
  std::string interpolation = "bilinear";
  /// Whether to keep the proportions by cutting out the middle.
  bool crop_to_aspect_ratio = false;
  /// Whether to keep the proportions by adding margins of `fill_value`.
  bool pad_to_aspect_ratio = false;
  double fill_value = 0.0;
  /// Whether to smooth an image that shrinks.
  bool antialias = false;
  std::string data_format = "channels_last";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Resamples images to one size. Integer pixels are rounded, and keep their dtype.
class Resizing : public LayerOf<Resizing, detail::ImageLayer> {
 public:
  Resizing(Integer height, Integer width, const ResizingOptions& options = {});
  explicit Resizing(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;

 private:
  Tensor transform(const Tensor& images) const override;
  Tensor padded(const Tensor& images) const;

  std::int64_t height_ = 0, width_ = 0;
  ResizingOptions options_;
};

/// The options of CenterCrop.
struct CenterCropOptions {
  std::string data_format = "channels_last";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Cuts out the middle. An image that is too small is cut to these proportions and resized.
class CenterCrop : public LayerOf<CenterCrop, detail::ImageLayer> {
 public:
  CenterCrop(Integer height, Integer width, const CenterCropOptions& options = {});
  explicit CenterCrop(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;

 private:
  Tensor transform(const Tensor& images) const override;

  std::int64_t height_ = 0, width_ = 0;
};

}  // namespace cornu
