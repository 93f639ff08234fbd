#include <cornu/framework/ops/convolution.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/generic_windows.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plan/hooks.h>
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
               const Tensor& bias = {}, bool rectifies = false);

/// Whether the backend has fused calls that take `operands`, of which the first is defined.
bool can_fuse(const Tensors& operands) {
  const auto fits = [](const Tensor& x) {
    return !x.defined() || (!is_placeholder(x) && x.dtype() == DType::float32 && x.size() > 0);
  };
  if (CompositionScope::active() || !std::all_of(operands.begin(), operands.end(), fits) ||
      are_scattered(operands)) {
    return false;
  }
  Convolutions* const library = backend_of(operands[0]).convolutions();
  return library != nullptr && library->fused() != nullptr;
}

/// `FusedConvolutions::weight_gradients`, for a gradient that will not be differentiated.
class WeightGradientsOp : public Op {
 public:
  explicit WeightGradientsOp(const Windows& windows) : windows_(windows) {}

  std::string_view name() const override { return "conv_weight_gradients"; }
  void run(Forward& call) const override {
    call.backend.convolutions()->fused()->weight_gradients(
        windows_, view_of(call.inputs[0]), view_of(call.inputs[1]), view_of(call.inputs[2]),
        view_of(call.outputs[0]), view_of(call.outputs[1]));
  }

 private:
  Windows windows_;
};

/// The CPU keeps a packed copy only of a weight or for a plan. Any other kernel is likely made
/// anew for each call, and adding to a cache takes a lock.
View kernel_view(const Tensor& kernel) {
  View view = view_of(kernel);
  const bool lasts = view.storage->holds_weight || is_recording_plan();
  if (!lasts && view.storage->backend == &host_backend()) view.cache = nullptr;
  return view;
}

class ConvOp : public Op {
 public:
  /// Only one that gives the output, and that `can_fuse`, may rectify it.
  ConvOp(Gives gives, const Windows& windows, bool rectifies)
      : gives_(gives), rectifies_(rectifies), windows_(windows) {}

  std::string_view name() const override {
    if (gives_ == Gives::output) return rectifies_ ? "conv_relu" : "conv";
    return gives_ == Gives::input ? "conv_transpose" : "conv_kernel_gradient";
  }
  void run(Forward& call) const override {
    const View a = view_of(call.inputs[0]), b = kernel_view(call.inputs[1]);
    const View bias = view_of(call.inputs[2]), out = view_of(call.outputs[0]);
    if (rectifies_) {
      return call.backend.convolutions()->fused()->convolve_and_rectify(windows_, a, b, bias, out);
    }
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
  bool keeps_outputs() const override { return rectifies_; }
  Tensors gradient(const Backward& call) const override {
    Tensor g = contiguous(call.gradient()), gate = call.outputs[0];
    const Tensor &a = call.inputs[0], &b = call.inputs[1];
    const auto of = [&](std::size_t input, Gives gives, const Tensor& first, const Tensor& second) {
      return call.wanted[input] ? product(gives, windows_, first, second) : Tensor();
    };
    if (gives_ == Gives::input) return {of(0, Gives::output, g, b), of(1, Gives::kernel, g, a)};
    if (gives_ == Gives::kernel) return {of(0, Gives::input, b, g), of(1, Gives::output, a, g)};

    const bool fuses = call.wanted[1] && !is_recorded({a, g, gate}) && can_fuse({a, g, gate});
    // A first layer, whose input needs no gradient, never has to write this out.
    if (rectifies_ && (call.wanted[0] || !fuses)) {
      g = binary(Binary::relu_gradient, std::exchange(gate, Tensor()), g);
    }
    if (!fuses) {
      return {of(0, Gives::input, g, b), of(1, Gives::kernel, a, g),
              call.wanted[2] ? sum_to_shape(g, call.input_specs[2].shape) : Tensor()};
    }
    const Spec results[] = {{windows_.kernel()}, {{windows_.output.back()}}};
    const Tensors weights = apply_many(WeightGradientsOp(windows_), {a, g, gate}, results);
    return {of(0, Gives::input, g, b), weights[0], weights[1]};
  }

 private:
  Gives gives_;
  bool rectifies_;
  Windows windows_;
};

Tensor product(Gives gives, const Windows& windows, const Tensor& a, const Tensor& b,
               const Tensor& bias, bool rectifies) {
  const DType dtype = result_type(promoted_dtype(a), promoted_dtype(b));
  const auto ready = [&](const Tensor& x) { return x.defined() ? contiguous(cast(x, dtype)) : x; };
  const Shape& image = gives == Gives::output ? windows.output : windows.input;
  const Tensors operands{ready(a), ready(b), ready(bias)};
  const bool fuses = rectifies && can_fuse(operands);
  const Tensor y = apply_op(ConvOp(gives, windows, fuses), operands,
                            {gives == Gives::kernel ? windows.kernel() : image, dtype});
  return rectifies && !fuses ? relu(y) : y;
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
                    const Tensor& bias, const ConvOpOptions& options, bool rectifies) {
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
  return in_format(product(Gives::output, windows, images, kernel, bias, rectifies),
                   options.data_format);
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
                             const ConvOpOptions& options, bool rectifies) {
  return grouped_conv("conv", channels_last("conv", x, options.data_format), kernel, bias, options,
                      rectifies);
}

Tensor internal::biased_depthwise_conv(const Tensor& x, const Tensor& kernel, const Tensor& bias,
                                       const ConvOpOptions& options, bool rectifies) {
  constexpr std::string_view kOp = "depthwise_conv";
  const Tensor images = channels_last(kOp, x, options.data_format);
  checked_size(kOp, images, kernel);
  require_channels(kOp, images, kernel, -2);
  const Tensor one_a_group = reshape(kernel, kernel.shape().with(-2, 1).with(-1, kAnySize));
  return grouped_conv(kOp, images, one_a_group, bias, options, rectifies);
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
