#include <cornu/layers/core/activation.h>

#include <utility>

#include <cornu/framework/ops/activations.h>

namespace cornu {

Activation::Activation(ActivationFunction activation, const LayerOptions& options)
    : LayerOf(options), activation_(std::move(activation)) {
  check_options();
}

void Activation::describe(Fields& fields) { fields.required("activation", activation_); }

Tensor Activation::call(const Tensor& x) const { return activation_(x); }

SiLU::SiLU(const LayerOptions& options) : LayerOf(options) { check_options(); }

void SiLU::describe(Fields& fields) {
  std::string activation = "silu";
  fields.option("activation", activation);
  fields.check(activation == "silu", "activation", "\"silu\"", activation);
}

Tensor SiLU::call(const Tensor& x) const { return silu(x); }

}  // namespace cornu
