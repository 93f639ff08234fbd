#pragma once

#include <string_view>

#include <cornu/framework/tensors.h>

namespace cornu {

/// Einstein summation as in NumPy: `einsum("bqd,bkd->bqk", {queries, keys})`. It takes `...`,
/// diagonals, sizes of 1 that broadcast, and no `->`. Operands are multiplied from left to right.
Tensor einsum(std::string_view subscripts, const Tensors& operands);

}  // namespace cornu
