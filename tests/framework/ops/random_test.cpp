#include <algorithm>
#include <cmath>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/random.h>

#include "samples.h"

namespace cornu::test {
namespace {

constexpr int kDraws = 100000;

/// Whether the share of `hits` is within five standard errors of `probability`.
::testing::AssertionResult has_share(const Tensor& hits, double probability) {
  const double error = std::sqrt(probability * (1 - probability) / hits.size());
  return is_close(mean(hits), Tensor(probability), 5 * error, 0);
}

double normal_below(double x) { return std::erfc(-x / std::sqrt(2)) / 2; }

TEST(Random, DrawsFromTheRightDistributions) {
  for (const DType dtype : {DType::float32, DType::float64, DType::float16}) {
    const Tensor flat = random::uniform({kDraws}, {-4, 4, dtype, 1});
    const Tensor bell = random::normal({kDraws}, {1, 2, dtype, 1});
    const Tensor cut = random::truncated_normal({kDraws}, {1, 2, dtype, 1});
    EXPECT_TRUE(flat.dtype() == dtype && bell.dtype() == dtype && cut.dtype() == dtype);
    for (const double z : {-3.0, -1.9, -1.0, 0.0, 0.5, 1.9, 3.0}) {
      const double cut_below = (normal_below(z) - normal_below(-2)) / (1 - 2 * normal_below(-2));
      EXPECT_TRUE(has_share(flat < z, (z + 4) / 8)) << z;
      EXPECT_TRUE(has_share(bell < 1 + 2 * z, normal_below(z))) << z;
      EXPECT_TRUE(has_share(cut < 1 + 2 * z, std::clamp(cut_below, 0.0, 1.0))) << z;
    }
  }
}

TEST(Random, UniformNeverReachesMaxval) {
  for (const DType dtype : kFloating) {
    const Tensor x = random::uniform({kDraws}, {100, 101, dtype, 1});
    EXPECT_GE(min(x).item(), 100) << dtype;
    EXPECT_LT(max(x).item(), 101) << dtype;
  }
  EXPECT_LT(max(random::uniform({kDraws}, {.minval = 1e6, .maxval = 1e6 + 1})).item(), 1e6 + 1);
}

TEST(Random, NeighboursAreIndependent) {
  const Tensor x = random::normal({kDraws}, {.seed = 1}) > 0;
  for (const int lag : {1, 2, 4, 16, 1024}) {
    EXPECT_TRUE(has_share(x[Slice{lag}] == x[Slice{0, -lag}], 0.5)) << lag;
  }
}

TEST(Random, RandintCoversItsRangeEvenly) {
  const Tensor x = random::randint({kDraws}, -2, 3, {.seed = 1});
  EXPECT_EQ(x.dtype(), DType::int32);
  for (int value = -3; value <= 3; ++value) {
    EXPECT_TRUE(has_share(x == value, std::abs(value) == 3 ? 0 : 0.2)) << value;
  }
  for (const int bits : {31, 40, 52}) {
    const std::int64_t limit = std::int64_t{1} << bits;
    const Tensor wide = random::randint({kDraws}, -limit, limit, {DType::int64, 1});
    EXPECT_TRUE(has_share(wide % 2 == 1, 0.5)) << bits;
    EXPECT_TRUE(has_share(wide >= limit / 2, 0.25)) << bits;
  }
  EXPECT_EQ(max(random::randint({kDraws}, 0, 256, {DType::uint8, 1})).item(), 255);
}

TEST(Random, CategoricalFollowsTheSoftmaxOfEachRow) {
  const Tensor shares({{0.1, 0.0, 0.9}, {0.5, 0.3, 0.2}});
  const Tensor x =
      random::categorical(cast(log(shares) + 100, DType::float32), kDraws, {.seed = 1});
  EXPECT_EQ(x.shape(), Shape({2, kDraws}));
  EXPECT_EQ(x.dtype(), DType::int32);
  for (int i = 0; i < 6; ++i) EXPECT_TRUE(has_share(x[i / 3] == i % 3, shares.at(i / 3, i % 3)));
  EXPECT_TRUE(has_share((x[0] == 2) & (x[1] == 0), 0.45));
  EXPECT_TRUE(is_same(random::categorical(zeros({0, 3}), 2, {.dtype = DType::int64}),
                      zeros({0, 2}, DType::int64)));
}

TEST(Random, ShuffleMakesEveryOrderEquallyLikely) {
  const SeedGenerator generator(1);
  Tensors orders;
  for (int i = 0; i < 1200; ++i) orders.push_back(random::shuffle(arange(3), {.seed = generator}));
  const Tensor codes = matmul(stack(orders), Tensor({100, 10, 1}));
  for (const int code : {12, 21, 102, 120, 201, 210})
    EXPECT_TRUE(has_share(codes == code, 1.0 / 6));

  const Tensor x = random::shuffle(counting({2, 50}), {.axis = -1, .seed = 1});
  EXPECT_TRUE(is_same(x[1], x[0] + 50));
  EXPECT_TRUE(is_same(flip(top_k(x[0], 50)[0]), arange(50)));
  EXPECT_EQ(random::shuffle(zeros({0, 2})).shape(), Shape({0, 2}));
}

using Draw = Tensor (*)(const Seed&);
const Draw kEveryOp[] = {
    [](const Seed& seed) { return random::uniform({kDraws}, {.seed = seed}); },
    [](const Seed& seed) { return random::normal({kDraws}, {.seed = seed}); },
    [](const Seed& seed) { return random::truncated_normal({kDraws}, {.seed = seed}); },
    [](const Seed& seed) { return random::randint({64}, 0, 9, {.seed = seed}); },
    [](const Seed& seed) {
      return random::categorical(zeros({2, 9}), 32, {.seed = seed});
    },
    [](const Seed& seed) { return random::shuffle(arange(64), {.seed = seed}); },
    [](const Seed& seed) { return random::dropout(ones({kDraws}), 0.5, {.seed = seed}); },
};

TEST(Seeds, AnIntegerRepeatsAndAGeneratorMovesOn) {
  for (const Draw draw : kEveryOp) {
    EXPECT_TRUE(is_same(draw(1), draw(1)));
    EXPECT_FALSE(is_same(draw(1), draw(2)));
    EXPECT_FALSE(is_same(draw(1), draw((std::int64_t{1} << 32) + 1)));
    const SeedGenerator a(1), b(1);
    const Tensor first = draw(a), second = draw(a);
    EXPECT_FALSE(is_same(first, second));
    EXPECT_TRUE(is_same(draw(b), first));
    EXPECT_TRUE(is_same(draw(b), second));
  }
}

TEST(Seeds, TheGlobalOneGovernsTheRest) {
  for (const Draw draw : kEveryOp) {
    set_random_seed(5);
    const Tensor first = draw({}), second = draw(SeedGenerator()), fixed = draw(1);
    EXPECT_FALSE(is_same(first, draw({})));
    set_random_seed(5);
    EXPECT_TRUE(is_same(draw({}), first));
    EXPECT_TRUE(is_same(draw(SeedGenerator()), second));
    set_random_seed(6);
    EXPECT_FALSE(is_same(draw({}), first));
    EXPECT_TRUE(is_same(draw(1), fixed));
  }
}

TEST(Seeds, GiveTheSameBitsOnAnyNumberOfThreads) {
  for (const Draw draw : kEveryOp) {
    set_num_threads(1);
    const Tensor alone = draw(1);
    set_num_threads(3);
    EXPECT_TRUE(is_same(draw(1), alone));
  }
  set_num_threads(0);
}

TEST(Dropout, DrawsOneMaskWhateverThePathDTypeAndLayout) {
  for (const std::optional<Shape>& noise_shape :
       std::initializer_list<std::optional<Shape>>{{}, Shape{kAnySize, 1, 37}, Shape{kAnySize}}) {
    const auto drop = [&](const Tensor& x) { return random::dropout(x, 0.75, {noise_shape, 1}); };
    const Tensor factors = drop(ones({5, 3, 37}));
    EXPECT_TRUE(is_same(factors, where(factors != 0, 4.F, 0.F)));
    const auto check = [&] {
      for (const DType dtype : kFloating) {
        for (const Tensor& x : layouts_of(noise({5, 3, 37}, 1, dtype))) {
          const auto [y, gradients] = value_and_grad([&] { return drop(x); }, x);
          EXPECT_TRUE(is_same(y, x * cast(factors, dtype))) << dtype << x.strides();
          EXPECT_TRUE(is_same(gradients[0], cast(factors, dtype))) << dtype << x.strides();
        }
      }
    };
    check();
    const internal::CompositionScope scope;
    check();
  }
}

TEST(Dropout, ZeroesEvenInfiniteValuesAndTakesAnyShape) {
  const auto check = [] {
    const Tensor y = random::dropout(full({kDraws}, kInf), 0.3, {.seed = 1});
    EXPECT_TRUE(has_share(y == 0, 0.3));
    EXPECT_TRUE(is_same(random::dropout(Tensor(2.F), 1), Tensor(0.F)));
    EXPECT_EQ(random::dropout(zeros({0, 2}), 0.5).shape(), Shape({0, 2}));
  };
  check();
  const internal::CompositionScope scope;
  check();
}

TEST(Random, RefusesBadArguments) {
  EXPECT_THROW(random::uniform({2}, {.dtype = DType::int32}), DTypeError);
  EXPECT_THROW(random::randint({2}, 0, 2, {.dtype = DType::float32}), DTypeError);
  EXPECT_TRUE(throws<ValueError>([] { random::randint({2}, 3, 3); }, {"maxval", "3"}));
  EXPECT_THROW(random::randint({2}, 0, 300, {.dtype = DType::uint8}), ValueError);
  EXPECT_THROW(random::randint({2}, 0, INT64_MAX, {.dtype = DType::int64}), ValueError);
  EXPECT_THROW(random::normal({-1}), ValueError);
  EXPECT_TRUE(throws<ShapeError>([] { random::categorical(zeros({3}), 1); }, {"(3,)"}));
  EXPECT_THROW(random::categorical(zeros({1, 0}), 1), ValueError);
  EXPECT_THROW(random::categorical(zeros({1, 2}), -1), ValueError);
  EXPECT_TRUE(throws<ValueError>([] { random::dropout(ones({2}), 1.5); }, {"rate", "1.5"}));
  EXPECT_THROW(random::dropout(ones({2}), 0.5, {.noise_shape = Shape{3, 2}}), ShapeError);
}

}  // namespace
}  // namespace cornu::test
