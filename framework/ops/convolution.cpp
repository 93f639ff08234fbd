#include <cornu/framework/ops/convolution.h>

#include <cstdint>
#include <string_view>

#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/generic_windows.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/internal/windows.h>
#include <cornu/framework/ops.h>

namespace cornu {

using namespace internal;

namespace {

/// A convolution ties an input, a kernel and an output. Each of the three products below gives one
/// from the other two, so their gradients are one another.
enum class Gives : std::uint8_t {
  output,  // From the input, the kernel and an optional bias.
  input,   // From the output and the kernel.
  kernel,  // From the input and the output.
};

Tensor product(Gives gives, const Windows& windows, const Tensor& a, const Tensor& b,
               const Tensor& bias = {});

class ConvOp : public Op {
 public:
  ConvOp(Gives gives, const Windows& windows) : gives_(gives), windows_(windows) {}

  std::string_view name() const override {
    if (gives_ == Gives::output) return "conv";
    return gives_ == Gives::input ? "conv_transpose" : "conv_kernel_gradient";
  }
  void run(Forward& call) const override {
    const View a = view_of(call.inputs[0]), b = view_of(call.inputs[1]);
    const View bias = view_of(call.inputs[2]), out = view_of(call.outputs[0]);
    const auto by_library = [&](Convolutions& library) {
      if (gives_ == Gives::output) return library.convolve(windows_, a, b, bias, out);
      if (gives_ == Gives::input) return library.input_gradient(windows_, a, b, out);
      return library.kernel_gradient(windows_, a, b, out);
    };
    run_windows(*this, call, by_library, [&](const Tensors& in) {
      if (gives_ == Gives::output) return generic::convolve(windows_, in[0], in[1], in[2]);
      if (gives_ == Gives::input) return generic::input_gradient(windows_, in[0], in[1]);
      return generic::kernel_gradient(windows_, in[0], in[1]);
    });
  }
  bool keeps_input(std::size_t input, const std::vector<bool>& wanted) const override {
    return input < 2 && wanted[1 - input];
  }
  Tensors gradient(const Backward& call) const override {
    const Tensor g = contiguous(call.gradient());
    const Tensor &a = call.inputs[0], &b = call.inputs[1];
    const auto of = [&](std::size_t input, Gives gives, const Tensor& first, const Tensor& second) {
      return call.wanted[input] ? product(gives, windows_, first, second) : Tensor();
    };
    if (gives_ == Gives::input) return {of(0, Gives::output, g, b), of(1, Gives::kernel, g, a)};
    if (gives_ == Gives::kernel) return {of(0, Gives::input, b, g), of(1, Gives::output, a, g)};
    return {of(0, Gives::input, g, b), of(1, Gives::kernel, a, g),
            call.wanted[2] ? sum_to_shape(g, call.input_specs[2].shape) : Tensor()};
  }

