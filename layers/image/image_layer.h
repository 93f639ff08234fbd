#pragma once

#include <string>
#include <utility>

#include <cornu/layers/layer.h>

namespace cornu {

/// The numbers from `low` to `high`, written `{low, high}`. One number f stands for `{-f, f}`.
struct Interval {
  Interval(double reach) : Interval(-reach, reach) {}
  Interval(double one_end, double other_end)
      : low(other_end < one_end ? other_end : one_end),
        high(other_end < one_end ? one_end : other_end) {}

  Config to_config() const { return Config::list({low, high}); }
  static Interval from_config(const Config& config);

  double low, high;
};

namespace detail {

/// A layer that takes a batch of images, or one image, with the channels first or last.
class ImageLayer : public Layer {
 protected:
  ImageLayer() = default;
  ImageLayer(std::string data_format, const LayerOptions& options)
      : Layer(options), data_format_(std::move(data_format)) {}

  /// From (batch, height, width, channels) to the same form.
  virtual Tensor transform(const Tensor& images) const = 0;

  void describe(Fields& fields) override;
  /// Lists `value_range`.
  static void describe_values(Fields& fields, Interval& value_range);
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensor call(const Tensor& x) const override;

 private:
  std::string data_format_ = "channels_last";
};

}  // namespace detail

}  // namespace cornu
