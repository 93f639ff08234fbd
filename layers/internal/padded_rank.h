#pragma once

#include <cornu/framework/ops/shaping.h>

namespace cornu::internal {

/// `mask` with axes of size 1 at its end, so that it broadcasts to outputs of this rank.
inline Tensor padded_rank(Tensor mask, int rank) {
  while (mask.rank() < rank) mask = expand_dims(mask, -1);
  return mask;
}

}  // namespace cornu::internal
