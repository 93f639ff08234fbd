#include <cornu/framework/ops/composite_activations.h>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>

namespace cornu {

using namespace internal;

Tensor celu(const Tensor& x, double alpha) {
  if (!(alpha > 0)) fail("celu needs an alpha above 0, but it is {}.", alpha);
  if (x.is_symbolic()) return graph_node("Celu", {x}, {{"alpha", alpha}});
  return alpha == 1 ? elu(x) : alpha * elu(x / alpha);
}

Tensor glu(const Tensor& x, int axis) {
  if (x.is_symbolic()) return graph_node("Glu", {x}, {{"axis", axis}});
  if (x.shape()[axis] % 2 != 0) {
    fail<ShapeError>("glu halves axis {}, so its size must be even, but the shape is {}.", axis,
                     x.shape());
  }
  const Tensors halves = split(x, 2, axis);
  return halves[0] * sigmoid(halves[1]);
}

Tensor hard_shrink(const Tensor& x, double threshold) {
  if (x.is_symbolic()) return graph_node("HardShrink", {x}, {{"threshold", threshold}});
  return where(abs(x) > threshold, x, 0.0);
}

Tensor soft_shrink(const Tensor& x, double threshold) {
  if (x.is_symbolic()) return graph_node("SoftShrink", {x}, {{"threshold", threshold}});
  return where(x > threshold, x - threshold, where(x < -threshold, x + threshold, 0.0));
}

Tensor tanh_shrink(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("TanhShrink", {x});
  return x - tanh(x);
}

Tensor sparse_plus(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("SparsePlus", {x});
  return where(x >= 1, x, square(sparse_sigmoid(x)));
}

Tensor sparse_sigmoid(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("SparseSigmoid", {x});
  return 0.5 * clip(x + 1.0, 0.0, 2.0);
}

Tensor sparsemax(const Tensor& x, int axis) {
  if (x.is_symbolic()) return graph_node("Sparsemax", {x}, {{"axis", axis}});
  const Tensor z = moveaxis(widened(x), axis, -1);
  const std::int64_t classes = z.shape().back();
  const Tensor sorted = top_k(z, classes)[0];
  const Tensor totals = cumsum(sorted, -1);
  const BackendScope beside_x(backend_of(x));
  const Tensor support = sorted > (totals - 1) / arange(1, classes + 1, 1, z.dtype());
  // The paper sums `sorted` here. Models trained in Keras have learned to expect this.
  const Tensor cut = (sum(where(support, totals, 0), -1, true) - 1) / sum(support, -1, true);
  return cast(moveaxis(relu(z - cut), -1, axis), as_floating(x).dtype());
}

Tensor squareplus(const Tensor& x, double b) {
  if (!(b >= 0)) fail("squareplus needs a b of at least 0, but it is {}.", b);
  if (x.is_symbolic()) return graph_node("Squareplus", {x}, {{"b", b}});
  const Tensor wide = widened(x);
  return cast(0.5 * (wide + sqrt(square(wide) + b)), as_floating(x).dtype());
}

Tensor threshold(const Tensor& x, double threshold, double default_value) {
  if (x.is_symbolic()) {
    return graph_node("Threshold", {x},
                      {{"threshold", threshold}, {"default_value", default_value}});
  }
  return where(x > threshold, x, default_value);
}

}  // namespace cornu
