#pragma once

#include <cornu/framework/internal/kernel_kinds.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

// As `Backend` describes them. Sums of float32 run in float64.

void reduce(Reduction kind, const View& x, const View& out);
void cumulative_sum(const View& x, const View& out);
void top_k(const View& x, const View& positions);

}  // namespace cornu::internal::cpu
