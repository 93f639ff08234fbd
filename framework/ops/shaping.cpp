#include <cornu/framework/ops/shaping.h>

#include <algorithm>

#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/step/builder.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/internal/tape.h>

namespace cornu {

using namespace internal;

namespace {

/// Any view that keeps the order of the elements.
class ReshapeOp : public Op {
 public:
  std::string_view name() const override { return "reshape"; }
  bool lower(StepBuilder& step) const override { return step.view(); }
  Tensors gradient(const Backward& call) const override {
    const Shape& shape = call.input_specs[0].shape;
    return call.gradient().shape() == shape ? call.gradient() : reshape(call.gradient(), shape);
  }
};

class TransposeOp : public Op {
 public:
  explicit TransposeOp(const Shape& order) : order_(order) {}

  std::string_view name() const override { return "transpose"; }
  bool lower(StepBuilder& step) const override { return step.view(); }
  Tensors gradient(const Backward& call) const override {
    Shape inverse = order_;
    for (int axis = 0; axis < order_.rank(); ++axis) inverse[static_cast<int>(order_[axis])] = axis;
    return transpose(call.gradient(), inverse);
  }

 private:
  Shape order_;
};

class BroadcastOp : public Op {
 public:
  std::string_view name() const override { return "broadcast_to"; }
  bool lower(StepBuilder& step) const override { return step.view(); }
  Tensors gradient(const Backward& call) const override {
    return sum_to_shape(call.gradient(), call.input_specs[0].shape);
  }
};

class FlipOp : public Op {
 public:
  explicit FlipOp(const Shape& axes) : axes_(axes) {}

  std::string_view name() const override { return "flip"; }
  bool lower(StepBuilder& step) const override { return step.view(); }
  Tensors gradient(const Backward& call) const override { return flip(call.gradient(), axes_); }

 private:
  Shape axes_;
};

Shape every_axis(const Tensor& x) { return Axes().resolve(x.shape()); }

/// `wanted`, with its one open size worked out.
Shape completed(const Shape& wanted, const Shape& from) {
  Shape shape = wanted;
  const auto* open = std::find(wanted.begin(), wanted.end(), kAnySize);
  if (open != wanted.end()) {
    const int axis = static_cast<int>(open - wanted.begin());
    const std::int64_t rest = wanted.without(axis).count();
    if (rest > 0) shape[axis] = from.count() / rest;
  }
  if (shape.count() != from.count()) {
    fail<ShapeError>(
        "reshape cannot turn the shape {}, of {} elements, into {}. The counts must match, and "
        "only one size may be -1.",
        from, from.count(), wanted);
  }
  return shape;
}

}  // namespace

Tensor internal::alias(const Tensor& x) {
  Tensor result = apply_view(ReshapeOp(), x, impl(x).layout);
  impl(result).logits = is_source(x) ? Logits() : impl(x).logits;
  return result;
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  if (x.is_symbolic()) return graph_node("Reshape", {x}, {{"newshape", config_of(shape)}});
  const Tensor dense = contiguous(x);
  const Shape result = completed(shape, x.shape());
  return apply_view(ReshapeOp(), dense, {result, row_major(result), impl(dense).layout.offset});
}

Tensor transpose(const Tensor& x, const Axes& axes) {
  if (x.is_symbolic()) {
    return graph_node("Transpose", {x},
                      {{"axes", axes.all() ? Config() : config_of(axes.resolve(x.shape()))}});
  }
  Shape order = axes.resolve(x.shape());
  if (order.rank() != x.rank()) {
    fail<ShapeError>("transpose needs each of the {} axes of the shape {} once, but got {}.",
                     x.rank(), x.shape(), order);
  }
  Layout layout = impl(x).layout;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axes.all()) order[axis] = x.rank() - 1 - axis;
    layout.shape[axis] = x.shape()[static_cast<int>(order[axis])];
    layout.strides[axis] = x.strides()[static_cast<int>(order[axis])];
  }
  return apply_view(TransposeOp(order), x, layout);
}

Tensor swapaxes(const Tensor& x, int axis1, int axis2) {
  const int first = x.shape().position(axis1), second = x.shape().position(axis2);
  return transpose(x, every_axis(x).with(first, second).with(second, first));
}

Tensor moveaxis(const Tensor& x, int source, int destination) {
  const int from = x.shape().position(source), to = x.shape().position(destination);
  return transpose(x, every_axis(x).without(from).inserted(to, from));
}

Tensor expand_dims(const Tensor& x, int axis) {
  if (x.is_symbolic()) return graph_node("ExpandDims", {x}, {{"axis", axis}});
  return apply_view(
      ReshapeOp(), x,
      {x.shape().inserted(axis, 1), x.strides().inserted(axis, 0), impl(x).layout.offset});
}

Tensor squeeze(const Tensor& x, const Axes& axis) {
  if (x.is_symbolic()) return graph_node("Squeeze", {x}, {{"axis", config_of(axis, x)}});
  const Shape axes = axis.resolve(x.shape());
  Layout layout = impl(x).layout;
  for (int i = x.rank() - 1; i >= 0; --i) {
    if (std::find(axes.begin(), axes.end(), i) == axes.end()) continue;
    if (x.shape()[i] == 1) {
      layout = {layout.shape.without(i), layout.strides.without(i), layout.offset};
    } else if (!axis.all()) {
      fail<ShapeError>("squeeze removes axes of size 1, but axis {} of the shape {} is not one.", i,
                       x.shape());
    }
  }
  return apply_view(ReshapeOp(), x, layout);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (x.is_symbolic()) return graph_node("BroadcastTo", {x}, {{"shape", config_of(shape)}});
  if (shape.count() < 0 || !broadcasts_to(x.shape(), shape)) {
    fail<ShapeError>(
        "broadcast_to cannot turn the shape {} into {}: counted from the last axis, sizes must be "
        "equal or 1.",
        x.shape(), shape);
  }
  return apply_view(
      BroadcastOp(), x,
      {shape, broadcast_strides(x.shape(), x.strides(), shape), impl(x).layout.offset});
}

Tensor flip(const Tensor& x, const Axes& axis) {
  if (x.is_symbolic()) return graph_node("Flip", {x}, {{"axis", config_of(axis, x)}});
  const Shape axes = axis.resolve(x.shape());
  Layout layout = impl(x).layout;
  for (const std::int64_t i : axes) {
    std::int64_t& stride = layout.strides[static_cast<int>(i)];
    layout.offset += std::max<std::int64_t>(x.shape()[static_cast<int>(i)] - 1, 0) * stride;
    stride = -stride;
  }
  return apply_view(FlipOp(axes), x, layout);
}

}  // namespace cornu
