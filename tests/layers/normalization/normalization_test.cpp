#include <cmath>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/normalize.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/input.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/normalization/sample_normalization.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using internal::NormalizationWeights;

/// Each normalises axis 1 of `x`.
using Normalize = Tensor (*)(const Tensor& x, const NormalizationWeights& weights);

Tensor by_batch(const Tensor& x, const NormalizationWeights& weights) {
  return internal::normalize_batch(x, 1, weights).output;
}
Tensor by_moving(const Tensor& x, const NormalizationWeights& weights) {
  const Shape channels = {x.shape()[1]};
  return internal::normalize_with(x, 1, {noise(channels, 8), exp(noise(channels, 9))}, weights);
}
Tensor by_layer(const Tensor& x, const NormalizationWeights& weights) {
  return internal::normalize_layer(x, {1}, weights);
}
Tensor by_rms(const Tensor& x, const NormalizationWeights& weights) {
  return internal::normalize_rms(x, {1}, weights);
}

/// The result, and its gradients with respect to x, gamma and beta.
Tensors both_ways(Normalize normalize, const Tensor& x) {
  const DType wide = x.dtype() == DType::float64 ? DType::float64 : DType::float32;
  const Tensor gamma = cast(noise({x.shape()[1]}, 2), wide),
               beta = cast(noise(gamma.shape(), 3), wide);
  const Tensor weights = cast(cast(noise(x.shape(), 4), DType::bfloat16), x.dtype());
  ValueAndGradients results = value_and_grad(
      [&] {
        return normalize(x, {gamma, beta, 1e-3});
      },
      {x, gamma, beta}, weights);
  results.gradients.push_back(results.value);
  return results.gradients;
}

class FusedNormalization : public ::testing::TestWithParam<Normalize> {
 protected:
  /// Against the composition in float64. `tolerance` is a share of each result's largest value.
  static void check(const Tensor& x, double tolerance) {
    const Tensors got = both_ways(GetParam(), x);
    const internal::CompositionScope composed;
    const Tensors want = both_ways(GetParam(), cast(x, DType::float64));
    EXPECT_EQ(got.back().dtype(), x.dtype());
    for (std::size_t i = 0; i < got.size(); ++i) {
      EXPECT_TRUE(is_close(got[i], want[i], tolerance * (1 + max(abs(want[i])).item()), 0))
          << "result " << i << " for " << x.shape() << " in " << x.dtype();
    }
  }
};

TEST_P(FusedNormalization, MatchesTheCompositionAtEverySize) {
  const Shape shapes[] = {{1, 5},   {7, 1},     {5, 3},    {301, 3},    {70, 37},
                          {3, 700}, {2100, 33}, {4, 3, 5}, {300, 2, 3}, {3, 5, 45}};
  for (const Shape& shape : shapes) {
    check(noise(shape, 1), 2e-6);
    if (shape.count() < 1000) check(noise(shape, 1, DType::float64), 1e-13);
  }
  check(noise({9, 20}, 1, DType::float16), 2e-3);
  check(noise({9, 20}, 1, DType::bfloat16), 2e-2);
  check(transpose(noise({6, 11}, 1)), 2e-6);
}

TEST_P(FusedNormalization, KeepsItsDigitsFarFromZeroAndAfterAnOutlier) {
  for (const Shape& shape : {Shape{200, 50}, Shape{5, 40, 40}}) {
    // A float32 near 10,000 has steps of 0.001, which bounds how well any mean can be held.
    check(noise(shape, 1) + 10000, 1e-3);
  }
  for (const Shape& shape : {Shape{1000, 16}, Shape{16, 1000}}) {
    const Tensor x = noise(shape, 1);
    x[{0, 0}].assign(3000);
    check(x, 2e-6);
  }
}

