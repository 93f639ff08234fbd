#include <algorithm>
#include <cmath>

#include "samples.h"

namespace cornu::test {
namespace {

struct Binary {
  const char* name;
  Tensor (*op)(const Operand&, const Operand&);
  double (*formula)(double, double);
  enum class Result { promoted, floating, boolean } result = Result::promoted;
};

using Result = Binary::Result;

const Binary kBinary[] = {
    {"add", operator+, [](double a, double b) { return a + b; }},
    {"subtract", operator-, [](double a, double b) { return a - b; }},
    {"multiply", operator*, [](double a, double b) { return a * b; }},
    {"divide", operator/, [](double a, double b) { return a / b; }, Result::floating},
    {"divide_no_nan", divide_no_nan, [](double a, double b) { return a / b; }, Result::floating},
    {"floor_divide", floor_divide, [](double a, double b) { return std::floor(a / b); }},
    {"mod", operator%, [](double a, double b) { return a - b * std::floor(a / b); }},
    {"power", power, std::pow},
    {"maximum", maximum, std::fmax},
    {"minimum", minimum, std::fmin},
    {"equal", operator==, [](double a, double b) -> double { return a == b; }, Result::boolean},
    {"not_equal", operator!=, [](double a, double b) -> double { return a != b; }, Result::boolean},
    {"less", operator<, [](double a, double b) -> double { return a < b; }, Result::boolean},
    {"less_equal", operator<=, [](double a, double b) -> double { return a <= b; },
     Result::boolean},
    {"greater", operator>, [](double a, double b) -> double { return a > b; }, Result::boolean},
    {"greater_equal", operator>=, [](double a, double b) -> double { return a >= b; },
     Result::boolean},
};

class BinaryOp : public ::testing::TestWithParam<Binary> {
 protected:
  static DType result_for(DType dtype) {
    if (GetParam().result == Result::boolean) return DType::bool_;
    return GetParam().result == Result::floating && !is_floating(dtype) ? DType::float32 : dtype;
  }
  /// Checks a column against a row, in every layout, and against each of its values as a number.
  static void check_table(const std::vector<double>& column, const std::vector<double>& row,
                          DType dtype) {
    SCOPED_TRACE(to_string(dtype));
    std::vector<double> values;
    for (const double a : column) {
      for (const double b : row) values.push_back(GetParam().formula(a, b));
    }
    const Tensor want = cast(Tensor(values, {column.size(), row.size()}), result_for(dtype));
    const Tensor a = cast(Tensor(column, {column.size(), 1}), dtype), b = cast(Tensor(row), dtype);
    const auto check = [](const Tensor& got, const Tensor& expected) {
      EXPECT_EQ(got.dtype(), expected.dtype());
      EXPECT_TRUE(is_close(got, expected, 0, tolerance_of(got.dtype())));
    };
    check(GetParam().op(a, b), want);
    for (const Tensor& left : layouts_of(broadcast_to(a, want.shape()))) {
      for (const Tensor& right : layouts_of(broadcast_to(b, want.shape()))) {
        check(GetParam().op(left, right), want);
      }
    }
    check(GetParam().op(a, static_cast<int>(row[0])), want[{kAll, Slice{0, 1}}]);
    check(GetParam().op(static_cast<int>(column[0]), b), want[0]);
    check(GetParam().op(a[{0, 0}], b[0]), want[{0, 0}]);
    check(GetParam().op(a, b[Slice{0, 0}]), want[{kAll, Slice{0, 0}}]);
  }
};

TEST_P(BinaryOp, FollowsItsFormulaInEveryDTypeAndLayout) {
  for (const DType dtype : kFloating)
    check_table({-7, -2, 0.5, 2, 5.25}, {2, -2, 0.5, -1.5}, dtype);
  for (const DType dtype : {DType::int32, DType::int64}) {
    check_table({-7, -2, -1, 1, 3, 6}, {2, -2, 3, -1}, dtype);
  }
  check_table({3, 5, 6}, {2, 3, 1}, DType::uint8);
}

TEST_P(BinaryOp, NamesShapesThatDoNotBroadcast) {
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        GetParam().op(ones({2, 3}), ones({4, 1, 2}));
      },
      {"(2, 3)", "(4, 1, 2)"}));
}

