#include <cornu/framework/ops.h>
#include <cornu/layers/input.h>
#include <cornu/layers/reshaping/reshape.h>
#include <cornu/layers/reshaping/spatial.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

TEST(Reshape, WorksOutOneSizeAndKeepsTheOrder) {
  const Tensor x = reshape(arange(12), {2, 6});
  EXPECT_TRUE(is_same(Reshape({-1, 2})(x), reshape(x, {2, 3, 2})));
  EXPECT_EQ(Reshape({-1, 2})(zeros({0, 6})).shape(), (Shape{0, 3, 2}));
  EXPECT_EQ(to_string(Reshape({-1, 2}).get_config().at("target_shape")), "[-1, 2]");
  EXPECT_TRUE(throws<ShapeError>([&] { Reshape({-1, 4})(x); }, {"Reshape", "6 values"}));
  EXPECT_TRUE(throws<ValueError>([] { Reshape({-1, -1}); }, {"at most one -1"}));
}

TEST(Reshaping, TakesOpenSizesThatOnlyTheDataCanFit) {
  const Tensor x = Input({kAnySize, 3});
  EXPECT_EQ(Reshape({-1, 6})(x).shape(), (Shape{kAnySize, kAnySize, 6}));
  EXPECT_EQ(Reshape({4, 6})(x).shape(), (Shape{kAnySize, 4, 6}));
  EXPECT_EQ(Cropping1D(100)(x).shape(), (Shape{kAnySize, kAnySize, 3}));
}

TEST(Permute, CountsAxesFromOne) {
  const Tensor x = noise({2, 3, 4, 5}, 1);
  EXPECT_TRUE(is_same(Permute({3, 1, 2})(x), moveaxis(x, 3, 1)));
  EXPECT_TRUE(throws<ValueError>([] { Permute({0, 1}); }, {"dims", "from 1 to 2"}));
  EXPECT_TRUE(throws<ShapeError>([&] { Permute({2, 1})(x); }, {"rank 3"}));
}

TEST(Identity, ReturnsEachInputWithItsOwnMask) {
  const Tensor masked = ones({1, 2, 3}).with_mask(Tensor({{true, false}}));
  const Tensors results = Identity().outputs({masked, ones({4})});
  EXPECT_TRUE(is_same(results[0].mask(), masked.mask()));
  EXPECT_FALSE(results[1].mask().defined());
}

TEST(Margins, AreReadAsKerasReadsThem) {
  const Tensor line = noise({1, 5, 2}, 1), image = noise({1, 5, 6, 2}, 2);
  EXPECT_TRUE(is_same(Cropping1D({1, 2})(line), line[{kAll, Slice{1, 3}}]));
  EXPECT_TRUE(is_same(Cropping2D({1, 2})(image), image[{kAll, Slice{1, 4}, Slice{2, 4}}]));
  EXPECT_TRUE(is_same(Cropping2D({{1, 1}, {0, 0}})(image), image[{kAll, Slice{1, 4}}]));
  EXPECT_TRUE(is_same(Cropping2D()(image), image));
  EXPECT_EQ(Cropping3D()(ones({1, 3, 4, 5, 2})).shape(), (Shape{1, 1, 2, 3, 2}));
  EXPECT_TRUE(is_same(ZeroPadding1D()(line), pad(line, {{0, 0}, {1, 1}, {0, 0}})));
  EXPECT_TRUE(is_same(ZeroPadding2D({{0, 1}, 2}, {.data_format = "channels_first"})(image),
                      pad(image, {{0, 0}, {0, 0}, {0, 1}, {2, 2}})));

  EXPECT_TRUE(throws<ValueError>([] { ZeroPadding3D({1, 2}); }, {"ZeroPadding3D", "3 entries"}));
  EXPECT_TRUE(throws<ValueError>([] { Cropping1D({1, -1}); }, {"cropping", "at least 0"}));
  EXPECT_TRUE(throws<ShapeError>([&] { Cropping1D({2, 3})(line); }, {"leaves nothing"}));
  EXPECT_TRUE(throws<ShapeError>([&] { Cropping2D()(line); }, {"height, width, channels"}));
}

TEST(UpSampling, RepeatsOrInterpolates) {
  const Tensor image({0.0F, 4.0F}, {1, 1, 2, 1});
  EXPECT_TRUE(is_close(UpSampling1D(3)(image[0]), Tensor({0, 0, 0, 4, 4, 4}, {1, 6, 1})));
  EXPECT_TRUE(is_close(UpSampling2D({2, 1})(image), Tensor({0, 4, 0, 4}, {1, 2, 2, 1})));
  EXPECT_TRUE(is_close(UpSampling2D({1, 2}, {.interpolation = "bilinear"})(image),
                       Tensor({0, 1, 3, 4}, {1, 1, 4, 1})));
  EXPECT_EQ(
      UpSampling3D({1, 2, 3}, {.data_format = "channels_first"})(ones({1, 5, 2, 2, 2})).shape(),
      (Shape{1, 5, 2, 4, 6}));
  EXPECT_TRUE(throws<ValueError>([] { UpSampling2D(0); }, {"size"}));
  EXPECT_TRUE(throws<ValueError>([] { UpSampling2D(2, {.interpolation = "area"}); }, {"bilinear"}));
  EXPECT_TRUE(throws<ValueError>([] { UpSampling1D(2, {.interpolation = "bilinear"}); }, {"1D"}));
}

}  // namespace
}  // namespace cornu::test
