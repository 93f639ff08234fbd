// What Dense, Embedding, Masking and Flatten compute, and what they refuse.

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using initializers::Constant;

TEST(Dense, AppliesKernelBiasAndActivationToTheLastAxis) {
  const Dense layer(2, {.activation = "relu",
                        .kernel_initializer = Constant(Tensor({{1, -1}, {2, 0}, {3, -2}})),
                        .bias_initializer = Constant(Tensor({0.5, 4.0}))});
  EXPECT_TRUE(is_same(layer(Tensor({{{1.F, 2.F, 3.F}, {-1.F, 0.F, 0.F}}})),
                      Tensor({{{14.5F, 0.F}, {0.F, 5.F}}})));
  EXPECT_TRUE(is_same(layer(Tensor({{1, 2, 3}})), Tensor({{14.5F, 0.F}})));
}

TEST(Dense, StartsAsKerasDoes) {
  const Dense layer{std::size_t{100}};
  layer(ones({1, 50}));
  ASSERT_EQ(layer.weights().size(), 2U);
  EXPECT_EQ(layer.weights()[0].name(), "kernel");
  EXPECT_EQ(layer.kernel().shape(), Shape({50, 100}));
  EXPECT_NEAR(max(abs(layer.kernel())).item(), 0.2, 2e-3);  // sqrt(6 / 150)
  EXPECT_TRUE(is_same(layer.bias(), zeros({100})));
}

TEST(Dense, HasNoBiasIfToldSo) {
  const Dense layer(2, {.use_bias = false, .bias_initializer = "ones"});
  EXPECT_TRUE(is_same(layer(zeros({1, 3})), zeros({1, 2})));
  EXPECT_EQ(layer.count_params(), 6);
}

TEST(Dense, KeepsTheLossExactBehindASaturatedSigmoid) {
  const Dense layer(1, {.activation = "sigmoid", .kernel_initializer = Constant(40)});
  const Tensor y = layer(ones({1, 1, 1}).with_mask(ones({1, 1}, DType::bool_)));
  EXPECT_NEAR(binary_crossentropy(zeros_like(y), y).item(), 40, 1e-4);
}

TEST(Dense, SaysWhatIsWrongWithAnInput) {
  const Dense layer(2, {.name = "head"});
  EXPECT_TRUE(throws<ShapeError>([&] { layer(ones({3})); },
                                 {"Dense \"head\"", "(batch, ..., features)", "expand_dims"}));
  EXPECT_TRUE(throws<ShapeError>([&] { layer(Input({kAnySize})); }, {"last axis", "(None, None)"}));
  EXPECT_FALSE(layer.built());
  layer(ones({1, 3}));
  EXPECT_TRUE(throws<ShapeError>([&] { layer(ones({2, 4})); }, {"head", "3 features", "(2, 4)"}));
  EXPECT_TRUE(throws<ValueError>([] { return Dense(0); }, {"Dense", "units", "at least 1"}));
}

Embedding small_embedding(bool mask_zero) {
  const Tensor table({{1, 2}, {3, 4}, {5, 6}});
  return Embedding(
      3, 2, {.embeddings_initializer = Constant(table), .mask_zero = mask_zero, .name = "words"});
}

TEST(Embedding, RefusesNaNAsAnId) {
  EXPECT_TRUE(throws<IndexError>([] { Embedding(3, 2)(sqrt(Tensor({{1.F, -1.F}}))); }, {"NaN"}));
}

TEST(Embedding, LooksUpIdsOfAnyDType) {
  const Tensor want({{{5.F, 6.F}, {1.F, 2.F}, {3.F, 4.F}}});
  for (const DType dtype : {DType::int32, DType::int64, DType::uint8, DType::float64}) {
    const Tensor y = small_embedding(false)(cast(Tensor({{2, 0, 1}}), dtype));
    EXPECT_TRUE(is_same(y, want)) << dtype;
    EXPECT_FALSE(y.mask().defined());
  }
  EXPECT_TRUE(is_same(small_embedding(false)(Tensor({{2.9, 0.2, 1.5}})), want));
}

TEST(Embedding, MasksIdZeroWhereverItSitsAndStillLooksItUp) {
  const Tensor y = small_embedding(true)(Tensor({{0, 1, 2}, {2, 0, 1}, {0, 0, 0}}));
  EXPECT_TRUE(
      is_same(y.mask(), Tensor({{false, true, true}, {true, false, true}, {false, false, false}})));
  EXPECT_TRUE(is_same(y[{2, 0}], Tensor({1.F, 2.F})));
  EXPECT_EQ(small_embedding(true)(Input({kAnySize})).shape(), Shape({kAnySize, kAnySize, 2}));
}