TEST_P(BinaryOp, HasRightFirstAndSecondDerivatives) {
  const Tensor a = abs(noise({2, 1, 3}, 1, DType::float64)) + 0.5;
  const Tensor b({{0.9}, {-1.3}});
  const auto function = [&] { return cast(GetParam().op(a, b), DType::float64); };
  EXPECT_TRUE(has_right_gradients(function, {a, b}));
  for (const Tensor& source : {a, b}) {
    EXPECT_TRUE(has_right_gradients([&] { return grad(function, source)[0]; }, {a, b}));
  }
}

INSTANTIATE_TEST_SUITE_P(All, BinaryOp, ::testing::ValuesIn(kBinary),
                         [](const auto& entry) { return std::string(entry.param.name); });

TEST(Promotion, FollowsKeras) {
  // Keras's result_type with 64-bit types on, as positions in kDTypes.
  const char* const table[] = {"01000000", "11111111", "01202222", "01033333",
                               "01234544", "01235555", "01234566", "01234567"};
  for (int i = 0; i < 8; ++i) {
    for (int j = 0; j < 8; ++j) {
      const Tensor a = ones({2}, kDTypes[i]), b = zeros({}, kDTypes[j]);
      const Tensor want = ones({2}, kDTypes[table[i][j] - '0']);
      SCOPED_TRACE(to_string(a.dtype()) + " and " + to_string(b.dtype()));
      EXPECT_TRUE(is_same(a + b, want));
      EXPECT_TRUE(is_same(maximum(a, b), want));
      EXPECT_TRUE(is_same(where(a > b, a, b), want));
      EXPECT_TRUE(is_same(stack({a[0], b + a[0]}), want));
    }
  }
}

TEST(Promotion, LetsANumberTakeTheTensorsDTypeWhereItsKindAllows) {
  for (const DType dtype : kDTypes) {
    const Tensor x = ones({1}, dtype);
    EXPECT_TRUE(is_same(x * 0.5, full({1}, 0.5, is_floating(dtype) ? dtype : DType::float32)));
    EXPECT_TRUE(is_same(2LL * x, full({1}, 2, dtype == DType::bool_ ? DType::int32 : dtype)));
    EXPECT_TRUE(is_same(x * true, x));
  }
  EXPECT_TRUE(is_same(add(1, 2.5), Tensor(3.5F)));
  EXPECT_TRUE(is_same(add(1, 2), Tensor(3)));
}

TEST(Promotion, LosesNoDigitsOfANumber) {
  EXPECT_EQ((Tensor(1.0) * 0.1).item(), 0.1);
  constexpr std::int64_t kLarge = (std::int64_t{1} << 60) + 1;
  EXPECT_EQ((Tensor(std::int64_t{1}) + kLarge).item<std::int64_t>(), kLarge + 1);
  EXPECT_FALSE((Tensor(kLarge) == kLarge - 1).item<bool>());
}

TEST(Promotion, ComparesWithANumberThatTheDTypeCannotHold) {
  const Tensor bytes = cast(Tensor({0, 44, 255}), DType::uint8);
  EXPECT_TRUE(is_same(bytes < 300, Tensor({true, true, true})));
  EXPECT_TRUE(is_same(bytes == -1, Tensor({false, false, false})));
  EXPECT_FALSE((Tensor(1) == (std::int64_t{1} << 32) + 1).item<bool>());
}

TEST(Arithmetic, HasAnAnswerForZeroDivisorsAndOverflow) {
  EXPECT_TRUE(is_same(Tensor({1.F, -1.F, 0.F}) / 0, Tensor({kInf, -kInf, kNaN})));
  EXPECT_TRUE(is_same(floor_divide(Tensor({5}), 0), Tensor({0})));
  EXPECT_TRUE(is_same(Tensor({5}) % 0, Tensor({0})));
  const Tensor lowest(std::numeric_limits<int>::min());
  EXPECT_TRUE(is_same(floor_divide(lowest, -1), lowest));
  EXPECT_TRUE(is_same(lowest % -1, Tensor(0)));

  const Tensor a({1.F, 6.F}), b({0.F, 2.F});
  const auto [y, gradients] = value_and_grad([&] { return divide_no_nan(a, b); }, {a, b});
  EXPECT_TRUE(is_same(y, Tensor({0.F, 3.F})));
  EXPECT_TRUE(is_same(gradients[0], Tensor({0.F, 0.5F})));
  EXPECT_TRUE(is_same(gradients[1], Tensor({0.F, -1.5F})));
}

