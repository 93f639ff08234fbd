#pragma once

#include <cstdint>
#include <string>

#include <cornu/layers/activation_function.h>
#include <cornu/layers/layer.h>

namespace cornu {

/// The options of Dense.
struct DenseOptions {
  ActivationFunction activation = {};
  bool use_bias = true;
  AnyInitializer kernel_initializer = "glorot_uniform";
  AnyInitializer bias_initializer = "zeros";
  AnyRegularizer kernel_regularizer = {};
  AnyRegularizer bias_regularizer = {};
  AnyRegularizer activity_regularizer = {};
  AnyConstraint kernel_constraint = {};
  AnyConstraint bias_constraint = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// activation(matmul(x, kernel) + bias), over the last axis of `x`.
class Dense : public LayerOf<Dense> {
 public:
  explicit Dense(Integer units, const DenseOptions& options = {});
  explicit Dense(Blank /*unused*/) {}

  std::int64_t units() const { return units_; }
  const ActivationFunction& activation() const { return options_.activation; }
  /// Of shape (features, units), once the layer is built.
  const Weight& kernel() const { return kernel_; }
  /// Undefined unless `use_bias`.
  const Weight& bias() const { return bias_; }

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build(const Shape& input) const override;
  Tensor call(const Tensor& x) const override;
  bool supports_masking() const override { return true; }
  bool works_step_by_step(int rank) const override { return rank > 2; }

 private:
  std::int64_t units_ = 0;
  DenseOptions options_;
  Weight kernel_;
  Weight bias_;
};

}  // namespace cornu
