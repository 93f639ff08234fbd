// Elementary functions on float and double lanes, good to a few ulp over the whole range, with NaN
// passed through. They are named and called as Highway's own ops are: Tanh(d, v).
// The polynomials are Chebyshev fits, highest power first.

#if defined(CORNU_VECTOR_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_VECTOR_MATH_INL_H
#undef CORNU_VECTOR_MATH_INL_H
#else
#define CORNU_VECTOR_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <limits>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class D>
constexpr bool kIsSingle = sizeof(hn::TFromD<D>) == 4;

/// `value` in every lane, rounded to the lane type.
template <class D>
HWY_INLINE hn::Vec<D> Splat(D d, double value) {
  return hn::Set(d, static_cast<hn::TFromD<D>>(value));
}

/// min(x, limit), where NaN stays NaN.
template <class D, class V>
HWY_INLINE V AtMost(D d, V x, double limit) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  return hn::Min(Splat(d, limit), x);  // x86 gives the second operand if either is NaN.
#else
  return hn::IfThenElse(hn::Gt(x, Splat(d, limit)), Splat(d, limit), x);
#endif
}

/// max(x, limit), where NaN stays NaN.
template <class D, class V>
HWY_INLINE V AtLeast(D d, V x, double limit) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  return hn::Max(Splat(d, limit), x);
#else
  return hn::IfThenElse(hn::Lt(x, Splat(d, limit)), Splat(d, limit), x);
#endif
}

template <class D, class V, class... Rest>
HWY_INLINE V Polynomial(D d, V x, double highest, Rest... rest) {
  V sum = Splat(d, highest);
  ((sum = hn::MulAdd(sum, x, Splat(d, rest))), ...);
  return sum;
}

namespace math {

template <class D>
constexpr int kMantissaBits = kIsSingle<D> ? 23 : 52;
template <class D>
constexpr double kBias = kIsSingle<D> ? 127 : 1023;
/// Adding this rounds to an integer, which then stands in the low bits.
template <class D>
constexpr double kRounder = kIsSingle<D> ? 0x1.8p23 : 0x1.8p52;
/// ln 2 in two parts, the first so short that its product with an exponent is exact.
template <class D>
constexpr double kLn2High = kIsSingle<D> ? 0x1.63p-1 : 0x1.62e42feep-1;
template <class D>
constexpr double kLn2Low = kIsSingle<D> ? -2.1219444005469057e-4 : 1.9082149292705877e-10;
/// exp has overflowed at kExpMax, and has left the normal numbers at kExpMin.
template <class D>
constexpr double kExpMax = kIsSingle<D> ? 89 : 710;
template <class D>
constexpr double kExpMin = kIsSingle<D> ? -88 : -709;

/// Splits x into n ln 2 + r and returns r. The low bits of `exponent` hold n plus the bias.
template <class D, class V>
HWY_INLINE V ReduceByLn2(D d, V x, V& exponent) {
  const V rounder = Splat(d, kRounder<D> + kBias<D>);
  exponent = hn::MulAdd(x, Splat(d, 1.4426950408889634), rounder);
  const V n = hn::Sub(exponent, rounder);
  return hn::NegMulAdd(n, Splat(d, kLn2Low<D>), hn::NegMulAdd(n, Splat(d, kLn2High<D>), x));
}

/// 2^n. It is 0 for the n below the normal range, and infinity for the n above it.
template <class D, class V>
HWY_INLINE V PowerOfTwo(D d, V exponent) {
  const hn::RebindToUnsigned<D> du;
  return hn::BitCast(d, hn::ShiftLeft<kMantissaBits<D>>(hn::BitCast(du, exponent)));
}

/// (exp(r) - 1 - r) / r^2, for |r| <= ln(2) / 2.
template <class D, class V>
HWY_INLINE V ExpCurvature(D d, V r) {
  if constexpr (kIsSingle<D>) {
    return Polynomial(d, r, 0.00139262034, 0.00836319488, 0.0416665545, 0.166665769, 0.5);
  } else {
    return Polynomial(d, r, 2.0914707069612355e-09, 2.510524515390137e-08, 2.7557273594799413e-07,
                      2.755725533255441e-06, 2.480158732558584e-05, 0.00019841269874873975,
                      0.0013888888888883737, 0.00833333333332612, 0.04166666666666667,
                      0.1666666666666667, 0.5);
  }
}

template <class D, class V>
HWY_INLINE V ReducedExpm1(D d, V r) {
  return hn::MulAdd(ExpCurvature(d, r), hn::Mul(r, r), r);
}

template <class D, class V>
HWY_INLINE V ReducedExp(D d, V r) {
  return hn::MulAdd(hn::MulAdd(ExpCurvature(d, r), r, Splat(d, 1)), r, Splat(d, 1));
}

/// 1 + exp(-x)
template <class D, class V>
HWY_INLINE V SigmoidDenominator(D d, V x) {
  V exponent;
  const V r = ReduceByLn2(d, AtMost(d, AtLeast(d, hn::Neg(x), kExpMin<D>), kExpMax<D>), exponent);
  return hn::MulAdd(ReducedExp(d, r), PowerOfTwo(d, exponent), Splat(d, 1));
}

}  // namespace math

