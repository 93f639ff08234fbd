#include <cornu/layers/activations/activation_layers.h>

#include <cmath>

#include <cornu/framework/ops.h>
#include <cornu/layers/input.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

TEST(ActivationLayers, FollowTheirFormulas) {
  const Tensor x({{-2.0F, 0.0F, 0.5F, 1.0F, 7.0F}});
  const auto check = [&](const Layer& layer, std::initializer_list<double> want) {
    EXPECT_TRUE(is_close(layer(x)[0], Tensor(want))) << to_string(layer.get_config());
  };
  check(ReLU(), {0, 0, 0.5, 1, 7});
  check(ReLU({.max_value = 6}), {0, 0, 0.5, 1, 6});
  check(ReLU({.negative_slope = 0.1}), {-0.2, 0, 0.5, 1, 7});
  check(ReLU({.max_value = 2, .negative_slope = 0.1, .threshold = 0.5}), {-0.25, -0.05, 0, 1, 2});
  check(ThresholdedReLU(), {0, 0, 0, 0, 7});
  check(LeakyReLU(), {-0.6, 0, 0.5, 1, 7});
  check(ELU(2), {2 * std::expm1(-2.0), 0, 0.5, 1, 7});
  check(PReLU({.alpha_initializer = "ones"}), {-2, 0, 0.5, 1, 7});
  EXPECT_TRUE(throws<ValueError>([] { ReLU({.max_value = -1}); }, {"max_value"}));
  EXPECT_TRUE(throws<ValueError>([] { LeakyReLU(-0.1); }, {"negative_slope"}));
}

TEST(ActivationLayers, ReadKeras2sOptionsAndWriteKeras3s) {
  const auto resaved = [](const char* class_name, const char* key) {
    const Config options = Config::map({{key, 0.25}});
    return AnyLayer::from_config(Config::map({{"class_name", class_name}, {"config", options}}))
        .to_config();
  };
  const Config thresholded = resaved("ThresholdedReLU", "theta");
  EXPECT_EQ(thresholded.at("class_name").as_string(), "ReLU");
  EXPECT_EQ(thresholded.at("config").at("threshold").as_double(), 0.25);
  EXPECT_EQ(resaved("LeakyReLU", "alpha").at("config").at("negative_slope").as_double(), 0.25);
}

TEST(PReLU, NeedsSizesOnlyWhereItsSlopesDiffer) {
  const PReLU layer({.shared_axes = 1});
  layer(Input({kAnySize, 3}));
  EXPECT_EQ(layer.alpha().shape(), (Shape{1, 3}));
  EXPECT_TRUE(throws<ShapeError>([&] { layer(ones({1, 2, 4})); }, {"built for the size 3"}));
  EXPECT_TRUE(throws<ShapeError>([] { PReLU()(Input({kAnySize, 3})); }, {"axis 1"}));
}

TEST(Softmax, NormalizesOverSeveralAxesAndLeavesOutWhatIsMasked) {
  const Tensor x = log(Tensor({{{1.0F, 3.0F}, {2.0F, 2.0F}}}));
  EXPECT_TRUE(is_close(Softmax({.axis = {1, 2}})(x), exp(x) / 8));
  const Tensor first({{true, false}});
  EXPECT_TRUE(is_close(Softmax({.axis = 1})(x, {.mask = first}), Tensor({{{1, 1}, {0, 0}}})));
  EXPECT_TRUE(is_close(Softmax()(x, {.mask = first}), exp(x) / 4));
  const Tensor each({{{false, false}, {true, false}}});
  EXPECT_TRUE(is_close(Softmax()(x, {.mask = each}), each));
}

TEST(ActivityRegularization, AddsAPenaltyForEachSample) {
  const Tensor x({{1.0F, -2.0F}, {0.0F, 3.0F}});
  const ActivityRegularization layer({.l1 = 0.1, .l2 = 0.01});
  EXPECT_TRUE(is_same(layer(x), x));
  ASSERT_EQ(layer.losses().size(), 1U);
  EXPECT_NEAR(layer.losses()[0].item(), (0.6 + 0.14) / 2, 1e-6);
}

}  // namespace
}  // namespace cornu::test
