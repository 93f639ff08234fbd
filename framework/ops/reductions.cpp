#include <cornu/framework/ops/reductions.h>

#include <algorithm>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/indices.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/step/builder.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops.h>

namespace cornu {

using namespace internal;

namespace {

/// A zero's gradient is the product of the others, which dividing by it cannot give.
Tensor product_gradient(const Tensor& x, const Tensor& g) {
  const Tensor is_zero = x == 0, others_are_zero = sum(is_zero, 1, true) > is_zero;
  const Tensor nonzero = where(is_zero, 1, x);
  return where(others_are_zero, 0, g * prod(nonzero, 1, true) / nonzero);
}

/// Along the middle axis of a contiguous (outer, n, inner).
class ReduceOp : public Op {
 public:
  ReduceOp(Reduction kind, std::string_view name) : kind_(kind), name_(name) {}

  std::string_view name() const override { return name_; }
  bool lower(StepBuilder& step) const override { return step.reduce(kind_); }
  void run(Forward& call) const override {
    const View out = view_of(call.outputs[0]);
    if (call.inputs[0].size() == 0) return call.backend.fill(kind_ == Reduction::prod ? 1 : 0, out);
    call.backend.reduce(kind_, view_of(call.inputs[0]), out);
  }
  bool keeps_input(std::size_t /*input*/, const std::vector<bool>& /*wanted*/) const override {
    return kind_ != Reduction::sum;
  }
  bool keeps_outputs() const override { return kind_ == Reduction::max || kind_ == Reduction::min; }
  Tensors gradient(const Backward& call) const override {
    if (kind_ == Reduction::sum) return broadcast_to(call.gradient(), call.input_specs[0].shape);
    if (kind_ == Reduction::prod) return product_gradient(call.inputs[0], call.gradient());
    const Tensor chosen = call.inputs[0] == call.outputs[0];
    return where(chosen, call.gradient() / sum(chosen, 1, true), 0);
  }

 private:
  Reduction kind_;
  std::string_view name_;
};

class CumulativeSumOp : public Op {
 public:
  std::string_view name() const override { return "cumsum"; }
  bool lower(StepBuilder& step) const override { return step.cumulative_sum(); }
  void run(Forward& call) const override {
    call.backend.cumulative_sum(view_of(call.inputs[0]), view_of(call.outputs[0]));
  }
  Tensors gradient(const Backward& call) const override {
    return flip(cumsum(flip(call.gradient(), 1), 1), 1);
  }
};

class TopKOp : public Op {
 public:
  std::string_view name() const override { return "top_k"; }
  void run(Forward& call) const override {
    call.backend.top_k(view_of(call.inputs[0]), view_of(call.outputs[0]));
  }
};

/// `x` as (outer, n, inner), with `axes` in the middle. They are moved only if they lie apart.
Tensor grouped(const Tensor& x, const Shape& axes) {
  if (axes.rank() == 0) return reshape(x, {x.size(), 1, 1});
  const auto [first, last] = std::minmax_element(axes.begin(), axes.end());
  if (*last - *first + 1 == axes.rank()) {
    return reshape(x,
                   around_axes(x.shape(), static_cast<int>(*first), static_cast<int>(*last) + 1));
  }
  Shape order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) order.push_back(axis);
  }
  const int kept = order.rank();
  for (const std::int64_t axis : axes) order.push_back(axis);
  const Tensor moved = transpose(x, order);
  return reshape(moved, around_axes(moved.shape(), kept, x.rank()));
}

Shape reduced_shape(const Shape& shape, const Shape& axes, bool keepdims) {
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool reduced = std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (!reduced || keepdims) result.push_back(reduced ? 1 : shape[axis]);
  }
  return result;
}

Tensor reduce(Reduction kind, std::string_view name, const Tensor& x, const Axes& axis,
              bool keepdims) {
  const Shape axes = axis.resolve(x.shape());
  const Tensor input = grouped(x, axes);
  const std::int64_t count = input.shape()[1];
  const bool gives_positions = kind == Reduction::argmax || kind == Reduction::argmin;
  if (count == 0 && kind != Reduction::sum && kind != Reduction::prod) {
    fail<ShapeError>("{} needs at least one value to choose from, but the shape is {}.", name,
                     x.shape());
  }
  if (gives_positions && count > INT32_MAX)
    fail<ShapeError>("{} gives int32, which cannot count {} values.", name, count);
  const Tensor result =
      apply_op(ReduceOp(kind, name), input,
               {input.shape().with(1, 1), gives_positions ? DType::int32 : x.dtype()});
  return reshape(result, reduced_shape(x.shape(), axes, keepdims));
}

Tensor summable(const Tensor& x) { return size_of(x.dtype()) == 1 ? cast(x, DType::int32) : x; }

std::int64_t count_along(const Tensor& x, const Axes& axis) {
  std::int64_t count = 1;
  for (const std::int64_t i : axis.resolve(x.shape())) count *= x.shape()[static_cast<int>(i)];
  return count;
}

/// A statistic that was computed on `widened(x)`, in the dtype that Keras gives it.
Tensor narrowed(const Tensor& result, const Tensor& x) {
  return is_floating(x.dtype()) ? cast(result, x.dtype()) : result;
}

