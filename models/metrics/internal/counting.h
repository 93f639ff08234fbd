#pragma once

#include <cstdint>

#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// A batch as three matrices (samples or steps, outputs). Where the mask leaves a step out, all
/// are 0, whatever the padding held.
struct ScoreTable {
  Tensor targets, predictions;
  Tensor weights;  ///< In float64.
};

ScoreTable as_table(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight);

/// For matrices of one shape: row `b` of the result sums, in each column, the weights in bin `b`.
/// `bins` are from 0 to `count - 1`.
Tensor weighted_histogram(const Tensor& bins, const Tensor& weights, std::int64_t count);

}  // namespace cornu::internal
