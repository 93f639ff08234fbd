// The kinds of `Binary` that are written for vectors of reals.

#if defined(CORNU_BINARY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_BINARY_INL_H
#undef CORNU_BINARY_INL_H
#else
#define CORNU_BINARY_INL_H
#endif

#include <hwy/highway.h>

#include <cornu/backends/cpu/kernels/vector_math-inl.h>
#include <cornu/framework/internal/kernel_kinds.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {

constexpr bool has_vector_form(Binary kind) {
  return kind < Binary::maximum || kind > Binary::power;
}

template <Binary kKind, class D, class V>
HWY_INLINE V Combine(D d, V a, V b) {
  if constexpr (kKind == Binary::add) return hn::Add(a, b);
  if constexpr (kKind == Binary::subtract) return hn::Sub(a, b);
  if constexpr (kKind == Binary::multiply) return hn::Mul(a, b);
  if constexpr (kKind == Binary::divide) return hn::Div(a, b);
  if constexpr (kKind == Binary::relu_gradient)
    return hn::IfThenElseZero(hn::Gt(a, hn::Zero(d)), b);
  if constexpr (kKind == Binary::sigmoid_gradient)
    return hn::Mul(hn::Mul(b, a), hn::Sub(Splat(d, 1), a));
  if constexpr (kKind == Binary::tanh_gradient) return hn::Mul(b, hn::NegMulAdd(a, a, Splat(d, 1)));
  if constexpr (kKind == Binary::silu_gradient) return hn::Mul(b, SiluGradient(d, a));
}

}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
