#pragma once

#include <cmath>
#include <type_traits>

#include <cornu/backends/cuda/kernels/math.h>
#include <cornu/framework/internal/kernel_kinds.h>

namespace cornu::internal::cuda {

// `Unary` and `Binary` on one element. Each operation is called with an array of its operands.
// The kinds are grouped so that the kernels for the common ones stay small and use few registers.

struct Silu {
  template <class T>
  CORNU_PORTABLE T operator()(const T* x) const {
    return scalar::silu(x[0]);
  }
};

struct SiluGradient {
  template <class T>
  CORNU_PORTABLE T operator()(const T* x) const {
    return x[1] * scalar::silu_slope(x[0]);
  }
};

/// The other common activations.
struct CommonUnary {
  static bool takes(Unary kind) {
    return kind == Unary::relu || kind == Unary::sigmoid || kind == Unary::tanh;
  }
  template <class T>
  CORNU_PORTABLE T operator()(const T* x) const {
    if (kind == Unary::relu) return scalar::relu(x[0]);
    return kind == Unary::sigmoid ? scalar::sigmoid(x[0]) : std::tanh(x[0]);
  }

  Unary kind;
};

struct AnyUnary {
  template <class T>
  CORNU_PORTABLE T operator()(const T* operands) const {
    const T x = operands[0];
    if (kind == Unary::sign) return x > 0 ? 1 : (x < 0 ? -1 : x);
    if constexpr (std::is_integral_v<T>) {
      return kind == Unary::abs && x > 0 ? x : scalar::subtract<T>(0, x);
    } else {
      // clang-format off
      switch (kind) {
        case Unary::negative: return -x;
        case Unary::abs: return std::fabs(x);
        case Unary::floor: return std::floor(x);
        case Unary::ceil: return std::ceil(x);
        case Unary::round: return std::rint(x);
        case Unary::sqrt: return std::sqrt(x);
        case Unary::rsqrt: return 1 / std::sqrt(x);
        case Unary::exp: return std::exp(x);
        case Unary::expm1: return std::expm1(x);
        case Unary::log: return std::log(x);
        case Unary::log1p: return std::log1p(x);
        case Unary::sin: return std::sin(x);
        case Unary::cos: return std::cos(x);
        case Unary::erf: return std::erf(x);
        case Unary::softplus: return scalar::softplus(x);
        case Unary::silu: return Silu()(operands);
        default: return CommonUnary{kind}(operands);
      }
      // clang-format on
    }
  }

  Unary kind;
};

/// Arithmetic on reals, and the gradients of the common activations.
struct CommonBinary {
  static bool takes(Binary kind) {
    return kind <= Binary::multiply || (kind >= Binary::divide && kind <= Binary::tanh_gradient);
  }
  template <class T>
  CORNU_PORTABLE T operator()(const T* operands) const {
    const T a = operands[0], b = operands[1];
    // clang-format off
    switch (kind) {
      case Binary::add: return a + b;
      case Binary::subtract: return a - b;
      case Binary::multiply: return a * b;
      case Binary::divide: return a / b;
      case Binary::relu_gradient: return a > 0 ? b : 0;
      case Binary::sigmoid_gradient: return b * a * (1 - a);
      default: return b * std::fma(-a, a, T{1});
    }
    // clang-format on
  }

  Binary kind;
};

struct AnyBinary {
  template <class T>
  CORNU_PORTABLE T operator()(const T* operands) const {
    const T a = operands[0], b = operands[1];
    if (kind == Binary::maximum) return scalar::maximum(a, b);
    if (kind == Binary::minimum) return scalar::minimum(a, b);
    if (kind == Binary::floor_divide) return scalar::floor_divide(a, b);
    if (kind == Binary::mod) return scalar::mod(a, b);
    if (kind == Binary::power) return scalar::power(a, b);
    if constexpr (std::is_integral_v<T>) {
      if (kind == Binary::add) return scalar::add(a, b);
      return kind == Binary::subtract ? scalar::subtract(a, b) : scalar::multiply(a, b);
    } else {
      return kind == Binary::silu_gradient ? SiluGradient()(operands)
                                           : CommonBinary{kind}(operands);
    }
  }

  Binary kind;
};

}  // namespace cornu::internal::cuda
