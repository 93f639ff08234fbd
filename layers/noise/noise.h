#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/framework/random.h>
#include <cornu/layers/layer.h>

// Layers that disturb their input in training, and are the identity at inference.

namespace cornu {

/// The options of GaussianNoise, GaussianDropout and SpatialDropout1D.
struct NoiseOptions {
  /// Layers with equal seeds draw the same series.
  std::optional<std::int64_t> seed = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The options of AlphaDropout.
struct AlphaDropoutOptions {
  /// As in DropoutOptions.
  OptionalShape noise_shape = {};
  std::optional<std::int64_t> seed = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The options of SpatialDropout2D and SpatialDropout3D.
struct SpatialDropoutOptions {
  /// Or "channels_first".
  std::string data_format = "channels_last";
  std::optional<std::int64_t> seed = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

namespace detail {

class Noise : public Layer {
 protected:
  Noise(double amount, std::optional<std::int64_t> seed, const LayerOptions& options);

  /// The rate, or the standard deviation.
  double amount() const { return amount_; }
  const Seed& draws() const { return draws_; }
  /// Lists `amount`, which must be at least 0 and below `limit`, and the seed.
  void describe_amount(Fields& fields, const char* key, double limit, const char* rule);
  /// Runs in training, on floating values, if `amount` is not 0.
  virtual Tensor disturb(const Tensor& x) const = 0;

  void configured() override;
  Tensor call(const Tensor& x) const override;
  bool supports_masking() const override { return true; }
  bool works_step_by_step(int /*rank*/) const override { return true; }

 private:
  double amount_;
  std::optional<std::int64_t> seed_;
  Seed draws_;
};

class SpatialDropout : public Noise {
 protected:
  SpatialDropout(int spatial_rank, double rate, const SpatialDropoutOptions& options);

  void describe_family(Fields& fields) override;
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensor disturb(const Tensor& x) const override;

 private:
  int spatial_rank_;
  std::string data_format_;
};

}  // namespace detail

/// Adds normal noise of mean 0.
class GaussianNoise : public LayerOf<GaussianNoise, detail::Noise> {
 public:
  explicit GaussianNoise(double stddev, const NoiseOptions& options = {});
  explicit GaussianNoise(Blank /*unused*/) : LayerOf(0.0, {}, {}) {}

 protected:
  void describe(Fields& fields) override;

 private:
  Tensor disturb(const Tensor& x) const override;
};

/// Multiplies by normal noise of mean 1 and variance rate / (1 - rate).
class GaussianDropout : public LayerOf<GaussianDropout, detail::Noise> {
 public:
  explicit GaussianDropout(double rate, const NoiseOptions& options = {});
  explicit GaussianDropout(Blank /*unused*/) : LayerOf(0.0, {}, {}) {}

 protected:
  void describe(Fields& fields) override;

 private:
  Tensor disturb(const Tensor& x) const override;
};

/// Dropout for selu networks: inputs of mean 0 and variance 1 keep both.
class AlphaDropout : public LayerOf<AlphaDropout, detail::Noise> {
 public:
  explicit AlphaDropout(double rate, const AlphaDropoutOptions& options = {});
  explicit AlphaDropout(Blank /*unused*/) : LayerOf(0.0, {}, {}) {}

 protected:
  void describe(Fields& fields) override;

 private:
  Tensor disturb(const Tensor& x) const override;

  std::optional<Shape> noise_shape_;
};

/// Drops the same features at every step of (batch, steps, features).
class SpatialDropout1D : public LayerOf<SpatialDropout1D, detail::SpatialDropout> {
 public:
  explicit SpatialDropout1D(double rate, const NoiseOptions& options = {});
  explicit SpatialDropout1D(Blank /*unused*/) : LayerOf(1, 0.0, {}) {}
};

/// Drops whole channels of an image.
class SpatialDropout2D : public LayerOf<SpatialDropout2D, detail::SpatialDropout> {
 public:
  explicit SpatialDropout2D(double rate, const SpatialDropoutOptions& options = {});
  explicit SpatialDropout2D(Blank /*unused*/) : LayerOf(2, 0.0, {}) {}
};

/// Drops whole channels of a volume.
class SpatialDropout3D : public LayerOf<SpatialDropout3D, detail::SpatialDropout> {
 public:
  explicit SpatialDropout3D(double rate, const SpatialDropoutOptions& options = {});
  explicit SpatialDropout3D(Blank /*unused*/) : LayerOf(3, 0.0, {}) {}
};

}  // namespace cornu