TEST_P(FusedNormalization, HasRightFirstAndSecondDerivatives) {
  const Tensor x = noise({4, 3}, 1, DType::float64), gamma = noise({3}, 2, DType::float64);
  const Tensor beta = noise({3}, 3, DType::float64);
  const auto forward = [&] { return sin(GetParam()(x, {gamma, beta, 0.01})); };
  EXPECT_TRUE(has_right_gradients(forward, {x, gamma, beta}));
  EXPECT_TRUE(has_right_gradients([&] { return grad(forward, x)[0]; }, {x, gamma, beta}));
}

TEST_P(FusedNormalization, KeepsANanToItsOwnRowOrChannel) {
  const Tensor x = noise({3, 20}, 1);
  x[{0, 0}].assign(NAN);
  const Tensor y = GetParam()(x, {{}, {}, 1e-3});
  EXPECT_TRUE(std::isnan(y.at(0, 0)));
  EXPECT_TRUE(all(isfinite(y[{Slice{1}, Slice{1}}])).item<bool>());
}

INSTANTIATE_TEST_SUITE_P(BatchMovingLayerRms, FusedNormalization,
                         ::testing::Values(by_batch, by_moving, by_layer, by_rms));

TEST(BatchNormalization, TrainsOnTheBatchAndInfersFromMovingBiasedStatistics) {
  const Tensor x({0.0F, 1.0F, 2.0F, 3.0F}, {4, 1});
  const BatchNormalization layer({.momentum = 0.6, .beta_initializer = "ones"});
  layer(Input({1}));
  EXPECT_TRUE(is_close(layer(x), x / std::sqrt(1.001) + 1));
  EXPECT_TRUE(is_close(layer(x, {.training = true}), (x - 1.5) / std::sqrt(1.251) + 1));
  EXPECT_NEAR(layer.moving_mean().item(), 0.4 * 1.5, 1e-6);
  EXPECT_NEAR(layer.moving_variance().item(), 0.6 + 0.4 * 1.25, 1e-6);

  const Tensor inferred = (x - 0.6) / std::sqrt(1.101) + 1;
  EXPECT_TRUE(is_close(layer(x), inferred));
  layer.set_trainable(false);
  EXPECT_TRUE(is_close(layer(x, {.training = true}), inferred));
  EXPECT_NEAR(layer.moving_mean().item(), 0.6, 1e-6);
}

TEST(BatchNormalization, LeavesMaskedStepsOutOfItsStatistics) {
  const Tensor x = noise({2, 3, 4}, 1), keep({{true, true, false}, {true, true, false}});
  const BatchNormalization masked({.momentum = 0}), cut({.momentum = 0});
  const Tensor y = masked(where(expand_dims(keep, -1), x, NAN), {.mask = keep, .training = true});
  const Slice two{.stop = 2};
  EXPECT_TRUE(is_close(y[{kAll, two}], cut(x[{kAll, two}], {.training = true}), 1e-5));
  EXPECT_TRUE(is_close(masked.moving_variance(), cut.moving_variance()));
  EXPECT_TRUE(is_same(y.mask(), keep));
}

TEST(BatchNormalization, CanInferAndThenTrainWithinOneGradient) {
  const Tensor x = noise({4, 2}, 1);
  const BatchNormalization layer;
  const auto twice = [&] {
    Tensor inferred = layer(x);
    layer(x, {.training = true});
    return inferred;
  };
  EXPECT_TRUE(is_close(grad(twice, x)[0], full({4, 2}, 1 / std::sqrt(1.001))));
}

TEST(BatchNormalization, RenormalizesWithinItsBounds) {
  const Tensor x({0.0F, 4.0F}, {2, 1});  // The mean and the deviation are 2.
  const BatchNormalization free({.momentum = 0.5, .epsilon = 0, .renorm = true});
  EXPECT_TRUE(is_close(free(x, {.training = true}), x));
  EXPECT_NEAR(free.moving_variance().item(), 1.5 * 1.5, 1e-6);
  EXPECT_EQ(free.weights().size(), 7U);
  const BatchNormalization bound(
      {.epsilon = 0, .renorm = true, .renorm_clipping = {.rmax = 1.5, .dmax = 0.25}});
  EXPECT_TRUE(is_close(bound(x, {.training = true}), Tensor({-1.25, 1.75}, {2, 1})));
}