 private:
  Gives gives_;
  Windows windows_;
};

Tensor product(Gives gives, const Windows& windows, const Tensor& a, const Tensor& b,
               const Tensor& bias) {
  const DType dtype = result_type(promoted_dtype(a), promoted_dtype(b));
  const auto ready = [&](const Tensor& x) { return x.defined() ? contiguous(cast(x, dtype)) : x; };
  const Shape& image = gives == Gives::output ? windows.output : windows.input;
  return apply_op(ConvOp(gives, windows), {ready(a), ready(b), ready(bias)},
                  {gives == Gives::kernel ? windows.kernel() : image, dtype});
}

/// The size of the kernel's window.
Shape checked_size(std::string_view op, const Tensor& images, const Tensor& kernel) {
  if (kernel.rank() != images.rank() || kernel.size() == 0 || images.shape().back() == 0) {
    fail<ShapeError>(
        "{} needs channels, and a kernel of rank {} that is not empty, but got {} channels and the "
        "kernel {}.",
        op, images.rank(), images.shape().back(), kernel.shape());
  }
  return kernel.shape().sub(0, -2);
}

void require_channels(std::string_view op, const Tensor& images, const Tensor& kernel, int axis) {
  if (kernel.shape()[axis] == images.shape().back()) return;
  fail<ShapeError>(
      "{} needs the input's {} channels on axis {} of the kernel, but that has the shape {}. Check "
      "data_format too.",
      op, images.shape().back(), axis, kernel.shape());
}

Tensor grouped_conv(std::string_view op, const Tensor& images, const Tensor& kernel,
                    const Tensor& bias, const ConvOpOptions& options) {
  Windows windows = windows_on(op, images.shape(), checked_size(op, images, kernel), options);
  const std::int64_t channels = images.shape().back(), filters = kernel.shape().back();
  windows.groups = channels / kernel.shape()[-2];
  windows.output[-1] = filters;
  if (channels % kernel.shape()[-2] != 0 || filters % windows.groups != 0) {
    fail<ShapeError>(
        "{} needs a kernel of (size..., channels / groups, filters), where groups divides filters "
        "too, but got {} channels and the kernel {}. Check data_format too.",
        op, channels, kernel.shape());
  }
  return in_format(product(Gives::output, windows, images, kernel, bias), options.data_format);
}

Tensor conv_node(std::string_view operation, const Tensors& operands,
                 const ConvOpOptions& options) {
  return graph_node(operation, {operands.begin(), operands.end()},
                    {{"strides", options.strides.to_config()},
                     {"padding", options.padding},
                     {"data_format", options.data_format},
                     {"dilation_rate", options.dilation_rate.to_config()}});
}

}  // namespace

Tensor internal::biased_conv(const Tensor& x, const Tensor& kernel, const Tensor& bias,
                             const ConvOpOptions& options) {
  return grouped_conv("conv", channels_last("conv", x, options.data_format), kernel, bias, options);
}

Tensor internal::biased_depthwise_conv(const Tensor& x, const Tensor& kernel, const Tensor& bias,
                                       const ConvOpOptions& options) {
  constexpr std::string_view kOp = "depthwise_conv";
  const Tensor images = channels_last(kOp, x, options.data_format);
  checked_size(kOp, images, kernel);
  require_channels(kOp, images, kernel, -2);
  const Tensor one_a_group = reshape(kernel, kernel.shape().with(-2, 1).with(-1, kAnySize));
  return grouped_conv(kOp, images, one_a_group, bias, options);
}

Tensor internal::biased_conv_transpose(const Tensor& x, const Tensor& kernel, const Tensor& bias,
                                       const ConvTransposeOpOptions& options) {
  constexpr std::string_view kOp = "conv_transpose";
  const Tensor images = channels_last(kOp, x, options.data_format);
  Windows windows = windows_giving(images.shape(), checked_size(kOp, images, kernel), options);
  require_channels(kOp, images, kernel, -1);
  windows.input[-1] = kernel.shape()[-2];
  const Tensor y = product(Gives::input, windows, images, kernel);
  return in_format(bias.defined() ? y + bias : y, options.data_format);
}

Tensor conv(const Tensor& x, const Tensor& kernel, const ConvOpOptions& options) {
  if (any_symbolic(x, kernel)) return conv_node("Conv", {x, kernel}, options);
  return biased_conv(x, kernel, {}, options);
}

Tensor depthwise_conv(const Tensor& x, const Tensor& kernel, const ConvOpOptions& options) {
  if (any_symbolic(x, kernel)) return conv_node("DepthwiseConv", {x, kernel}, options);
  return biased_depthwise_conv(x, kernel, {}, options);
}

Tensor separable_conv(const Tensor& x, const Tensor& depthwise_kernel,
                      const Tensor& pointwise_kernel, const ConvOpOptions& options) {
  if (const Tensors all{x, depthwise_kernel, pointwise_kernel}; any_symbolic(all)) {
    return conv_node("SeparableConv", all, options);
  }
  return conv(depthwise_conv(x, depthwise_kernel, options), pointwise_kernel,
              {.data_format = options.data_format});
}

Tensor conv_transpose(const Tensor& x, const Tensor& kernel,
                      const ConvTransposeOpOptions& options) {
  if (any_symbolic(x, kernel)) {
    return graph_node("ConvTranspose", {x, kernel},
                      {{"strides", options.strides.to_config()},
                       {"padding", options.padding},
                       {"output_padding", options.output_padding.to_config()},
                       {"data_format", options.data_format},
                       {"dilation_rate", options.dilation_rate.to_config()}});
  }
  return biased_conv_transpose(x, kernel, {}, options);
}

}  // namespace cornu
