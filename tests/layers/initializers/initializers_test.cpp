#include <cmath>

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using namespace initializers;

Tensor make(const AnyInitializer& initializer, const Shape& shape, DType dtype = DType::float32) {
  return (*initializer)(shape, dtype);
}

Config saved(const char* class_name, const Config& options) {
  return Config::map(
      {{"module", "keras.initializers"}, {"class_name", class_name}, {"config", options}});
}

TEST(Initializers, GiveConstants) {
  EXPECT_TRUE(is_same(make("zeros", {2}), Tensor({0.F, 0.F})));
  EXPECT_TRUE(is_same(make("ones", {2}, DType::int32), Tensor({1, 1})));
  EXPECT_TRUE(is_same(make(Constant(0.1), {2}, DType::float64), Tensor({0.1, 0.1})));
  EXPECT_TRUE(is_same(make(Constant(Tensor({1, 2})), {2, 2}), Tensor({{1.F, 2.F}, {1.F, 2.F}})));
  EXPECT_TRUE(is_same(make(initializers::Identity({.gain = 2}), {2, 3}),
                      Tensor({{2.F, 0.F, 0.F}, {0.F, 2.F, 0.F}})));
}

TEST(Constant, SharesItsValuesWithNobody) {
  const Tensor values({1.F, 2.F});
  const Constant constant(values);
  values.assign(0);
  make(constant, {2}).assign(0);
  EXPECT_TRUE(is_same(make(constant, {2}), Tensor({1.F, 2.F})));
}

TEST(Constant, SavesAnArrayAsKerasDoes) {
  const Config array =
      Config::map({{"value", Config::list({Config::list({1.5, 2.0})})}, {"dtype", "float32"}});
  const Config value = Config::map({{"class_name", "__numpy__"}, {"config", array}});
  EXPECT_TRUE(Constant(Tensor({{1.5F, 2.F}})).get_config().at("value") == value);
  const auto load = [](const Config& config) {
    return AnyInitializer::from_config(saved("Constant", Config::map({{"value", config}})));
  };
  EXPECT_TRUE(is_same(make(load(value), {1, 2}), Tensor({{1.5F, 2.F}})));
  EXPECT_TRUE(is_same(make(load(Config::list({3, 4})), {2}), Tensor({3.F, 4.F})));
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        load(Config::list({Config::list({1, 2}), Config::list({1})}));
      },
      {"value"}));
}

enum class Law { uniform, truncated, normal };

struct Spread {
  AnyInitializer initializer;
  Law law;
  double deviation;
  double mean = 0;
};

TEST(Initializers, HaveKerasMeansDeviationsAndLimits) {
  constexpr double kCut = 0.87962566;  // What truncation leaves of a deviation.
  // For the shape below, fan_in is 400 and fan_out 1200.
  const Spread spreads[] = {
      {"uniform", Law::uniform, 0.05 / std::sqrt(3)},
      {RandomUniform({.minval = 1, .maxval = 3}), Law::uniform, 1 / std::sqrt(3), 2},
      {"normal", Law::normal, 0.05},
      {RandomNormal({.mean = -1, .stddev = 2}), Law::normal, 2, -1},
      {"truncated_normal", Law::truncated, 0.05 * kCut},
      {TruncatedNormal({.mean = 1, .stddev = 2}), Law::truncated, 2 * kCut, 1},
      {"glorot_uniform", Law::uniform, std::sqrt(1.0 / 800)},
      {"glorot_normal", Law::truncated, std::sqrt(1.0 / 800)},
      {"he_uniform", Law::uniform, std::sqrt(2.0 / 400)},
      {"he_normal", Law::truncated, std::sqrt(2.0 / 400)},
      {"lecun_uniform", Law::uniform, 0.05},
      {"lecun_normal", Law::truncated, 0.05},
      {"variance_scaling", Law::truncated, 0.05},
      {VarianceScaling({.distribution = "normal"}), Law::truncated, 0.05},
      {VarianceScaling({.scale = 12, .mode = "fan_out", .distribution = "untruncated_normal"}),
       Law::normal, 0.1},
      {LecunUniform({.input_axes = {{0, 1}}, .output_axes = {{2, -1}}}), Law::uniform, 0.5},
  };
  set_random_seed(1);
  for (const auto& [initializer, law, deviation, centre] : spreads) {
    SCOPED_TRACE(to_string(initializer.to_config()));
    // Loading is tested on the way.
    const AnyInitializer loaded = AnyInitializer::from_config(initializer.to_config());
    const Tensor z = (make(loaded, {2, 2, 100, 300}) - centre) / deviation;
    EXPECT_NEAR(mean(z).item(), 0, 0.015);
    EXPECT_NEAR(stddev(z).item(), 1, 0.01);
    const double farthest = max(abs(z)).item();
    if (law == Law::normal) {
      EXPECT_GT(farthest, 3.5);
    } else {
      EXPECT_NEAR(farthest, law == Law::uniform ? std::sqrt(3) : 2 / kCut, 2e-3);
    }
  }
}

