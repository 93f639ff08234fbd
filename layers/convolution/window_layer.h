#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <cornu/framework/integer_list.h>
#include <cornu/layers/layer.h>

// What the convolution and pooling layers have in common.

namespace cornu::detail {

/// Where the spatial axes of an input lie.
struct ImageFormat {
  int rank = 0;
  std::string data_format = "channels_last";

  bool channels_first() const { return data_format == "channels_first"; }
  std::int64_t channels(const Shape& input) const { return input[channels_first() ? 1 : -1]; }
  void describe(Fields& fields);
  /// Refuses an input of another rank. `leading` is 2 where steps follow the batch axis.
  void check(const std::string& label, const Shape& input, int leading = 1) const;
};

/// The options of a sliding window. Once described, each has a number for each axis.
struct WindowSettings {
  ImageFormat format;
  IntegerList size, strides;
  std::string padding;
  IntegerList dilation_rate = 1;

  /// Lists all but `dilation_rate`. A "pool_size" stands in for missing `strides`.
  void describe(Fields& fields, std::string_view size_key, bool takes_causal);
  /// Lists `dilation_rate`.
  void describe_dilation(Fields& fields, bool with_strides);
};

class WindowLayer : public Layer {
 public:
  /// One for each spatial axis.
  Shape strides() const { return window_.strides; }
  const std::string& padding() const { return window_.padding; }
  const std::string& data_format() const { return window_.format.data_format; }

 protected:
  WindowLayer(WindowSettings window, const LayerOptions& options);

  const WindowSettings& window() const { return window_; }
  WindowSettings& window() { return window_; }

  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  bool works_step_by_step(int rank) const override;

 private:
  friend std::int64_t window_extent(const WindowLayer& layer, int axis);

  WindowSettings window_;
};

/// How many cells the window spans on a spatial axis, from its first tap to its last.
std::int64_t window_extent(const WindowLayer& layer, int axis);

}  // namespace cornu::detail
