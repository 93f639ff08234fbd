#pragma once

#include <cmath>

#include <cornu/backends/common/arithmetic.h>

namespace cornu::internal::scalar {

// Activations of one float or double, with the CPU's limits at the infinities. NaN stays NaN.

template <class T>
CORNU_PORTABLE T relu(T x) {
  return x < 0 ? 0 : x;
}

template <class T>
CORNU_PORTABLE T sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}

template <class T>
CORNU_PORTABLE T softplus(T x) {
  return relu(x) + std::log1p(std::exp(-std::fabs(x)));
}

/// Beyond this, sigmoid is exactly 0 or 1. Stopping there keeps infinity times 0 out of SiLU.
constexpr int kSaturated = 1000;

template <class T>
CORNU_PORTABLE T silu(T x) {
  return (x < -kSaturated ? -kSaturated : x) / (1 + std::exp(-x));
}

/// The derivative. It is worked out at -|x|, where nothing cancels, and mirrored.
template <class T>
CORNU_PORTABLE T silu_slope(T x) {
  const T size = std::fabs(x) > kSaturated ? kSaturated : std::fabs(x);
  const T e = std::exp(-size), upper = 1 / (1 + e);
  const T left = e * upper * (1 - size * upper);
  return x < 0 ? left : 1 - left;
}

}  // namespace cornu::internal::scalar
