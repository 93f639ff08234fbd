#pragma once

#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

/// `Backend::matmul`: (batch, m, k) by (batch, k, n), plus an optional `bias` (n), into a
/// contiguous `out`. Inside a parallel region it runs on the calling thread alone.
void matmul(const View& a, const View& b, const View& bias, const View& out);

}  // namespace cornu::internal::cpu
