#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cornu/layers/initializers/random_initializers.h>

namespace cornu::initializers {

/// The options of VarianceScaling.
struct VarianceScalingOptions {
  double scale = 1.0;
  /// "fan_in", "fan_out" or "fan_avg".
  std::string mode = "fan_in";
  /// "truncated_normal", "untruncated_normal" or "uniform".
  std::string distribution = "truncated_normal";
  std::optional<std::int64_t> seed = {};
  /// If both are given, the axes whose sizes multiply to each fan. By default a weight is read as
  /// a kernel of shape (..., inputs, outputs).
  std::optional<std::vector<int>> input_axes = {};
  std::optional<std::vector<int>> output_axes = {};
};

/// The options of the Glorot, He and LeCun initializers. They mean what they do for
/// VarianceScaling.
struct FanOptions {
  std::optional<std::int64_t> seed = {};
  std::optional<std::vector<int>> input_axes = {};
  std::optional<std::vector<int>> output_axes = {};
};

/// Values of mean 0 and variance scale / n, where n is the fan that `mode` names.
class VarianceScaling : public Implements<VarianceScaling, detail::RandomInitializer> {
 public:
  explicit VarianceScaling(const VarianceScalingOptions& options = {});

  Tensor operator()(const Shape& shape, DType dtype) const override;

 protected:
  /// For a class that fixes the first three, and so does not save them.
  VarianceScaling(double scale, const char* mode, const char* distribution,
                  const FanOptions& options);

  void describe(Fields& fields) override;

 private:
  VarianceScalingOptions options_;
  bool is_preset_ = false;
};

/// Uniform, with variance 2 / (fan_in + fan_out).
class GlorotUniform : public Implements<GlorotUniform, VarianceScaling> {
 public:
  explicit GlorotUniform(const FanOptions& options = {})
      : Implements(1.0, "fan_avg", "uniform", options) {}
};

/// Truncated normal, with variance 2 / (fan_in + fan_out).
class GlorotNormal : public Implements<GlorotNormal, VarianceScaling> {
 public:
  explicit GlorotNormal(const FanOptions& options = {})
      : Implements(1.0, "fan_avg", "truncated_normal", options) {}
};

/// Uniform, with variance 2 / fan_in.
class HeUniform : public Implements<HeUniform, VarianceScaling> {
 public:
  explicit HeUniform(const FanOptions& options = {})
      : Implements(2.0, "fan_in", "uniform", options) {}
};

/// Truncated normal, with variance 2 / fan_in.
class HeNormal : public Implements<HeNormal, VarianceScaling> {
 public:
  explicit HeNormal(const FanOptions& options = {})
      : Implements(2.0, "fan_in", "truncated_normal", options) {}
};

/// Uniform, with variance 1 / fan_in.
class LecunUniform : public Implements<LecunUniform, VarianceScaling> {
 public:
  explicit LecunUniform(const FanOptions& options = {})
      : Implements(1.0, "fan_in", "uniform", options) {}
};

/// Truncated normal, with variance 1 / fan_in.
class LecunNormal : public Implements<LecunNormal, VarianceScaling> {
 public:
  explicit LecunNormal(const FanOptions& options = {})
      : Implements(1.0, "fan_in", "truncated_normal", options) {}
};

}  // namespace cornu::initializers
