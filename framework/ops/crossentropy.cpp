#include <cornu/framework/ops/crossentropy.h>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/indices.h>
#include <cornu/framework/internal/logits.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops.h>

namespace cornu {

using namespace internal;

namespace {

constexpr double kEpsilon = 1e-7;

/// Of contiguous logits (rows, classes), labels (rows) and the loss's gradient (rows).
class SoftmaxLossGradientOp : public Op {
 public:
  std::string_view name() const override { return "sparse_categorical_crossentropy's gradient"; }
  void run(Forward& call) const override {
    call.backend.softmax_loss_gradient(view_of(call.inputs[0]), view_of(call.inputs[1]),
                                       view_of(call.inputs[2]), view_of(call.outputs[0]));
  }
};

class SoftmaxLossOp : public Op {
 public:
  std::string_view name() const override { return "sparse_categorical_crossentropy"; }
  void run(Forward& call) const override {
    call.backend.softmax_loss(view_of(call.inputs[0]), view_of(call.inputs[1]),
                              view_of(call.outputs[0]));
  }
  bool keeps_input(std::size_t /*input*/, const std::vector<bool>& /*wanted*/) const override {
    return true;
  }
  Tensors gradient(const Backward& call) const override {
    const Tensor &logits = call.inputs[0], &labels = call.inputs[1], &g = call.gradient();
    if (is_tracked({logits, g})) {  // The kernel has no gradient of its own.
      return (softmax(logits) - one_hot(labels, logits.shape().back(), -1, logits.dtype())) *
             expand_dims(g, 1);
    }
    return apply_op(SoftmaxLossGradientOp(), {logits, labels, contiguous(g)}, call.input_specs[0]);
  }
};

void require_same_shape(std::string_view op, const Tensor& target, const Tensor& output) {
  if (target.shape() != output.shape()) {
    fail<ShapeError>("{} needs a target of the output's shape, {}, but got {}.", op, output.shape(),
                     target.shape());
  }
}

/// The logits that `output` is or has behind it. Undefined if it holds bare probabilities.
Tensor logits_of(const Tensor& output, bool from_logits, std::optional<int> softmax_axis) {
  return from_logits ? output : logits_behind(output, softmax_axis);
}

/// In float32 at least, as half types round 1 - epsilon to 1.
Tensor clipped(const Tensor& probabilities) {
  return clip(widened(probabilities), kEpsilon, 1 - kEpsilon);
}

Tensor log_probabilities(const Tensor& output, const Tensor& logits, int axis) {
  if (logits.defined()) return log_softmax(logits, axis);
  return cast(log(clipped(output / sum(output, axis, true))), output.dtype());
}

}  // namespace

Tensor binary_crossentropy(const Tensor& target, const Tensor& output, bool from_logits) {
  if (any_symbolic(target, output))
    return graph_node("BinaryCrossentropy", {target, output}, {{"from_logits", from_logits}});
  require_same_shape("binary_crossentropy", target, output);
  const Tensor y = as_floating(output), t = cast(target, y.dtype());
  if (const Tensor z = logits_of(y, from_logits, std::nullopt); z.defined()) {
    return t * softplus(-z) + (1 - t) * softplus(z);
  }
  const Tensor p = clipped(y);
  return cast(-(t * log(p) + (1 - t) * log(1 - p)), y.dtype());
}

Tensor categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits,
                                int axis) {
  if (any_symbolic(target, output)) {
    return graph_node("CategoricalCrossentropy", {target, output},
                      {{"from_logits", from_logits}, {"axis", axis}});
  }
  require_same_shape("categorical_crossentropy", target, output);
  const Tensor y = as_floating(output),
               logits = logits_of(y, from_logits, y.shape().position(axis));
  return -sum(cast(target, y.dtype()) * log_probabilities(y, logits, axis), axis);
}

Tensor sparse_categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits,
                                       int axis) {
  if (any_symbolic(target, output)) {
    return graph_node("SparseCategoricalCrossentropy", {target, output},
                      {{"from_logits", from_logits}, {"axis", axis}});
  }
  const Tensor y = as_floating(output);
  const int class_axis = y.shape().position(axis);
  const Shape shape = y.shape().without(class_axis);
  const std::int64_t classes = y.shape()[class_axis];
  if (target.shape() != shape && target.shape() != shape.inserted(-1, 1)) {
    fail<ShapeError>(
        "sparse_categorical_crossentropy needs class numbers of shape {} for an output of shape "
        "{}, but got {}. For one-hot targets, use categorical_crossentropy.",
        shape, y.shape(), target.shape());
  }
  const Tensor labels = reshape(as_indices(target), shape),
               logits = logits_of(y, from_logits, class_axis);
  try {
    if (logits.defined() && classes > 0 &&
        fuses(backend_of(y), FusedCall::softmax_loss, y.dtype())) {
      const std::int64_t rows = shape.count();
      const Tensors inputs = {reshape(moveaxis(logits, class_axis, -1), {rows, classes}),
                              reshape(labels, {rows})};
      return reshape(apply_op(SoftmaxLossOp(), inputs, {{rows}, y.dtype()}), shape);
    }
    return -reshape(take_along_axis_from_zero(log_probabilities(y, logits, class_axis),
                                              expand_dims(labels, class_axis), class_axis),
                    shape);
  } catch (IndexError& error) {
    error.add_context(text(
        "sparse_categorical_crossentropy needs labels from 0 to {}, as the output has {} classes",
        classes - 1, classes));
    throw;
  }
}

}  // namespace cornu