/// exp(x) for x <= 0, cheaper than Exp. Subnormal results may be 0.
template <class D, class V>
HWY_INLINE V ExpOfNegative(D d, V x) {
  V exponent;
  const V r = math::ReduceByLn2(d, AtLeast(d, x, math::kExpMin<D>), exponent);
  return hn::Mul(math::ReducedExp(d, r), math::PowerOfTwo(d, exponent));
}

template <class D, class V>
HWY_INLINE V Exp(D d, V x) {
  V exponent;
  const V clamped = AtMost(d, AtLeast(d, x, kIsSingle<D> ? -110 : -750), math::kExpMax<D>);
  const V r = math::ReduceByLn2(d, clamped, exponent);
  // 2^n is applied in two parts, so that results near either end of the range are rounded once.
  const auto negative = hn::Lt(x, hn::Zero(d));
  const V shift = hn::IfThenElse(negative, Splat(d, 64), Splat(d, -64));
  const V undo = hn::IfThenElse(negative, Splat(d, 0x1p-64), Splat(d, 0x1p64));
  const V scale = math::PowerOfTwo(d, hn::Add(exponent, shift));
  return hn::Mul(hn::Mul(math::ReducedExp(d, r), scale), undo);
}

template <class D, class V>
HWY_INLINE V Expm1(D d, V x) {
  V exponent;
  const V r = math::ReduceByLn2(d, AtMost(d, AtLeast(d, x, -40), math::kExpMax<D>), exponent);
  // Half the result, because 2^n overflows a little before the result does.
  const V scale = math::PowerOfTwo(d, hn::Sub(exponent, Splat(d, 1)));
  const V half = hn::MulAdd(math::ReducedExpm1(d, r), scale, hn::Sub(scale, Splat(d, 0.5)));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), Splat(d, 0x1p-60)), x, hn::Add(half, half));
}

template <class D, class V>
HWY_INLINE V Log(D d, V x) {
  using T = hn::TFromD<D>;
  constexpr int kBits = math::kMantissaBits<D>;
  const hn::RebindToSigned<D> di;
  const auto subnormal = hn::Lt(x, hn::Set(d, std::numeric_limits<T>::min()));
  const auto bits = hn::BitCast(di, hn::IfThenElse(subnormal, hn::Mul(x, Splat(d, 0x1p64)), x));
  // x = 2^n (1 + f), with 1 + f within a factor of sqrt(2) of 1.
  const auto lowest = hn::BitCast(di, Splat(d, 0.7071067811865476));
  const auto whole = hn::ShiftRight<kBits>(hn::Sub(bits, lowest));
  const V f = hn::Sub(hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<kBits>(whole))), Splat(d, 1));
  const V n = hn::Sub(hn::ConvertTo(d, whole), hn::IfThenElseZero(subnormal, Splat(d, 64)));
  // log(1 + f) = 2 atanh(s) = f - s (f - s^2 p(s^2)).
  const V s = hn::Div(f, hn::Add(f, Splat(d, 2)));
  const V z = hn::Mul(s, s);
  V p;
  if constexpr (kIsSingle<D>) {
    p = Polynomial(d, z, 0.295800462, 0.399887784, 0.66666685);
  } else {
    p = Polynomial(d, z, 0.14616576421644387, 0.15331711346672997, 0.18182889433757515,
                   0.22222211130560726, 0.28571428626001427, 0.3999999999989945, 0.666666666666667);
  }
  const V small = hn::MulSub(n, Splat(d, math::kLn2Low<D>), hn::Mul(s, hn::NegMulAdd(z, p, f)));
  V y = hn::MulAdd(n, Splat(d, math::kLn2High<D>), hn::Add(f, small));
  y = hn::IfThenElse(hn::Lt(x, hn::Inf(d)), y, x);
  y = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(hn::Inf(d)), y);
  return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::NaN(d), y);
}

