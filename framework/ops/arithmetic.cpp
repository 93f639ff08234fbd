#include <cornu/framework/ops/arithmetic.h>

#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/step/builder.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/math.h>

namespace cornu {

using namespace internal;

namespace {

/// A set of operands.
enum Reads : std::uint8_t { kNeither = 0, kA = 1, kB = 2, kBoth = 3 };

/// The gradient of one operand, before it is summed to that operand's shape.
struct Partial {
  Reads reads = kNeither;
  /// Null where the derivative is 0.
  Tensor (*gradient)(const Tensor& a, const Tensor& b, const Tensor& g) = nullptr;
};

struct BinaryRule {
  std::string_view name;
  Partial partials[2];
};

using T = const Tensor&;

Tensor unchanged(T /*a*/, T /*b*/, T g) { return g; }
Tensor if_larger(T a, T b, T g) { return where(a > b, g, where(a == b, g * 0.5, 0)); }
Tensor if_smaller(T a, T b, T g) { return if_larger(b, a, g); }

/// These kernels are linear in b, so each is its own gradient there.
template <Binary kind>
Tensor again(T a, T /*b*/, T g) {
  return binary(kind, a, g);
}

// 0 to the power 0 is kept from giving NaN in both.
Tensor power_by_base(T a, T b, T g) {
  return g * b * power(a, where((b == 0) & (a == 0), 1, b - 1));
}
Tensor power_by_exponent(T a, T b, T g) { return g * power(a, b) * log(where(a == 0, 1, a)); }

Tensor silu_curvature(T x, T b, T g) {
  const Tensor s = unary(Unary::sigmoid, x), rest = unary(Unary::sigmoid, -x);
  return g * b * (s * rest * (2 + x * (rest - s)));
}

BinaryRule rule_for(Binary kind) {
  switch (kind) {
    case Binary::add:
      return {"add", {{kNeither, unchanged}, {kNeither, unchanged}}};
    case Binary::subtract:
      return {"subtract", {{kNeither, unchanged}, {kNeither, [](T, T, T g) { return -g; }}}};
    case Binary::multiply:
      return {"multiply",
              {{kB, [](T, T b, T g) { return g * b; }}, {kA, [](T a, T, T g) { return g * a; }}}};
    case Binary::maximum:
      return {"maximum", {{kBoth, if_larger}, {kBoth, if_smaller}}};
    case Binary::minimum:
      return {"minimum", {{kBoth, if_smaller}, {kBoth, if_larger}}};
    case Binary::floor_divide:
      return {"floor_divide", {{}, {}}};
    case Binary::mod:
      return {
          "mod",
          {{kNeither, unchanged}, {kBoth, [](T a, T b, T g) { return -g * floor_divide(a, b); }}}};
    case Binary::power:
      return {"power", {{kBoth, power_by_base}, {kBoth, power_by_exponent}}};
    case Binary::divide:
      return {"divide", {{kB, [](T, T b, T g) { return g / b; }}, {kBoth, [](T a, T b, T g) {
                                                                     return -g * (a / b / b);
                                                                   }}}};
    case Binary::relu_gradient:
      return {"relu's gradient", {{}, {kA, again<Binary::relu_gradient>}}};
    case Binary::sigmoid_gradient:
      return {"sigmoid's gradient",
              {{kBoth, [](T y, T b, T g) { return g * b * (1 - 2 * y); }},
               {kA, again<Binary::sigmoid_gradient>}}};
    case Binary::tanh_gradient:
      return {"tanh's gradient",
              {{kBoth, [](T y, T b, T g) { return -2 * g * b * y; }},
               {kA, again<Binary::tanh_gradient>}}};
    case Binary::silu_gradient:
      return {"silu's gradient", {{kBoth, silu_curvature}, {kA, again<Binary::silu_gradient>}}};
  }
  fail("Binary kernel {} does not exist.", static_cast<int>(kind));
}

class BinaryOp : public Op {
 public:
  explicit BinaryOp(Binary kind) : kind_(kind), rule_(rule_for(kind)) {}

