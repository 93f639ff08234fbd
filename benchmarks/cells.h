#pragma once

#include <cstdint>
#include <vector>

#include <cornu/cornu.h>

namespace cornu::bench {

/// An LSTM cell as a user would write it from the equations.
class HandWrittenLstm : public CellOf<HandWrittenLstm> {
 public:
  enum class Form : std::uint8_t {
    two_products,
    one_product,  ///< Of concatenate({x, h}).
    layer_norm,   ///< Each product and the new c are normalised, as in Ba et al. (2016).
  };

  HandWrittenLstm(std::int64_t units, Form form) : units_(units), form_(form) {}

  std::vector<std::int64_t> state_size() const override { return {units_, units_}; }

  void build(const Shape& input) const override {
    const bool is_joined = form_ == Form::one_product;
    add_weight(kernel_, "kernel", {input.back() + (is_joined ? units_ : 0), 4 * units_});
    if (!is_joined) add_weight(recurrent_kernel_, "recurrent_kernel", {units_, 4 * units_});
    if (form_ != Form::layer_norm)
      add_weight(bias_, "bias", {4 * units_}, {.initializer = "zeros"});
  }

  CellOutput step(const Tensor& x, const Tensors& states) const override {
    const auto [i, f, g, o] = split(gates(x, states[0]), 4, -1).unpack<4>();
    const Tensor c = sigmoid(f) * states[1] + sigmoid(i) * tanh(g);
    const Tensor h = sigmoid(o) * tanh(form_ == Form::layer_norm ? cell_norm_(c) : c);
    return {h, {h, c}};
  }

 private:
  Tensor gates(const Tensor& x, const Tensor& h) const {
    if (form_ == Form::one_product) return matmul(concatenate({x, h}, -1), kernel_) + bias_;
    const Tensor from_x = matmul(x, kernel_), from_h = matmul(h, recurrent_kernel_);
    if (form_ == Form::two_products) return from_x + from_h + bias_;
    return input_norm_(from_x) + recurrent_norm_(from_h);
  }

  std::int64_t units_;
  Form form_;
  Weight kernel_, recurrent_kernel_, bias_;
  LayerNormalization input_norm_, recurrent_norm_, cell_norm_;
};

}  // namespace cornu::bench
