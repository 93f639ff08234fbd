#pragma once

#include <cstdint>

#include <cornu/framework/tensor.h>

// How losses and metrics line up targets, weights and masks with predictions. Nothing is broadcast
// that the user did not mean to be.

namespace cornu::internal {

/// `y_pred` itself if it is float32 or float64, and else as float32. Refuses a missing argument.
Tensor checked_prediction(const Tensor& y_true, const Tensor& y_pred);

/// `y_true` in the shape and dtype of `y_pred`. Either may have a last axis of size 1 to spare.
Tensor targets_like(const Tensor& y_true, const Tensor& y_pred);
/// Class numbers, in the shape that `y_pred` has without `axis`. They keep their dtype.
Tensor labels_for(const Tensor& y_true, const Tensor& y_pred, int axis);
/// `y_true` with zeros at the steps that `mask` leaves out, where padding may hold anything.
Tensor blank_masked_targets(const Tensor& y_true, const Tensor& mask);

/// `mask` in the given shape, which it must be the start of.
Tensor mask_for(const Tensor& mask, const Shape& shape);
/// Weights for each sample or step, in the dtype and rank of `values`: 0 where not `counted`.
Tensor weights_for(const Tensor& sample_weight, const Tensor& values, const Tensor& counted);

enum class Task : std::uint8_t { binary, sparse_categorical, categorical };

/// Keras's guess from the shapes, for the names "accuracy" and "crossentropy".
Task task_of(const Tensor& y_true, const Tensor& y_pred);

}  // namespace cornu::internal
