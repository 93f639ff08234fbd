#pragma once

#include <cstdint>
#include <vector>

#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/recurrent/cell.h>

namespace cornu::test {

/// Its output is not its state, and its first state is a weight.
struct MinimalCell : CellOf<MinimalCell> {
  Dense mix{4, {.activation = "tanh"}}, read{2};
  Weight first;

  std::vector<std::int64_t> state_size() const override { return {4}; }
  std::int64_t output_size() const override { return 2; }
  void build(const Shape& /*input*/) const override { add_weight(first, "first", {1, 4}); }
  Tensors get_initial_state(std::int64_t rows) const override { return zeros({rows, 4}) + first; }
  CellOutput step(const Tensor& x, const Tensors& states) const override {
    const Tensor h = mix(concatenate({x, states[0]}, -1)) * 0.9;
    return {read(h), {h}};
  }
};

struct Scale : LayerOf<Scale> {
  Shared<double> factor = 1.0;
  Tensor call(const Tensor& x) const override { return x * *factor; }
};

/// Gives the input of the call before.
struct Delay : LayerOf<Delay> {
  Shared<Tensor> last;
  Tensor call(const Tensor& x) const override {
    if (internal::is_placeholder(x)) return x;
    Tensor y = last->defined() ? *last : zeros_like(x);
    *last = x;
    return y;
  }
};

struct SignOfSum : LayerOf<SignOfSum> {
  bool works_step_by_step(int /*rank*/) const override { return true; }
  Tensor call(const Tensor& x) const override {
    return internal::is_placeholder(x) ? x : full(x.shape(), sum(x).item() > 0 ? 1 : -1);
  }
};

}  // namespace cornu::test
