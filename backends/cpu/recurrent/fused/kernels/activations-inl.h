// Activations with their slopes. Each has `operator()`, `at` for the value and slope at an input,
// and `recall` for the same from whichever of input and result `kRecallsFromResult` asks to keep.

#if defined(CORNU_FUSED_ACTIVATIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_FUSED_ACTIVATIONS_INL_H
#undef CORNU_FUSED_ACTIVATIONS_INL_H
#else
#define CORNU_FUSED_ACTIVATIONS_INL_H
#endif

#include <hwy/highway.h>

#include <numbers>

#include <cornu/backends/cpu/kernels/vector_math-inl.h>
#include <cornu/backends/cpu/recurrent/fused/kernels/rows-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::fused::HWY_NAMESPACE {

namespace vm = cpu::HWY_NAMESPACE;

template <class T>
struct Point {
  Vector<T> value;
  Vector<T> slope;
};

template <class T>
HWY_INLINE Vector<T> constant(double value) {
  return vm::Splat(Tag<T>(), value);
}

// Every step waits for its gates, so in float32 they use a ratio for the exponential. That takes a
// third fewer multiplications than a polynomial, and shares the division that follows anyway.

/// exp(x * factor) = scale * (even + odd) / (even - odd), to a few parts in a billion.
template <class T>
struct ExpRatio {
  HWY_INLINE ExpRatio(Vector<T> x, double factor) {
    // With 2^f = (1 + tanh(c f)) / (1 - tanh(c f)) and tanh(u) = u (15 + u^2) / (15 + 6 u^2).
    constexpr double kC = std::numbers::ln2 / 2;
    const Vector<T> to_binary = constant<T>(factor * std::numbers::log2e);
    const Vector<T> rounder = constant<T>(vm::math::kRounder<Tag<T>> + vm::math::kBias<Tag<T>>);
    const Vector<T> exponent = hn::MulAdd(x, to_binary, rounder);
    const Vector<T> f = hn::MulAdd(x, to_binary, rounder - exponent);
    const Vector<T> square = f * f;
    scale = vm::math::PowerOfTwo(Tag<T>(), exponent);
    even = square + constant<T>(2.5 / (kC * kC));
    odd = f * hn::MulAdd(square, constant<T>(kC / 6), constant<T>(2.5 / kC));
  }

  Vector<T> scale, even, odd;
};

template <class T>
HWY_INLINE Vector<T> quick_tanh(Vector<T> x) {
  if constexpr (sizeof(T) != 4) return vm::Tanh(Tag<T>(), x);
  const ExpRatio<T> e(vm::AtMost(Tag<T>(), hn::Abs(x), 20), 2);
  const Vector<T> sum = e.even + e.odd;
  // Written so that nothing cancels near zero, where the scale is 1.
  const Vector<T> above = hn::MulAdd(e.scale - constant<T>(1), sum, e.odd + e.odd);
  return hn::CopySignToAbs(above / hn::MulAdd(e.scale, sum, e.even - e.odd), x);
}

/// Results below 1e-37 may be 0.
template <class T>
HWY_INLINE Vector<T> quick_sigmoid(Vector<T> x) {
  if constexpr (sizeof(T) != 4) return vm::Sigmoid(Tag<T>(), x);
  const ExpRatio<T> e(vm::AtMost(Tag<T>(), vm::AtLeast(Tag<T>(), x, -88), 88), -1);
  const Vector<T> difference = e.even - e.odd;
  return difference / hn::MulAdd(e.scale, e.even + e.odd, difference);
}

template <class T>
struct Tanh {
  static constexpr bool kRecallsFromResult = true;

  HWY_INLINE Vector<T> operator()(Vector<T> x) const { return quick_tanh<T>(x); }
  HWY_INLINE Point<T> recall(Vector<T> y) const { return {y, hn::NegMulAdd(y, y, constant<T>(1))}; }
  HWY_INLINE Point<T> at(Vector<T> x) const { return recall((*this)(x)); }
};

template <class T>
struct Sigmoid {
  static constexpr bool kRecallsFromResult = true;

  HWY_INLINE Vector<T> operator()(Vector<T> x) const { return quick_sigmoid<T>(x); }
  HWY_INLINE Point<T> recall(Vector<T> y) const { return {y, hn::NegMulAdd(y, y, y)}; }
  HWY_INLINE Point<T> at(Vector<T> x) const { return recall((*this)(x)); }
};

// At a corner, each takes the slope that the op of its name takes.

template <class T>
HWY_INLINE Point<T> relu6(Vector<T> x) {
  const Tag<T> d;
  const auto inside = hn::And(x > constant<T>(0), x < constant<T>(6));
  return {vm::AtMost(d, vm::AtLeast(d, x, 0), 6), hn::IfThenElseZero(inside, constant<T>(1))};
}

template <class T>
HWY_INLINE Point<T> hard_tanh(Vector<T> x) {
  const Tag<T> d;
  const Vector<T> one = constant<T>(1);
  return {vm::AtMost(d, vm::AtLeast(d, x, -1), 1), hn::IfThenZeroElse(hn::Abs(x) > one, one)};
}

