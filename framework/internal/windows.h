#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <cornu/framework/internal/convolutions.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/ops/convolution.h>

namespace cornu::internal {

// What the convolution and pooling ops share with one another, and with their layers.

/// `extents` with one number for each of `rank` axes. `key` is its name, for errors.
Shape per_axis(std::string_view key, const IntegerList& extents, int rank, std::int64_t least = 1);
/// Refuses any name but the two.
bool is_channels_first(const std::string& data_format);
void check_padding(const std::string& padding, bool takes_causal);
/// The same as `per_axis`, for an `output_padding` that is given.
Shape output_padding_within(const IntegerList& output_padding, const Shape& strides);

/// `x`, which must have 1 to 3 spatial axes, as floating values with the channels last.
Tensor channels_last(std::string_view op, const Tensor& x, const std::string& data_format);
/// The way back.
Tensor in_format(const Tensor& y, const std::string& data_format);

/// The windows of `size` on a channels-last `input`. The output has as many channels.
Windows windows_on(std::string_view op, const Shape& input, const Shape& size,
                   const ConvOpOptions& options);
/// The windows whose output is `output`. The input has as many channels.
Windows windows_giving(const Shape& output, const Shape& size,
                       const ConvTransposeOpOptions& options);

/// Fills an op's one output: by `library`, if the backend has one and it returns true, or else with
/// what `generic` makes of the inputs.
void run_windows(const Op& op, Forward& call, const std::function<bool(Convolutions&)>& library,
                 const std::function<Tensor(const Tensors&)>& generic);

// The public ops, with an optional bias for each output channel. If one `rectifies`, relu follows.

Tensor biased_conv(const Tensor& x, const Tensor& kernel, const Tensor& bias,
                   const ConvOpOptions& options, bool rectifies = false);
Tensor biased_depthwise_conv(const Tensor& x, const Tensor& kernel, const Tensor& bias,
                             const ConvOpOptions& options, bool rectifies = false);
Tensor biased_conv_transpose(const Tensor& x, const Tensor& kernel, const Tensor& bias,
                             const ConvTransposeOpOptions& options);

}  // namespace cornu::internal
