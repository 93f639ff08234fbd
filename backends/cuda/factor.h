#pragma once

#include <cornu/framework/dtype.h>

namespace cornu::internal::cuda {

/// 1 or 0 as cuBLAS and cuDNN take `alpha` and `beta`: a double for float64, or else a float.
inline const void* factor(DType dtype, bool one) {
  static constexpr float kFloats[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};
  if (dtype == DType::float64) return &kDoubles[one ? 1 : 0];
  return &kFloats[one ? 1 : 0];
}

}  // namespace cornu::internal::cuda
