// The activations that are compositions of ops, each as one pass.

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/activation.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/loops-inl.h>
#include <cornu/backends/cpu/recurrent/fused/kernels/activations-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

namespace cells = fused::HWY_NAMESPACE;

template <ActivationKind kKind, class T>
void activation_span(const Span& span) {
  constexpr std::int64_t kLanes = cells::kLanes<T>;
  const cells::Tag<T> d;
  T last[kLanes] = {};
  for (std::int64_t i = 0; i < span.count; i += kLanes) {
    const std::int64_t left = span.count - i;
    const T* from = span.input<T>(0) + i;
    T* const to = span.output<T>() + i;
    if (HWY_UNLIKELY(left < kLanes)) from = std::copy_n(from, left, last) - left;
    const auto y = cells::activation_of<T>(kKind, hn::LoadU(d, from)).value;
    hn::StoreU(y, d, left < kLanes ? last : to);
    if (HWY_UNLIKELY(left < kLanes)) std::copy_n(last, left, to);
  }
}

template <ActivationKind kKind, class T>
constexpr SpanKernel activation_entry() {
  if constexpr (std::is_floating_point_v<T> && is_composite(kKind)) {
    return activation_span<kKind, T>;
  }
  return nullptr;
}

SpanKernel choose_activation(ActivationKind kind, DType dtype) {
  return with_computed_type(dtype, [kind]<class T>(T) {
    return with_kind<ActivationKind::exponential>(
        kind, [](auto constant) { return activation_entry<constant(), T>(); });
  });
}

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(choose_activation);
SpanKernel activation_kernel(ActivationKind kind, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(choose_activation)(kind, dtype);
}

}  // namespace cornu::internal::cpu
#endif