TEST(VarianceScaling, CountsFansAtEveryRank) {
  const GlorotUniform glorot({.seed = 1});
  EXPECT_NEAR(max(make(glorot, {30000})).item(), 0.01, 1e-5);
  EXPECT_NEAR(max(make(glorot, {200, 400})).item(), 0.1, 1e-4);
  EXPECT_LE(abs(make(glorot, {})).item(), std::sqrt(3));
  EXPECT_EQ(make(glorot, {0, 0}).size(), 0);
}

/// The largest error in the Gram matrix of the rows or columns, whichever are fewer.
double orthogonality_error(const Tensor& weight, double gain) {
  Tensor q = cast(reshape(weight, {-1, weight.shape().back()}), DType::float64) / gain;
  if (q.shape()[0] > q.shape()[1]) q = transpose(q);
  return max(abs(matmul(q, transpose(q)) - eye(q.shape()[0]))).item();
}

TEST(Orthogonal, IsOrthogonalWhateverTheShape) {
  const Orthogonal orthogonal({.gain = 1.5, .seed = 1});
  for (const Shape& shape : {Shape{1, 1}, Shape{1, 7}, Shape{53, 212}, Shape{90, 7},
                             Shape{300, 300}, Shape{3, 3, 2, 40}, Shape{128, 4096}}) {
    const Tensor weight = make(orthogonal, shape);
    EXPECT_EQ(weight.shape(), shape);
    EXPECT_LT(orthogonality_error(weight, 1.5), 1e-5) << shape;
  }
  EXPECT_LT(orthogonality_error(make(orthogonal, {40, 40}, DType::float64), 1.5), 1e-13);
  EXPECT_EQ(make(orthogonal, {0, 3}).shape(), Shape({0, 3}));
}

TEST(Orthogonal, FavoursNoDirection) {
  // A QR whose signs are not fixed gives a trace far below 0. Here it is a standard normal.
  const Tensor q = make(Orthogonal({.seed = 2}), {200, 200});
  EXPECT_LT(abs(sum(q * eye(200))).item(), 4);
}

const char* const kRandom[] = {"RandomUniform",   "RandomNormal",  "TruncatedNormal",
                               "VarianceScaling", "GlorotUniform", "GlorotNormal",
                               "HeUniform",       "HeNormal",      "LecunUniform",
                               "LecunNormal",     "Orthogonal"};

