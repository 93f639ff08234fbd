#pragma once

#include <cornu/backends/cpu/kernels/matrix.h>

namespace cornu::internal::cpu {

/// False for products so small or so thin that cornu's own kernel is the faster. It depends on the
/// shape alone, so a product always gives the same bits.
bool suits_onednn(const Product<float>& product);

/// In `a` and in `b`, one stride is 1.
void onednn_multiply(const Product<float>& product, int threads);

}  // namespace cornu::internal::cpu
