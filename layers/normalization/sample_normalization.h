#pragma once

#include <cstdint>
#include <string>

#include <cornu/framework/integer_list.h>
#include <cornu/layers/layer.h>

// The layers that normalise each sample on its own, and so work alike in training and inference.

namespace cornu {

/// The options of LayerNormalization.
struct LayerNormalizationOptions {
  IntegerList axis = -1;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  AnyInitializer beta_initializer = "zeros";
  AnyInitializer gamma_initializer = "ones";
  AnyRegularizer beta_regularizer = {};
  AnyRegularizer gamma_regularizer = {};
  AnyConstraint beta_constraint = {};
  AnyConstraint gamma_constraint = {};
  /// Keras's deprecated x * gamma / sqrt(variance + epsilon). New models want RMSNormalization.
  bool rms_scaling = false;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// (x - mean) / sqrt(variance + epsilon) * gamma + beta, with the statistics taken over `axis`.
class LayerNormalization : public LayerOf<LayerNormalization> {
 public:
  explicit LayerNormalization(const LayerNormalizationOptions& options = {});

  /// Undefined unless `scale`.
  const Weight& gamma() const { return gamma_; }
  /// Undefined unless `center`.
  const Weight& beta() const { return beta_; }

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build(const Shape& input) const override;
  Tensor call(const Tensor& x) const override;
  bool supports_masking() const override { return true; }
  bool works_step_by_step(int rank) const override;
  bool casts_inputs() const override { return false; }

 private:
  LayerNormalizationOptions options_;
  Weight gamma_, beta_;
};

/// The options of GroupNormalization.
struct GroupNormalizationOptions {
  /// -1 means one for each channel, which is instance normalisation.
  std::int64_t groups = 32;
  /// The channels' axis.
  int axis = -1;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  AnyInitializer beta_initializer = "zeros";
  AnyInitializer gamma_initializer = "ones";
  AnyRegularizer beta_regularizer = {};
  AnyRegularizer gamma_regularizer = {};
  AnyConstraint beta_constraint = {};
  AnyConstraint gamma_constraint = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Normalises each group of neighbouring channels over all positions, masked or not.
class GroupNormalization : public LayerOf<GroupNormalization> {
 public:
  explicit GroupNormalization(const GroupNormalizationOptions& options = {});

  const Weight& gamma() const { return gamma_; }
  const Weight& beta() const { return beta_; }

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build(const Shape& input) const override;
  Tensor call(const Tensor& x) const override;
  bool supports_masking() const override { return true; }
  bool casts_inputs() const override { return false; }

 private:
  GroupNormalizationOptions options_;
  Weight gamma_, beta_;
};

/// The options of RMSNormalization.
struct RMSNormalizationOptions {
  IntegerList axis = -1;
  double epsilon = 1e-6;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// x / sqrt(mean(x²) + epsilon) * scale. As in Keras, it does not pass a mask on.
class RMSNormalization : public LayerOf<RMSNormalization> {
 public:
  explicit RMSNormalization(const RMSNormalizationOptions& options = {});

  const Weight& scale() const { return scale_; }

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build(const Shape& input) const override;
  Tensor call(const Tensor& x) const override;
  bool works_step_by_step(int rank) const override;

 private:
  RMSNormalizationOptions options_;
  Weight scale_;
};

/// The options of UnitNormalization.
struct UnitNormalizationOptions {
  IntegerList axis = -1;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Scales to a Euclidean length of 1 over `axis`. Zeros stay zeros.
class UnitNormalization : public LayerOf<UnitNormalization> {
 public:
  explicit UnitNormalization(const UnitNormalizationOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;
  bool supports_masking() const override { return true; }
  bool works_step_by_step(int rank) const override;

 private:
  IntegerList axis_;
};

}  // namespace cornu