Tensor standardized(const Tensor& x, const Axes& axes, double epsilon = 1e-3) {
  return (x - mean(x, axes, true)) / sqrt(var(x, axes, true) + epsilon);
}

TEST(SampleNormalization, FollowsTheFormulas) {
  const Tensor x = noise({2, 3, 4}, 1) + 1, a = noise({4}, 2), b = noise({4}, 3);
  const auto check = [&](const Layer& layer, const Tensors& weights, const Tensor& want) {
    layer(x);
    layer.set_weights(weights);
    EXPECT_TRUE(is_close(layer(x), want, 1e-5)) << to_string(layer.get_config());
  };
  const Tensor plane = noise({3, 4}, 4), column = noise({3}, 5);
  check(LayerNormalization(), {a, b}, standardized(x, -1) * a + b);
  check(LayerNormalization({.axis = {2, 1}, .center = false}), plane,
        standardized(x, {1, 2}) * plane);
  check(LayerNormalization({.axis = 1, .scale = false}), column,
        standardized(x, 1) + expand_dims(column, 1));
  check(LayerNormalization({.rms_scaling = true}), a, x * a / sqrt(var(x, -1, true) + 1e-3));
  check(RMSNormalization({.epsilon = 0.5}), a, x * a / sqrt(mean(square(x), -1, true) + 0.5));
  check(UnitNormalization({.axis = 1}), {}, x / sqrt(sum(square(x), 1, true)));
  check(GroupNormalization({.groups = 2}), {a, b},
        reshape(standardized(reshape(x, {2, 3, 2, 2}), {1, 3}), x.shape()) * a + b);
  check(GroupNormalization({.groups = -1, .axis = 1, .center = false}), column,
        standardized(x, 2) * expand_dims(column, 1));
}

TEST(SampleNormalization, GivesNoNanForZeros) {
  const Tensor x = zeros({2, 3});
  const UnitNormalization layer;
  const ValueAndGradients results = value_and_grad([&] { return layer(x); }, x);
  EXPECT_TRUE(is_same(results.value, x));
  EXPECT_TRUE(all(isfinite(results.gradients[0])).item<bool>());
}

TEST(SampleNormalization, MeasuresFloat32BeforeRoundingToAHalfType) {
  const Tensor x = noise({2, 8}, 1) + 1000;
  const Tensor y = LayerNormalization({.dtype = "mixed_bfloat16"})(x);
  EXPECT_EQ(y.dtype(), DType::bfloat16);
  EXPECT_TRUE(is_close(y, standardized(x, -1), 2e-2));
}

TEST(NormalizationLayers, RefusesOptionsAndInputsThatDoNotFit) {
  const Tensor x = ones({2, 6});
  EXPECT_TRUE(throws<ValueError>([] { BatchNormalization({.momentum = 2}); }, {"momentum"}));
  EXPECT_TRUE(throws<ValueError>([] { LayerNormalization({.epsilon = -1}); }, {"epsilon"}));
  EXPECT_TRUE(throws<ShapeError>([&] { BatchNormalization({.axis = 2})(x); }, {"axis", "(2, 6)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { LayerNormalization({.axis = {1, -1}})(x); }, {"different"}));
  EXPECT_TRUE(throws<ShapeError>([&] { GroupNormalization({.groups = 4})(x); }, {"6 channels"}));
  EXPECT_TRUE(throws<ShapeError>([] { RMSNormalization()(Input({kAnySize})); }, {"fixed size"}));
  const BatchNormalization built;
  built(x);
  EXPECT_TRUE(throws<ShapeError>([&] { built(ones({2, 5})); }, {"built for the size 6"}));
}

}  // namespace
}  // namespace cornu::test
