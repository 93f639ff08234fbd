#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/creation.h>

namespace cornu::internal {

namespace {

thread_local bool autocasting = false;

/// A number is weak: it widens a tensor's dtype only if that cannot hold it.
DType with_number(DType dtype, Scalar number) {
  const DType own = number.default_dtype();
  if (is_floating(dtype) || own == DType::bool_) return dtype;
  if (is_floating(own)) return own;
  const std::int64_t value = number.as_integer();
  if (dtype == DType::uint8 && std::in_range<std::uint8_t>(value)) return dtype;
  return result_type(dtype, std::in_range<std::int32_t>(value) ? DType::int32 : DType::int64);
}

Tensor as_tensor(const Operand& operand, const Operand& other, DType dtype) {
  if (!operand.is_number()) return cast(operand.tensor(), dtype);
  const BackendScope scope(other.is_number() ? current_backend() : backend_of(other.tensor()));
  return full({}, operand.number(), dtype);
}

}  // namespace

Tensor as_floating(const Tensor& x) { return is_floating(x.dtype()) ? x : cast(x, DType::float32); }

Tensor widened(const Tensor& x) {
  return x.dtype() == DType::float64 ? x : cast(x, DType::float32);
}

DType promoted_dtype(const Tensor& x) {
  return AutocastScope::active() ? impl(x).autocast.value_or(x.dtype()) : x.dtype();
}

AutocastScope::AutocastScope(bool active) : previous_(std::exchange(autocasting, active)) {}
AutocastScope::~AutocastScope() { autocasting = previous_; }
bool AutocastScope::active() { return autocasting; }

DType common_dtype(const Operand& a, const Operand& b) {
  DType dtype = DType::bool_;
  for (const Operand* operand : {&a, &b}) {
    if (!operand->is_number()) dtype = result_type(dtype, promoted_dtype(operand->tensor()));
  }
  for (const Operand* operand : {&a, &b}) {
    if (operand->is_number()) dtype = with_number(dtype, operand->number());
  }
  return dtype;
}

std::pair<Tensor, Tensor> as_tensors(const Operand& a, const Operand& b, DType dtype) {
  return {as_tensor(a, b, dtype), as_tensor(b, a, dtype)};
}

}  // namespace cornu::internal
