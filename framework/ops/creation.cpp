#include <cornu/framework/ops/creation.h>

#include <cmath>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/step/builder.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/shaping.h>

namespace cornu {

using namespace internal;

namespace {

class FillOp : public Op {
 public:
  explicit FillOp(Scalar value) : value_(value) {}
  std::string_view name() const override { return "full"; }
  bool lower(StepBuilder& step) const override { return step.fill(value_); }
  void run(Forward& call) const override { call.backend.fill(value_, view_of(call.outputs[0])); }

 private:
  Scalar value_;
};

class IotaOp : public Op {
 public:
  IotaOp(Scalar start, Scalar step) : start_(start), step_(step) {}
  std::string_view name() const override { return "arange"; }
  void run(Forward& call) const override {
    call.backend.iota(start_, step_, view_of(call.outputs[0]));
  }

 private:
  Scalar start_, step_;
};

class CopyOp : public Op {
 public:
  std::string_view name() const override { return "cast"; }
  bool lower(StepBuilder& step) const override { return step.copy(); }
  void run(Forward& call) const override {
    call.backend.copy(view_of(call.inputs[0]), view_of(call.outputs[0]));
  }
  Tensors gradient(const Backward& call) const override {
    return cast(call.gradient(), call.input_specs[0].dtype);
  }
};

/// Computed in 64 bits, so that each value is rounded once.
Tensor progression(Scalar start, Scalar step, std::int64_t count, bool integers, DType dtype) {
  return cast(
      apply_op(IotaOp(start, step), {}, {{count}, integers ? DType::int64 : DType::float64}),
      dtype);
}

std::int64_t whole_steps(std::int64_t start, std::int64_t stop, std::int64_t step) {
  if (step > 0 ? stop <= start : stop >= start) return 0;
  std::int64_t span = 0;
  if (__builtin_sub_overflow(stop, start, &span))
    fail("arange cannot span from {} to {}.", start, stop);
  return span / step + (span % step != 0 ? 1 : 0);
}

}  // namespace

Tensor full(const Shape& shape, Scalar value, DType dtype) {
  return apply_op(FillOp(value), {}, {shape, dtype});
}
Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }
Tensor ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor full_like(const Tensor& x, Scalar value, std::optional<DType> dtype) {
  if (x.is_symbolic())
    return graph_node("FullLike", {x, Argument(config_of(value))}, {{"dtype", config_of(dtype)}});
  return apply_op(FillOp(value), x, {x.shape(), dtype.value_or(x.dtype())});
}
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype) {
  if (x.is_symbolic()) return graph_node("ZerosLike", {x}, {{"dtype", config_of(dtype)}});
  return full_like(x, 0, dtype);
}
Tensor ones_like(const Tensor& x, std::optional<DType> dtype) {
  if (x.is_symbolic()) return graph_node("OnesLike", {x}, {{"dtype", config_of(dtype)}});
  return full_like(x, 1, dtype);
}

Tensor arange(Scalar start, Scalar stop, Scalar step, std::optional<DType> dtype) {
  const double steps = std::ceil((stop.as_double() - start.as_double()) / step.as_double());
  if (!std::isfinite(steps)) {
    fail("arange needs finite ends and a step other than 0, but got {}, {} and {}.",
         start.as_double(), stop.as_double(), step.as_double());
  }
  const bool integers = !is_floating(start.default_dtype()) && !is_floating(stop.default_dtype()) &&
                        !is_floating(step.default_dtype());
  if (!integers) {
    return progression(start, step, Scalar(std::fmax(steps, 0)).as_integer(), false,
                       dtype.value_or(DType::float32));
  }
  const std::int64_t first = start.as_integer(), end = stop.as_integer();
  const bool fits = std::in_range<std::int32_t>(first) && std::in_range<std::int32_t>(end);
  return progression(start, step, whole_steps(first, end, step.as_integer()), true,
                     dtype.value_or(fits ? DType::int32 : DType::int64));
}

Tensor arange(Scalar stop) { return arange(0, stop); }

Tensor linspace(double start, double stop, std::int64_t num, DType dtype) {
  if (num < 0) fail("linspace needs num to be 0 or more, but it is {}.", num);
  const double step = num > 1 ? (stop - start) / static_cast<double>(num - 1) : 0.0;
  const Tensor values = progression(start, step, num, false, DType::float64);
  if (num > 1) values[-1].assign(stop);
  return cast(values, dtype);
}

Tensor eye(std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k, DType dtype) {
  const std::int64_t width = columns.value_or(rows);
  if (rows < 0 || width < 0)
    fail<ShapeError>("eye needs sizes of 0 or more, but got {} and {}.", rows, width);
  return cast(expand_dims(progression(k, 1, rows, true, DType::int64), 1) == arange(width), dtype);
}

Tensor cast(const Tensor& x, DType dtype) {
  if (x.is_symbolic() && x.dtype() != dtype)
    return graph_node("Cast", {x}, {{"dtype", to_string(dtype)}});
  return x.dtype() == dtype ? x : apply_op(CopyOp(), x, {x.shape(), dtype});
}

Tensor copy(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("Copy", {x});
  return apply_op(CopyOp(), x, {x.shape(), x.dtype()});
}

Tensor internal::contiguous(const Tensor& x) { return x.is_contiguous() ? x : copy(x); }

}  // namespace cornu
