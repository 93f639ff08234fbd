#pragma once

#include <vector>

#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/math.h>
#include <cornu/framework/ops/reductions.h>

namespace cornu::internal {

/// What Keras adds to a divisor, or keeps a logarithm's argument above.
inline constexpr double kKerasEpsilon = 1e-7;

/// No axis means all of them.
inline Axes axes_or_all(const std::vector<int>& axes) { return axes.empty() ? Axes() : Axes(axes); }

/// `x` with a length of 1 along `axis`. Zeros stay zeros, with a finite gradient.
inline Tensor unit_length(const Tensor& x, int axis) {
  return x * rsqrt(maximum(sum(square(x), axis, true), kKerasEpsilon * kKerasEpsilon));
}

}  // namespace cornu::internal
