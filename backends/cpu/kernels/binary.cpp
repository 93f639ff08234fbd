#include <algorithm>
#include <cmath>

#include <cornu/backends/common/arithmetic.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/binary.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/binary-inl.h>
#include <cornu/backends/cpu/kernels/loops-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

template <Binary kKind, class T>
HWY_INLINE T apply(T a, T b) {
  if constexpr (kKind == Binary::add) return scalar::add(a, b);
  if constexpr (kKind == Binary::subtract) return scalar::subtract(a, b);
  if constexpr (kKind == Binary::multiply) return scalar::multiply(a, b);
  if constexpr (kKind == Binary::maximum) return scalar::maximum(a, b);
  if constexpr (kKind == Binary::minimum) return scalar::minimum(a, b);
  if constexpr (kKind == Binary::floor_divide) return scalar::floor_divide(a, b);
  if constexpr (kKind == Binary::mod) return scalar::mod(a, b);
  if constexpr (kKind == Binary::power) return scalar::power(a, b);
}

template <Binary kKind, class T>
void binary_span(const Span& span) {
  const T *a = span.input<T>(0), *b = span.input<T>(1);
  if constexpr (std::is_floating_point_v<T> && has_vector_form(kKind)) {
    write_vectors<T>(span, [=](auto d, std::int64_t i) HWY_ATTR {
      return Combine<kKind>(d, hn::LoadU(d, a + i), hn::LoadU(d, b + i));
    });
  } else {
    write_elements(span.output<T>(), span.count,
                   [=](std::int64_t i) HWY_ATTR { return apply<kKind>(a[i], b[i]); });
  }
}

// A power of floats is exp(y log |x|) in double lanes, which need only ten digits to be right.

/// log(x), for an x that is a float and not negative.
template <class D, class V>
HWY_INLINE V ShortLog(D d, V x) {
  const hn::RebindToUnsigned<D> du;
  // x = 2^n m, with m within a factor of sqrt(2) of 1.
  const auto biased = hn::ShiftRight<52>(hn::BitCast(du, hn::Mul(x, Splat(d, 1.4142135623730951))));
  const V n = hn::Sub(hn::Or(hn::BitCast(d, biased), Splat(d, 0x1p52)), Splat(d, 0x1p52 + 1023));
  const V m = hn::Mul(x, hn::BitCast(d, hn::ShiftLeft<52>(hn::Sub(hn::Set(du, 2046), biased))));
  const V s = hn::Div(hn::Sub(m, Splat(d, 1)), hn::Add(m, Splat(d, 1)));
  const V series =
      Polynomial(d, hn::Mul(s, s), 2 / 13., 2 / 11., 2 / 9., 2 / 7., 2 / 5., 2 / 3., 2.);
  const V y = hn::MulAdd(n, Splat(d, 0.6931471805599453), hn::Mul(s, series));
  return hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(hn::Inf(d)),
                        hn::IfThenElse(hn::Lt(x, hn::Inf(d)), y, x));
}

/// exp(x), as far as floats reach.
template <class D, class V>
HWY_INLINE V ShortExp(D d, V x) {
  V exponent;
  const V r = math::ReduceByLn2(d, AtMost(d, AtLeast(d, x, -200), 200), exponent);
  return hn::Mul(
      Polynomial(d, r, 1 / 40320., 1 / 5040., 1 / 720., 1 / 120., 1 / 24., 1 / 6., 0.5, 1., 1.),
      math::PowerOfTwo(d, exponent));
}

/// pow(x, y) with C's signs and special cases, given exp(y log |x|).
template <class D, class V>
HWY_INLINE V SignedPower(D d, V x, V y, V unsigned_power) {
  const V one = Splat(d, 1), size = hn::Abs(x), half = hn::Mul(y, Splat(d, 0.5));
  const auto is_whole = hn::Eq(hn::Floor(y), y);
  const auto is_one =
      hn::Or(hn::Or(hn::Eq(y, hn::Zero(d)), hn::Eq(x, one)), hn::And(is_whole, hn::Eq(size, one)));
  const V power = hn::IfThenElse(is_one, one, unsigned_power);
  const auto is_odd = hn::AndNot(hn::Eq(hn::Floor(half), half), is_whole);
  const auto is_negative = hn::And(hn::Lt(x, hn::Zero(d)), hn::Lt(size, hn::Inf(d)));
  return hn::IfThenElse(hn::AndNot(is_whole, is_negative), hn::NaN(d),
                        hn::IfThenElse(is_odd, hn::CopySignToAbs(power, x), power));
}

/// In stages, each short enough for the processor to overlap several vectors.
void float_power_span(const Span& span) {
  constexpr std::int64_t kChunk = 256;
  double wide[kChunk];
  float narrow[kChunk];
  for (std::int64_t first = 0; first < span.count; first += kChunk) {
    const std::int64_t count = std::min(kChunk, span.count - first);
    const float *x = span.input<float>(0) + first, *y = span.input<float>(1) + first;
    float* const out = span.output<float>() + first;
    write_elements(wide, count, [=](std::int64_t i) HWY_ATTR { return std::abs(x[i]); });
    for_each_vector<double>(0, count, [&](auto d, std::int64_t i) HWY_ATTR {
      hn::StoreU(ShortLog(d, hn::LoadU(d, wide + i)), d, wide + i);
    });
    write_elements(wide, count, [&, y](std::int64_t i) HWY_ATTR { return wide[i] * y[i]; });
    for_each_vector<double>(0, count, [&](auto d, std::int64_t i) HWY_ATTR {
      hn::StoreU(ShortExp(d, hn::LoadU(d, wide + i)), d, wide + i);
    });
    write_elements(narrow, count,
                   [&](std::int64_t i) HWY_ATTR { return static_cast<float>(wide[i]); });
    for_each_vector<float>(0, count, [&](auto d, std::int64_t i) HWY_ATTR {
      const auto power = hn::LoadU(d, narrow + i);
      hn::StoreU(SignedPower(d, hn::LoadU(d, x + i), hn::LoadU(d, y + i), power), d, out + i);
    });
  }
}

/// Squares are most of the powers in a model, and need no call to `pow`.
template <class T>
void power_span(const Span& span) {
  const T* exponents = span.input<T>(1);
  int others = 0;
#pragma omp simd reduction(| : others)
  for (std::int64_t i = 0; i < span.count; ++i) others |= exponents[i] != 2 ? 1 : 0;
  if (others != 0) {
    if constexpr (std::is_same_v<T, float>)
      return float_power_span(span);
    else
      return binary_span<Binary::power, T>(span);
  }
  Span square = span;
  square.inputs[1] = span.inputs[0];
  binary_span<Binary::multiply, T>(square);
}

/// Null for a pair that no op asks for.
template <Binary kKind, class T>
constexpr SpanKernel binary_entry() {
  if constexpr (std::is_floating_point_v<T> || kKind < Binary::divide) {
    return kKind == Binary::power ? power_span<T> : binary_span<kKind, T>;
  }
  return nullptr;
}

SpanKernel choose_binary(Binary kind, DType dtype) {
  return with_computed_type(dtype, [kind]<class T>(T) {
    return with_kind<Binary::silu_gradient>(
        kind, [](auto constant) { return binary_entry<constant(), T>(); });
  });
}

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(choose_binary);
SpanKernel binary_kernel(Binary kind, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(choose_binary)(kind, dtype);
}

}  // namespace cornu::internal::cpu
#endif
