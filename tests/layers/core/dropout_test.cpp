#include <cmath>

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

Tensor train(const Layer& layer, const Tensor& x) { return layer(x, {.training = true}); }

Tensor next_mask(const Layer& layer) { return train(layer, ones({100, 100})) != 0; }

/// Independent masks of rate 0.5 agree in half of their places, give or take 0.005.
bool independent(const Tensor& a, const Tensor& b) {
  return std::abs(mean(a == b).item() - 0.5) < 0.025;
}

class DropoutLayer : public ::testing::Test {
  void SetUp() override { set_random_seed(1); }
};

TEST_F(DropoutLayer, KeepsTheRightShareAndScalesItToKeepTheMean) {
  for (const double rate : {0.01, 0.2, 0.5, 0.9}) {
    const Tensor x = 3 + noise({400, 500}, 1) / 10;
    const Tensor y = train(Dropout(rate), x);
    const double deviation = std::sqrt(rate * (1 - rate) / 200000);
    EXPECT_NEAR(mean(y != 0).item(), 1 - rate, 5 * deviation);
    EXPECT_NEAR(mean(y).item(), mean(x).item(), 5 * deviation * 3 / (1 - rate));
    EXPECT_TRUE(is_close(y, where(y != 0, x / (1 - rate), 0))) << rate;
  }
}

TEST_F(DropoutLayer, IsTheIdentityInInferenceAndAtRateZero) {
  const Tensor x = noise({4, 5}, 1);
  EXPECT_TRUE(is_same(Dropout(0.5)(x), x));
  EXPECT_TRUE(is_same(Dropout(1)(x, {.training = false}), x));
  EXPECT_TRUE(is_same(train(Dropout(0), x), x));
}

TEST_F(DropoutLayer, DropsEverythingAtRateOne) {
  const Tensor x = noise({4, 5}, 1);
  const auto [y, gradients] = value_and_grad([&] { return train(Dropout(1), x); }, x);
  EXPECT_TRUE(is_same(y, zeros_like(x)));
  EXPECT_TRUE(is_same(gradients[0], zeros_like(x)));
}

TEST_F(DropoutLayer, UsesEachCallsOwnMaskBackward) {
  const Dropout layer(0.3);
  const Tensor a = ones({30, 7}), b = ones({30, 7});
  Tensor first, second;
  const Tensors gradients = grad(
      [&] {
        first = train(layer, a);
        second = train(layer, b);
        return first + second;
      },
      {a, b});
  EXPECT_FALSE(is_same(first, second));
  EXPECT_TRUE(is_same(gradients[0], first));
  EXPECT_TRUE(is_same(gradients[1], second));
}

TEST_F(DropoutLayer, DrawsNewMasksForEachCallCopyAndLayer) {
  const Dropout layer(0.5);
  const AnyLayer copy = layer;
  const Tensor first = next_mask(layer);
  EXPECT_TRUE(independent(first, next_mask(*copy)));
  EXPECT_TRUE(independent(first, next_mask(layer)));
  EXPECT_TRUE(independent(first, next_mask(Dropout(0.5))));
  EXPECT_TRUE(independent(first, next_mask(layer.clone())));
}

TEST_F(DropoutLayer, DrawsTheSameSeriesFromTheSameSeed) {
  const Dropout a(0.5, {.seed = 3}), b(0.5, {.seed = 3});
  const Tensor first = next_mask(a), second = next_mask(a);
  EXPECT_TRUE(independent(first, second));
  // Neither inference nor a symbolic call uses up a mask.
  b(ones({100, 100}));
  train(b, Input({100}));
  EXPECT_TRUE(is_same(next_mask(b), first));
  EXPECT_TRUE(is_same(next_mask(b), second));
  const Tensor neighbour = next_mask(Dropout(0.5, {.seed = 4}));
  EXPECT_TRUE(independent(neighbour, first) && independent(neighbour, second));
}

TEST_F(DropoutLayer, FollowsTheGlobalSeed) {
  const Tensor first = next_mask(Dropout(0.5));
  set_random_seed(1);
  EXPECT_TRUE(is_same(next_mask(Dropout(0.5)), first));
}

TEST_F(DropoutLayer, SharesTheMaskAlongAxesOfSizeOneInNoiseShape) {
  const Dropout layer(0.5, {.noise_shape = Shape{kAnySize, 1, kAnySize}});
  const Tensor y = train(layer, ones({200, 6, 100}));
  EXPECT_TRUE(is_same(min(y, 1), max(y, 1)));
  EXPECT_TRUE(independent(y[{Slice{.stop = 100}, 0}], y[{Slice{.start = 100}, 0}]));
}

TEST_F(DropoutLayer, RefusesBadOptions) {
  for (const double rate : {-0.1, 1.5, std::nan("")}) {
    EXPECT_TRUE(throws<ValueError>([&] { return Dropout(rate); }, {"rate", "between 0 and 1"}));
  }
  EXPECT_TRUE(throws<ValueError>(
      [] {
        return Dropout(0.5, {.noise_shape = Shape{2, 0}});
      },
      {"noise_shape"}));
  const Dropout layer(0.5, {.noise_shape = Shape{2, 5}, .name = "drop"});
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        train(layer, ones({2, 3}));
      },
      {"Dropout \"drop\"", "noise_shape", "(2, 5)", "(2, 3)"}));
}

}  // namespace
}  // namespace cornu::test