TEST(Arithmetic, GivesPowerFiniteGradientsAtZeroAndBelow) {
  const Tensor base({0.F, 0.F, -2.F}), exponent({2.F, 0.F, 3.F});
  const Tensors gradients = grad([&] { return power(base, exponent); }, {base, exponent});
  EXPECT_TRUE(is_close(gradients[0], Tensor({0.F, 0.F, 12.F})));
  EXPECT_EQ(gradients[1].at(0), 0);
}

TEST(Arithmetic, LetsNaNWinAndTiesShareTheGradient) {
  const Tensor a({kNaN, 1.F}), b({1.F, kNaN});
  EXPECT_TRUE(is_same(maximum(a, b) + minimum(a, b), Tensor({kNaN, kNaN})));
  EXPECT_FALSE(any((a == b) | (a < b) | (a <= b) | (a > b) | (a >= b)).item<bool>());
  const Tensor x({0.F, 1.F, 2.F});
  EXPECT_TRUE(is_same(grad([&] { return maximum(x, 1); }, x)[0], Tensor({0.F, 0.5F, 1.F})));
  EXPECT_TRUE(is_same(grad([&] { return minimum(1, x); }, x)[0], Tensor({1.F, 0.5F, 0.F})));
}

TEST(Arithmetic, CompoundAssignmentLeavesOtherNamesAlone) {
  const Tensor original({6.F});
  Tensor x = original;
  (((x += 2) -= 4) *= 3) /= 6;
  EXPECT_EQ(x.item(), 2);
  EXPECT_EQ(original.item(), 6);
}

TEST(Clip, PassesTheGradientOnTheBoundsToo) {
  const Tensor x({-2.F, -1.F, 0.F, 1.F, 2.F});
  const auto [y, gradients] = value_and_grad([&] { return clip(x, -1, 1); }, x);
  EXPECT_TRUE(is_same(y, Tensor({-1.F, -1.F, 0.F, 1.F, 1.F})));
  EXPECT_TRUE(is_same(gradients[0], Tensor({0.F, 1.F, 1.F, 1.F, 0.F})));
  EXPECT_TRUE(is_same(clip(Tensor({1, 5}), Tensor({{2}, {0}}), 4), Tensor({{2, 4}, {1, 4}})));
  EXPECT_TRUE(is_same(clip(Tensor(kNaN), 0, 1), Tensor(kNaN)));
  EXPECT_TRUE(is_same(clip(Tensor(0.F), 2, 1), Tensor(1.F)));  // As in NumPy.
}

TEST(Logic, TakesAnythingButZeroForTrue) {
  const Tensor a({0.F, 0.F, 0.5F, kNaN}), b({0, -3, 0, 256});
  EXPECT_TRUE(is_same(a & b, Tensor({false, false, false, true})));
  EXPECT_TRUE(is_same(a | b, Tensor({false, true, true, true})));
  EXPECT_TRUE(is_same(a ^ b, Tensor({false, true, true, false})));
  EXPECT_TRUE(is_same(~a, Tensor({true, true, false, false})));
  EXPECT_TRUE(is_same(where(a, b, 7), Tensor({7, 7, 0, 256})));
}

TEST(Where, BroadcastsAllThreeAndIgnoresTheOtherBranch) {
  const Tensor condition({{true}, {false}}), x({1.F, kNaN});
  EXPECT_TRUE(is_same(where(condition, 2, x), Tensor({{2.F, 2.F}, {1.F, kNaN}})));
  EXPECT_TRUE(is_same(where(condition, 1, 0.5), Tensor({{1.F}, {0.5F}})));
  EXPECT_TRUE(throws<ShapeError>([&] { where(ones({3}), x, 0); }, {"(3,)", "(2,)"}));
}

TEST(Ops, RefuseAnUndefinedTensor) {
  EXPECT_THROW(add(Tensor(), 1), Error);
  EXPECT_THROW(exp(Tensor()), Error);
  EXPECT_THROW(concatenate({ones({1}), Tensor()}), Error);
}

}  // namespace
}  // namespace cornu::test
