#pragma once

#include <cornu/backends/cpu/kernels/product.h>

namespace cornu::internal::cpu {

/// Through oneDNN's `sgemm`, with no activation. In `a` and in `b`, one stride is 1.
void multiply_by_sgemm(const Product<float>& p, int threads);

}  // namespace cornu::internal::cpu
