// The operations of keras.ops that work element by element.

#include <cmath>
#include <limits>
#include <numbers>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/ops/composite_activations.h>
#include <cornu/layers/operations/internal/operation_table.h>

namespace cornu::internal {

namespace {

using Call = const OperationCall&;
using T = const Tensor&;
using std::numbers::pi;

template <Tensor (*function)(T)>
OperationRule of_one(std::string_view name, std::string_view module = kNumpy) {
  return {name, module, "x", "", Steps::apart, [](Call c) -> Tensors { return function(c.x()); }};
}

template <Tensor (*function)(const Operand&, const Operand&)>
OperationRule of_two(std::string_view name) {
  return {name,         kNumpy,
          "x1 x2",      "",
          Steps::apart, [](Call c) -> Tensors { return function(c.operand(0), c.operand(1)); }};
}

template <Tensor (*function)(T, T)>
OperationRule of_two_tensors(std::string_view name) {
  return {name, kNumpy,       "x1 x2",
          "",   Steps::apart, [](Call c) -> Tensors { return function(c.tensor(0), c.tensor(1)); }};
}

/// Newton's method from the nearest octant's middle. The error is cubed by each step, and the last
/// one, which alone is differentiated, has the exact derivative.
Tensor arctan2(T rise, T run) {
  const Tensor y = as_floating(rise), is_origin = (y == 0) & (run == 0);
  const Tensor x = where(is_origin, ones_like(y), run);
  const Tensor far = isinf(y) | isinf(x);
  const auto finite = [&](T v) { return where(far, where(isinf(v), sign(v), 0), v); };
  const Tensor up = finite(y), along = finite(x);
  const auto refined = [&](T angle) {
    const Tensor s = sin(angle), c = cos(angle);
    return angle + (up * c - along * s) / (along * c + up * s);
  };
  Tensor angle = where(abs(up) > abs(along), 3 * pi / 8, full_like(up, pi / 8));
  angle = where(along < 0, pi - angle, angle);
  angle = where(y < 0, -angle, angle);
  for (int step = 0; step < 3; ++step) angle = stop_gradient(refined(angle));
  return refined(angle);
}

Tensor arctan(T x) { return arctan2(x, ones_like(x)); }
Tensor arcsin(T x) { return arctan2(x, sqrt((1 - x) * (1 + x))); }
Tensor arccos(T x) { return arctan2(sqrt((1 - x) * (1 + x)), x); }
Tensor tan(T x) { return sin(x) / cos(x); }
Tensor sinh(T x) { return 0.5 * (expm1(x) - expm1(-x)); }
Tensor cosh(T x) { return 0.5 * (exp(x) + exp(-x)); }
Tensor arccosh(T x) { return log(x + sqrt(x - 1) * sqrt(x + 1)); }
Tensor arctanh(T x) { return 0.5 * (log1p(x) - log1p(-x)); }

Tensor arcsinh(T x) {
  const Tensor size = where(x < 0, -x, x);  // Unlike abs, it has a slope at 0.
  const Tensor result = log1p(size + size * (size / (1 + sqrt(1 + square(size)))));
  return where(x < 0, -result, result);
}

Tensor exp2(T x) { return power(2.0, x); }
Tensor log2(T x) { return log(x) * std::numbers::log2e; }
Tensor log10(T x) { return log(x) * std::numbers::log10e; }
Tensor cbrt(T x) { return sign(x) * power(abs(x), 1.0 / 3); }
Tensor erfc(T x) { return 1 - erf(x); }
Tensor trunc(T x) { return is_floating(x.dtype()) ? where(x < 0, ceil(x), floor(x)) : x; }
Tensor deg2rad(T x) { return x * (pi / 180); }
Tensor rad2deg(T x) { return x * (180 / pi); }
Tensor isposinf(T x) { return isinf(x) & (x > 0); }
Tensor isneginf(T x) { return isinf(x) & (x < 0); }
Tensor hypot(T a, T b) { return sqrt(square(a) + square(b)); }
Tensor heaviside(T a, T b) { return where(a == 0, b, as_floating(a > 0)); }

Tensor fabs(T x) { return abs(as_floating(x)); }
Tensor fmax(T a, T b) { return where((a > b) | isnan(b), a, b); }
Tensor fmin(T a, T b) { return where((a < b) | isnan(b), a, b); }

Tensor logaddexp(T a, T b) {
  const Tensor gap = a - b;
  return where(isnan(gap), a + b, maximum(a, b) + log1p(exp(-abs(gap))));
}

Tensors rounded(Call c) {
  const std::int64_t decimals = c.integer("decimals", 0);
  if (decimals == 0) return round(c.x());
  const double scale = std::pow(10.0, static_cast<double>(decimals));
  return cast(round(c.x() * scale) / scale, c.x().dtype());
}

Tensors clipped(Call c) {
  const double open = std::numeric_limits<double>::infinity();
  const Scalar low = c.has("x_min") ? c.number("x_min") : Scalar(-open);
  const Scalar high = c.has("x_max") ? c.number("x_max") : Scalar(open);
  if (is_floating(low.default_dtype()) || is_floating(high.default_dtype()))
    return clip(c.x(), low.as_double(), high.as_double());
  return clip(c.x(), low.as_integer(), high.as_integer());
}

Tensors nan_to_num(Call c) {
  const Tensor x = c.x();
  const double largest = x.dtype() == DType::float64   ? std::numeric_limits<double>::max()
                         : x.dtype() == DType::float16 ? 65504.0
                         : x.dtype() == DType::float32 ? std::numeric_limits<float>::max()
                                                       : 0x1.fep127;
  if (!is_floating(x.dtype())) return x;
  const Tensor bounded = where(isposinf(x), c.real("posinf", largest),
                               where(isneginf(x), c.real("neginf", -largest), x));
  return where(isnan(x), c.real("nan", 0), bounded);
}

Tensors isclose(Call c) {
  const Tensor a = c.tensor(0), b = c.tensor(1);
  const Tensor near = abs(a - b) <= c.real("atol", 1e-8) + c.real("rtol", 1e-5) * abs(b);
  const Tensor close = (near & isfinite(b)) | (a == b);
  return c.flag("equal_nan") ? close | (isnan(a) & isnan(b)) : close;
}

Tensors converted(Call c) {
  c.refuse("sparse");
  c.refuse("ragged");
  return cast(c.x(), c.dtype().value_or(c.x().dtype()));
}

}  // namespace

std::vector<OperationRule> elementwise_operations() {
  return {
      of_one<abs>("Absolute"),
      of_one<abs>("Abs"),
      of_one<arccos>("Arccos"),
      of_one<arccosh>("Arccosh"),
      of_one<arcsin>("Arcsin"),
      of_one<arcsinh>("Arcsinh"),
      of_one<arctan>("Arctan"),
      of_one<arctanh>("Arctanh"),
      of_one<cbrt>("Cbrt"),
      of_one<ceil>("Ceil"),
      of_one<copy>("Copy"),
      of_one<cos>("Cos"),
      of_one<cosh>("Cosh"),
      of_one<deg2rad>("Deg2rad"),
      of_one<erf>("Erf", kMath),
      of_one<erfc>("Erfc", kMath),
      of_one<exp>("Exp"),
      of_one<exp2>("Exp2"),
      of_one<expm1>("Expm1"),
      of_one<fabs>("Fabs"),
      of_one<floor>("Floor"),
      of_one<isfinite>("Isfinite"),
      of_one<isinf>("Isinf"),
      of_one<isnan>("Isnan"),
      of_one<isneginf>("Isneginf"),
      of_one<isposinf>("Isposinf"),
      of_one<log>("Log"),
      of_one<log10>("Log10"),
      of_one<log1p>("Log1p"),
      of_one<log2>("Log2"),
      of_one<logical_not>("LogicalNot"),
      of_one<negative>("Negative"),
      of_one<rad2deg>("Rad2deg"),
      of_one<reciprocal>("Reciprocal"),
      of_one<rsqrt>("Rsqrt", kMath),
      of_one<sign>("Sign"),
      of_one<sin>("Sin"),
      of_one<sinh>("Sinh"),
      of_one<sqrt>("Sqrt"),
      of_one<square>("Square"),
      of_one<stop_gradient>("StopGradient", kCore),
      of_one<tan>("Tan"),
      of_one<tanh>("Tanh"),
      of_one<trunc>("Trunc"),

      of_one<hard_sigmoid>("HardSigmoid", kNn),
      of_one<hard_silu>("HardSilu", kNn),
      of_one<hard_tanh>("HardTanh", kNn),
      of_one<log_sigmoid>("LogSigmoid", kNn),
      of_one<relu>("Relu", kNn),
      of_one<relu6>("Relu6", kNn),
      of_one<selu>("Selu", kNn),
      of_one<sigmoid>("Sigmoid", kNn),
      of_one<silu>("Silu", kNn),
      of_one<softplus>("Softplus", kNn),
      of_one<softsign>("Softsign", kNn),
      of_one<sparse_plus>("SparsePlus", kNn),
      of_one<sparse_sigmoid>("SparseSigmoid", kNn),
      of_one<tanh_shrink>("TanhShrink", kNn),
      {"Celu", kNn, "x", "alpha", Steps::apart,
       [](Call c) -> Tensors { return celu(c.x(), c.real("alpha", 1)); }},
      {"HardShrink", kNn, "x", "threshold", Steps::apart,
       [](Call c) -> Tensors { return hard_shrink(c.x(), c.real("threshold", 0.5)); }},
      {"SoftShrink", kNn, "x", "threshold", Steps::apart,
       [](Call c) -> Tensors { return soft_shrink(c.x(), c.real("threshold", 0.5)); }},
      {"Squareplus", kNn, "x", "b", Steps::apart,
       [](Call c) -> Tensors { return squareplus(c.x(), c.real("b", 4)); }},
      {"Threshold", kNn, "x", "threshold default_value", Steps::apart,
       [](Call c) -> Tensors {
         return threshold(c.x(), c.real("threshold"), c.real("default_value"));
       }},
      {"Elu", kNn, "x", "alpha", Steps::apart,
       [](Call c) -> Tensors { return elu(c.x(), c.real("alpha", 1)); }},
      {"Gelu", kNn, "x", "approximate", Steps::apart,
       [](Call c) -> Tensors { return gelu(c.x(), c.flag("approximate", true)); }},
      {"LeakyRelu", kNn, "x", "negative_slope", Steps::apart,
       [](Call c) -> Tensors { return leaky_relu(c.x(), c.real("negative_slope", 0.2)); }},

      of_two<add>("Add"),
      of_two<divide>("Divide"),
      of_two<divide>("TrueDivide"),
      of_two<divide_no_nan>("DivideNoNan"),
      of_two<equal>("Equal"),
      of_two<floor_divide>("FloorDivide"),
      of_two<greater>("Greater"),
      of_two<greater_equal>("GreaterEqual"),
      of_two<less>("Less"),
      of_two<less_equal>("LessEqual"),
      of_two<maximum>("Maximum"),
      of_two<minimum>("Minimum"),
      of_two<mod>("Mod"),
      of_two<multiply>("Multiply"),
      of_two<not_equal>("NotEqual"),
      of_two<power>("Power"),
      of_two<subtract>("Subtract"),
      of_two_tensors<arctan2>("Arctan2"),
      of_two_tensors<fmax>("Fmax"),
      of_two_tensors<fmin>("Fmin"),
      of_two_tensors<heaviside>("Heaviside"),
      of_two_tensors<hypot>("Hypot"),
      of_two_tensors<logaddexp>("Logaddexp"),
      of_two_tensors<logical_and>("LogicalAnd"),
      of_two_tensors<logical_or>("LogicalOr"),
      of_two_tensors<logical_xor>("LogicalXor"),

      {"Array", kNumpy, "x", "dtype", Steps::apart, converted},
      {"Cast", kCore, "x", "dtype", Steps::apart, converted},
      {"Clip", kNumpy, "x", "x_min x_max", Steps::apart, clipped},
      {"ConvertToTensor", kCore, "x", "dtype sparse ragged", Steps::apart, converted},
      {"FullLike", kNumpy, "x fill_value", "dtype", Steps::apart,
       [](Call c) -> Tensors { return full_like(c.x(), c.number("fill_value"), c.dtype()); }},
      {"Isclose", kNumpy, "x1 x2 rtol atol", "equal_nan", Steps::apart, isclose},
      {"NanToNum", kNumpy, "x", "nan posinf neginf", Steps::apart, nan_to_num},
      {"OnesLike", kNumpy, "x", "dtype", Steps::apart,
       [](Call c) -> Tensors { return ones_like(c.x(), c.dtype()); }},
      {"Round", kNumpy, "x", "decimals", Steps::apart, rounded},
      {"Where", kNumpy, "condition x1 x2", "", Steps::apart,
       [](Call c) -> Tensors { return where(c.x(), c.operand(1), c.operand(2)); }},
      {"ZerosLike", kNumpy, "x", "dtype", Steps::apart,
       [](Call c) -> Tensors { return zeros_like(c.x(), c.dtype()); }},
  };
}

}  // namespace cornu::internal
