#include <algorithm>
#include <cmath>
#include <numbers>

#include "samples.h"

namespace cornu::test {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double log_one_plus_exp(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double ramp(double x) { return std::clamp(x / 6 + 0.5, 0.0, 1.0); }

struct Unary {
  const char* name;
  Tensor (*op)(const Tensor&);
  double (*formula)(double);
  bool needs_positive = false;
};

const Unary kUnary[] = {
    {"negative", negative, [](double x) { return -x; }},
    {"abs", abs, std::fabs},
    {"sign", sign, [](double x) { return x == 0 ? 0 : x / std::abs(x); }},
    {"square", square, [](double x) { return x * x; }},
    {"round", round, std::nearbyint},
    {"floor", floor, std::floor},
    {"ceil", ceil, std::ceil},
    {"reciprocal", reciprocal, [](double x) { return 1 / x; }},
    {"sqrt", sqrt, std::sqrt, true},
    {"rsqrt", rsqrt, [](double x) { return 1 / std::sqrt(x); }, true},
    {"exp", exp, std::exp},
    {"expm1", expm1, std::expm1},
    {"log", log, std::log, true},
    {"log1p", log1p, std::log1p, true},
    {"sin", sin, std::sin},
    {"cos", cos, std::cos},
    {"tanh", tanh, std::tanh},
    {"erf", erf, std::erf},
    {"relu", relu, [](double x) { return std::max(x, 0.0); }},
    {"relu6", relu6, [](double x) { return std::clamp(x, 0.0, 6.0); }},
    {"leaky_relu", [](const Tensor& x) { return leaky_relu(x, 1.5); },
     [](double x) { return x < 0 ? 1.5 * x : x; }},
    {"elu", [](const Tensor& x) { return elu(x, 2); },
     [](double x) { return x < 0 ? 2 * std::expm1(x) : x; }},
    {"selu", selu,
     [](double x) {
       return 1.0507009873554805 * (x < 0 ? 1.6732632423543772 * std::expm1(x) : x);
     }},
    {"gelu", [](const Tensor& x) { return gelu(x); },
     [](double x) {
       return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
     }},
    {"exact_gelu", [](const Tensor& x) { return gelu(x, false); },
     [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }},
    {"sigmoid", sigmoid, logistic},
    {"log_sigmoid", log_sigmoid, [](double x) { return -log_one_plus_exp(-x); }},
    {"hard_sigmoid", hard_sigmoid, ramp},
    {"hard_silu", hard_silu, [](double x) { return x * ramp(x); }},
    {"hard_tanh", hard_tanh, [](double x) { return std::clamp(x, -1.0, 1.0); }},
    {"softplus", softplus, log_one_plus_exp},
    {"softsign", softsign, [](double x) { return x / (1 + std::abs(x)); }},
    {"silu", silu, [](double x) { return x * logistic(x); }},
};

class UnaryOp : public ::testing::TestWithParam<Unary> {
 protected:
  static Tensor sample(const Shape& shape, DType dtype) {
    const Tensor x = noise(shape, 1, DType::float64) * 3;
    return cast(GetParam().needs_positive ? abs(x) + 0.01 : x, dtype);
  }
  static ::testing::AssertionResult follows_formula(const Tensor& x) {
    std::vector<double> want = x.to_vector<double>();
    for (double& value : want) value = GetParam().formula(value);
    const Tensor got = GetParam().op(x);
    if (got.dtype() != x.dtype()) return ::testing::AssertionFailure() << "gave " << got.dtype();
    const double tolerance = tolerance_of(x.dtype());
    return is_close(got, Tensor(want, x.shape()), tolerance, tolerance)
           << " for " << x.dtype() << " with strides " << x.strides();
  }
};

TEST_P(UnaryOp, FollowsItsFormulaInEveryDTypeAndLayout) {
  for (const DType dtype : kFloating) {
    for (const Tensor& x : layouts_of(sample({3, 37}, dtype))) EXPECT_TRUE(follows_formula(x));
    EXPECT_TRUE(follows_formula(broadcast_to(sample({3, 1}, dtype), {2, 3, 19})));
    EXPECT_TRUE(follows_formula(sample({}, dtype)));
    EXPECT_TRUE(follows_formula(sample({2, 0}, dtype)));
  }
}

TEST_P(UnaryOp, FollowsItsFormulaAtZeroFarFromItAndAtNaN) {
  const Tensor x({-1000.F, -50.F, -2.5F, -1.F, 0.F, 1e-20F, 0.5F, 1.5F, 50.F, 1000.F, kNaN});
  EXPECT_TRUE(follows_formula(x));
  EXPECT_TRUE(follows_formula(cast(x, DType::float64)));
}

TEST_P(UnaryOp, HasRightFirstAndSecondDerivatives) {
  const Tensor x = sample({2, 12}, DType::float64);
  // Keeps the values near 1, where differences are exact enough.
  const Tensor scale = 1 / (1 + abs(GetParam().op(x)));
  const auto function = [&] { return GetParam().op(x) * scale; };
  EXPECT_TRUE(has_right_gradients(function, x));
  EXPECT_TRUE(has_right_gradients([&] { return grad(function, x)[0]; }, x));
}

INSTANTIATE_TEST_SUITE_P(All, UnaryOp, ::testing::ValuesIn(kUnary),
                         [](const auto& entry) { return std::string(entry.param.name); });

using Op = Tensor (*)(const Tensor&);

TEST(UnaryOps, KeepIntegersOrTakeThemAsFloat32) {
  for (const DType dtype : kIntegers) {
    const Tensor x = cast(Tensor({0, 1, 7}), dtype), reals = cast(x, DType::float32);
    for (const Op op : std::initializer_list<Op>{abs, sign, square, round, relu}) {
      EXPECT_TRUE(is_same(op(x), cast(op(reals), dtype))) << dtype;
    }
    for (const Op op : std::initializer_list<Op>{floor, ceil, reciprocal, sqrt, rsqrt, exp, expm1,
                                                 log, log1p, sin, cos, tanh, erf, sigmoid}) {
      EXPECT_TRUE(is_same(op(x), op(reals))) << dtype;
    }
  }
  const Tensor x({-3, 0, 2});
  EXPECT_TRUE(is_same(-x, Tensor({3, 0, -2})));
  EXPECT_TRUE(is_same(abs(x), Tensor({3, 0, 2})));
  EXPECT_TRUE(is_same(sign(x), Tensor({-1, 0, 1})));
}

TEST(UnaryOps, KeepRelativePrecisionNearZero) {
  const Tensor x({1e-6F, -1e-12F});
  for (const Op op : std::initializer_list<Op>{expm1, log1p, tanh, sin}) {
    EXPECT_TRUE(is_close(op(x), x, 0, 2e-6));
  }
  EXPECT_TRUE(is_close(softplus(Tensor(-30.F)), Tensor(std::exp(-30.0)), 0, 1e-5));
}

TEST(UnaryOps, TellNaNAndInfinityApart) {
  for (const DType dtype : kFloating) {
    const Tensor x = cast(Tensor({1.F, kNaN, kInf, -kInf}), dtype);
    EXPECT_TRUE(is_same(isnan(x), Tensor({false, true, false, false})));
    EXPECT_TRUE(is_same(isinf(x), Tensor({false, false, true, true})));
    EXPECT_TRUE(is_same(isfinite(x), Tensor({true, false, false, false})));
  }
  const Tensor extremes({std::numeric_limits<int>::min(), std::numeric_limits<int>::max()});
  EXPECT_TRUE(is_same(isfinite(extremes), Tensor({true, true})));
  EXPECT_TRUE(is_same(isinf(extremes) | isnan(extremes), Tensor({false, false})));
}

TEST(UnaryOps, HaveKerasSlopesAtZero) {
  const Tensor x(0.F);
  const auto slope = [&](Op op) { return grad([&] { return op(x); }, x)[0].item(); };
  EXPECT_EQ(slope(relu), 0);
  EXPECT_EQ(slope(relu6), 0);
  EXPECT_EQ(slope(softplus), 0.5);
  EXPECT_EQ(slope(softsign), 1);
  EXPECT_EQ(slope([](const Tensor& t) { return elu(t); }), 1);
}

}  // namespace
}  // namespace cornu::test
