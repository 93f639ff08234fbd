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
/// The same, except that targets of another shape keep it. A user's function knows what it wants.
Tensor targets_of_any_shape(const Tensor& y_true, const Tensor& y_pred);

/// Class numbers, in the shape that `y_pred` has without `axis`. They keep their dtype.
Tensor labels_for(const Tensor& y_true, const Tensor& y_pred, int axis);
/// `y_true`, moved by `smoothing` towards the uniform distribution.
Tensor smoothed(const Tensor& y_true, double smoothing, std::int64_t classes);

/// Class numbers as integers. A plain cast would turn 0.7 and NaN into class 0 without a word.
Tensor whole_labels(const Tensor& labels);

/// `y_true` with zeros at the steps that `mask` leaves out, where padding may hold anything.
Tensor blank_masked_targets(const Tensor& y_true, const Tensor& mask);

/// `mask` in the given shape, which it must be the start of.
Tensor mask_for(const Tensor& mask, const Shape& shape);
/// Weights for each sample or step, in the dtype and rank of `values`: 0 where not `counted`.
Tensor weights_for(const Tensor& sample_weight, const Tensor& values, const Tensor& counted);

/// A weight for each element of `values`, from a mask and sample weights that may be undefined.
Tensor element_weights(const Tensor& values, const Tensor& mask, const Tensor& sample_weight);

enum class Task : std::uint8_t { binary, sparse_categorical, categorical };

/// Keras's guess from the shapes, for the names "accuracy" and "crossentropy".
Task task_of(const Tensor& y_true, const Tensor& y_pred);

}  // namespace cornu::internal
