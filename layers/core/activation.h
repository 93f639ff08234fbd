#pragma once

#include <string>

#include <cornu/layers/activation_function.h>
#include <cornu/layers/layer.h>

namespace cornu {

/// Applies an activation function.
class Activation : public LayerOf<Activation> {
 public:
  explicit Activation(ActivationFunction activation, const LayerOptions& options = {});
  explicit Activation(Blank /*unused*/) {}

  const ActivationFunction& activation() const { return activation_; }

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;
  bool supports_masking() const override { return true; }
  bool works_step_by_step(int rank) const override { return rank > 2; }

 private:
  ActivationFunction activation_;
};

/// x * sigmoid(x). Keras has no such class, so it is saved, and loads again, as Activation("silu").
class SiLU : public LayerOf<SiLU> {
 public:
  explicit SiLU(const LayerOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;
  bool supports_masking() const override { return true; }
  bool works_step_by_step(int rank) const override { return rank > 2; }

 private:
  std::string saved_class_name() const override { return "Activation"; }
};

}  // namespace cornu
