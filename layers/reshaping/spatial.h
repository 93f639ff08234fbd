#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include <cornu/framework/integer_list.h>
#include <cornu/layers/layer.h>

// Layers that crop, pad and enlarge sequences (1D), images (2D) and volumes (3D).

namespace cornu {

/// How much to crop or pad. One number is for every side. In 1D, `{1, 2}` is before and after. In
/// 2D and 3D there is an entry for each axis: `{1, 2}`, or with before and after
/// `{{1, 0}, {2, 2}}`.
class Margins {
 public:
  template <std::integral T>
  Margins(T width) : value_(width) {}
  Margins(std::initializer_list<Margins> entries) : value_(Config::list()) {
    for (const Margins& entry : entries) value_.push_back(entry.value_);
  }

  const Config& to_config() const { return value_; }

 private:
  Config value_;
};

/// The options of the cropping and zero-padding layers.
struct MarginOptions {
  /// "channels_last" or "channels_first".
  std::string data_format = "channels_last";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The options of UpSampling1D, UpSampling2D and UpSampling3D.
struct UpSamplingOptions {
  /// "channels_last" or "channels_first".
  std::string data_format = "channels_last";
  /// "nearest", or in 2D also "bilinear", "bicubic", "lanczos3" or "lanczos5".
  std::string interpolation = "nearest";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

namespace detail {

class SpatialLayer : public Layer {
 protected:
  SpatialLayer(int rank, std::string data_format, const LayerOptions& options)
      : Layer(options), rank_(rank), data_format_(std::move(data_format)) {}

  int rank() const { return rank_; }
  int first_axis() const { return data_format_ == "channels_first" ? 2 : 1; }
  /// Lists `data_format`. Keras's Cropping1D and UpSampling1D have none.
  void describe_format(Fields& fields, bool keras_has_it);
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;

 private:
  int rank_;
  std::string data_format_;
};

class MarginLayer : public SpatialLayer {
 protected:
  MarginLayer(bool crops, int rank, const Margins& margins, const MarginOptions& options);

  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensor call(const Tensor& x) const override;

 private:
  bool crops_;
  Config given_;
  std::vector<std::pair<std::int64_t, std::int64_t>> margins_;
};

class UpSamplingLayer : public SpatialLayer {
 protected:
  UpSamplingLayer(int rank, IntegerList size, const UpSamplingOptions& options);

  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;

 private:
  IntegerList size_;
  std::string interpolation_;
};

}  // namespace detail

/// Cuts margins off. As in Keras, the default is 1, but 0 in 2D.
template <int kRank>
class Cropping : public LayerOf<Cropping<kRank>, detail::MarginLayer> {
  static_assert(kRank >= 1 && kRank <= 3);

 public:
  explicit Cropping(const Margins& cropping = kRank == 2 ? 0 : 1, const MarginOptions& options = {})
      : Cropping::LayerOf(true, kRank, cropping, options) {
    this->check_options();
  }
  explicit Cropping(std::initializer_list<Margins> cropping, const MarginOptions& options = {})
      : Cropping(Margins(cropping), options) {}
};
using Cropping1D = Cropping<1>;
using Cropping2D = Cropping<2>;
using Cropping3D = Cropping<3>;

/// Adds margins of zeros.
template <int kRank>
class ZeroPadding : public LayerOf<ZeroPadding<kRank>, detail::MarginLayer> {
  static_assert(kRank >= 1 && kRank <= 3);

 public:
  explicit ZeroPadding(const Margins& padding = 1, const MarginOptions& options = {})
      : ZeroPadding::LayerOf(false, kRank, padding, options) {
    this->check_options();
  }
  explicit ZeroPadding(std::initializer_list<Margins> padding, const MarginOptions& options = {})
      : ZeroPadding(Margins(padding), options) {}
};
using ZeroPadding1D = ZeroPadding<1>;
using ZeroPadding2D = ZeroPadding<2>;
using ZeroPadding3D = ZeroPadding<3>;

/// Makes each axis `size` times as long: one factor for all, or one for each.
template <int kRank>
class UpSampling : public LayerOf<UpSampling<kRank>, detail::UpSamplingLayer> {
  static_assert(kRank >= 1 && kRank <= 3);

 public:
  explicit UpSampling(const IntegerList& size = 2, const UpSamplingOptions& options = {})
      : UpSampling::LayerOf(kRank, size, options) {
    this->check_options();
  }
  explicit UpSampling(std::initializer_list<Integer> size, const UpSamplingOptions& options = {})
      : UpSampling(IntegerList(size), options) {}
};
using UpSampling1D = UpSampling<1>;
using UpSampling2D = UpSampling<2>;
using UpSampling3D = UpSampling<3>;

}  // namespace cornu
