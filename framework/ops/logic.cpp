#include <cornu/framework/ops/logic.h>

#include <limits>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/step/builder.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/math.h>

namespace cornu {

using namespace internal;

namespace {

class CompareOp : public Op {
 public:
  explicit CompareOp(Comparison kind) : kind_(kind) {}

  std::string_view name() const override { return "A comparison"; }
  bool lower(StepBuilder& step) const override { return step.compare(kind_); }
  void run(Forward& call) const override {
    const View out = view_of(call.outputs[0]);
    call.backend.compare(kind_, broadcast_view(call.inputs[0], out.shape),
                         broadcast_view(call.inputs[1], out.shape), out);
  }

 private:
  Comparison kind_;
};

class WhereOp : public Op {
 public:
  std::string_view name() const override { return "where"; }
  bool lower(StepBuilder& step) const override { return step.select(); }
  void run(Forward& call) const override {
    const View out = view_of(call.outputs[0]);
    const auto input = [&](int i) { return broadcast_view(call.inputs[i], out.shape); };
    call.backend.select(input(0), input(1), input(2), out);
  }
  bool keeps_input(std::size_t input, const std::vector<bool>& /*wanted*/) const override {
    return input == 0;
  }
  Tensors gradient(const Backward& call) const override {
    const auto share = [&](int input, const Operand& a, const Operand& b) {
      return call.wanted[input]
                 ? sum_to_shape(where(call.inputs[0], a, b), call.input_specs[input].shape)
                 : Tensor();
    };
    return {Tensor(), share(1, call.gradient(), 0), share(2, 0, call.gradient())};
  }
};

Tensor compare(Comparison kind, const Operand& a, const Operand& b) {
  const auto [left, right] = as_tensors(a, b, common_dtype(a, b));
  const CompareOp op(kind);
  return apply_op(op, {left, right},
                  {broadcast_shapes(op.name(), left.shape(), right.shape()), DType::bool_});
}

Tensor truth(const Tensor& x) { return cast(x, DType::bool_); }

constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

Tensor equal(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("Equal", {a, b});
  return compare(Comparison::equal, a, b);
}
Tensor not_equal(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("NotEqual", {a, b});
  return compare(Comparison::not_equal, a, b);
}
Tensor less(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("Less", {a, b});
  return compare(Comparison::less, a, b);
}
Tensor less_equal(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("LessEqual", {a, b});
  return compare(Comparison::less_equal, a, b);
}
Tensor greater(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("Greater", {a, b});
  return less(b, a);
}
Tensor greater_equal(const Operand& a, const Operand& b) {
  if (any_symbolic(a, b)) return graph_node("GreaterEqual", {a, b});
  return less_equal(b, a);
}

Tensor isnan(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Isnan", {x});
  return not_equal(x, x);
}
Tensor isinf(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Isinf", {x});
  return abs(as_floating(x)) == kInfinity;
}
Tensor isfinite(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Isfinite", {x});
  return abs(as_floating(x)) < kInfinity;
}

Tensor logical_and(const Tensor& a, const Tensor& b) {
  if (any_symbolic(a, b)) return graph_node("LogicalAnd", {a, b});
  return binary(Binary::minimum, truth(a), truth(b));
}
Tensor logical_or(const Tensor& a, const Tensor& b) {
  if (any_symbolic(a, b)) return graph_node("LogicalOr", {a, b});
  return binary(Binary::maximum, truth(a), truth(b));
}
Tensor logical_xor(const Tensor& a, const Tensor& b) {
  if (any_symbolic(a, b)) return graph_node("LogicalXor", {a, b});
  return truth(a) != truth(b);
}
Tensor logical_not(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("LogicalNot", {x});
  return x == false;
}

Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  if (condition.is_symbolic() || any_symbolic(a, b)) return graph_node("Where", {condition, a, b});
  const BackendScope scope(backend_of(condition));
  const auto [left, right] = as_tensors(a, b, common_dtype(a, b));
  const Shape shape = broadcast_shapes("where", condition.shape(),
                                       broadcast_shapes("where", left.shape(), right.shape()));
  return apply_op(WhereOp(), {truth(condition), left, right}, {shape, left.dtype()});
}

}  // namespace cornu
