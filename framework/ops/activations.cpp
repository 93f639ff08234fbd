#include <cornu/framework/ops/activations.h>

#include <numbers>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/logits.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops.h>

namespace cornu {

using namespace internal;

namespace {

/// Along the last axis of a contiguous tensor.
class SoftmaxOp : public Op {
 public:
  explicit SoftmaxOp(bool logarithm) : logarithm_(logarithm) {}

  std::string_view name() const override { return logarithm_ ? "log_softmax" : "softmax"; }
  void run(Forward& call) const override {
    const Tensor& x = call.inputs[0];
    const Shape rows = {x.size() / x.shape().back(), x.shape().back()};
    call.backend.softmax(view_as(x, rows), logarithm_, view_as(call.outputs[0], rows));
  }
  bool keeps_outputs() const override { return true; }
  Tensors gradient(const Backward& call) const override {
    const Tensor &y = call.outputs[0], &g = call.gradient();
    return logarithm_ ? g - exp(y) * sum(g, -1, true) : y * (g - sum(g * y, -1, true));
  }

 private:
  bool logarithm_;
};

/// A composite activation in one pass. It has no gradient: training runs the composition.
class ActivationOp : public Op {
 public:
  explicit ActivationOp(ActivationKind kind) : kind_(kind) {}

  static bool suits(ActivationKind kind, const Tensor& x) {
    return is_composite(kind) && (x.dtype() == DType::float32 || x.dtype() == DType::float64) &&
           !is_placeholder(x) && !is_recorded(x) &&
           fuses(backend_of(x), FusedCall::activation, x.dtype());
  }

  std::string_view name() const override { return "activation"; }
  void run(Forward& call) const override {
    call.backend.activate(kind_, view_of(call.inputs[0]), view_of(call.outputs[0]));
  }

 private:
  ActivationKind kind_;
};

Tensor normalized_exponential(const Tensor& x, int axis, bool logarithm) {
  const bool is_last = x.shape().position(axis) == x.rank() - 1;
  if (x.size() == 0) return copy(x);
  if (is_last && fuses(backend_of(x), FusedCall::softmax, x.dtype())) {
    return apply_op(SoftmaxOp(logarithm), contiguous(x), {x.shape(), x.dtype()});
  }
  const Tensor wide = widened(x);
  const Tensor shifted = wide - max(stop_gradient(wide), axis, true);
  const Tensor powers = exp(shifted), total = sum(powers, axis, true);
  return cast(logarithm ? shifted - log(total) : powers / total, x.dtype());
}

}  // namespace

Tensor relu(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Relu", {x});
  return is_floating(x.dtype()) ? unary(Unary::relu, x) : maximum(x, false);
}

Tensor relu6(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Relu6", {x});
  return where(x >= 6, 6, relu(x));
}

Tensor leaky_relu(const Tensor& x, double negative_slope) {
  if (x.is_symbolic()) return graph_node("LeakyRelu", {x}, {{"negative_slope", negative_slope}});
  return where(x >= 0, x, x * negative_slope);
}

Tensor elu(const Tensor& x, double alpha) {
  if (x.is_symbolic()) return graph_node("Elu", {x}, {{"alpha", alpha}});
  const Tensor positive = x > 0;
  // The inner `where` keeps an overflow in the unused branch out of the gradient.
  return where(positive, x, alpha * expm1(where(positive, 0, x)));
}

Tensor selu(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Selu", {x});
  return 1.0507009873554805 * elu(x, 1.6732632423543772);
}

Tensor gelu(const Tensor& x, bool approximate) {
  if (x.is_symbolic()) return graph_node("Gelu", {x}, {{"approximate", approximate}});
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const Tensor real = as_floating(x), wide = widened(real);
  const Tensor odd = approximate
                         ? tanh(sqrt2 * inv_sqrtpi * (wide + 0.044715 * wide * square(wide)))
                         : erf(wide / sqrt2);
  return cast(0.5 * wide * (1 + odd), real.dtype());
}

Tensor sigmoid(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Sigmoid", {x});
  const Tensor logits = as_floating(x);
  Tensor y = unary(Unary::sigmoid, logits);
  remember_logits(y, logits, std::nullopt);
  return y;
}

Tensor log_sigmoid(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("LogSigmoid", {x});
  return -softplus(-as_floating(x));
}
Tensor hard_sigmoid(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("HardSigmoid", {x});
  return relu6(x + 3.0) / 6;
}
Tensor hard_silu(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("HardSilu", {x});
  return x * hard_sigmoid(x);
}
Tensor hard_tanh(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("HardTanh", {x});
  return clip(x, -1.0, 1.0);
}
Tensor softplus(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Softplus", {x});
  return unary(Unary::softplus, as_floating(x));
}
Tensor softsign(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Softsign", {x});
  return x / (1.0 + abs(x));
}
Tensor silu(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Silu", {x});
  return unary(Unary::silu, as_floating(x));
}
void silu_inplace(const Tensor& x) { unary_in_place(Unary::silu, x); }

Tensor softmax(const Tensor& x, int axis) {
  if (x.is_symbolic()) return graph_node("Softmax", {x}, {{"axis", axis}});
  const Tensor logits = as_floating(x);
  Tensor y = normalized_exponential(logits, axis, false);
  remember_logits(y, logits, x.shape().position(axis));
  return y;
}

Tensor log_softmax(const Tensor& x, int axis) {
  if (x.is_symbolic()) return graph_node("LogSoftmax", {x}, {{"axis", axis}});
  return normalized_exponential(as_floating(x), axis, true);
}

Tensor internal::activate(ActivationKind kind, const Tensor& x) {
  if (ActivationOp::suits(kind, x)) {
    return apply_op(ActivationOp(kind), contiguous(x), {x.shape(), x.dtype()});
  }
  switch (kind) {
    case ActivationKind::linear:
      return x;
    case ActivationKind::tanh:
      return tanh(x);
    case ActivationKind::sigmoid:
      return sigmoid(x);
    case ActivationKind::relu:
      return relu(x);
    case ActivationKind::relu6:
      return relu6(x);
    case ActivationKind::leaky_relu:
      return leaky_relu(x);
    case ActivationKind::elu:
      return elu(x);
    case ActivationKind::selu:
      return selu(x);
    case ActivationKind::gelu:
      return gelu(x, false);
    case ActivationKind::silu:
      return silu(x);
    case ActivationKind::mish:
      return x * tanh(softplus(x));
    case ActivationKind::hard_sigmoid:
      return hard_sigmoid(x);
    case ActivationKind::keras2_hard_sigmoid:
      return hard_sigmoid(x * 1.2);
    case ActivationKind::hard_silu:
      return hard_silu(x);
    case ActivationKind::hard_tanh:
      return hard_tanh(x);
    case ActivationKind::log_sigmoid:
      return log_sigmoid(x);
    case ActivationKind::softplus:
      return softplus(x);
    case ActivationKind::softsign:
      return softsign(x);
    case ActivationKind::exponential:
      return exp(x);
  }
  fail("Activation {} does not exist.", static_cast<int>(kind));
}

}  // namespace cornu
