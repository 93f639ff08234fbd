#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/indices.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops.h>

namespace cornu {

using namespace internal;

namespace {

// Both ops take a contiguous (outer, n, inner) and indices that broadcast to (outer, m, inner).

Tensor gather(const Tensor& x, const Tensor& indices, bool from_end);
Tensor scatter_add(const Tensor& x, const Tensor& indices, const Shape& shape);

class IndexedOp : public Op {
 public:
  bool keeps_input(std::size_t input, const std::vector<bool>& /*wanted*/) const override {
    return input == 1;
  }
};

class GatherOp : public IndexedOp {
 public:
  explicit GatherOp(bool from_end) : from_end_(from_end) {}

  std::string_view name() const override { return "take"; }
  void run(Forward& call) const override {
    const View out = view_of(call.outputs[0]);
    call.backend.gather(view_of(call.inputs[0]), broadcast_view(call.inputs[1], out.shape),
                        from_end_, out);
  }
  Tensors gradient(const Backward& call) const override {
    return scatter_add(call.gradient(), call.inputs[1], call.input_specs[0].shape);
  }

 private:
  bool from_end_;
};

class ScatterAddOp : public IndexedOp {
 public:
  std::string_view name() const override { return "take's gradient"; }
  void run(Forward& call) const override {
    const View x = view_of(call.inputs[0]), out = view_of(call.outputs[0]);
    call.backend.fill(0, out);
    if (x.shape.count() > 0)
      call.backend.scatter_add(x, broadcast_view(call.inputs[1], x.shape), out);
  }
  Tensors gradient(const Backward& call) const override {
    return gather(call.gradient(), call.inputs[1], true);
  }
};

Tensor gather(const Tensor& x, const Tensor& indices, bool from_end) {
  const Shape shape = x.shape().with(1, indices.shape()[1]);
  if (x.shape()[1] == 0 && shape.count() > 0)
    fail<IndexError>("Nothing can be taken from an axis of size 0.");
  return apply_op(GatherOp(from_end), {contiguous(x), indices}, {shape, x.dtype()});
}

Tensor scatter_add(const Tensor& x, const Tensor& indices, const Shape& shape) {
  return apply_op(ScatterAddOp(), {contiguous(x), indices}, {shape, x.dtype()});
}

Tensor take_slices(const Tensor& x, const Tensor& indices, int axis, bool from_end) {
  const int at = x.shape().position(axis);
  Shape shape = x.shape().sub(0, at);
  for (const std::int64_t size : indices.shape()) shape.push_back(size);
  for (const std::int64_t size : x.shape().sub(at + 1, x.rank())) shape.push_back(size);
  const Tensor flat = reshape(as_indices(indices), {1, indices.size(), 1});
  return reshape(gather(reshape(x, around_axes(x.shape(), at, at + 1)), flat, from_end), shape);
}

Tensor take_elements(const Tensor& x, const Tensor& indices, int axis, bool from_end) {
  if (indices.rank() != x.rank()) {
    fail<ShapeError>(
        "take_along_axis needs indices of the rank of x, but got the shapes {} and {}.", x.shape(),
        indices.shape());
  }
  const int at = x.shape().position(axis);
  const Shape others =
      broadcast_shapes("take_along_axis", x.shape().with(at, 1), indices.shape().with(at, 1));
  const auto grouped = [&](const Tensor& tensor) {
    const Shape shape = others.with(at, tensor.shape()[at]);
    return reshape(broadcast_to(tensor, shape), around_axes(shape, at, at + 1));
  };
  return reshape(gather(grouped(x), grouped(as_indices(indices)), from_end),
                 others.with(at, indices.shape()[at]));
}

Tensor flattened(const Tensor& x) { return reshape(x, {x.size()}); }

void require_integers(std::string_view op, const Tensor& indices) {
  if (!is_integer(indices.dtype()))
    fail<DTypeError>("{} needs integer indices, but got {}. Cast them first.", op, indices.dtype());
}

}  // namespace

Tensor internal::as_indices(const Tensor& x) {
  if (!is_floating(x.dtype())) return x.dtype() == DType::int64 ? x : cast(x, DType::int32);
  // A cast would make NaN a valid index. This makes it one that no axis has.
  return where(isnan(x), INT64_MIN, cast(x, DType::int64));
}

Shape internal::around_axes(const Shape& shape, int first, int last) {
  return {shape.sub(0, first).count(), shape.sub(first, last).count(),
          shape.sub(last, shape.rank()).count()};
}

Tensor internal::lookup_rows(const Tensor& table, const Tensor& ids) {
  return take_slices(table, ids, 0, false);
}

Tensor internal::take_along_axis_from_zero(const Tensor& x, const Tensor& indices, int axis) {
  return take_elements(x, indices, axis, false);
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  if (any_symbolic(x, indices))
    return graph_node("Take", {x, indices}, {{"axis", config_of(axis)}});
  require_integers("take", indices);
  return take_slices(axis ? x : flattened(x), indices, axis.value_or(0), true);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  if (any_symbolic(x, indices))
    return graph_node("TakeAlongAxis", {x, indices}, {{"axis", config_of(axis)}});
  require_integers("take_along_axis", indices);
  return take_elements(axis ? x : flattened(x), indices, axis.value_or(0), true);
}

Tensor one_hot(const Tensor& x, std::int64_t num_classes, int axis, DType dtype) {
  if (x.is_symbolic())
    return graph_node("OneHot", {x},
                      {{"num_classes", num_classes}, {"axis", axis}, {"dtype", to_string(dtype)}});
  if (num_classes < 1)
    fail("one_hot needs num_classes to be 1 or more, but it is {}.", num_classes);
  const BackendScope scope(backend_of(x));
  const Tensor hot = expand_dims(as_indices(x), -1) == arange(num_classes);
  return contiguous(cast(moveaxis(hot, -1, axis), dtype));
}

}  // namespace cornu
