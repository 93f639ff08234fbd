#pragma once

#include <cornu/backends/cpu/kernels/matrix.h>

namespace cornu::internal::cpu {

// In `a` and in `b`, one stride is 1.

/// Through oneDNN's `sgemm`, whose kernels serve every shape.
void multiply_by_sgemm(const Product<float>& p, int threads);

/// Through a matmul primitive. The first product of each shape costs a millisecond more, for its
/// compilation; each thread keeps its most recent primitives.
void multiply_by_primitive(const Product<float>& p, int threads);

}  // namespace cornu::internal::cpu
