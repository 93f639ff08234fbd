// Lists of numbers here are what Keras 3.15 gives on JAX.

#include <set>
#include <vector>

#include <cornu/framework/ops.h>
#include <cornu/layers/image/augmentation.h>
#include <cornu/layers/image/geometry.h>
#include <cornu/layers/image/intensity.h>
#include <cornu/layers/input.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using Values = std::vector<double>;

::testing::AssertionResult holds(const Tensor& got, const Values& want) {
  return is_close(reshape(got, {-1}), Tensor(want), 2e-4);
}
Tensor trained(const Layer& layer, const Tensor& x) { return layer(x, {.training = true}); }
Tensor squares() { return square(reshape(arange(12.0), {1, 3, 4, 1})); }

TEST(Resizing, GivesKerasNumbersForEveryInterpolation) {
  struct Case {
    const char* interpolation;
    Values shrunk, smoothed, grown;
  };
  const Case cases[] = {
      {"nearest", {10, 7, 9}, {10, 7, 9}, {0, 10, 10, 4, 7, 1, 9, 9, 3}},
      {"bilinear",
       {6.66667, 7, 7},
       {5.14286, 5.17647, 5.14286},
       {0, 6.66667, 7.33333, 4.66667, 7, 2.33333, 5.44445, 7, 3}},
      {"bicubic",
       {7.21429, 7, 7.64286},
       {5.18145, 5.07814, 5.14919},
       {-0.47337, 7.21429, 7.9369, 4.23457, 7, 1.56516, 5.63649, 7.64286, 2.71598}},
      {"lanczos3",
       {7.18894, 7, 7.90374},
       {5.17823, 5.30996, 4.95586},
       {-0.75994, 7.18894, 8.36587, 4.04486, 7, 1.34048, 5.62835, 7.90374, 2.45445}},
      {"lanczos5",
       {7.38984, 7, 8.15792},
       {5.15351, 5.42506, 4.78262},
       {-0.94171, 7.38984, 8.27682, 4.08977, 7, 1.53766, 5.36462, 8.15792, 2.25965}}};
  const Tensor row = cast(Tensor({0, 10, 4, 7, 1, 9, 3}, {1, 1, 7, 1}), DType::float32);
  for (const auto& [kind, shrunk, smoothed, grown] : cases) {
    EXPECT_TRUE(holds(Resizing(1, 3, {.interpolation = kind})(row), shrunk)) << kind;
    EXPECT_TRUE(holds(Resizing(1, 3, {.interpolation = kind, .antialias = true})(row), smoothed));
    EXPECT_TRUE(holds(Resizing(9, 1, {.interpolation = kind})(swapaxes(row, 1, 2)), grown)) << kind;
  }
  const Tensor bytes = Resizing(1, 9, {.interpolation = "lanczos5"})(cast(row, DType::uint8));
  EXPECT_EQ(bytes.dtype(), DType::uint8);
  EXPECT_TRUE(holds(bytes, {0, 7, 8, 4, 7, 2, 5, 8, 2}));
}

TEST(Resizing, KeepsProportionsByCroppingOrPadding) {
  const Tensor x = squares();
  EXPECT_TRUE(holds(Resizing(1, 4, {.crop_to_aspect_ratio = true})(x), {16, 25, 36, 49}));
  EXPECT_TRUE(is_close(Resizing(5, 4, {.pad_to_aspect_ratio = true, .fill_value = 7})(x),
                       pad(x, {{0, 0}, {1, 1}, {0, 0}, {0, 0}}, {.constant_values = 7})));
  EXPECT_TRUE(throws<ValueError>(
      [] { Resizing(1, 1, {.crop_to_aspect_ratio = true, .pad_to_aspect_ratio = true}); },
      {"pad"}));
}

