#pragma once

#include <optional>
#include <string>

#include <cornu/layers/layer.h>

namespace cornu {

/// Bounds on the factor r and the shift d by which batch renormalisation corrects a batch.
struct RenormClipping {
  std::optional<double> rmax = {};
  std::optional<double> rmin = {};
  std::optional<double> dmax = {};

  Config to_config() const;
  static RenormClipping from_config(const Config& config);
};

/// The options of BatchNormalization.
struct BatchNormalizationOptions {
  /// The channels' axis.
  int axis = -1;
  double momentum = 0.99;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  AnyInitializer beta_initializer = "zeros";
  AnyInitializer gamma_initializer = "ones";
  AnyInitializer moving_mean_initializer = "zeros";
  AnyInitializer moving_variance_initializer = "ones";
  AnyRegularizer beta_regularizer = {};
  AnyRegularizer gamma_regularizer = {};
  AnyConstraint beta_constraint = {};
  AnyConstraint gamma_constraint = {};
  /// Batch renormalisation (Ioffe, 2017), for small batches.
  bool renorm = false;
  RenormClipping renorm_clipping = {};
  double renorm_momentum = 0.99;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Gives each channel a mean of `beta` and a deviation of `gamma`. Training measures the batch,
/// less its masked steps, and updates the moving statistics. Inference and a frozen layer use
/// those.
class BatchNormalization : public LayerOf<BatchNormalization> {
 public:
  explicit BatchNormalization(const BatchNormalizationOptions& options = {});

  /// Undefined unless `scale`.
  const Weight& gamma() const { return gamma_; }
  /// Undefined unless `center`.
  const Weight& beta() const { return beta_; }
  const Weight& moving_mean() const { return moving_mean_; }
  const Weight& moving_variance() const { return moving_variance_; }

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build(const Shape& input) const override;
  Tensor call(const Tensor& x) const override;
  bool supports_masking() const override { return true; }
  bool works_step_by_step(int rank) const override {
    return options_.axis != 1 && options_.axis != 1 - rank;
  }

 private:
  void describe_renorm(Fields& fields);
  Tensor renormalized(const Tensor& x, const Tensor& mask) const;

  BatchNormalizationOptions options_;
  Weight gamma_, beta_, moving_mean_, moving_variance_;
  Weight moving_stddev_, renorm_mean_, renorm_stddev_;
};

}  // namespace cornu