template <class D, class V>
HWY_INLINE V Log1p(D d, V x) {
  const V u = hn::Add(x, Splat(d, 1));
  const V lost = hn::Div(hn::Sub(x, hn::Sub(u, Splat(d, 1))), u);
  return hn::Add(Log(d, u), hn::IfThenZeroElse(hn::IsNaN(lost), lost));
}

template <class D, class V>
HWY_INLINE V Tanh(D d, V x) {
  V exponent;
  const V size = AtMost(d, hn::Abs(x), 20);
  const V r = math::ReduceByLn2(d, hn::Add(size, size), exponent);
  const V scale = math::PowerOfTwo(d, exponent);
  const V expm1 = hn::MulAdd(math::ReducedExpm1(d, r), scale, hn::Sub(scale, Splat(d, 1)));
  return hn::CopySignToAbs(hn::Div(expm1, hn::Add(expm1, Splat(d, 2))), x);
}

/// Subnormal results may be 0.
template <class D, class V>
HWY_INLINE V Sigmoid(D d, V x) {
  return hn::Div(Splat(d, 1), math::SigmoidDenominator(d, x));
}

/// x sigmoid(x)
template <class D, class V>
HWY_INLINE V Silu(D d, V x) {
  // The bound keeps -infinity from giving NaN.
  return hn::Div(AtLeast(d, x, -1000), math::SigmoidDenominator(d, x));
}

/// The derivative of Silu at x.
template <class D, class V>
HWY_INLINE V SiluGradient(D d, V x) {
  // It is found at -|x|, where 1 - sigmoid(x) does not cancel. The slopes at x and -x add up to 1.
  const V size = AtMost(d, hn::Abs(x), 1000);
  const V e = ExpOfNegative(d, hn::Neg(size));
  const V sum = hn::Add(e, Splat(d, 1));
  const V left = hn::Div(hn::Mul(e, hn::Sub(sum, size)), hn::Mul(sum, sum));
  return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), left, hn::Sub(Splat(d, 1), left));
}

/// log(1 + exp(x))
template <class D, class V>
HWY_INLINE V Softplus(D d, V x) {
  return hn::Add(AtLeast(d, x, 0), Log1p(d, Exp(d, hn::Neg(hn::Abs(x)))));
}

template <class D, class V>
HWY_INLINE V Erf(D d, V x) {
  const V size = AtMost(d, hn::Abs(x), kIsSingle<D> ? 4 : 6);
  const V z = hn::Mul(size, size);
  const V t = hn::Div(hn::Sub(size, Splat(d, 2.5)), hn::Add(size, Splat(d, 2.5)));
  V centre;  // erf(x) / x, below 1.
  V tail;    // erfc(x) exp(x^2), from 1 on.
  if constexpr (kIsSingle<D>) {
    centre = Polynomial(d, z, 7.87587506e-05, -0.000801686429, 0.00518908742, -0.026854212,
                        0.112835947, -0.376126267, 1.12837917);
    tail = Polynomial(d, t, -0.00311584981, -0.00398635031, 0.0399643866, -0.125030181, 0.251712217,
                      -0.371736785, 0.210806368);
  } else {
    centre =
        Polynomial(d, z, -7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07,
                   1.6447424703317362e-06, -1.492473690741966e-05, 0.00012055294904839707,
                   -0.0008548325975389692, 0.0052239776071164225, -0.02686617064323777,
                   0.11283791670945006, -0.37612638903183543, 1.1283791670955126);
    tail = Polynomial(d, t, 8.134380709229634e-08, -1.5625258507743158e-06, -2.2842173094341345e-06,
                      7.48480117852628e-06, 1.8609712314617464e-05, -3.4172229273553035e-05,
                      -0.00012887649615317198, 0.00022837955896605415, 0.0008759154019168855,
                      -0.002642365927759658, -0.0039937011641469865, 0.0399225390747838,
                      -0.12503305237885554, 0.251713193217456, -0.3717367339489732,
                      0.21080636406114356);
  }
  const V far = hn::NegMulAdd(ExpOfNegative(d, hn::Neg(z)), tail, Splat(d, 1));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, Splat(d, 1)), hn::Mul(size, centre), far),
                           x);
}

}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
