#include <cornu/framework/ops/math.h>

#include <numbers>

#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/step/builder.h>
#include <cornu/framework/internal/step/trace.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/creation.h>

namespace cornu {

using namespace internal;

namespace {

/// What the derivative of a function is computed from.
enum class Reads : std::uint8_t { nothing, input, output };

struct UnaryRule {
  std::string_view name;
  Reads reads;
  /// Of what it reads, and of the result's gradient. Null where the derivative is 0.
  Tensor (*gradient)(const Tensor& v, const Tensor& g);
};

UnaryRule rule_for(Unary kind) {
  using T = const Tensor&;
  switch (kind) {
    case Unary::negative:
      return {"negative", Reads::nothing, [](T, T g) { return -g; }};
    case Unary::abs:
      return {"abs", Reads::input, [](T x, T g) { return g * sign(x); }};
    case Unary::sign:
      return {"sign", Reads::nothing, nullptr};
    case Unary::floor:
      return {"floor", Reads::nothing, nullptr};
    case Unary::ceil:
      return {"ceil", Reads::nothing, nullptr};
    case Unary::round:
      return {"round", Reads::nothing, nullptr};
    case Unary::sqrt:
      return {"sqrt", Reads::output, [](T y, T g) { return g / (2 * y); }};
    case Unary::rsqrt:
      return {"rsqrt", Reads::output, [](T y, T g) { return -0.5 * g * y * y * y; }};
    case Unary::exp:
      return {"exp", Reads::output, [](T y, T g) { return g * y; }};
    case Unary::expm1:
      return {"expm1", Reads::input, [](T x, T g) { return g * exp(x); }};
    case Unary::log:
      return {"log", Reads::input, [](T x, T g) { return g / x; }};
    case Unary::log1p:
      return {"log1p", Reads::input, [](T x, T g) { return g / (1 + x); }};
    case Unary::sin:
      return {"sin", Reads::input, [](T x, T g) { return g * cos(x); }};
    case Unary::cos:
      return {"cos", Reads::input, [](T x, T g) { return -g * sin(x); }};
    case Unary::tanh:
      return {"tanh", Reads::output, [](T y, T g) { return binary(Binary::tanh_gradient, y, g); }};
    case Unary::erf:
      return {"erf", Reads::input,
              [](T x, T g) { return 2 * std::numbers::inv_sqrtpi * g * exp(-square(x)); }};
    case Unary::relu:
      return {"relu", Reads::output, [](T y, T g) { return binary(Binary::relu_gradient, y, g); }};
    case Unary::sigmoid:
      return {"sigmoid", Reads::output,
              [](T y, T g) { return binary(Binary::sigmoid_gradient, y, g); }};
    case Unary::softplus:
      return {"softplus", Reads::input, [](T x, T g) { return g * unary(Unary::sigmoid, x); }};
    case Unary::silu:
      return {"silu", Reads::input, [](T x, T g) { return binary(Binary::silu_gradient, x, g); }};
  }
  fail("Unary kernel {} does not exist.", static_cast<int>(kind));
}

class UnaryOp : public Op {
 public:
  explicit UnaryOp(Unary kind) : kind_(kind), rule_(rule_for(kind)) {}

  std::string_view name() const override { return rule_.name; }
  bool lower(StepBuilder& step) const override { return step.unary(kind_); }
  void run(Forward& call) const override {
    call.backend.unary(kind_, view_of(call.inputs[0]), view_of(call.outputs[0]));
  }
  bool keeps_input(std::size_t /*input*/, const std::vector<bool>& /*wanted*/) const override {
    return rule_.reads == Reads::input;
  }
  bool keeps_outputs() const override { return rule_.reads == Reads::output; }
  Tensors gradient(const Backward& call) const override {
    if (rule_.gradient == nullptr) return {};
    return rule_.gradient(keeps_outputs() ? call.outputs[0] : call.inputs[0], call.gradient());
  }

 private:
  Unary kind_;
  UnaryRule rule_;
};

Tensor floating(Unary kind, const Tensor& x) { return unary(kind, as_floating(x)); }

}  // namespace

Tensor internal::unary(Unary kind, const Tensor& x) {
  return apply_op(UnaryOp(kind), x, {x.shape(), x.dtype()});
}

void internal::unary_in_place(Unary kind, const Tensor& x) {
  const auto op = std::make_shared<UnaryOp>(kind);
  if (!is_floating(x.dtype())) {
    fail<DTypeError>("{} in place needs a floating tensor, but got {}. Cast it first.", op->name(),
                     x.dtype());
  }
  require_writable(op->name(), x);
  if (x.is_symbolic())
    fail<UnsupportedError>("A symbolic tensor cannot be overwritten. Use {}(x).", op->name());
  if (StepTrace::refuse(StepTrace::kOverwrites)) return;
  const Tensor before = is_tracked(x) ? copy(x) : Tensor();
  if (!is_placeholder(x) && x.size() > 0) {
    const View view = view_for_update(x);
    backend_of(x).unary(kind, view, view);
  }
  if (before.defined()) record(op, before, x);
}

Tensor abs(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Absolute", {x});
  return x.dtype() == DType::bool_ ? copy(x) : unary(Unary::abs, x);
}
Tensor sign(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Sign", {x});
  return x.dtype() == DType::bool_ ? copy(x) : unary(Unary::sign, x);
}
Tensor square(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Square", {x});
  return x.dtype() == DType::bool_ ? cast(x, DType::int32) : x * x;
}
Tensor round(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Round", {x});
  const bool whole = is_integer(x.dtype()) || x.dtype() == DType::bool_;
  return whole ? copy(x) : unary(Unary::round, x);
}
Tensor floor(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Floor", {x});
  return floating(Unary::floor, x);
}
Tensor ceil(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Ceil", {x});
  return floating(Unary::ceil, x);
}
Tensor reciprocal(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Reciprocal", {x});
  return 1 / x;
}
Tensor sqrt(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Sqrt", {x});
  return floating(Unary::sqrt, x);
}
Tensor rsqrt(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Rsqrt", {x});
  return floating(Unary::rsqrt, x);
}
Tensor exp(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Exp", {x});
  return floating(Unary::exp, x);
}
Tensor expm1(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Expm1", {x});
  return floating(Unary::expm1, x);
}
Tensor log(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Log", {x});
  return floating(Unary::log, x);
}
Tensor log1p(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Log1p", {x});
  return floating(Unary::log1p, x);
}
Tensor sin(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Sin", {x});
  return floating(Unary::sin, x);
}
Tensor cos(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Cos", {x});
  return floating(Unary::cos, x);
}
Tensor tanh(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Tanh", {x});
  return floating(Unary::tanh, x);
}
Tensor erf(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Erf", {x});
  return floating(Unary::erf, x);
}

}  // namespace cornu
