#include <algorithm>
#include <cmath>

#include <cornu/tests/backends/cpu/arrays.h>

namespace cornu::test {
namespace {

using internal::Binary;
using internal::Comparison;
using internal::Unary;
using Long = long double;

Long sigmoid_of(Long x) { return 1 / (1 + std::exp(-x)); }

Long silu_slope(Long x) {
  return std::isinf(x) ? (x > 0 ? 1 : 0) : sigmoid_of(x) * (1 + x * sigmoid_of(-x));
}

Values specials() {
  Values values{kNaN};
  for (const double size :
       {0.0, 5e-324, 1e-310, 1e-42, 1e-30, 1e-9,  0.49999997, 0.5,       1.0,  1.5,   2.0, 2.5,
        3.0, 88.7,   89.0,   100.0, 709.7, 740.0, 1000.0,     8388609.0, 3e38, 1e308, kInf}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

Values arguments() {
  Values values = specials();
  for (const double range : {1e-3, 1.0, 7.0, 110.0, 750.0, 2e6}) {
    for (const double value : spread(700, -range, range)) values.push_back(value);
  }
  for (const double exponent : spread(500, -140, 128)) values.push_back(std::exp2(exponent));
  return values;
}

double smallest_normal(DType dtype) {
  return dtype == DType::float64 ? 0x1p-1022 : (dtype == DType::float16 ? 0x1p-14 : 0x1p-126);
}

/// How far off a result may be, in units of the dtype's epsilon. Half types are rounded once.
double tolerance(DType dtype, double units) {
  return epsilon_of(dtype) * (size_of(dtype) == 2 ? std::min(units, 1.0) : units);
}

TEST(CpuUnary, AgreesWithLibmOverTheWholeRange) {
  struct Case {
    Unary kind;
    Long (*reference)(Long);
    double units;
    double flushed = 0;  // Below this many smallest normal numbers, a result may be 0.
  };
  const Case cases[] = {
      {Unary::negative, [](Long x) { return -x; }, 0},
      {Unary::abs, fabsl, 0},
      {Unary::sign, [](Long x) -> Long { return x > 0 ? 1 : (x < 0 ? -1 : x); }, 0},
      {Unary::floor, floorl, 0},
      {Unary::ceil, ceill, 0},
      {Unary::round, rintl, 0},
      {Unary::sqrt, sqrtl, 1},
      {Unary::rsqrt, [](Long x) { return 1 / std::sqrt(x); }, 2},
      {Unary::exp, expl, 2},
      {Unary::expm1, expm1l, 2},
      {Unary::log, logl, 2},
      {Unary::log1p, log1pl, 2},
      {Unary::sin, sinl, 2},
      {Unary::cos, cosl, 2},
      {Unary::tanh, tanhl, 3},
      {Unary::erf, erfl, 3},
      {Unary::relu, [](Long x) { return x < 0 ? 0 : x; }, 0},
      {Unary::sigmoid, sigmoid_of, 3, 1},
      {Unary::softplus, [](Long x) { return x > 99 ? x : std::log1p(std::exp(x)); }, 3},
      {Unary::silu, [](Long x) { return x == -kInf ? 0 : x * sigmoid_of(x); }, 3, 750},
  };
  for (const DType dtype : kFloatingDTypes) {
    const Array x = list_of(arguments(), dtype);
    for (const Case& c : cases) {
      SCOPED_TRACE(to_string(dtype) + ", kind " + std::to_string(static_cast<int>(c.kind)));
      Values exact = x.values();
      for (double& value : exact) value = static_cast<double>(c.reference(value));
      const Values want = list_of(exact, dtype).values();
      const double rtol = tolerance(dtype, c.units);
      const double flushed =
          c.flushed * smallest_normal(dtype == DType::float64 ? dtype : DType::float32);
      on_every_target([&] {
        const Array out(x.shape, dtype);
        backend().unary(c.kind, x, out);
        EXPECT_TRUE(agree(out.values(), want, rtol, rtol * smallest_normal(dtype) + flushed));
      });
    }
  }
}

TEST(CpuUnary, WrapsIntegers) {
  const Array x = list_of({-2147483648.0, -7, 0, 9}, DType::int32), out(x.shape, x.dtype);
  const Array bytes = list_of({0, 1, 200}, DType::uint8);
  on_every_target([&] {
    backend().unary(Unary::negative, x, out);
    EXPECT_TRUE(agree(out.values(), {-2147483648.0, 7, 0, -9}));
    backend().unary(Unary::abs, x, out);
    EXPECT_TRUE(agree(out.values(), {-2147483648.0, 7, 0, 9}));
    backend().unary(Unary::sign, x, out);
    EXPECT_TRUE(agree(out.values(), {-1, -1, 0, 1}));
    const Array negated(bytes.shape, bytes.dtype);
    backend().unary(Unary::negative, bytes, negated);
    EXPECT_TRUE(agree(negated.values(), {0, 255, 56}));
  });
}

TEST(CpuUnary, WorksInPlaceOnAStridedViewAndTouchesNothingElse) {
  on_every_setup([] {
    for (const DType dtype : {DType::float32, DType::float16}) {
      const Array whole = filled({150, 301}, dtype, 1, 2);
      Values want = whole.values();
      for (std::size_t i = 0; i < want.size(); ++i) want[i] *= i % 301 % 2 == 1 ? -1 : 1;
      const Array odd_columns = whole.seen_as({150, 150}, {2, 301}, 1);
      backend().unary(Unary::negative, odd_columns, odd_columns);
      EXPECT_TRUE(agree(whole.values(), want));
    }
  });
}

/// Every pair of `values`, as two broadcast views.
std::pair<Array, Array> all_pairs(const Values& values, DType dtype) {
  const Array list = list_of(values, dtype);
  const Shape shape{values.size(), values.size()};
  return {list.seen_as(shape, {1, 0}), list.seen_as(shape, {0, 1})};
}

template <class Function>
Values zip(const Array& a, const Array& b, const Function& function) {
  Values result = a.values();
  const Values others = b.values();
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = static_cast<double>(function(result[i], others[i]));
  return result;
}

TEST(CpuBinary, AgreesWithPlainArithmeticOnSpecialValues) {
  struct Case {
    Binary kind;
    double (*reference)(double, double);
  };
  const Case cases[] = {
      {Binary::add, [](double a, double b) { return a + b; }},
      {Binary::subtract, [](double a, double b) { return a - b; }},
      {Binary::multiply, [](double a, double b) { return a * b; }},
      {Binary::divide, [](double a, double b) { return a / b; }},
      {Binary::maximum,
       [](double a, double b) { return std::isunordered(a, b) ? kNaN : std::max(a, b); }},
      {Binary::minimum,
       [](double a, double b) { return std::isunordered(a, b) ? kNaN : std::min(a, b); }},
      {Binary::power, pow},
      {Binary::relu_gradient, [](double a, double b) { return a > 0 ? b : 0; }},
  };
  for (const DType dtype : kFloatingDTypes) {
    const auto pairs = all_pairs(specials(), dtype);
    for (const Case& c : cases) {
      SCOPED_TRACE(to_string(dtype) + ", kind " + std::to_string(static_cast<int>(c.kind)));
      const Values want = list_of(zip(pairs.first, pairs.second, c.reference), dtype).values();
      on_every_target([&] {
        const Array out(pairs.first.shape, dtype);
        backend().binary(c.kind, pairs.first, pairs.second, out);
        EXPECT_TRUE(agree(out.values(), want, c.kind == Binary::power ? epsilon_of(dtype) : 0));
      });
    }
  }
}

TEST(CpuBinary, RaisesFloatsToPowersWithinAnUlpAndWithTheRightSign) {
  Values values = spread(40, -30, 30);
  values.insert(values.end(), {-0.0, -1, -3, 3, 7, 1e-40, 1.0001, 2e5, 16777215, -kInf});
  const auto pairs = all_pairs(values, DType::float32);
  const auto reference = [](double a, double b) { return static_cast<float>(std::pow(a, b)); };
  const Values want = zip(pairs.first, pairs.second, reference);
  on_every_target([&] {
    const Array out(pairs.first.shape, DType::float32);
    backend().binary(Binary::power, pairs.first, pairs.second, out);
    const Values got = out.values();
    EXPECT_TRUE(agree(got, want, epsilon_of(DType::float32)));
    for (std::size_t i = 0; i < got.size(); ++i)
      ASSERT_TRUE(std::isnan(want[i]) || std::signbit(got[i]) == std::signbit(want[i])) << i;
  });
}

TEST(CpuBinary, GivesTheActivationsGradients) {
  for (const DType dtype : kFloatingDTypes) {
    const Array x = list_of(arguments(), dtype), y = filled(x.shape, dtype, -1, 1, 1),
                g = filled(x.shape, dtype, -1, 1, 2);
    const Values sigmoid = zip(y, g, [](Long a, Long b) { return b * a * (1 - a); });
    const Values tanh = zip(y, g, [](Long a, Long b) { return b * (1 - a * a); });
    const Values silu = zip(x, g, [](Long a, Long b) { return b * silu_slope(a); });
    on_every_target([&] {
      const auto result = [&](Binary kind, const Array& a) {
        const Array out(x.shape, dtype);
        backend().binary(kind, a, g, out);
        return out.values();
      };
      EXPECT_TRUE(agree(result(Binary::sigmoid_gradient, y), sigmoid, 0, tolerance(dtype, 2)));
      EXPECT_TRUE(agree(result(Binary::tanh_gradient, y), tanh, 0, tolerance(dtype, 2)));
      EXPECT_TRUE(agree(result(Binary::silu_gradient, x), silu, 0, tolerance(dtype, 2)));
    });
  }
}

TEST(CpuBinary, DividesAsPythonDoesAndWrapsIntegers) {
  struct Case {
    Binary kind;
    DType dtype;
    Values a, b, want;
  };
  const double lowest = -2147483648.0;
  const Case cases[] = {
      {Binary::floor_divide,
       DType::int32,
       {7, -7, 7, -7, 5, lowest},
       {2, 2, -2, -2, 0, -1},
       {3, -4, -4, 3, 0, lowest}},
      {Binary::mod,
       DType::int32,
       {7, -7, 7, -7, 5, lowest},
       {3, 3, -3, -3, 0, -1},
       {1, 2, -2, -1, 0, 0}},
      {Binary::floor_divide,
       DType::float64,
       {7.5, -7.5, 1, 1, -1},
       {2, 2, 0.1, 0, kInf},
       {3, -4, 9, kInf, -1}},
      {Binary::mod,
       DType::float32,
       {7.5, -7.5, 7.5, 1, 4},
       {2, 2, -2, 0, -2},
       {1.5, 0.5, -0.5, kNaN, 0}},
      {Binary::power,
       DType::int64,
       {3, -2, 0, 2, -1, 1, 2},
       {4, 3, 0, -1, -3, -2, 64},
       {81, -8, 1, 0, -1, 1, 0}},
      {Binary::power, DType::float32, {-3, 0.5, kNaN}, {2, 2, 2}, {9, 0.25, kNaN}},
      {Binary::add, DType::int32, {2147483647}, {1}, {lowest}},
      {Binary::subtract, DType::uint8, {3}, {5}, {254}},
      {Binary::multiply, DType::uint8, {200}, {2}, {144}},
      {Binary::multiply, DType::int64, {3e9}, {-3}, {-9e9}},
      {Binary::maximum, DType::bool_, {0, 0, 1}, {0, 1, 1}, {0, 1, 1}},
      {Binary::minimum, DType::bool_, {0, 0, 1}, {0, 1, 1}, {0, 0, 1}},
  };
  on_every_target([&] {
    for (const Case& c : cases) {
      const Array out(Shape{c.a.size()}, c.dtype);
      backend().binary(c.kind, list_of(c.a, c.dtype), list_of(c.b, c.dtype), out);
      EXPECT_TRUE(agree(out.values(), c.want)) << "case " << &c - cases;
    }
  });
}

TEST(CpuBinary, FollowsAnyStrides) {
  for (const DType dtype : {DType::float32, DType::bfloat16}) {
    const Array pool = filled({240000}, dtype, -9, 9);
    for (const Shape& shape :
         {Shape{1, 1, 1}, Shape{5, 7, 3}, Shape{3, 11, 67}, Shape{3, 11, 3001}}) {
      const std::int64_t rows = shape[1], columns = shape[2];
      const Shape layouts[] = {row_major(shape),  column_major(shape),
                               {0, 0, 0},         {0, 0, 1},
                               {7, 1, 0},         {rows * (columns + 3), columns + 3, 1},
                               {0, -columns, -1}, {1, 0, 2}};
      for (std::size_t i = 0; i < std::size(layouts); ++i) {
        SCOPED_TRACE(to_string(shape) + " with strides " + to_string(layouts[i]));
        const Array a = pool.seen_as(shape, layouts[i], 100000),
                    b = pool.seen_as(shape, layouts[(i + 3) % 8], 90001);
        const Values want = list_of(zip(a, b, std::minus()), dtype).values();
        const Array out(shape, dtype);
        set_num_threads(3);
        backend().binary(Binary::subtract, a, b, out);
        set_num_threads(0);
        EXPECT_TRUE(agree(out.values(), want));
      }
    }
  }
}

TEST(CpuBinary, WritesAnOutputTooLargeForTheCache) {
  const std::int64_t count = (std::int64_t{1} << 22) + 5;
  const Array a = filled({count}, DType::float64, 0, 1), one({1}, DType::float64, {1});
  void* memory = backend().allocate(count * sizeof(double));
  const View out{memory, a.dtype, a.shape, a.strides};
  backend().binary(Binary::add, a, one.seen_as({count}, {0}), out);
  EXPECT_TRUE(std::equal(a.as<double>(), a.as<double>() + count, out.as<double>(),
                         [](double x, double y) { return x + 1 == y; }));
  backend().release(memory, count * sizeof(double));
}

TEST(CpuCompare, AgreesWithTheOperatorsAndSelectFollowsIt) {
  for (const DType dtype : kAllDTypes) {
    SCOPED_TRACE(to_string(dtype));
    const auto pairs = all_pairs({kNaN, -kInf, -3, -0.0, 0, 1, 2, 3, 100, 255, kInf}, dtype);
    const Array &a = pairs.first, &b = pairs.second;
    on_every_target([&] {
      const Array flags(a.shape, DType::bool_), chosen(a.shape, dtype);
      const auto result = [&](Comparison kind) {
        backend().compare(kind, a, b, flags);
        return flags.values();
      };
      EXPECT_TRUE(agree(result(Comparison::equal), zip(a, b, std::equal_to())));
      EXPECT_TRUE(agree(result(Comparison::not_equal), zip(a, b, std::not_equal_to())));
      EXPECT_TRUE(agree(result(Comparison::less_equal), zip(a, b, std::less_equal())));
      EXPECT_TRUE(agree(result(Comparison::less), zip(a, b, std::less())));
      backend().select(flags, a, b, chosen);
      EXPECT_TRUE(
          agree(chosen.values(), zip(a, b, [](double x, double y) { return x < y ? x : y; })));
    });
  }
}

}  // namespace
}  // namespace cornu::test
