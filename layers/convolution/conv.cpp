#include <cornu/layers/convolution/conv.h>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/windows.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/convolution/internal/convolution_access.h>
#include <cornu/layers/convolution/internal/weight_fields.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu {

using namespace internal;

namespace detail {

template <class Options>
Convolution::Convolution(Kind kind, int rank, std::int64_t filters, const IntegerList& size,
                         const Options& options)
    : WindowLayer({{rank, options.data_format},
                   size,
                   options.strides,
                   options.padding,
                   options.dilation_rate},
                  LayerOptions::from(options)),
      kind_(kind),
      filters_(filters),
      activation_(options.activation),
      use_bias_(options.use_bias),
      bias_options_(weight_rules(options.bias_initializer, options.bias_regularizer,
                                 options.bias_constraint)) {
  if constexpr (requires { options.depth_multiplier; }) {
    depth_multiplier_ = options.depth_multiplier;
    kernel_options_ = weight_rules(options.depthwise_initializer, options.depthwise_regularizer,
                                   options.depthwise_constraint);
  } else {
    kernel_options_ = weight_rules(options.kernel_initializer, options.kernel_regularizer,
                                   options.kernel_constraint);
  }
}

Convolution::Convolution(int rank, std::int64_t filters, const IntegerList& size,
                         const ConvOptions& options)
    : Convolution(Kind::plain, rank, filters, size, options) {
  groups_ = options.groups;
}

Convolution::Convolution(int rank, std::int64_t filters, const IntegerList& size,
                         const ConvTransposeOptions& options)
    : Convolution(Kind::transposed, rank, filters, size, options) {
  output_padding_ = options.output_padding;
}

Convolution::Convolution(int rank, std::int64_t filters, const IntegerList& size,
                         const SeparableConvOptions& options)
    : Convolution(Kind::separable, rank, filters, size, options) {
  pointwise_options_ = weight_rules(options.pointwise_initializer, options.pointwise_regularizer,
                                    options.pointwise_constraint);
}

Convolution::Convolution(int rank, const IntegerList& size, const DepthwiseConvOptions& options)
    : Convolution(Kind::depthwise, rank, 0, size, options) {}

void Convolution::describe_sizes(Fields& fields) {
  if (kind_ != Kind::depthwise) {
    fields.required("filters", filters_);
    check_count(fields, "filters", filters_);
  }
  window().describe(fields, "kernel_size", window().format.rank == 1 && kind_ != Kind::transposed);
  window().describe_dilation(fields, has_depthwise());
  if (kind_ == Kind::plain) {
    fields.option("groups", groups_);
    fields.check(groups_ > 0 && filters_ % groups_ == 0, "groups",
                 text("a divisor of the {} filters", filters_), groups_);
    return;
  }
  fields.fixed("groups", 1);
  if (kind_ == Kind::transposed) {
    fields.option("output_padding", output_padding_);
    if (!output_padding_.empty()) {
      output_padding_ = output_padding_within(output_padding_, strides());
    }
  } else {
    fields.option("depth_multiplier", depth_multiplier_);
    check_count(fields, "depth_multiplier", depth_multiplier_);
  }
}

void Convolution::describe(Fields& fields) {
  describe_sizes(fields);
  fields.option("activation", activation_);
  fields.option("use_bias", use_bias_);
  describe_weight_rules(fields, has_depthwise() ? "depthwise" : "kernel", kernel_options_);
  if (kind_ == Kind::separable) describe_weight_rules(fields, "pointwise", pointwise_options_);
  describe_weight_rules(fields, "bias", bias_options_);
  for (const char* key : {"lora_rank", "lora_alpha"}) fields.fixed(key);
  if (!has_depthwise()) return;
  for (const char* key : {"kernel_initializer", "kernel_regularizer", "kernel_constraint"}) {
    fields.harmless(key);
  }
}

void Convolution::check_inputs(const Tensors& inputs, const CallOptions& options) const {
  WindowLayer::check_inputs(inputs, options);
  const Shape& shape = inputs.front().shape();
  const std::int64_t channels = window().format.channels(shape);
  if (channels < 1 || channels % groups_ != 0) {
    fail<ShapeError>(
        "{} needs a fixed number of channels that groups = {} divides, but got an input of shape "
        "{}, which is \"{}\".",
        label(), groups_, shape, data_format());
  }
  if (!built()) return;
  const std::int64_t known = window().format.channels(LayerAccess::built_shapes(*this).front());
  if (channels != known) {
    fail<ShapeError>(
        "{} was built for {} channels, but got an input of shape {}, which is \"{}\".\n"
        "Give it that many, or make another layer for this input.",
        label(), known, shape, data_format());
  }
}

void Convolution::build(const Shape& input) const {
  const auto kernel_shape = [](Shape size, std::int64_t rows, std::int64_t columns) {
    size.push_back(rows);
    size.push_back(columns);
    return size;
  };
  const std::int64_t channels = window().format.channels(input);
  const std::int64_t spread = Shape{channels, depth_multiplier_}.count();
  const Shape shape = kind_ == Kind::transposed
                          ? kernel_shape(kernel_size(), filters_, channels)
                          : kernel_shape(kernel_size(), channels / groups_,
                                         has_depthwise() ? depth_multiplier_ : filters_);
  add_weight(kernel_, kind_ == Kind::separable ? "depthwise_kernel" : "kernel", shape,
             kernel_options_);
  if (kind_ == Kind::separable) {
    const Shape point = per_axis("kernel_size", 1, window().format.rank);
    add_weight(pointwise_kernel_, "pointwise_kernel", kernel_shape(point, spread, filters_),
               pointwise_options_);
  }
  if (use_bias_) {
    add_weight(bias_, "bias", {kind_ == Kind::depthwise ? spread : filters_}, bias_options_);
  }
}

Tensor Convolution::convolve(const Tensor& x, const std::string& mode) const {
  const auto in = [&](const Tensor& t) { return t.defined() ? cast(t, compute_dtype()) : t; };
  const ConvOpOptions options{strides(), mode, data_format(), dilation_rate()};
  const bool rectifies = kind_ != Kind::transposed && activation_.name() == "relu";
  Tensor y;
  if (kind_ == Kind::plain) {
    y = biased_conv(in(x), in(kernel_), in(bias_), options, rectifies);
  } else if (kind_ == Kind::depthwise) {
    y = biased_depthwise_conv(in(x), in(kernel_), in(bias_), options, rectifies);
  } else if (kind_ == Kind::separable) {
    y = biased_conv(depthwise_conv(in(x), in(kernel_), options), in(pointwise_kernel_), in(bias_),
                    {.data_format = data_format()}, rectifies);
  } else {
    y = biased_conv_transpose(in(x), in(kernel_), in(bias_),
                              {strides(), mode, output_padding_, data_format(), dilation_rate()});
  }
  return rectifies ? y : activation_(y);
}

}  // namespace detail

Tensor internal::ConvolutionAccess::without_padding(const detail::Convolution& layer,
                                                    const Tensor& x) {
  return layer.convolve(x.to(layer.device()), "valid");
}

}  // namespace cornu
