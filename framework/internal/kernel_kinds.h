#pragma once

#include <cstdint>

namespace cornu::internal {

// The vocabulary of the Backend interface. Device code includes this file, so it stays plain.

/// The first three take every dtype but bool; the rest take the floating ones.
enum class Unary : std::uint8_t {
  negative,
  abs,
  sign,  // NaN stays NaN.
  floor,
  ceil,
  round,  // Halves go to the even neighbour.
  sqrt,
  rsqrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tanh,
  erf,
  relu,  // NaN stays NaN.
  sigmoid,
  softplus,
  silu,
};

/// Integers wrap around. Only `maximum` and `minimum` take bool.
enum class Binary : std::uint8_t {
  add,
  subtract,
  multiply,
  maximum,       // NaN wins.
  minimum,       // NaN wins.
  floor_divide,  // As in Python, but an integer over 0 gives 0.
  mod,           // As in Python, but an integer modulo 0 gives 0.
  power,         // An integer to a negative power is truncated towards 0.
  // Floating dtypes only from here on. In a gradient, b is the gradient of the function's result.
  divide,
  relu_gradient,     // a is the result: a > 0 ? b : 0.
  sigmoid_gradient,  // a is the result: b * a * (1 - a).
  tanh_gradient,     // a is the result: b * (1 - a * a).
  silu_gradient,     // a is the input.
};

enum class Comparison : std::uint8_t { equal, not_equal, less, less_equal };

/// NaN wins in the last four, and of equal values the first. `sum` and `prod` never get bool or
/// uint8. The `arg` kinds write int32.
enum class Reduction : std::uint8_t { sum, prod, max, min, argmax, argmin };

enum class Distribution : std::uint8_t {
  uniform,           // In [0, 1), also after rounding to the dtype.
  normal,            // Mean 0, deviation 1.
  truncated_normal,  // The same, within [-2, 2].
};

/// Names one draw. Each value in it is a function of the key and the value's row-major position.
struct RandomKey {
  std::uint64_t seed = 0;
  std::uint64_t step = 0;
};

/// The element-wise activations that fused kernels know, each as Keras defines that name.
enum class ActivationKind : std::uint8_t {
  linear,
  tanh,
  sigmoid,
  relu,
  relu6,
  leaky_relu,  // Slope 0.2.
  elu,
  selu,
  gelu,  // The erf form.
  silu,
  mish,
  hard_sigmoid,
  keras2_hard_sigmoid,  // Slope 0.2.
  hard_silu,
  hard_tanh,
  log_sigmoid,
  softplus,
  softsign,
  exponential,
};

/// Whether it takes more than one `Unary`.
constexpr bool is_composite(ActivationKind kind) {
  using Kind = ActivationKind;
  return kind != Kind::linear && kind != Kind::tanh && kind != Kind::sigmoid &&
         kind != Kind::relu && kind != Kind::silu && kind != Kind::softplus &&
         kind != Kind::exponential;
}

/// The optional calls of a backend, besides the recurrent ones.
enum class FusedCall : std::uint8_t {
  activation,
  softmax,
  softmax_loss,
  dropout,
  library_dropout,
  optimizer_step
};

}  // namespace cornu::internal