Tensor reduction_node(std::string_view operation, const Tensor& x, const Axes& axis,
                      bool keepdims) {
  return graph_node(operation, {x}, {{"axis", config_of(axis, x)}, {"keepdims", keepdims}});
}

Axes one_or_all(std::optional<int> axis) { return axis ? Axes(*axis) : Axes(); }

}  // namespace

Tensor sum(const Tensor& x, const Axes& axis, bool keepdims) {
  if (x.is_symbolic()) return reduction_node("Sum", x, axis, keepdims);
  return reduce(Reduction::sum, "sum", summable(x), axis, keepdims);
}
Tensor prod(const Tensor& x, const Axes& axis, bool keepdims) {
  if (x.is_symbolic()) return reduction_node("Prod", x, axis, keepdims);
  return reduce(Reduction::prod, "prod", summable(x), axis, keepdims);
}
Tensor max(const Tensor& x, const Axes& axis, bool keepdims) {
  if (x.is_symbolic()) return reduction_node("Max", x, axis, keepdims);
  return reduce(Reduction::max, "max", x, axis, keepdims);
}
Tensor min(const Tensor& x, const Axes& axis, bool keepdims) {
  if (x.is_symbolic()) return reduction_node("Min", x, axis, keepdims);
  return reduce(Reduction::min, "min", x, axis, keepdims);
}
Tensor argmax(const Tensor& x, std::optional<int> axis, bool keepdims) {
  if (x.is_symbolic())
    return graph_node("Argmax", {x}, {{"axis", config_of(axis)}, {"keepdims", keepdims}});
  return reduce(Reduction::argmax, "argmax", x, one_or_all(axis), keepdims);
}
Tensor argmin(const Tensor& x, std::optional<int> axis, bool keepdims) {
  if (x.is_symbolic())
    return graph_node("Argmin", {x}, {{"axis", config_of(axis)}, {"keepdims", keepdims}});
  return reduce(Reduction::argmin, "argmin", x, one_or_all(axis), keepdims);
}

Tensor mean(const Tensor& x, const Axes& axis, bool keepdims) {
  if (x.is_symbolic()) return reduction_node("Mean", x, axis, keepdims);
  return narrowed(sum(widened(x), axis, keepdims) / count_along(x, axis), x);
}

Tensor var(const Tensor& x, const Axes& axis, bool keepdims) {
  if (x.is_symbolic()) return reduction_node("Var", x, axis, keepdims);
  const Tensor wide = widened(x);
  return narrowed(mean(square(wide - mean(wide, axis, true)), axis, keepdims), x);
}

Tensor stddev(const Tensor& x, const Axes& axis, bool keepdims) {
  if (x.is_symbolic()) return reduction_node("Std", x, axis, keepdims);
  return narrowed(sqrt(var(widened(x), axis, keepdims)), x);
}

Tensor logsumexp(const Tensor& x, const Axes& axis, bool keepdims) {
  if (x.is_symbolic()) return reduction_node("Logsumexp", x, axis, keepdims);
  const Tensor wide = widened(x);
  if (count_along(x, axis) == 0) return narrowed(log(sum(wide, axis, keepdims)), x);
  const Tensor largest = max(stop_gradient(wide), axis, true);
  const Tensor shift = where(isfinite(largest), largest, 0);
  const Tensor result = log(sum(exp(wide - shift), axis, keepdims));
  return narrowed(result + reshape(shift, result.shape()), x);
}

Tensor any(const Tensor& x, const Axes& axis, bool keepdims) {
  if (x.is_symbolic()) return reduction_node("Any", x, axis, keepdims);
  const Tensor truth = cast(x, DType::bool_);
  return count_along(x, axis) == 0 ? sum(truth, axis, keepdims) > 0 : max(truth, axis, keepdims);
}

Tensor all(const Tensor& x, const Axes& axis, bool keepdims) {
  if (x.is_symbolic()) return reduction_node("All", x, axis, keepdims);
  return ~any(~x, axis, keepdims);
}

Tensor cumsum(const Tensor& x, std::optional<int> axis) {
  if (x.is_symbolic()) return graph_node("Cumsum", {x}, {{"axis", config_of(axis)}});
  const Tensor input = grouped(summable(x), one_or_all(axis).resolve(x.shape()));
  const Tensor sums = apply_op(CumulativeSumOp(), input, {input.shape(), input.dtype()});
  return reshape(sums, axis ? x.shape() : Shape{x.size()});
}

Tensors top_k(const Tensor& x, std::int64_t k) {
  if (x.is_symbolic()) return graph_nodes("TopK", {x}, {{"k", k}});
  if (x.rank() == 0 || k < 0 || k > x.shape().back() || x.shape().back() > INT32_MAX) {
    fail<ShapeError>(
        "top_k needs k from 0 to the size of the last axis, which int32 must hold, but k is {} and "
        "the shape is {}.",
        k, x.shape());
  }
  const std::int64_t rows = x.shape().sub(0, -1).count();
  const Tensor found =
      apply_op(TopKOp(), reshape(x, {rows, x.shape().back()}), {{rows, k}, DType::int32});
  const Tensor positions = reshape(found, x.shape().with(-1, k));
  Tensors result = {take_along_axis(x, positions, -1), positions};
  result.set_description("top_k returns values, indices");
  return result;
}

}  // namespace cornu