TEST(Embedding, DoesNotRoundRealIdsToItsOwnDType) {
  const Embedding layer(2050, 1, {.dtype = DType::float16});
  const Tensor y = layer(Tensor({2049.F}));
  EXPECT_TRUE(is_same(y[0], layer.embeddings()[2049]));
}

TEST(Embedding, StartsWithinPlusOrMinusFiveHundredths) {
  const Embedding layer(100, 50);
  layer(Tensor({0}));
  EXPECT_NEAR(max(abs(layer.embeddings())).item(), 0.05, 5e-4);
}

TEST(Embedding, CopiesAPretrainedTable) {
  const Tensor table({{1.0, 2.0}, {3.0, 4.0}});
  const Embedding layer(2, 2, {.weights = table, .trainable = false});
  table.assign(0);
  const Tensor want({{{3.F, 4.F}}}), ids = ones({1, 1}, DType::int32);
  EXPECT_TRUE(is_same(layer.clone()(ids), want));
  EXPECT_TRUE(is_same(Sequential{Input({1}, DType::int32), layer}(ids), want));
  EXPECT_TRUE(layer.trainable_weights().empty());
  EXPECT_TRUE(throws<ShapeError>([&] { return Embedding(3, 2, {.weights = table}); },
                                 {"Embedding", "(3, 2)", "(2, 2)"}));
}

TEST(Embedding, NamesAnIdOutOfRangeAndTheFix) {
  const Embedding layer = small_embedding(true);
  EXPECT_TRUE(throws<IndexError>(
      [&] {
        layer(Tensor({{1, 3}}));
      },
      {"Embedding \"words\"", "input_dim 3", "id 3", "largest id"}));
  EXPECT_TRUE(throws<IndexError>([&] { layer(Tensor({{1, -1}})); }, {"id -1", "mask_zero"}));
  EXPECT_TRUE(throws<IndexError>([&] { layer(Tensor({4294967297LL})); }, {"id 4294967297"}));
  EXPECT_TRUE(throws<IndexError>([&] { layer(Tensor({5e9})); }, {"id 5000000000"}));
  EXPECT_TRUE(throws<ValueError>([] { return Embedding(0, 2); }, {"input_dim"}));
  EXPECT_TRUE(throws<ValueError>([] { return Embedding(2, -1); }, {"output_dim", "-1"}));
}

TEST(Masking, MasksAndZeroesTheStepsWhoseFeaturesAllMatch) {
  const Tensor x({{{0.1F, 0.1F}, {0.1F, 2.F}, {0.F, 0.F}}});
  const Tensor y = Masking({.mask_value = 0.1})(x);
  EXPECT_TRUE(is_same(y, Tensor({{{0.F, 0.F}, {0.1F, 2.F}, {0.F, 0.F}}})));
  EXPECT_TRUE(is_same(y.mask(), Tensor({{false, true, true}})));
  EXPECT_TRUE(is_same(Masking()(x).mask(), Tensor({{true, true, false}})));
}

TEST(Masking, LetsNoGradientIntoAMaskedStep) {
  const Tensor x({{{0.F, 0.F}, {0.F, 2.F}}});
  EXPECT_TRUE(
      is_same(grad([&] { return Masking()(x); }, x)[0], Tensor({{{0.F, 0.F}, {1.F, 1.F}}})));
}

TEST(Flatten, FollowsTheDataFormat) {
  const Tensor x({{{1.F, 2.F, 3.F}, {4.F, 5.F, 6.F}}});
  EXPECT_TRUE(is_same(Flatten()(x), Tensor({{1.F, 2.F, 3.F, 4.F, 5.F, 6.F}})));
  EXPECT_TRUE(is_same(Flatten({.data_format = "channels_first"})(x),
                      Tensor({{1.F, 4.F, 2.F, 5.F, 3.F, 6.F}})));
  EXPECT_TRUE(throws<ValueError>([] { return Flatten({.data_format = "last"}); }, {"data_format"}));
}

TEST(Flatten, TakesAnyRankButZero) {
  EXPECT_EQ(Flatten()(ones({3})).shape(), Shape({3, 1}));
  EXPECT_EQ(Flatten()(Input({kAnySize, 3})).shape(), Shape({kAnySize, kAnySize}));
  EXPECT_FALSE(Flatten()(ones({2, 3}).with_mask(ones({2}, DType::bool_))).mask().defined());
  EXPECT_TRUE(throws<ShapeError>([] { Flatten()(Tensor(1.F)); }, {"Flatten", "scalar"}));
  EXPECT_TRUE(throws<ShapeError>([] { Masking()(Tensor(1.F)); }, {"Masking", "scalar"}));
}

}  // namespace
}  // namespace cornu::test
