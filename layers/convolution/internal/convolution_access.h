#pragma once

#include <cornu/layers/convolution/conv.h>

namespace cornu::internal {

struct ConvolutionAccess {
  /// What a built layer gives for an `x` that holds its own padding, as a stream's does: for a
  /// causal layer, `window_extent - 1` steps of history come first. It casts and moves `x` as a
  /// call would.
  static Tensor without_padding(const detail::Convolution& layer, const Tensor& x);
};

}  // namespace cornu::internal
