#pragma once

#include <cstdint>
#include <string>

#include <cornu/layers/convolution/window_layer.h>

namespace cornu {

/// The options of the max and average pooling layers.
struct PoolingOptions {
  /// By default `pool_size`.
  IntegerList strides = {};
  /// "valid" or "same". Padding is never the maximum, and does not count in an average.
  std::string padding = "valid";
  std::string data_format = "channels_last";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The options of the global pooling layers.
struct GlobalPoolingOptions {
  std::string data_format = "channels_last";
  /// Whether the spatial axes stay, with size 1.
  bool keepdims = false;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The options of the adaptive pooling layers.
struct AdaptivePoolingOptions {
  std::string data_format = "channels_last";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

namespace detail {

enum class Pool : std::uint8_t { max, average };

class WindowPoolingBase : public WindowLayer {
 public:
  /// One for each spatial axis.
  Shape pool_size() const { return window().size; }

 protected:
  WindowPoolingBase(Pool kind, int rank, const IntegerList& size, const PoolingOptions& options);
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;

 private:
  Pool kind_;
};

class GlobalPoolingBase : public Layer {
 protected:
  GlobalPoolingBase(Pool kind, int rank, const GlobalPoolingOptions& options);
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensor call(const Tensor& x) const override;
  bool uses_mask() const override { return kind_ == Pool::average && format_.rank == 1; }

 private:
  Pool kind_;
  ImageFormat format_;
  bool keepdims_;
};

class AdaptivePoolingBase : public Layer {
 protected:
  AdaptivePoolingBase(Pool kind, int rank, const IntegerList& output_size,
                      const AdaptivePoolingOptions& options);
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensor call(const Tensor& x) const override;

 private:
  Pool kind_;
  ImageFormat format_;
  IntegerList output_size_;
};

}  // namespace detail

/// The maximum or the average of each window, channel by channel.
///
/// Write MaxPooling2D, AveragePooling1D and so on. Each has `pool_size()`, `strides()`, `padding()`
/// and `data_format()`.
template <detail::Pool kKind, int kRank>
class Pooling : public LayerOf<Pooling<kKind, kRank>, detail::WindowPoolingBase> {
  static_assert(kRank >= 1 && kRank <= 3);

 public:
  Pooling() : Pooling(2) {}
  explicit Pooling(const IntegerList& pool_size, const PoolingOptions& options = {})
      : Pooling::LayerOf(kKind, kRank, pool_size, options) {
    this->check_options();
  }
  explicit Pooling(Blank /*unused*/) : Pooling::LayerOf(kKind, kRank, 2, {}) {}
};

/// The maximum or the average over all spatial axes: GlobalMaxPooling2D and so on.
/// GlobalAveragePooling1D leaves masked steps out.
template <detail::Pool kKind, int kRank>
class GlobalPooling : public LayerOf<GlobalPooling<kKind, kRank>, detail::GlobalPoolingBase> {
  static_assert(kRank >= 1 && kRank <= 3);

 public:
  explicit GlobalPooling(const GlobalPoolingOptions& options = {})
      : GlobalPooling::LayerOf(kKind, kRank, options) {
    this->check_options();
  }
};

/// The maximum or the average of whatever windows give `output_size`: AdaptiveMaxPooling2D and so
/// on.
template <detail::Pool kKind, int kRank>
class AdaptivePooling : public LayerOf<AdaptivePooling<kKind, kRank>, detail::AdaptivePoolingBase> {
  static_assert(kRank >= 1 && kRank <= 3);

 public:
  explicit AdaptivePooling(const IntegerList& output_size,
                           const AdaptivePoolingOptions& options = {})
      : AdaptivePooling::LayerOf(kKind, kRank, output_size, options) {
    this->check_options();
  }
  explicit AdaptivePooling(Blank /*unused*/) : AdaptivePooling::LayerOf(kKind, kRank, {}, {}) {}
};

using MaxPooling1D = Pooling<detail::Pool::max, 1>;
using MaxPooling2D = Pooling<detail::Pool::max, 2>;
using MaxPooling3D = Pooling<detail::Pool::max, 3>;
using AveragePooling1D = Pooling<detail::Pool::average, 1>;
using AveragePooling2D = Pooling<detail::Pool::average, 2>;
using AveragePooling3D = Pooling<detail::Pool::average, 3>;
using GlobalMaxPooling1D = GlobalPooling<detail::Pool::max, 1>;
using GlobalMaxPooling2D = GlobalPooling<detail::Pool::max, 2>;
using GlobalMaxPooling3D = GlobalPooling<detail::Pool::max, 3>;
using GlobalAveragePooling1D = GlobalPooling<detail::Pool::average, 1>;
using GlobalAveragePooling2D = GlobalPooling<detail::Pool::average, 2>;
using GlobalAveragePooling3D = GlobalPooling<detail::Pool::average, 3>;
using AdaptiveMaxPooling1D = AdaptivePooling<detail::Pool::max, 1>;
using AdaptiveMaxPooling2D = AdaptivePooling<detail::Pool::max, 2>;
using AdaptiveMaxPooling3D = AdaptivePooling<detail::Pool::max, 3>;
using AdaptiveAveragePooling1D = AdaptivePooling<detail::Pool::average, 1>;
using AdaptiveAveragePooling2D = AdaptivePooling<detail::Pool::average, 2>;
using AdaptiveAveragePooling3D = AdaptivePooling<detail::Pool::average, 3>;

// Keras's other names for them.
using MaxPool1D = MaxPooling1D;
using MaxPool2D = MaxPooling2D;
using MaxPool3D = MaxPooling3D;
using AvgPool1D = AveragePooling1D;
using AvgPool2D = AveragePooling2D;
using AvgPool3D = AveragePooling3D;
using GlobalMaxPool1D = GlobalMaxPooling1D;
using GlobalMaxPool2D = GlobalMaxPooling2D;
using GlobalMaxPool3D = GlobalMaxPooling3D;
using GlobalAvgPool1D = GlobalAveragePooling1D;
using GlobalAvgPool2D = GlobalAveragePooling2D;
using GlobalAvgPool3D = GlobalAveragePooling3D;

}  // namespace cornu