  std::string_view name() const override { return rule_.name; }
  bool lower(StepBuilder& step) const override { return step.binary(kind_); }
  void run(Forward& call) const override {
    const View out = view_of(call.outputs[0]);
    call.backend.binary(kind_, broadcast_view(call.inputs[0], out.shape),
                        broadcast_view(call.inputs[1], out.shape), out);
  }
  bool keeps_input(std::size_t input, const std::vector<bool>& wanted) const override {
    const int read = (wanted[0] ? rule_.partials[0].reads : kNeither) |
                     (wanted[1] ? rule_.partials[1].reads : kNeither);
    return (read & (input == 0 ? kA : kB)) != 0;
  }
  Tensors gradient(const Backward& call) const override {
    Tensors gradients = {Tensor(), Tensor()};
    for (const int i : {0, 1}) {
      const auto partial = rule_.partials[i].gradient;
      if (!call.wanted[i] || partial == nullptr) continue;
      gradients[i] = sum_to_shape(partial(call.inputs[0], call.inputs[1], call.gradient()),
                                  call.input_specs[i].shape);
    }
    return gradients;
  }

 private:
  Binary kind_;
  BinaryRule rule_;
};

Tensor in_dtype(Binary kind, const Operand& a, const Operand& b, DType dtype) {
  const auto [left, right] = as_tensors(a, b, dtype);
  return binary(kind, left, right);
}

/// `for_bools` stands in for `kind` where both are bool. By default they are taken as int32.
Tensor arithmetic(Binary kind, const Operand& a, const Operand& b,
                  std::optional<Binary> for_bools = {}) {
  const DType dtype = common_dtype(a, b);
  if (dtype != DType::bool_) return in_dtype(kind, a, b, dtype);
  return for_bools ? in_dtype(*for_bools, a, b, dtype) : in_dtype(kind, a, b, DType::int32);
}

DType quotient_dtype(const Operand& a, const Operand& b) {
  const DType dtype = common_dtype(a, b);
  return is_floating(dtype) ? dtype : DType::float32;
}

}  // namespace

Tensor internal::binary(Binary kind, const Tensor& a, const Tensor& b) {
  const BinaryOp op(kind);
  return apply_op(op, {a, b}, {broadcast_shapes(op.name(), a.shape(), b.shape()), a.dtype()});
}

Tensor add(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("Add", {a, b});
  return arithmetic(Binary::add, a, b, Binary::maximum);
}
Tensor subtract(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("Subtract", {a, b});
  return arithmetic(Binary::subtract, a, b);
}
Tensor multiply(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("Multiply", {a, b});
  return arithmetic(Binary::multiply, a, b, Binary::minimum);
}
Tensor floor_divide(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("FloorDivide", {a, b});
  return arithmetic(Binary::floor_divide, a, b);
}
Tensor mod(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("Mod", {a, b});
  return arithmetic(Binary::mod, a, b);
}
Tensor power(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("Power", {a, b});
  return arithmetic(Binary::power, a, b);
}
Tensor maximum(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("Maximum", {a, b});
  return arithmetic(Binary::maximum, a, b, Binary::maximum);
}
Tensor minimum(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("Minimum", {a, b});
  return arithmetic(Binary::minimum, a, b, Binary::minimum);
}
Tensor divide(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("Divide", {a, b});
  return in_dtype(Binary::divide, a, b, quotient_dtype(a, b));
}

Tensor divide_no_nan(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("DivideNoNan", {a, b});
  const auto [dividend, divisor] = as_tensors(a, b, quotient_dtype(a, b));
  const Tensor is_zero = divisor == 0;
  // The inner `where` keeps NaN out of the gradient.
  return where(is_zero, 0, dividend / where(is_zero, 1, divisor));
}

Tensor clip(const Tensor& x, const Operand& low, const Operand& high) {
  if (x.is_symbolic() && low.is_number() && high.is_number()) {
    return graph_node("Clip", {x},
                      {{"x_min", config_of(low.number())}, {"x_max", config_of(high.number())}});
  }
  const Tensor raised = where(x < low, low, x);
  return where(raised > high, high, raised);
}

Tensor negative(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Negative", {x});
  if (x.dtype() == DType::bool_)
    fail<DTypeError>("negative does not take bool. Use logical_not, or cast first.");
  return unary(Unary::negative, x);
}

}  // namespace cornu
