#include <cmath>

#include <cornu/backends/common/arithmetic.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/unary.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/loops-inl.h>
#include <cornu/backends/cpu/kernels/vector_math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

/// sin(x + quarter_turns * pi / 2), for double lanes.
template <class D, class V>
HWY_INLINE V Sine(D d, V x, int quarter_turns) {
  // Further out, three parts of pi / 2 no longer reduce the angle exactly.
  if (HWY_UNLIKELY(!hn::AllTrue(d, hn::Lt(hn::Abs(x), Splat(d, 1e6))))) {
    double lanes[hn::MaxLanes(D())];
    hn::StoreU(x, d, lanes);
    for (std::size_t i = 0; i < hn::Lanes(d); ++i) {
      lanes[i] = quarter_turns == 0 ? std::sin(lanes[i]) : std::cos(lanes[i]);
    }
    return hn::LoadU(d, lanes);
  }
  const V rounder = Splat(d, math::kRounder<D> + quarter_turns);
  const V turns = hn::MulAdd(x, Splat(d, 0.6366197723675814), rounder);
  const V n = hn::Sub(turns, rounder);
  V r = hn::NegMulAdd(n, Splat(d, 0x1.921fb544p0), x);
  r = hn::NegMulAdd(n, Splat(d, 0x1.0b4611a6p-34), r);
  r = hn::NegMulAdd(n, Splat(d, 0x1.3198a2e037073p-69), r);
  const V z = hn::Mul(r, r);
  const V sine =
      hn::Mul(r, Polynomial(d, z, 1 / 355687428096000., -1 / 1307674368000., 1 / 6227020800.,
                            -1 / 39916800., 1 / 362880., -1 / 5040., 1 / 120., -1 / 6., 1.));
  const V cosine = Polynomial(d, z, 1 / 20922789888000., -1 / 87178291200., 1 / 479001600.,
                              -1 / 3628800., 1 / 40320., -1 / 720., 1 / 24., -1 / 2., 1.);
  const hn::RebindToUnsigned<D> du;
  const auto quadrant = hn::BitCast(du, turns);
  const V y =
      hn::IfThenElse(hn::RebindMask(d, hn::TestBit(quadrant, hn::Set(du, 1))), cosine, sine);
  return hn::IfThenElse(hn::RebindMask(d, hn::TestBit(quadrant, hn::Set(du, 2))), hn::Neg(y), y);
}

template <class D, class V>
HWY_INLINE V RoundToEven(D d, V x) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  // Highway's portable Round takes the number just below one half up to 1.
  const V end = Splat(d, hwy::MantissaEnd<hn::TFromD<D>>());
  const V size = hn::Abs(x);
  return hn::IfThenElse(hn::Lt(size, end), hn::CopySignToAbs(hn::Sub(hn::Add(size, end), end), x),
                        x);
#else
  static_cast<void>(d);
  return hn::Round(x);
#endif
}

template <Unary kKind, class D, class V>
HWY_INLINE V apply(D d, V x) {
  if constexpr (kKind == Unary::negative) return hn::Neg(x);
  if constexpr (kKind == Unary::abs) return hn::Abs(x);
  if constexpr (kKind == Unary::sign) {
    return hn::IfThenElse(hn::Gt(hn::Abs(x), hn::Zero(d)), hn::CopySignToAbs(Splat(d, 1), x), x);
  }
  if constexpr (kKind == Unary::floor) return hn::Floor(x);
  if constexpr (kKind == Unary::ceil) return hn::Ceil(x);
  if constexpr (kKind == Unary::round) return RoundToEven(d, x);
  if constexpr (kKind == Unary::sqrt) return hn::Sqrt(x);
  if constexpr (kKind == Unary::rsqrt) return hn::Div(Splat(d, 1), hn::Sqrt(x));
  if constexpr (kKind == Unary::exp) return Exp(d, x);
  if constexpr (kKind == Unary::expm1) return Expm1(d, x);
  if constexpr (kKind == Unary::log) return Log(d, x);
  if constexpr (kKind == Unary::log1p) return Log1p(d, x);
  if constexpr (kKind == Unary::sin) return Sine(d, x, 0);
  if constexpr (kKind == Unary::cos) return Sine(d, x, 1);
  if constexpr (kKind == Unary::tanh) return Tanh(d, x);
  if constexpr (kKind == Unary::erf) return Erf(d, x);
  if constexpr (kKind == Unary::relu) return AtLeast(d, x, 0);
  if constexpr (kKind == Unary::sigmoid) return Sigmoid(d, x);
  if constexpr (kKind == Unary::softplus) return Softplus(d, x);
  if constexpr (kKind == Unary::silu) return Silu(d, x);
}

template <Unary kKind, class T>
void unary_span(const Span& span) {
  const T* x = span.input<T>(0);
  if constexpr (std::is_floating_point_v<T>) {
    write_vectors<T>(span, [=](auto d, std::int64_t i)
                               HWY_ATTR { return apply<kKind>(d, hn::LoadU(d, x + i)); });
  } else {
    write_elements(span.output<T>(), span.count, [=](std::int64_t i) HWY_ATTR -> T {
      if (kKind == Unary::sign) return (x[i] > 0 ? 1 : 0) - (x[i] < 0 ? 1 : 0);
      return kKind == Unary::abs && x[i] > 0 ? x[i] : scalar::subtract<T>(0, x[i]);
    });
  }
}

/// Null for a pair that no op asks for.
template <Unary kKind, class T>
constexpr SpanKernel unary_entry() {
  if constexpr (std::is_floating_point_v<T> || kKind <= Unary::sign) {
    return unary_span<kKind, std::conditional_t<needs_float64(kKind), double, T>>;
  }
  return nullptr;
}

SpanKernel choose_unary(Unary kind, DType dtype) {
  return with_computed_type(dtype, [kind]<class T>(T) {
    return with_kind<Unary::silu>(kind, [](auto constant) { return unary_entry<constant(), T>(); });
  });
}

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(choose_unary);
SpanKernel unary_kernel(Unary kind, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(choose_unary)(kind, dtype);
}

}  // namespace cornu::internal::cpu
#endif