TEST(Initializers, RepeatThemselvesOnlyWithASeed) {
  for (const char* name : kRandom) {
    const auto seeded = [&](const Config& seed) {
      return AnyInitializer::from_config(saved(name, Config::map({{"seed", seed}})));
    };
    const AnyInitializer fixed = seeded(5), free = name;
    const Tensor first = make(fixed, {4, 4});
    EXPECT_TRUE(is_same(make(fixed, {4, 4}), first)) << name;
    EXPECT_TRUE(is_same(make(fixed.recreate(), {4, 4}), first)) << name;
    EXPECT_FALSE(is_same(make(seeded(6), {4, 4}), first)) << name;
    EXPECT_FALSE(is_same(make(free, {4, 4}), make(free, {4, 4}))) << name;
    EXPECT_EQ(make(free, {4, 4}, DType::bfloat16).dtype(), DType::bfloat16) << name;

    const Config generator =
        Config::map({{"class_name", "SeedGenerator"}, {"config", Config::map({{"seed", 5}})}});
    const AnyInitializer series = seeded(generator);
    EXPECT_TRUE(is_same(make(series, {4, 4}), make(seeded(generator), {4, 4}))) << name;
    EXPECT_FALSE(is_same(make(series, {4, 4}), make(seeded(generator), {4, 4}))) << name;
  }
}

TEST(Initializers, GiveTwoLayersDifferentWeightsThatTheGlobalSeedFixes) {
  const auto kernel = [shared = AnyInitializer(HeNormal())] {
    const Dense layer(4, {.kernel_initializer = shared});
    layer(ones({1, 4}));
    return layer.kernel();
  };
  set_random_seed(9);
  const Tensor first = kernel();
  EXPECT_FALSE(is_same(kernel(), first));
  set_random_seed(9);
  EXPECT_TRUE(is_same(kernel(), first));
}

TEST(Initializers, AnswerToKerasAliases) {
  const std::pair<const char*, const char*> aliases[] = {{"zero", "Zeros"},
                                                         {"one", "Ones"},
                                                         {"constant", "Constant"},
                                                         {"random_uniform", "RandomUniform"},
                                                         {"identity", "Identity"},
                                                         {"IdentityInitializer", "Identity"},
                                                         {"orthogonal", "Orthogonal"},
                                                         {"OrthogonalInitializer", "Orthogonal"}};
  for (const auto& [alias, name] : aliases) EXPECT_EQ(AnyInitializer(alias)->class_name(), name);
  EXPECT_TRUE(
      throws<ValueError>([] { return AnyInitializer("glorot_unifrom"); }, {"Did you mean"}));
}

TEST(VarianceScaling, ReadsTheNewestKeysAndWritesTheOldest) {
  const Config newest = Config::map({{"seed", {}}, {"input_axes", {}}, {"output_axes", {}}});
  const AnyInitializer loaded = AnyInitializer::from_config(saved("GlorotUniform", newest));
  EXPECT_TRUE(loaded->get_config() == Config::map({{"seed", {}}}));
}

TEST(Initializers, RefuseBadOptionsAndShapes) {
  EXPECT_TRUE(throws<ValueError>([] { return VarianceScaling({.scale = 0}); }, {"scale"}));
  EXPECT_TRUE(throws<ValueError>([] { return VarianceScaling({.mode = "in"}); }, {"fan_in"}));
  EXPECT_TRUE(
      throws<ValueError>([] { return VarianceScaling({.distribution = "beta"}); }, {"beta"}));
  EXPECT_TRUE(throws<ValueError>([] { return RandomNormal({.stddev = -1}); }, {"stddev"}));
  EXPECT_TRUE(throws<ValueError>([] { return RandomUniform({.minval = 1}); }, {"minval"}));
  EXPECT_TRUE(throws<ShapeError>([] { make("orthogonal", {3}); }, {"Orthogonal", "rank 2"}));
  EXPECT_TRUE(throws<ShapeError>([] { make("identity", {2, 2, 2}); }, {"Identity", "(2, 2, 2)"}));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        make(Constant(ones({2, 3})), {3, 2});
      },
      {"Constant", "(2, 3)", "(3, 2)"}));
}

}  // namespace
}  // namespace cornu::test
