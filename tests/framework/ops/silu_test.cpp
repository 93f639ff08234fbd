// What SiLU promises beyond the checks in unary_test.cpp.

#include <cmath>

#include "samples.h"

namespace cornu::test {
namespace {

Tensor slope_formula(const Tensor& input) {
  const Tensor x = cast(input, DType::float64), s = 1 / (1 + exp(-x));
  return s * (1 + x * (1 - s));
}

Tensor slope_of_silu(const Tensor& x) {
  return grad([&] { return silu(x); }, x)[0];
}

TEST(Silu, IsExactAtPlusAndMinusAThousand) {
  for (const DType dtype : kFloating) {
    SCOPED_TRACE(to_string(dtype));
    const Tensor x = cast(Tensor({-1000, 1000}), dtype);
    EXPECT_TRUE(is_close(silu(x), Tensor({0, 1000}), 1e-6, 0));
    EXPECT_TRUE(is_close(slope_of_silu(x), Tensor({0, 1}), 1e-6, 0));
    EXPECT_TRUE(is_close(grad([&] { return slope_of_silu(x); }, x)[0], zeros({2}), 1e-6, 0));
    silu_inplace(x);
    EXPECT_TRUE(is_close(x, Tensor({0, 1000}), 1e-6, 0));
  }
}

TEST(Silu, IsExactEverywhereBetween) {
  const Tensor x = concatenate({linspace(-1000, 1000, 20001), linspace(-20, 20, 20001)});
  const Tensor exact = cast(x, DType::float64);
  EXPECT_TRUE(is_close(silu(x), exact / (1 + exp(-exact)), 1e-7, 1e-6));
  EXPECT_TRUE(is_close(slope_of_silu(x), slope_formula(x), 1e-6, 0));
}

TEST(Silu, HasTheRightGradientInEveryDTypeAndLayout) {
  for (const DType dtype : kFloating) {
    for (const Shape& shape : {Shape{3, 37}, Shape{}, Shape{0, 2}}) {
      for (const Tensor& x : layouts_of(noise(shape, 1, dtype) * 3)) {
        const Tensor got = slope_of_silu(x);
        EXPECT_EQ(got.dtype(), dtype);
        EXPECT_TRUE(is_close(got, slope_formula(x), tolerance_of(dtype), 0)) << dtype;
      }
    }
  }
}

TEST(Silu, KeepsOnlyItsInputForTheBackwardPass) {
  const Tensor x = ones({1 << 18});
  const std::size_t before = memory_usage().in_use;
  grad(
      [&] {
        Tensor total = sum(silu(x));
        EXPECT_LT(memory_usage().in_use - before, x.size() * sizeof(float) / 8);
        return total;
      },
      x);
}

TEST(SiluInPlace, OverwritesTheElementsOfAViewAndNoOthers) {
  for (const DType dtype : kFloating) {
    for (const Shape& shape : {Shape{3, 37}, Shape{}, Shape{0, 2}}) {
      for (const Tensor& x : layouts_of(noise(shape, 1, dtype))) {
        const Tensor want = silu(x);
        silu_inplace(x);
        EXPECT_TRUE(is_same(x, want)) << dtype << x.strides();
      }
    }
  }
  const Tensor base = ones({2, 2});
  silu_inplace(base[{kAll, 1}]);
  EXPECT_TRUE(is_close(base, Tensor({{1.0, 0.7310586}, {1.0, 0.7310586}})));
}

TEST(SiluInPlace, RefusesWhatItCannotOverwrite) {
  EXPECT_TRUE(throws<DTypeError>([] { silu_inplace(Tensor({1, 2})); }, {"int32"}));
  const Tensor base = ones({1});
  EXPECT_THROW(silu_inplace(broadcast_to(base, {3})), ValueError);
  EXPECT_EQ(base.item(), 1);
}

TEST(SiluInPlace, CanBeDifferentiatedTwice) {
  const Tensor x = noise({2, 3}, 1, DType::float64);
  const auto function = [&] {
    const Tensor h = x * 2;
    const Tensor earlier = h + 1;
    silu_inplace(h);
    silu_inplace(h);
    return h * earlier;
  };
  EXPECT_TRUE(is_close(function(), silu(silu(x * 2)) * (x * 2 + 1)));
  EXPECT_TRUE(has_right_gradients(function, x));
  EXPECT_TRUE(has_right_gradients([&] { return grad(function, x)[0]; }, x));
}

TEST(SiluInPlace, DifferentiatesWithRespectToTheValuesThatASourceHad) {
  const Tensor x = noise({5}, 1), want = slope_formula(x);
  const auto function = [&] {
    silu_inplace(x);
    return x * 1;
  };
  EXPECT_TRUE(is_close(grad(function, x)[0], want));
}

TEST(SiluInPlace, GivesTheRightGradientOrNoneWhereValuesAreShared) {
  const Tensor x = noise({2, 3}, 1, DType::float64);
  const std::function<Tensor()> functions[] = {
      [&] {  // The gradient of exp needs the values that are overwritten.
        Tensor h = exp(x);
        silu_inplace(h);
        return h;
      },
      [&] {  // Written through a view, read through its base.
        Tensor h = x * 2;
        silu_inplace(h[0]);
        return h;
      },
      [&] {  // The other way round.
        const Tensor h = x * 2;
        Tensor row = h[0];
        silu_inplace(h);
        return row;
      },
  };
  for (const auto& function : functions) {
    try {
      EXPECT_TRUE(has_right_gradients(function, x));
    } catch (const StateError& error) {
      EXPECT_TRUE(mentions(error.what(), {"overwritten", "clone()"}));
    }
  }
}

}  // namespace
}  // namespace cornu::test
