#pragma once

#include <string>

#include <cornu/framework/integer_list.h>
#include <cornu/framework/tensor.h>

namespace cornu {

/// The options of `conv`, `depthwise_conv` and `separable_conv`.
struct ConvOpOptions {
  IntegerList strides = 1;
  /// "valid", "same" or, with one spatial axis, "causal".
  std::string padding = "valid";
  std::string data_format = "channels_last";
  IntegerList dilation_rate = 1;
};

/// Slides `kernel`, which is not flipped, over the 1 to 3 spatial axes of `x`: (batch, spatial...,
/// channels), or with "channels_first" (batch, channels, spatial...). `kernel` is (size...,
/// channels / groups, filters), which also says how many groups there are. Integers are convolved
/// as float32.
Tensor conv(const Tensor& x, const Tensor& kernel, const ConvOpOptions& options = {});
/// `conv` on each channel apart. `kernel` is (size..., channels, multiplier), and the result has
/// channels * multiplier channels.
Tensor depthwise_conv(const Tensor& x, const Tensor& kernel, const ConvOpOptions& options = {});
/// `depthwise_conv`, and then `conv` with a kernel of (1..., channels * multiplier, filters).
Tensor separable_conv(const Tensor& x, const Tensor& depthwise_kernel,
                      const Tensor& pointwise_kernel, const ConvOpOptions& options = {});

/// The options of `conv_transpose`.
struct ConvTransposeOpOptions {
  IntegerList strides = 1;
  /// "valid" or "same".
  std::string padding = "valid";
  /// Chooses among the sizes that `conv` would take to that of `x`. Each is less than its stride.
  IntegerList output_padding = {};
  std::string data_format = "channels_last";
  IntegerList dilation_rate = 1;
};

/// The gradient of `conv` for its input. `kernel` is (size..., filters, channels).
Tensor conv_transpose(const Tensor& x, const Tensor& kernel,
                      const ConvTransposeOpOptions& options = {});

}  // namespace cornu
