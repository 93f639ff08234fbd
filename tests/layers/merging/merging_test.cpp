#include <cmath>
#include <string>
#include <vector>

#include <cornu/framework/logging.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/input.h>
#include <cornu/layers/merging/dot.h>
#include <cornu/layers/merging/merge.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

/// One row of four steps of one feature.
Tensor steps(std::initializer_list<float> values) { return {values, {1, values.size(), 1}}; }
Tensor keep(std::initializer_list<bool> values) { return {values, {1, values.size()}}; }

// Between them, every pairing of real and masked steps.
Tensor left() { return steps({2, 3, 5, 7}).with_mask(keep({true, true, false, false})); }
Tensor right() { return steps({4, -1, 6, 9}).with_mask(keep({true, false, true, false})); }

struct Entry {
  const char* name;
  /// For `left` and `right`: without their masks, and with them.
  std::vector<float> plain, masked;
};

const Entry kEntries[] = {
    {"Add", {6, 2, 11, 16}, {6, 2, 11, 16}},     {"Subtract", {-2, 4, -1, -2}, {-2, 4, -1, -2}},
    {"Multiply", {8, -3, 30, 63}, {8, 3, 6, 0}}, {"Average", {3, 1, 5.5, 8}, {3, 1, 5.5, 8}},
    {"Maximum", {4, 3, 6, 9}, {4, 3, 6, 7}},     {"Minimum", {2, -1, 5, 7}, {2, 3, 6, 7}},
};

class Elementwise : public ::testing::TestWithParam<Entry> {
 protected:
  static AnyLayer make(const Config& options = Config::map()) {
    return AnyLayer::from_config(
        Config::map({{"class_name", GetParam().name}, {"config", options}}));
  }
  static Tensor plain() { return {GetParam().plain, {1, 4, 1}}; }
};

INSTANTIATE_TEST_SUITE_P(Merging, Elementwise, ::testing::ValuesIn(kEntries),
                         [](const auto& entry) { return entry.param.name; });

TEST_P(Elementwise, KeepsAStepThatAnyInputKeeps) {
  EXPECT_TRUE(is_close((*make())({left().with_mask({}), right().with_mask({})}), plain()));
  const Tensor y = (*make())({left(), right()});
  EXPECT_TRUE(is_close(y, Tensor(GetParam().masked, {1, 4, 1})));
  EXPECT_TRUE(is_same(y.mask(), keep({true, true, true, false})));
}

TEST_P(Elementwise, SaysOnceThatAnInputWithoutAMaskEndsIt) {
  std::vector<std::string> said;
  set_log_sink([&](LogLevel /*level*/, std::string_view message) { said.emplace_back(message); });
  const AnyLayer layer = make();
  EXPECT_FALSE((*layer)({left().with_mask({}), right()}).mask().defined());
  EXPECT_FALSE((*layer)({left(), right().with_mask({})}).mask().defined());
  set_log_sink({});
  ASSERT_EQ(said.size(), 1U);
  EXPECT_TRUE(mentions(said[0], {layer->name(), "another of its inputs has none"}));
}

TEST_P(Elementwise, FollowsKeras2IfToldAndSavesThatBesideItsConfig) {
  const Config saved = make(Config::map({{"cornu_keras2_rules", true}})).to_config();
  EXPECT_EQ(saved.at("config").find("cornu_keras2_rules"), nullptr);
  const AnyLayer layer = AnyLayer::from_config(saved).recreate();
  const Tensor y = (*layer)({left(), right()});
  EXPECT_TRUE(is_close(y, plain()));
  EXPECT_TRUE(is_same(y.mask(), keep({true, false, false, false})));
  EXPECT_TRUE(is_same((*layer)({left().with_mask({}), right()}).mask(), right().mask()));
}

TEST_P(Elementwise, GivesALowerRankItsAxesAfterTheBatch) {
  // With as many rows as steps, NumPy's rule would fit too, and give other numbers.
  const Tensor x = noise({3, 3, 2}, 1), v = noise({3, 2}, 2);
  EXPECT_TRUE(is_close((*make())({x, v}), (*make())({x, stack({v, v, v}, 1)})));
  EXPECT_EQ((*make())({Input({2}), Input({kAnySize, 1})}).shape(), Shape({kAnySize, kAnySize, 2}));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        (*make())({Input({4, 2}), Input({3})});
      },
      {GetParam().name, "equal or 1", "(None, 3)"}));
}

TEST_P(Elementwise, HasRightGradientsUnderMasks) {
  const AnyLayer layer = make(Config::map({{"dtype", "float64"}}));
  const Tensor a = noise({1, 4, 2}, 1, DType::float64), b = noise({1, 4, 2}, 2, DType::float64);
  EXPECT_TRUE(has_right_gradients(
      [&] {
        return (*layer)({a.with_mask(left().mask()), b.with_mask(right().mask())});
      },
      {a, b}));
}

