#pragma once

#include <cstdint>

#include <cornu/framework/dtype.h>
#include <cornu/framework/internal/kernel_kinds.h>

namespace cornu::internal::cpu {

/// The loops of one reduction over one dtype. `x` is a matrix whose rows lie `stride` apart.
struct FoldKernels {
  using Fold = void (*)(const void* x, std::int64_t rows, std::int64_t stride, std::int64_t columns,
                        void* out);
  using Find = void (*)(const void* x, std::int64_t rows, std::int64_t stride, std::int64_t columns,
                        const void* wanted, std::int32_t* positions);

  DType total_dtype;  ///< Of running totals: float64 for sums and products of float32.
  Fold into_totals;   ///< Folds each column into the total that `out` holds for it.
  Fold each_row;      ///< Writes each row's result, in the dtype of `x`. For short rows.
  Find first_rows;    ///< The first row in which each column holds its `wanted` value, or NaN.
};

/// For any dtype but the half types. The `arg` kinds fold as `max` and `min` do.
FoldKernels fold_kernels(Reduction kind, DType dtype);

}  // namespace cornu::internal::cpu