TEST(ImageLayers, TakeOneImageOrABatchWithTheChannelsFirstOrLast) {
  const Tensor x = noise({2, 5, 6, 3}, 1), want = x[{kAll, Slice{1, 3}, Slice{1, 4}}];
  const CenterCrop last(2, 3), first(2, 3, {.data_format = "channels_first"});
  EXPECT_TRUE(is_same(last(x), want));
  EXPECT_TRUE(is_same(last(x[0]), want[0]));
  EXPECT_TRUE(is_same(first(moveaxis(x, 3, 1)), moveaxis(want, 3, 1)));
  EXPECT_EQ(last(Input({kAnySize, kAnySize, 3})).shape(), (Shape{kAnySize, 2, 3, 3}));
  EXPECT_TRUE(is_same(CenterCrop(8, 4)(x), Resizing(8, 4, {.crop_to_aspect_ratio = true})(x)));
  EXPECT_TRUE(throws<ShapeError>([&] { last(ones({2, 3})); }, {"height, width, channels"}));
}

TEST(Rescaling, TakesANumberOrOneForEachChannel) {
  const Tensor x = cast(Tensor({{0, 255}}), DType::uint8);
  EXPECT_TRUE(holds(Rescaling(1 / 127.5, {.offset = -1})(x), {-1, 1}));
  EXPECT_TRUE(holds(Rescaling(Tensor({1.0, 2.0}), {.offset = Tensor({3.0, 4.0})})(x), {3, 514}));
  EXPECT_TRUE(throws<ShapeError>([&] { Rescaling(ones({2, 2}))(x); }, {"scale", "broadcast"}));
}

TEST(ContrastLayers, WorkAtInference) {
  const Tensor two_channels({10.0F, 5.0F, 20.0F, 5.0F, 50.0F, 5.0F}, {1, 1, 3, 2});
  EXPECT_TRUE(holds(AutoContrast({.value_range = {0, 100}})(two_channels), {0, 5, 25, 5, 100, 5}));
  const Tensor x({10, 10, 50, 200, 90, 10, 30, 50, 220, 90, 70, 30, 0, 255, 120}, {1, 3, 5, 1});
  const ContrastLimitedAdaptiveHistogramEqualization layer(
      {.clip_limit = 40, .tile_grid_size = {2, 2}});
  EXPECT_TRUE(holds(layer(cast(x, DType::float32)),
                    {45.22936, 45.22936, 126.33028, 205.87155, 100.96024, 45.22936, 95.76147,
                     126.33028, 236.44037, 100.96024, 147.79327, 80.9808, 0, 255, 123.59039}));
}

TEST(Warps, GiveKerasNumbersForAFixedFactor) {
  const auto shifted = [](const char* fill_mode) {
    return trained(
        RandomTranslation({0.25, 0.25}, {-0.4, -0.4}, {.fill_mode = fill_mode, .fill_value = 5}),
        squares());
  };
  EXPECT_TRUE(holds(shifted("reflect"), {2.8, 7, 9, 6, 10, 16.2, 19, 14.8, 46.8, 61, 67, 58}));
  EXPECT_TRUE(
      holds(shifted("wrap"), {70, 86.2, 66, 55.8, 10, 16.2, 10, 5.8, 46.8, 61, 43.6, 34.6}));
  EXPECT_TRUE(holds(shifted("nearest"), {2.8, 7, 9, 9, 10, 16.2, 19, 19, 46.8, 61, 67, 67}));
  EXPECT_TRUE(
      holds(shifted("constant"), {4.45, 5.5, 5.4, 5, 10, 16.2, 10.6, 5, 46.8, 61, 29.8, 5}));
  EXPECT_TRUE(holds(trained(RandomRotation({0.1, 0.1}), squares()),
                    {0.87426, 3.04983, 23.8871, 54.23159, 2.4508, 18.77247, 53.53421, 106.73602,
                     14.83743, 47.38758, 87.01774, 102.64055}));
  const RandomZoom zoom({0.3, 0.3}, Interval(-0.4, -0.4), {.interpolation = "nearest"});
  EXPECT_TRUE(holds(trained(zoom, squares()), {1, 1, 4, 4, 25, 25, 36, 36, 81, 81, 100, 100}));
  EXPECT_TRUE(throws<ValueError>([] { RandomRotation(1.5); }, {"factor", "within -1 and 1"}));
}

