#include <cmath>

#include <cornu/framework/ops.h>
#include <cornu/layers/input.h>
#include <cornu/layers/noise/noise.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

Tensor trained(const Layer& layer, const Tensor& x) { return layer(x, {.training = true}); }

TEST(NoiseLayers, ActInTrainingOnlyKeepMasksAndFollowTheirSeeds) {
  const Tensor mask({{true, false, true}, {true, true, false}});
  const Tensor x = noise({2, 3, 16}, 1).with_mask(mask);
  for (const AnyLayer& layer :
       std::vector<AnyLayer>{GaussianNoise(0.5, {.seed = 1}), GaussianDropout(0.5, {.seed = 1}),
                             AlphaDropout(0.5, {.seed = 1}), SpatialDropout1D(0.5, {.seed = 1})}) {
    SCOPED_TRACE(layer->name());
    EXPECT_TRUE(is_same((*layer)(x), x));
    const Tensor first = trained(*layer, x);
    EXPECT_TRUE(is_same(first.mask(), mask));
    EXPECT_FALSE(is_close(trained(*layer, x), first));
    EXPECT_TRUE(is_same(trained(*AnyLayer::from_config(layer.to_config()), x), first));

    Config config = layer.to_config(), options = layer->get_config();
    options.set("dtype", "float64");
    config.set("config", options);
    const Tensor wide = cast(x, DType::float64);
    EXPECT_TRUE(
        has_right_gradients([&] { return trained(*AnyLayer::from_config(config), wide); }, wide));
  }
}

// With 40,000 values, the tolerances are about five standard errors.
TEST(NoiseLayers, HaveTheMomentsOfTheirFormulas) {
  const Tensor twos = full({200, 200}, 2);
  const Tensor added = trained(GaussianNoise(1.5, {.seed = 1}), twos);
  EXPECT_NEAR(mean(added).item(), 2, 0.04);
  EXPECT_NEAR(stddev(added).item(), 1.5, 0.03);
  const Tensor scaled = trained(GaussianDropout(0.2, {.seed = 2}), twos);
  EXPECT_NEAR(mean(scaled).item(), 2, 0.03);
  EXPECT_NEAR(stddev(scaled).item(), 2 * std::sqrt(0.2 / 0.8), 0.02);
  const Tensor kept = trained(AlphaDropout(0.3, {.seed = 3}), noise({200, 200}, 4));
  EXPECT_NEAR(mean(kept).item(), 0, 0.03);
  EXPECT_NEAR(stddev(kept).item(), 1, 0.02);
}

TEST(AlphaDropout, SharesItsMaskAsNoiseShapeSays) {
  const Tensor y =
      trained(AlphaDropout(0.5, {.noise_shape = {kAnySize, 1}, .seed = 1}), ones({32, 3}));
  EXPECT_TRUE(is_same(min(y, 1), max(y, 1)));
  EXPECT_NEAR(min(y).item(), -0.779194, 1e-5);
  EXPECT_NEAR(max(y).item(), 1.665599, 1e-5);
}

TEST(SpatialDropout, DropsWholeChannels) {
  const auto expect_constant_over = [](const Layer& layer, const Shape& shape, const Axes& axes) {
    const Tensor y = trained(layer, ones(shape)), low = min(y, axes);
    EXPECT_TRUE(is_same(low, max(y, axes))) << layer.name();
    EXPECT_TRUE(all((low == 0) | (low == 2)).item<bool>());
    for (const int axis : {0, 1}) EXPECT_FALSE(is_same(min(low, axis), max(low, axis)));
  };
  expect_constant_over(SpatialDropout1D(0.5, {.seed = 1}), {6, 3, 8}, 1);
  expect_constant_over(SpatialDropout2D(0.5, {.seed = 1}), {6, 3, 2, 8}, {1, 2});
  expect_constant_over(SpatialDropout3D(0.5, {.data_format = "channels_first", .seed = 1}).clone(),
                       {6, 8, 3, 2, 2}, {2, 3, 4});
}

TEST(SpatialDropout, WritesNoKeyThatKerasRefuses) {
  const SpatialDropout1D layer(0.5, {.trainable = false});
  EXPECT_EQ(layer.get_config().keys(), (std::vector<std::string>{"name", "dtype", "rate", "seed"}));
  EXPECT_FALSE(layer.clone().trainable());
}

TEST(NoiseLayers, RefuseBadOptionsAndShapes) {
  EXPECT_TRUE(throws<ValueError>([] { GaussianNoise(-1); }, {"stddev", "-1"}));
  EXPECT_TRUE(throws<ValueError>([] { GaussianDropout(1); }, {"rate", "less than 1"}));
  EXPECT_TRUE(throws<ValueError>([] { AlphaDropout(0.1, {.noise_shape = {0}}); }, {"noise_shape"}));
  EXPECT_TRUE(
      throws<ValueError>([] { SpatialDropout2D(0.1, {.data_format = "x"}); }, {"data_format"}));
  EXPECT_TRUE(throws<ShapeError>([] { SpatialDropout2D(0.1)(Input({4, 3})); }, {"rank 4"}));
}

}  // namespace
}  // namespace cornu::test
