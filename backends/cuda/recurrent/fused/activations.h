#pragma once

#include <cmath>

#include <cornu/backends/cuda/kernels/math.h>
#include <cornu/framework/internal/kernel_kinds.h>

namespace cornu::internal::scalar {

// Activations with their slopes. At a corner, each takes the slope that the op of its name takes.

template <class T>
struct Point {
  T value, slope;
};

template <class T>
CORNU_PORTABLE Point<T> tanh_at(T x) {
  const T y = std::tanh(x);
  return {y, std::fma(-y, y, T{1})};
}

template <class T>
CORNU_PORTABLE Point<T> sigmoid_at(T x) {
  const T y = sigmoid(x);
  return {y, y * (1 - y)};
}

template <class T>
CORNU_PORTABLE Point<T> relu6_at(T x) {
  return {x > 6 ? 6 : relu(x), static_cast<T>(x > 0 && x < 6)};
}

template <class T>
CORNU_PORTABLE Point<T> hard_sigmoid_at(T x) {
  const Point<T> ramp = relu6_at(x + 3);
  return {ramp.value / 6, ramp.slope / 6};
}

template <class T>
CORNU_PORTABLE Point<T> elu_at(T x, T alpha, T scale) {
  if (x > 0) return {scale * x, scale};
  const T below = std::expm1(x);
  return {scale * alpha * below, scale * alpha * (below + 1)};
}

/// x times a function of x.
template <class T>
CORNU_PORTABLE Point<T> gated(T x, Point<T> gate) {
  return {x * gate.value, x * gate.slope + gate.value};
}

template <class T>
CORNU_PORTABLE Point<T> normal_distribution_at(T x) {
  constexpr T kRootHalf = static_cast<T>(0.7071067811865476);
  constexpr T kPeak = static_cast<T>(0.3989422804014327);
  return {(1 + std::erf(x * kRootHalf)) / 2, kPeak * std::exp(-x * x / 2)};
}

/// softplus, and the two that are made of it.
template <class T>
CORNU_PORTABLE Point<T> softplus_kind_at(ActivationKind kind, T x) {
  const T inner = kind == ActivationKind::log_sigmoid ? -x : x;
  const T value = softplus(inner), slope = sigmoid(inner);
  if (kind != ActivationKind::mish)
    return {kind == ActivationKind::softplus ? value : -value, slope};
  const Point<T> outer = tanh_at(value);
  return gated<T>(x, {outer.value, outer.slope * slope});
}

template <class T>
CORNU_PORTABLE Point<T> activation_at(ActivationKind kind, T x) {
  constexpr T kSeluAlpha = static_cast<T>(1.6732632423543772);
  constexpr T kSeluScale = static_cast<T>(1.0507009873554805);
  constexpr T kLeak = static_cast<T>(0.2);
  switch (kind) {
    case ActivationKind::linear:
      break;
    case ActivationKind::tanh:
      return tanh_at(x);
    case ActivationKind::sigmoid:
      return sigmoid_at(x);
    case ActivationKind::relu:
      return {relu(x), static_cast<T>(x > 0)};
    case ActivationKind::relu6:
      return relu6_at(x);
    case ActivationKind::leaky_relu:
      return x >= 0 ? Point<T>{x, 1} : Point<T>{kLeak * x, kLeak};
    case ActivationKind::elu:
    case ActivationKind::selu: {
      const bool scaled = kind == ActivationKind::selu;
      return elu_at<T>(x, scaled ? kSeluAlpha : 1, scaled ? kSeluScale : 1);
    }
    case ActivationKind::gelu:
      return gated(x, normal_distribution_at(x));
    case ActivationKind::silu:
      return {silu(x), silu_slope(x)};
    case ActivationKind::hard_sigmoid:
      return hard_sigmoid_at(x);
    case ActivationKind::keras2_hard_sigmoid: {
      const Point<T> ramp = hard_sigmoid_at(x * T(1.2));
      return {ramp.value, ramp.slope * T(1.2)};
    }
    case ActivationKind::hard_silu:
      return gated(x, hard_sigmoid_at(x));
    case ActivationKind::hard_tanh:
      return std::fabs(x) > 1 ? Point<T>{std::copysign(T{1}, x), 0} : Point<T>{x, 1};
    case ActivationKind::mish:
    case ActivationKind::log_sigmoid:
    case ActivationKind::softplus:
      return softplus_kind_at(kind, x);
    case ActivationKind::softsign: {
      const T denominator = 1 + std::fabs(x);
      return {x / denominator, 1 / (denominator * denominator)};
    }
    case ActivationKind::exponential: {
      const T y = std::exp(x);
      return {y, y};
    }
  }
  return {x, 1};
}

}  // namespace cornu::internal::scalar
