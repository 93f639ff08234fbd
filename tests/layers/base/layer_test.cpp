#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

namespace {

struct Project : LayerOf<Project> {
  Weight w;
  Dense inner{4};
  void build(const Shape& in) const override { add_weight(w, "w", {in.back(), 8}); }
  Tensor call(const Tensor& x) const override { return inner(matmul(x, w)); }
};

struct Scale : LayerOf<Scale> {
  double factor = 2;
  void describe(Fields& fields) override {
    fields.option("factor", factor);
    fields.check(factor > 0, "factor", "positive", factor);
  }
  bool supports_masking() const override { return true; }
  Tensor call(const Tensor& x) const override { return training() ? x * factor : x * 1; }
};

struct Twice : LayerOf<Twice> {
  Scale scale;
  Tensor call(const Tensor& x) const override { return scale(scale(x)); }
};

TEST(CustomLayer, FindsItsSublayersAndTrainsTheirWeights) {
  const Project layer;
  const Tensor x = noise({2, 3}, 1);
  EXPECT_EQ(layer(x).shape(), Shape({2, 4}));
  ASSERT_EQ(layer.weights().size(), 3);
  EXPECT_EQ(layer.count_params(), 3 * 8 + 8 * 4 + 4);
  EXPECT_EQ(layer.w.path(), layer.name() + "/w");
  for (const Tensor& gradient : grad([&] { return layer(x); }, layer.trainable_weights()))
    EXPECT_TRUE(any(gradient != 0).item<bool>());
  EXPECT_EQ(layer.backend(), layer.inner.backend());
  EXPECT_NE(layer.backend(), nullptr);
}

TEST(CustomLayer, IsSharedByACopyMadeBeforeItWasBuilt) {
  const Project layer;
  const AnyLayer handle = layer;
  (*handle)(noise({2, 3}, 1));
  EXPECT_TRUE(layer.built());
  EXPECT_EQ(layer.w.shape(), Shape({3, 8}));
  const Project again = handle;
  EXPECT_TRUE(again.w.is(layer.w));
  EXPECT_TRUE(throws<ValueError>([&] { const Dense wrong = handle; }, {"Project", "Dense"}));
}

TEST(CustomLayer, ClonesToTheSameResultsAndItsOwnWeights) {
  const Project layer;
  const Tensor x = noise({2, 3}, 1), y = layer(x);
  const Project twin = layer.clone();
  EXPECT_TRUE(is_same(twin(x), y));
  twin.inner.weights()[0].assign(0);
  EXPECT_TRUE(is_same(layer(x), y));
  EXPECT_FALSE(is_same(twin(x), y));
}

TEST(CustomLayer, HasItsOutputShapeWorkedOut) {
  struct Pairs : LayerOf<Pairs> {
    Tensor call(const Tensor& x) const override { return concatenate({x, zeros(x.shape())}, -1); }
  };
  EXPECT_EQ(Pairs()(Input({kAnySize, 3})).shape(), Shape({kAnySize, kAnySize, 6}));
  EXPECT_EQ(Project()(Input({5, 3}, {.batch_size = 2})).shape(), Shape({2, 5, 4}));
}

TEST(CustomLayer, ThatWouldBeSlicedIsRefused) {
  struct Special : Project {};
  EXPECT_TRUE(
      throws<StateError>([] { const AnyLayer layer = Special(); }, {"LayerOf<Special, Project>"}));
}

TEST(CustomLayer, WorksStepByStepOnlyIfItsOwnClassSaysSo) {
  struct Centred : LayerOf<Centred, Dense> {
    Centred() : LayerOf(2) {}
    Tensor call(const Tensor& x) const override { return Dense::call(x - mean(x, 1, true)); }
  };
  struct Doubled : LayerOf<Doubled, Dense> {
    Doubled() : LayerOf(2) {}
    Tensor call(const Tensor& x) const override { return Dense::call(x) * 2; }
    bool works_step_by_step(int rank) const override { return rank > 2; }
  };
  EXPECT_TRUE(internal::LayerAccess::works_step_by_step(Dense(2), 3));
  EXPECT_FALSE(internal::LayerAccess::works_step_by_step(Centred(), 3));
  EXPECT_TRUE(internal::LayerAccess::works_step_by_step(Doubled(), 3));
}

TEST(CustomLayer, ThatMakesNewWeightsOnEachCallIsRefused) {
  struct Forgetful : LayerOf<Forgetful> {
    Tensor call(const Tensor& x) const override { return Dense(2)(x); }
  };
  const Forgetful layer;
  layer(ones({1, 2}));
  EXPECT_TRUE(throws<StateError>([&] { layer(ones({1, 2})); }, {"never train", "add_layer"}));
}

TEST(CustomLayer, LoadsFromItsConfigOnceRegistered) {
  Scale scale;
  scale.factor = 3;
  Config saved = AnyLayer(scale).to_config();
  EXPECT_TRUE(
      throws<UnsupportedError>([&] { AnyLayer::from_config(saved); }, {"register_class<Scale>"}));
  register_class<Scale>();
  const Scale loaded = AnyLayer::from_config(saved);
  EXPECT_EQ(loaded.factor, 3);
  EXPECT_EQ(loaded.name(), scale.name());

  const auto load_with = [&](std::string_view key, const Config& value) {
    saved.set("config", Config::map({{"name", "s"}, {key, value}}));
    AnyLayer::from_config(saved);
  };
  EXPECT_TRUE(throws<ValueError>([&] { load_with("factor", -1); },
                                 {"Scale \"s\"", "factor must be positive, but is -1"}));
  EXPECT_TRUE(throws<ValueError>([&] { load_with("factor", "x"); }, {"factor", "a number"}));
  EXPECT_TRUE(
      throws<UnsupportedError>([&] { load_with("facter", 1); }, {"Did you mean \"factor\""}));
  EXPECT_TRUE(throws<ValueError>([] { register_class<Scale>({"Dense"}); }, {"\"Dense\""}));
}

TEST(CustomLayer, IsNotMistakenForTheBuiltInOfItsName) {
  Config saved = AnyLayer(Dense(1)).to_config();
  saved.set("module", "my_package");
  EXPECT_TRUE(throws<UnsupportedError>([&] { AnyLayer::from_config(saved); }, {"not Keras's own"}));
}

TEST(Layer, HandsTheTrainingFlagAndTheMaskToLayersInside) {
  const Tensor x = ones({1, 2, 1}), mask({{true, false}});
  const Twice layer;
  EXPECT_EQ(layer(x).at(0, 0, 0), 1);
  const Tensor y = layer(x, {.mask = mask, .training = true});
  EXPECT_EQ(y.at(0, 0, 0), 4);
  EXPECT_TRUE(is_same(y.mask(), mask));
  EXPECT_FALSE(x.mask().defined());
  EXPECT_FALSE(Project()(x.with_mask(mask)).mask().defined());
}

TEST(Layer, FreezesAndThawsWithItsSublayers) {
  const Project layer;
  layer.set_trainable(false);
  layer(ones({1, 3}));
  EXPECT_FALSE(layer.inner.trainable());
  EXPECT_EQ(layer.non_trainable_weights().size(), 3);
  layer.set_trainable(true);
  EXPECT_EQ(layer.trainable_weights().size(), 3);
}

TEST(Layer, IsChangedByCompoundAssignmentToItsWeight) {
  const Dense layer(1);
  layer(ones({1, 1}));
  Weight bias = layer.weights()[1];
  bias += 5;
  bias -= ones({1});
  bias *= 3;
  bias /= 2;
  EXPECT_EQ(layer.weights()[1].item(), 6);
}

TEST(Layer, IsNeverGivenANameThatAnotherWasGiven) {
  const Dense first(1), named(1, {.name = "dense_900000"});
  EXPECT_EQ(Dense(1).name(), "dense_900001");
}

TEST(Layer, SetsAllWeightsOrNone) {
  const Dense layer(2);
  layer(ones({1, 3}));
  const Tensors before = layer.get_weights();
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        layer.set_weights({ones({3, 2}), ones({3})});
      },
      {layer.name(), "bias", "(2,)", "(3,)"}));
  EXPECT_TRUE(throws<ValueError>([&] { layer.set_weights(ones({3, 2})); }, {"2 weights", "got 1"}));
  EXPECT_TRUE(is_same(layer.weights()[0], before[0]));
  layer.set_weights({ones({3, 2}, DType::float64), ones({2})});
  EXPECT_TRUE(is_same(layer(ones({1, 3})), full({1, 2}, 4)));
  EXPECT_FALSE(is_same(layer.weights()[0], before[0]));
}

TEST(Layer, NamesItselfInErrors) {
  const Project layer;
  layer(ones({1, 3}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        layer(ones({1, 5}));
      },
      {"Project \"" + layer.name(), "(1, 5)"}));
  EXPECT_TRUE(throws<ValueError>([&] { layer({ones({1, 3}), ones({1, 3})}); }, {"one input"}));
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        layer(ones({1, 3}), {.initial_state = ones({1})});
      },
      {"initial_state"}));
  EXPECT_TRUE(throws<ShapeError>([] { Project()(Input({kAnySize})); }, {"\"w\"", "(None, 8)"}));
  EXPECT_TRUE(throws<ValueError>([] { Dense(1, {.name = "a/b"}); }, {"name", "a/b"}));
  EXPECT_TRUE(throws<StateError>([] { Project().w + 1; }, {"add_weight"}));
  EXPECT_TRUE(throws<StateError>([] { Input({2}).to_vector(); }, {"no values"}));
}

}  // namespace

}  // namespace cornu::test
