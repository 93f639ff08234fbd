#pragma once

#include <string>

#include <cornu/framework/integer_list.h>
#include <cornu/layers/image/image_layer.h>

namespace cornu {

/// The options of Rescaling.
struct RescalingOptions {
  /// A number, or a tensor that broadcasts to the input.
  Operand offset = 0.0;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// x * scale + offset, for an input of any rank and dtype.
class Rescaling : public LayerOf<Rescaling> {
 public:
  explicit Rescaling(const Operand& scale, const RescalingOptions& options = {});
  explicit Rescaling(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;
  bool supports_masking() const override { return true; }
  bool works_step_by_step(int rank) const override;

 private:
  Operand scale_ = 1.0, offset_ = 0.0;
};

/// The options of AutoContrast.
struct AutoContrastOptions {
  Interval value_range = {0, 255};
  std::string data_format = "channels_last";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Stretches each channel of each image over all of `value_range`, at inference too.
class AutoContrast : public LayerOf<AutoContrast, detail::ImageLayer> {
 public:
  explicit AutoContrast(const AutoContrastOptions& options = {});

 protected:
  void describe(Fields& fields) override;

 private:
  Tensor transform(const Tensor& images) const override;

  Interval value_range_;
};

/// The options of ContrastLimitedAdaptiveHistogramEqualization.
struct ContrastLimitedAdaptiveHistogramEqualizationOptions {
  Interval value_range = {0, 255};
  /// No level of a tile's histogram counts for more than this many times the mean. 0 is no limit.
  double clip_limit = 4.0;
  IntegerList tile_grid_size = {8, 8};
  std::string data_format = "channels_last";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Equalises each tile's histogram of 256 levels, and blends between tiles, at inference too.
class ContrastLimitedAdaptiveHistogramEqualization
    : public LayerOf<ContrastLimitedAdaptiveHistogramEqualization, detail::ImageLayer> {
 public:
  explicit ContrastLimitedAdaptiveHistogramEqualization(
      const ContrastLimitedAdaptiveHistogramEqualizationOptions& options = {});

 protected:
  void describe(Fields& fields) override;

 private:
  Tensor transform(const Tensor& images) const override;

  ContrastLimitedAdaptiveHistogramEqualizationOptions options_;
};

}  // namespace cornu