template <class T>
HWY_INLINE Point<T> scaled(Point<T> point, double factor) {
  return {point.value * constant<T>(factor), point.slope * constant<T>(factor)};
}

/// x times a function of x.
template <class T>
HWY_INLINE Point<T> gated(Vector<T> x, Point<T> gate) {
  return {x * gate.value, hn::MulAdd(x, gate.slope, gate.value)};
}

/// x above zero, and `otherwise` elsewhere.
template <class T>
HWY_INLINE Point<T> rectified(Vector<T> x, Point<T> otherwise) {
  const auto positive = x > constant<T>(0);
  return {hn::IfThenElse(positive, x, otherwise.value),
          hn::IfThenElse(positive, constant<T>(1), otherwise.slope)};
}

template <class T>
HWY_INLINE Point<T> elu(Vector<T> x, double alpha) {
  const Vector<T> below = vm::Expm1(Tag<T>(), x);
  return rectified<T>(x, scaled<T>({below, below + constant<T>(1)}, alpha));
}

template <class T>
HWY_INLINE Point<T> hard_sigmoid(Vector<T> x) {
  return scaled(relu6<T>(x + constant<T>(3)), 1.0 / 6);
}

template <class T>
HWY_NOINLINE Point<T> softplus(Vector<T> x) {
  return {vm::Softplus(Tag<T>(), x), vm::Sigmoid(Tag<T>(), x)};
}

template <class T>
HWY_INLINE Point<T> normal_distribution(Vector<T> x) {
  constexpr double kRootHalf = std::numbers::sqrt2 / 2;
  const Vector<T> half = constant<T>(0.5);
  const Vector<T> z = x * constant<T>(kRootHalf);
  return {hn::MulAdd(vm::Erf(Tag<T>(), z), half, half),
          vm::ExpOfNegative(Tag<T>(), hn::Neg(z * z)) *
              constant<T>(kRootHalf * std::numbers::inv_sqrtpi)};
}

template <class T>
HWY_INLINE Point<T> activation_of(ActivationKind kind, Vector<T> x) {
  constexpr double kSeluAlpha = 1.6732632423543772;
  constexpr double kSeluScale = 1.0507009873554805;
  const Tag<T> d;
  const Vector<T> one = constant<T>(1);
  switch (kind) {
    case ActivationKind::linear:
      break;
    case ActivationKind::tanh:
      return Tanh<T>().at(x);
    case ActivationKind::sigmoid:
      return Sigmoid<T>().at(x);
    case ActivationKind::relu:
      return rectified<T>(x, {vm::AtLeast(d, x, 0), hn::Zero(d)});
    case ActivationKind::relu6:
      return relu6<T>(x);
    case ActivationKind::leaky_relu: {
      const Vector<T> slope = hn::IfThenElse(x >= hn::Zero(d), one, constant<T>(0.2));
      return {x * slope, slope};
    }
    case ActivationKind::elu:
      return elu<T>(x, 1);
    case ActivationKind::selu:
      return scaled(elu<T>(x, kSeluAlpha), kSeluScale);
    case ActivationKind::gelu:
      return gated(x, normal_distribution<T>(x));
    case ActivationKind::silu:
      return {vm::Silu(d, x), vm::SiluGradient(d, x)};
    case ActivationKind::mish: {
      const Point<T> inner = softplus<T>(x);
      const Point<T> outer = Tanh<T>().at(inner.value);
      return gated<T>(x, {outer.value, outer.slope * inner.slope});
    }
    case ActivationKind::hard_sigmoid:
      return hard_sigmoid<T>(x);
    case ActivationKind::keras2_hard_sigmoid: {
      const Point<T> ramp = hard_sigmoid<T>(x * constant<T>(1.2));
      return {ramp.value, ramp.slope * constant<T>(1.2)};
    }
    case ActivationKind::hard_silu:
      return gated(x, hard_sigmoid<T>(x));
    case ActivationKind::hard_tanh:
      return hard_tanh<T>(x);
    case ActivationKind::log_sigmoid: {
      const Point<T> mirrored = softplus<T>(hn::Neg(x));
      return {hn::Neg(mirrored.value), mirrored.slope};
    }
    case ActivationKind::softplus:
      return softplus<T>(x);
    case ActivationKind::softsign: {
      const Vector<T> denominator = one + hn::Abs(x);
      return {x / denominator, one / (denominator * denominator)};
    }
    case ActivationKind::exponential: {
      const Vector<T> y = vm::Exp(d, x);
      return {y, y};
    }
  }
  return {x, one};
}

template <class T>
HWY_NOINLINE Point<T> activation_at(ActivationKind kind, Vector<T> x) {
  return activation_of<T>(kind, x);
}

/// Any kind, at the price of a call for each vector.
template <class T>
struct AnyActivation {
  static constexpr bool kRecallsFromResult = false;

  ActivationKind kind;

  HWY_INLINE Vector<T> operator()(Vector<T> x) const { return at(x).value; }
  HWY_INLINE Point<T> recall(Vector<T> x) const { return at(x); }
  HWY_INLINE Point<T> at(Vector<T> x) const { return activation_at<T>(kind, x); }
};

}  // namespace cornu::internal::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