/// The different values that the first pixel takes in many copies of one image.
std::set<float> first_pixels(const Layer& layer) {
  const Tensor batch = trained(layer, tile(squares(), {200, 1, 1, 1}));
  const std::vector<float> values = batch[{kAll, 0, 0}].to_vector();
  return {values.begin(), values.end()};
}

TEST(Augmentation, DrawsForEachImageOverTheWholeRange) {
  EXPECT_EQ(first_pixels(RandomFlip("horizontal", {.seed = 1})), (std::set<float>{0, 9}));
  EXPECT_EQ(first_pixels(RandomFlip("vertical", {.seed = 1})), (std::set<float>{0, 64}));
  EXPECT_EQ(first_pixels(RandomFlip("horizontal_and_vertical", {.seed = 1})),
            (std::set<float>{0, 9, 64, 121}));
  const auto check = [](const Layer& layer, double least, double most) {
    const std::set<float> values = first_pixels(layer);
    EXPECT_NEAR(*values.begin(), least, 0.03 * (most - least));
    EXPECT_NEAR(*values.rbegin(), most, 0.03 * (most - least));
  };
  check(RandomBrightness(0.2, {.value_range = {-10, 190}, .seed = 1}), -10, 40);
  check(RandomContrast(0.5, {.value_range = {-99, 255}, .seed = 1}), -506.0 / 24, 506.0 / 24);
  check(RandomTranslation(0, {-0.25, 0}, {.seed = 1}), 0, 1);
}

TEST(RandomCrop, TakesEveryWindowInTrainingAndResizesAtInference) {
  const RandomCrop layer(2, 2, {.seed = 1});
  std::set<float> corners;
  for (int draw = 0; draw < 60; ++draw)
    corners.insert(trained(layer, squares()).at<float>(0, 0, 0, 0));
  EXPECT_EQ(corners, (std::set<float>{0, 1, 4, 16, 25, 36}));
  EXPECT_TRUE(is_same(layer(squares()), Resizing(2, 2, {.crop_to_aspect_ratio = true})(squares())));
  EXPECT_EQ(trained(RandomCrop(5, 2), squares()).shape(), (Shape{1, 5, 2, 1}));
}

TEST(RandomRotation, LoadsWithTheRangeThatEarlyReleasesSaved) {
  const Config options = Config::map({{"factor", 0.1}, {"value_range", Config::list({0, 255})}});
  const AnyLayer layer =
      AnyLayer::from_config(Config::map({{"class_name", "RandomRotation"}, {"config", options}}));
  EXPECT_TRUE(is_same((*layer)(squares()), squares()));
}

TEST(Augmentation, ThatCornuLacksPredictsKeepsItsOptionsAndRefusesToTrain) {
  Config options = Config::map({{"factor", Config::list({0.1, 0.2})}, {"seed", Config()}});
  const auto load = [&] {
    return AnyLayer::from_config(Config::map({{"class_name", "RandomHue"}, {"config", options}}));
  };
  const AnyLayer layer = load().recreate();
  EXPECT_TRUE(is_same((*layer)(squares()), squares()));
  EXPECT_EQ(layer.to_config().at("class_name").as_string(), "RandomHue");
  EXPECT_TRUE(layer->get_config().at("factor") == options.at("factor"));
  EXPECT_TRUE(
      throws<UnsupportedError>([&] { trained(*layer, squares()); }, {"RandomHue", "train"}));
  options.set("at_inference", true);
  EXPECT_TRUE(throws<UnsupportedError>(load, {"at_inference"}));
}

}  // namespace
}  // namespace cornu::test
