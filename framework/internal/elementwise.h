#pragma once

#include <utility>

#include <cornu/framework/internal/kernel_kinds.h>
#include <cornu/framework/ops/operand.h>

namespace cornu::internal {

/// The kernel `kind` as a differentiable op. The dtype must be one that the kernel takes.
Tensor unary(Unary kind, const Tensor& x);
/// The same for two tensors of one dtype, which are broadcast.
Tensor binary(Binary kind, const Tensor& a, const Tensor& b);
/// Overwrites `x` with the kernel's result, keeping the old values if a gradient needs them.
void unary_in_place(Unary kind, const Tensor& x);

/// `x` if it is floating, or else `x` as float32.
Tensor as_floating(const Tensor& x);
/// `x` as float32 unless it is float64: the dtype for steps that half types would round or
/// overflow.
Tensor widened(const Tensor& x);

/// While one is active on this thread, weights under a mixed policy count as their compute dtype.
class AutocastScope {
 public:
  explicit AutocastScope(bool active);
  AutocastScope(const AutocastScope&) = delete;
  AutocastScope& operator=(const AutocastScope&) = delete;
  ~AutocastScope();

  static bool active();

 private:
  bool previous_;
};

/// The dtype that `x` brings to type promotion.
DType promoted_dtype(const Tensor& x);
/// The dtype of arithmetic on the two.
DType common_dtype(const Operand& a, const Operand& b);
/// Both as tensors of `dtype`, on one device.
std::pair<Tensor, Tensor> as_tensors(const Operand& a, const Operand& b, DType dtype);

}  // namespace cornu::internal
