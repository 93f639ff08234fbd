#include <cornu/framework/ops/matmul.h>

#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/step/builder.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops.h>

namespace cornu {

using namespace internal;

namespace {

/// A matrix as a batch of one.
View batched(const Tensor& x) {
  View view = view_of(x);
  if (x.rank() == 2) {
    view.strides = view.strides.inserted(0, 0);
    view.shape = view.shape.inserted(0, 1);
  }
  // The stride of an axis of size 1 means nothing, so it gets the value that kernels expect.
  if (view.shape[2] == 1 && (view.shape[1] == 1 || view.strides[1] != 1)) view.strides[2] = 1;
  if (view.shape[1] == 1) view.strides[1] = view.strides[2] == 1 ? view.shape[2] : 1;
  if (view.shape[2] == 1 && view.strides[1] == 1) view.strides[2] = 1;
  if (view.shape[0] == 1) view.strides[0] = 0;
  return view;
}

/// `x` if kernels can read it where it lies, by rows or by columns, or else a copy.
Tensor readable(const Tensor& x) {
  if (x.is_contiguous()) return x;
  const Shape &shape = x.shape(), &strides = x.strides();
  const auto dense_along = [&](int inner, int outer) {
    return (shape[inner] == 1 || strides[inner] == 1) &&
           (shape[outer] == 1 || strides[outer] >= shape[inner]);
  };
  return strides[0] >= 0 && (dense_along(-1, -2) || dense_along(-2, -1)) ? x : copy(x);
}

Tensor product(const Tensor& a, const Tensor& b, const Tensor& bias = {});

/// Of two matrices, or two batches of one size, plus an optional bias.
class MatmulOp : public Op {
 public:
  std::string_view name() const override { return "matmul"; }
  bool lower(StepBuilder& step) const override { return step.product(); }
  void run(Forward& call) const override {
    const Tensor &a = call.inputs[0], &bias = call.inputs[2], &out = call.outputs[0];
    if (a.shape().back() > 0) {
      const Shape shape = out.rank() == 2 ? out.shape().inserted(0, 1) : out.shape();
      call.backend.matmul(batched(a), batched(call.inputs[1]), view_of(bias), view_as(out, shape));
    } else if (bias.defined()) {
      call.backend.copy(broadcast_view(bias, out.shape()), view_of(out));
    } else {
      call.backend.fill(0, view_of(out));
    }
  }
  bool keeps_input(std::size_t input, const std::vector<bool>& wanted) const override {
    return input < 2 && wanted[1 - input];
  }
  Tensors gradient(const Backward& call) const override {
    const Tensor g = readable(call.gradient());
    return {call.wanted[0] ? product(g, swapaxes(call.inputs[1], -1, -2)) : Tensor(),
            call.wanted[1] ? product(swapaxes(call.inputs[0], -1, -2), g) : Tensor(),
            call.wanted[2] ? sum_to_shape(g, call.input_specs[2].shape) : Tensor()};
  }
};

Tensor product(const Tensor& a, const Tensor& b, const Tensor& bias) {
  return apply_op(MatmulOp(), {readable(a), readable(b), bias},
                  {a.shape().with(-1, b.shape().back()), a.dtype()});
}

/// With one matrix on the right, the leading axes of `a` are just more rows.
Tensor times_matrix(const Tensor& a, const Tensor& b, const Tensor& bias = {}) {
  if (a.rank() == 2) return product(a, b, bias);
  const Tensor rows = reshape(a, {a.shape().sub(0, -1).count(), a.shape().back()});
  return reshape(product(rows, b, bias), a.shape().with(-1, b.shape().back()));
}

/// For floating tensors of one dtype, and a `b` of rank 2 or more.
Tensor floating_product(const Tensor& a, const Tensor& b) {
  if (b.rank() == 2) return times_matrix(a, b);
  const Shape batch =
      broadcast_shapes("matmul's leading axes", a.shape().sub(0, -2), b.shape().sub(0, -2));
  const auto matrices = [&](std::int64_t rows, std::int64_t columns) {
    return batch.inserted(-1, rows).inserted(-1, columns);
  };
  const auto as_batch = [&](const Tensor& x) {
    const std::int64_t rows = x.shape()[-2], columns = x.shape()[-1];
    const Tensor whole = broadcast_to(x, matrices(rows, columns));
    return batch.rank() == 1 ? whole : reshape(whole, {batch.count(), rows, columns});
  };
  return reshape(product(as_batch(a), as_batch(b)), matrices(a.shape()[-2], b.shape()[-1]));
}

void require_product(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) {
    fail<ShapeError>(
        "matmul needs tensors of rank 1 or more, but got the shapes {} and {}. For a scalar, use "
        "*.",
        a.shape(), b.shape());
  }
  if (a.shape().back() != b.shape()[b.rank() == 1 ? 0 : -2]) {
    fail<ShapeError>(
        "matmul needs as many columns on the left as rows on the right, but got the shapes {} and "
        "{}.",
        a.shape(), b.shape());
  }
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (any_symbolic(a, b)) return graph_node("Matmul", {a, b});
  require_product(a, b);
  if (b.rank() == 1) return squeeze(matmul(a, expand_dims(b, 1)), -1);
  if (a.rank() == 1) return squeeze(matmul(expand_dims(a, 0), b), -2);

  const DType dtype = result_type(promoted_dtype(a), promoted_dtype(b));
  if (is_floating(dtype)) return floating_product(cast(a, dtype), cast(b, dtype));
  if (dtype == DType::int64) return sum(expand_dims(a, -1) * expand_dims(b, -3), -2);
  // float64 holds every sum of narrower integers that their own dtype can. By way of int64, those
  // that overflow wrap around instead of saturating.
  const Tensor sums = floating_product(cast(a, DType::float64), cast(b, DType::float64));
  return cast(cast(sums, DType::int64), dtype);
}

Tensor internal::affine(const Tensor& x, const Tensor& kernel, const Tensor& bias) {
  require_product(x, kernel);
  const DType dtype = result_type(promoted_dtype(x), promoted_dtype(kernel));
  return times_matrix(cast(x, dtype), cast(kernel, dtype),
                      bias.defined() ? contiguous(cast(bias, dtype)) : Tensor());
}

}  // namespace cornu