TEST(Merging, TakesAnyNumberOfInputsButSubtractTakesTwo) {
  const Tensor third = steps({NAN, 1, 1, 8}).with_mask(keep({false, false, false, true}));
  EXPECT_TRUE(is_close(Maximum()({left(), right(), third}), steps({4, 3, 6, 8})));
  EXPECT_TRUE(is_close(Multiply()({left(), right(), third}), steps({8, 3, 6, 8})));
  EXPECT_TRUE(is_close(Average()({left(), right(), right()}) * 3, steps({10, 1, 17, 25})));
  EXPECT_TRUE(is_same(Add()(left()).mask(), left().mask()));
  EXPECT_TRUE(throws<ValueError>([&] { Subtract()({left(), right(), third}); }, {"exactly 2"}));
}

TEST(Concatenate, MergesMasksOnFeaturesAndJoinsThemOnSteps) {
  const Tensor bare = right().with_mask({});
  const Tensor y = Concatenate()({left(), right()});
  EXPECT_TRUE(is_same(y, Tensor({2.F, 4.F, 3.F, -1.F, 5.F, 6.F, 7.F, 9.F}, {1, 4, 2})));
  EXPECT_TRUE(is_same(y.mask(), keep({true, true, true, false})));
  EXPECT_TRUE(is_same(Concatenate()({left(), bare}).mask(), keep({true, true, true, true})));
  EXPECT_FALSE(Concatenate()({bare, bare}).mask().defined());

  const Concatenate old({.keras2_rules = true});
  EXPECT_TRUE(is_same(old({left(), right()}).mask(), keep({true, false, false, false})));
  EXPECT_TRUE(is_same(old.clone()({bare, left()}).mask(), left().mask()));

  for (const bool keras2_rules : {false, true}) {
    EXPECT_TRUE(is_same(
        Concatenate({.axis = -2, .keras2_rules = keras2_rules})({left(), steps({1})}).mask(),
        keep({true, true, false, false, true})));
  }
}

TEST(Concatenate, ChecksShapesAsTheGraphIsBuilt) {
  EXPECT_EQ(Concatenate({.axis = 1})({Input({kAnySize, 2}), Input({3, 2})}).shape(),
            Shape({kAnySize, kAnySize, 2}));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        Concatenate()({Input({4, 2}), Input({3, 2})});
      },
      {"axis -1 alone", "(None, 3, 2)"}));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        Concatenate()({Input({4, 2}), Input({2})});
      },
      {"RepeatVector"}));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        Concatenate({.axis = 2})({Input({2}), Input({2})});
      },
      {"axis 2"}));
}

TEST(Dot, SumsOverOneAxisOfEachSample) {
  const Tensor a = noise({2, 3, 4, 5}, 1), b = noise({2, 6, 3}, 2), v = noise({2, 3}, 3);
  const Tensor spread_b = swapaxes(b, 1, 2)[{kAll, kAll, kNewAxis, kNewAxis}];
  EXPECT_TRUE(is_close(Dot({1, 2})({a, b}), sum(expand_dims(a, -1) * spread_b, 1), 1e-5));
  EXPECT_TRUE(is_close(Dot(-1)({v, b}), sum(expand_dims(v, 1) * b, -1), 1e-5));
  EXPECT_TRUE(is_close(Dot(-1)({b, v}), Dot(-1)({v, b}), 1e-5));
  EXPECT_TRUE(is_close(Dot(1)({v, v}), sum(v * v, 1, true), 1e-5));
}

TEST(Dot, GivesCosinesAndZeroForAZeroVector) {
  const Dot layer = AnyLayer::from_config(AnyLayer(Dot({1, -1}, {.normalize = true})).to_config());
  const Tensor a({{3.F, 4.F}, {0.F, 0.F}}), b({{8.F, 6.F}, {1.F, 2.F}});
  EXPECT_TRUE(is_close(layer({a, b}), Tensor({0.96F, 0.F}, {2, 1})));

  const Dot wide(2, {.normalize = true, .dtype = DType::float64});
  const Tensor x = noise({2, 2, 3}, 1, DType::float64), y = noise({2, 4, 3}, 2, DType::float64);
  EXPECT_TRUE(has_right_gradients([&] { return wide({x, y}); }, {x, y}));
}

TEST(Dot, RefusesAxesThatDoNotFit) {
  const Tensor a = Input({3, 4}), b = Input({4, 5});
  EXPECT_TRUE(throws<ShapeError>([&] { Dot(1)({a, b}); }, {"equal sizes", "(None, 4, 5)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { Dot(-3)({a, b}); }, {"after the batch axis"}));
  EXPECT_TRUE(throws<ValueError>([&] { Dot(1)({a, a, a}); }, {"exactly 2"}));
  const Config three = Config::map({{"axes", Config::list({1, 1, 1})}});
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        AnyLayer::from_config(Config::map({{"class_name", "Dot"}, {"config", three}}));
      },
      {"axes", "one for each input"}));
}

}  // namespace
}  // namespace cornu::test
