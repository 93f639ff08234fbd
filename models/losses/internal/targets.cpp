#include <cornu/models/losses/internal/targets.h>

#include <algorithm>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>

namespace cornu::internal {

namespace {

bool begins_with(const Shape& shape, const Shape& start) {
  return start.rank() <= shape.rank() && std::equal(start.begin(), start.end(), shape.begin());
}

/// Whether `longer` is `shape` and one more axis, of size 1.
bool has_spare_axis(const Shape& longer, const Shape& shape) {
  return longer.rank() == shape.rank() + 1 && longer.back() == 1 && begins_with(longer, shape);
}

Tensor with_trailing_axes(Tensor x, int rank) {
  while (x.rank() < rank) x = expand_dims(x, -1);
  return x;
}

bool could_be_labels(const Shape& targets, const Shape& predictions) {
  if (predictions.rank() < 2) return false;
  const Shape labels = predictions.without(-1);
  return targets == labels || has_spare_axis(targets, labels);
}

}  // namespace

Tensor checked_prediction(const Tensor& y_true, const Tensor& y_pred) {
  if (!y_true.defined() || !y_pred.defined()) {
    fail("Both targets and predictions are needed, but {} is undefined.",
         y_true.defined() ? "y_pred" : "y_true");
  }
  if (y_pred.rank() == 0) fail<ShapeError>("Predictions need a batch axis, but are a scalar.");
  if (y_pred.dtype() == DType::float32 || y_pred.dtype() == DType::float64) return y_pred;
  return cast(y_pred, DType::float32).with_mask(y_pred.mask());
}

Tensor targets_like(const Tensor& y_true, const Tensor& y_pred) {
  const Shape& given = y_true.shape();
  const Shape& wanted = y_pred.shape();
  if (given == wanted) return cast(y_true, y_pred.dtype());
  if (has_spare_axis(given, wanted) || has_spare_axis(wanted, given)) {
    return reshape(cast(y_true, y_pred.dtype()), wanted);
  }
  fail<ShapeError>("The targets must have the shape of the predictions, {}, but have {}.{}", wanted,
                   given,
                   could_be_labels(given, wanted)
                       ? " For class numbers, use \"sparse_categorical_crossentropy\"."
                       : "");
}

Tensor targets_of_any_shape(const Tensor& y_true, const Tensor& y_pred) {
  const bool alike = has_spare_axis(y_true.shape(), y_pred.shape()) ||
                     has_spare_axis(y_pred.shape(), y_true.shape());
  return alike ? targets_like(y_true, y_pred) : cast(y_true, y_pred.dtype());
}

Tensor labels_for(const Tensor& y_true, const Tensor& y_pred, int axis) {
  const Shape& given = y_true.shape();
  const Shape wanted = y_pred.shape().without(axis);
  if (given == wanted) return y_true;
  if (given == y_pred.shape().with(axis, 1) || has_spare_axis(given, wanted)) {
    return reshape(y_true, wanted);
  }
  fail<ShapeError>(
      "For predictions of shape {}, the targets must be class numbers of shape {}, but have {}.{}",
      y_pred.shape(), wanted, given,
      given == y_pred.shape() ? " For one-hot targets, use \"categorical_crossentropy\"." : "");
}

Tensor smoothed(const Tensor& y_true, double smoothing, std::int64_t classes) {
  if (smoothing == 0) return y_true;
  return y_true * (1 - smoothing) + smoothing / static_cast<double>(classes);
}

Tensor whole_labels(const Tensor& labels) {
  if (!is_floating(labels.dtype())) {
    return labels.dtype() == DType::int64 ? labels : cast(labels, DType::int32);
  }
  const Tensor broken = floor(labels) != labels;
  if (any(broken).item<bool>()) {
    fail("The targets must be class numbers, but one is {}.",
         take(labels, argmax(cast(broken, DType::int32))).item<float>());
  }
  return cast(labels, DType::int64);
}

Tensor blank_masked_targets(const Tensor& y_true, const Tensor& mask) {
  // Targets that do not fit are refused later, with a better message.
  if (!mask.defined() || !begins_with(y_true.shape(), mask.shape())) return y_true;
  return where(with_trailing_axes(mask, y_true.rank()), y_true, false);
}

Tensor mask_for(const Tensor& mask, const Shape& shape) {
  if (mask.shape() == shape) return mask;
  if (!begins_with(shape, mask.shape())) {
    fail<ShapeError>(
        "The predictions have a mask of shape {}, which needs a value for each of its steps, but "
        "the values have shape {}. Reduce over the last axis only.",
        mask.shape(), shape);
  }
  return broadcast_to(with_trailing_axes(mask, shape.rank()), shape);
}

Tensor weights_for(const Tensor& sample_weight, const Tensor& values, const Tensor& counted) {
  Tensor weights = cast(sample_weight, values.dtype());
  if (weights.rank() == values.rank() + 1 && weights.shape().back() == 1) {
    weights = squeeze(weights, -1);
  }
  bool fits = weights.rank() <= values.rank();
  for (int axis = 0; fits && axis < weights.rank(); ++axis) {
    fits = weights.shape()[axis] == values.shape()[axis] || weights.shape()[axis] == 1;
  }
  if (!fits) {
    fail<ShapeError>(
        "sample_weight must hold a weight for each sample or step of {}, but has shape {}.",
        values.shape(), sample_weight.shape());
  }
  weights = with_trailing_axes(weights, values.rank());
  return counted.defined() ? where(counted, weights, 0) : weights;
}

Tensor element_weights(const Tensor& values, const Tensor& mask, const Tensor& sample_weight) {
  const Tensor counted = mask.defined() ? mask_for(mask, values.shape()) : mask;
  if (sample_weight.defined()) {
    return broadcast_to(weights_for(sample_weight, values, counted), values.shape());
  }
  return counted.defined() ? cast(counted, values.dtype()) : ones_like(values);
}

Task task_of(const Tensor& y_true, const Tensor& y_pred) {
  if (y_pred.rank() == 1 || y_pred.shape().back() == 1) return Task::binary;
  const bool labels = y_true.rank() < y_pred.rank() || y_true.shape().back() == 1;
  return labels ? Task::sparse_categorical : Task::categorical;
}

}  // namespace cornu::internal
