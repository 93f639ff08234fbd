#pragma once

#include <cornu/framework/tensor.h>

namespace cornu::internal {

// The ops behind the normalisation layers. `x` is floating, and results have its dtype. Each is a
// fused call where the backend has one, and else, as on placeholders, a composition of plain ops.

struct NormalizationWeights {
  Tensor gamma, beta;  ///< Either may be undefined.
  double epsilon = 0.0;
};

/// One value for each channel, in float32 or float64.
struct Moments {
  Tensor mean, variance;
};

struct BatchNormalized {
  Tensor output;
  Moments moments;  ///< No gradient flows through these.
};

/// For each position on `axis`, the mean and the biased variance over all other axes. Where there
/// is a `mask`, which has the leading sizes of `x`, only what it keeps counts.
Moments channel_moments(const Tensor& x, int axis, const Tensor& mask = {});
/// Normalises each position on `axis` by its `moments`.
Tensor normalize_with(const Tensor& x, int axis, const Moments& moments,
                      const NormalizationWeights& weights);
/// Both of the above.
BatchNormalized normalize_batch(const Tensor& x, int axis, const NormalizationWeights& weights);

/// Normalises over `axes`, counted from 0, to a mean of 0 and a variance of 1. The weights have
/// one value for each position on them.
Tensor normalize_layer(const Tensor& x, const Shape& axes, const NormalizationWeights& weights);
/// The same, to a mean square of 1.
Tensor normalize_rms(const Tensor& x, const Shape& axes, const NormalizationWeights& weights);
/// Weights for `axes`, in the dtype of `x` and in a shape that broadcasts to it.
Tensor spread_over(const Tensor& weights, const Tensor& x, const Shape& axes);

}  // namespace cornu::internal
