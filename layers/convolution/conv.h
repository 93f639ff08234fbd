#pragma once

#include <cstdint>
#include <string>

#include <cornu/layers/convolution/conv_options.h>
#include <cornu/layers/convolution/window_layer.h>

namespace cornu {

namespace internal {
struct ConvolutionAccess;
}

namespace detail {

/// The four kinds of convolution, of any rank.
class Convolution : public WindowLayer {
 public:
  /// One for each spatial axis.
  Shape kernel_size() const { return window().size; }
  Shape dilation_rate() const { return window().dilation_rate; }
  const ActivationFunction& activation() const { return activation_; }
  /// Undefined until the layer is built. In a separable convolution, the depthwise one.
  const Weight& kernel() const { return kernel_; }
  /// Undefined unless `use_bias`.
  const Weight& bias() const { return bias_; }

 protected:
  Convolution(int rank, std::int64_t filters, const IntegerList& size, const ConvOptions& options);
  Convolution(int rank, std::int64_t filters, const IntegerList& size,
              const ConvTransposeOptions& options);
  Convolution(int rank, std::int64_t filters, const IntegerList& size,
              const SeparableConvOptions& options);
  Convolution(int rank, const IntegerList& size, const DepthwiseConvOptions& options);

  std::int64_t filters() const { return filters_; }
  const Weight& pointwise_kernel() const { return pointwise_kernel_; }

  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build(const Shape& input) const override;
  Tensor call(const Tensor& x) const override { return convolve(x, padding()); }

 private:
  friend internal::ConvolutionAccess;
  enum class Kind : std::uint8_t { plain, transposed, depthwise, separable };

  /// Takes the options that all kinds have.
  template <class Options>
  Convolution(Kind kind, int rank, std::int64_t filters, const IntegerList& size,
              const Options& options);
  bool has_depthwise() const { return kind_ == Kind::depthwise || kind_ == Kind::separable; }
  void describe_sizes(Fields& fields);
  Tensor convolve(const Tensor& x, const std::string& mode) const;

  Kind kind_;
  std::int64_t filters_, groups_ = 1, depth_multiplier_ = 1;
  IntegerList output_padding_;
  ActivationFunction activation_;
  bool use_bias_;
  WeightOptions kernel_options_, pointwise_options_, bias_options_;
  Weight kernel_, pointwise_kernel_, bias_;
};

}  // namespace detail

/// activation(conv(x, kernel) + bias), with a kernel of (size..., channels / groups, filters).
///
/// Write Conv1D, Conv2D or Conv3D. Every kind of convolution has `kernel_size()`, `strides()`,
/// `padding()`, `data_format()`, `dilation_rate()` and `activation()`, and the weights `kernel()`
/// and `bias()`.
template <int kRank>
class Conv : public LayerOf<Conv<kRank>, detail::Convolution> {
  static_assert(kRank >= 1 && kRank <= 3);

 public:
  Conv(Integer filters, const IntegerList& kernel_size, const ConvOptions& options = {})
      : Conv::LayerOf(kRank, filters, kernel_size, options) {
    this->check_options();
  }
  explicit Conv(Blank /*unused*/) : Conv::LayerOf(kRank, 0, {}, ConvOptions()) {}

  using detail::Convolution::filters;
};

/// The transpose of a convolution, which enlarges its input. Its kernel is (size..., filters,
/// channels).
template <int kRank>
class ConvTranspose : public LayerOf<ConvTranspose<kRank>, detail::Convolution> {
  static_assert(kRank >= 1 && kRank <= 3);

 public:
  ConvTranspose(Integer filters, const IntegerList& kernel_size,
                const ConvTransposeOptions& options = {})
      : ConvTranspose::LayerOf(kRank, filters, kernel_size, options) {
    this->check_options();
  }
  explicit ConvTranspose(Blank /*unused*/)
      : ConvTranspose::LayerOf(kRank, 0, {}, ConvTransposeOptions()) {}

  using detail::Convolution::filters;
};

/// Convolves each channel by itself, with a kernel of (size..., channels, depth_multiplier).
template <int kRank>
class DepthwiseConv : public LayerOf<DepthwiseConv<kRank>, detail::Convolution> {
  static_assert(kRank >= 1 && kRank <= 2);

 public:
  explicit DepthwiseConv(const IntegerList& kernel_size, const DepthwiseConvOptions& options = {})
      : DepthwiseConv::LayerOf(kRank, kernel_size, options) {
    this->check_options();
  }
  explicit DepthwiseConv(Blank /*unused*/)
      : DepthwiseConv::LayerOf(kRank, {}, DepthwiseConvOptions()) {}
};

/// A depthwise convolution, and then one of size 1 that mixes the channels.
template <int kRank>
class SeparableConv : public LayerOf<SeparableConv<kRank>, detail::Convolution> {
  static_assert(kRank >= 1 && kRank <= 2);

 public:
  SeparableConv(Integer filters, const IntegerList& kernel_size,
                const SeparableConvOptions& options = {})
      : SeparableConv::LayerOf(kRank, filters, kernel_size, options) {
    this->check_options();
  }
  explicit SeparableConv(Blank /*unused*/)
      : SeparableConv::LayerOf(kRank, 0, {}, SeparableConvOptions()) {}

  using detail::Convolution::filters;
  using detail::Convolution::pointwise_kernel;
  const Weight& depthwise_kernel() const { return this->kernel(); }
};

using Conv1D = Conv<1>;
using Conv2D = Conv<2>;
using Conv3D = Conv<3>;
using Conv1DTranspose = ConvTranspose<1>;
using Conv2DTranspose = ConvTranspose<2>;
using Conv3DTranspose = ConvTranspose<3>;
using DepthwiseConv1D = DepthwiseConv<1>;
using DepthwiseConv2D = DepthwiseConv<2>;
using SeparableConv1D = SeparableConv<1>;
using SeparableConv2D = SeparableConv<2>;

// Keras's other names for them.
using Convolution1D = Conv1D;
using Convolution2D = Conv2D;
using Convolution3D = Conv3D;
using Convolution1DTranspose = Conv1DTranspose;
using Convolution2DTranspose = Conv2DTranspose;
using Convolution3DTranspose = Conv3DTranspose;
using SeparableConvolution1D = SeparableConv1D;
using SeparableConvolution2D = SeparableConv2D;

}  // namespace cornu
