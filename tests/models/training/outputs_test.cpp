#include <cmath>

#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/models/optimizers/sgd.h>
#include <cornu/models/sequential.h>
#include <cornu/models/training/internal/compilation.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using Names = std::vector<std::string>;

Dense scaling(const std::string& name) {
  return Dense(1, {.use_bias = false, .kernel_initializer = "ones", .name = name});
}

/// Both outputs start as x. That of "b" is out by 1 and 3, and that of "a" by 2 and 4.
struct Outputs : testing::Test {
  Tensor input = Input({1}, {.name = "x"});
  Dense b = scaling("b"), a = scaling("a");
  Model model{input, {b(input), a(input)}};
  Tensor x = ones({2, 1}), for_b{{0.0F, -2.0F}, {2}}, for_a{{-1.0F, -3.0F}, {2}};

  std::string logged(const Tensors& y, const Tensors& weights = {}) const {
    return to_string(
        model.evaluate(x, y, {.batch_size = 1, .verbose = 0, .sample_weight = weights}));
  }
};

TEST_F(Outputs, GoByPositionOrByNameAndLogEachLossUnweighted) {
  const std::string want =
      "loss: 8.5000 - b_loss: 5.0000 - a_loss: 3.0000 - b_mae: 2.0000 - b_mse: 5.0000 - a_mse: "
      "10.0000";
  model.compile(
      {.loss = {"mse", "mae"}, .loss_weights = {0.5, 2}, .metrics = {{"mae", "mse"}, {"mse"}}});
  EXPECT_EQ(logged({for_b, for_a}), want);
  model.compile({.loss = {{"a", "mae"}, {"b", "mse"}},
                 .loss_weights = {{"a", 2}, {"b", 0.5}},
                 .metrics = {{"a", {"mse"}}, {"b", {"mae", "mse"}}}});
  EXPECT_EQ(logged({{"a", for_a}, {"b", for_b}}), want);

  const ScratchFolder folder;
  for (const char* name : {"m.keras", "m.h5"}) {
    model.save(folder / name);
    model = load_model(folder / name);
    EXPECT_EQ(logged({for_b, for_a}), want) << name;
  }
}

TEST_F(Outputs, TrainOnTheWeightedSumWithNamesKeptThroughShuffling) {
  model.compile({.optimizer = SGD({0.125}), .loss = "mae", .loss_weights = {{"a", 4}}});
  model.fit({{"x", x}}, {{"a", for_a + 9}, {"b", for_b}}, {.batch_size = 1, .verbose = 0});
  EXPECT_EQ(b.kernel().item(), 0.75);
  EXPECT_EQ(a.kernel().item(), 2);
}

TEST_F(Outputs, ShareOneSampleWeightOrTakeTheirOwn) {
  model.compile({.loss = "mae", .metrics = {{"a", {"mae"}}}, .weighted_metrics = {"mae", "mae"}});
  const Tensor weights({3.0F, 1.0F});
  EXPECT_EQ(logged({for_b, for_a}, weights),
            "loss: 8.0000 - b_loss: 3.0000 - a_loss: 5.0000 - a_mae: 3.0000 - b_mae: 1.5000 - "
            "a_weighted_mae: 2.5000");
  EXPECT_TRUE(
      mentions(logged({for_b, for_a}, {{"a", weights}}), {"b_loss: 2.0000 - a_loss: 5.0000"}));
}

TEST_F(Outputs, NeedNoTargetsWhereTheyHaveNoLoss) {
  for (const PerOutput<AnyLoss>& loss :
       {PerOutput<AnyLoss>{{}, "mae"}, PerOutput<AnyLoss>{{"a", "mae"}}}) {
    model.compile({.loss = loss});
    for (const Tensors& y :
         {Tensors(for_a), Tensors{for_b, for_a}, Tensors{Tensor(), for_a}, Tensors{{"a", for_a}}}) {
      EXPECT_EQ(logged(y), "loss: 3.0000");
    }
    EXPECT_EQ(internal::compile_config(model).at("loss"), Config::list({Config(), "mae"}));
  }
}

TEST_F(Outputs, AreNamedInEveryRefusal) {
  const auto compiling = [&](const CompileOptions& options) {
    return [this, options] { model.compile(options); };
  };
  EXPECT_TRUE(throws<ValueError>(compiling({.loss = {"mse", "mse", "mse"}}),
                                 {"2 outputs (b, a)", "holds 3"}));
  EXPECT_TRUE(
      throws<ValueError>(compiling({.loss = {{"c", "mse"}}}), {"loss names the output \"c\""}));
  EXPECT_TRUE(
      throws<ValueError>(compiling({.loss_weights = {{"a", 1}, {"a", 2}}}), {"\"a\" twice"}));
  EXPECT_TRUE(throws<ValueError>(compiling({.metrics = {"mae"}}), {"metrics", "holds 1"}));
  EXPECT_FALSE(model.compiled());
  model.compile({.loss = "mse"});
  EXPECT_TRUE(throws<ValueError>([&] { logged(for_a); }, {"y must hold", "(b, a)"}));
  EXPECT_TRUE(throws<ValueError>([&] { logged({{"a", for_a}}); }, {"\"b\" has a loss"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        logged({for_b, ones({2, 3})});
      },
      {"The output \"a\"", "(1, 3)"}));
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        model.fit(x, {for_b, for_a}, {.class_weight = {{0, 2}}});
      },
      {"class_weight", "one output"}));
}

TEST_F(Outputs, AreReadFromEveryFormOfKerassConfig) {
  const auto tuple = [](const Config& items) {
    return Config::map({{"class_name", "__tuple__"}, {"config", Config::map({{"value", items}})}});
  };
  const auto read = [&](const Config& loss, const Config& weights, const Config& metrics) {
    internal::compile_from_config(
        model, Config::map({{"loss", loss}, {"loss_weights", weights}, {"metrics", metrics}}));
    return logged({for_b, for_a});
  };
  const std::string want = "loss: 11.0000 - b_loss: 5.0000 - a_loss: 3.0000 - a_mse: 10.0000";
  EXPECT_EQ(read(tuple(Config::list({"mse", "mae"})), Config::list({1, 2}),
                 Config::list({Config(), "mse"})),
            want);
  EXPECT_EQ(read(Config::map({{"a", "mae"}, {"b", "mse"}}), Config::map({{"a", 2}, {"b", 1}}),
                 Config::map({{"a", tuple(Config::list({"mse"}))}})),
            want);
  EXPECT_TRUE(mentions(read("mae", {}, Config::list({"mse"})), {"b_mse: 5.0000 - a_mse: 10.0000"}));
}

TEST(ClassWeight, WeighsTrainingByTheLabelInAnyFormAndLeavesValidationAlone) {
  const Sequential model{Input({kAnySize, 1}),
                         Dense(3, {.activation = "softmax", .kernel_initializer = "zeros"})};
  const Tensor x = ones({2, 2, 1}), labels({0, 1, 2, 2}, {2, 2});
  for (const Tensor& y : {labels, expand_dims(labels, -1), one_hot(labels, 3)}) {
    model.compile({.optimizer = SGD({0.0}), .loss = "crossentropy"});
    FitOptions options{.verbose = 0, .validation_data = {x, y}, .class_weight = {{1, 3}, {2, 4}}};
    for (const History& history :
         {model.fit(x, y, options), model.fit(Dataset::from_tensor_slices(x, y), options)}) {
      EXPECT_NEAR(history["loss"][0], std::log(3) * (1 + 3 + 4 + 4) / 4, 1e-5);
      EXPECT_NEAR(history["val_loss"][0], std::log(3), 1e-6);
    }
    options.sample_weight = ones({2});
    EXPECT_TRUE(throws<ValueError>([&] { model.fit(x, y, options); }, {"both"}));
  }
}

struct Penalised : LayerOf<Penalised> {
  Tensor call(const Tensor& x) const override {
    add_loss(mean(square(x - 3)));
    return x;
  }
};

TEST(AddLoss, TrainsWithNoOtherLossAndNoTargets) {
  const Dense line = scaling("line");
  const Sequential model{Input({1}), line, Penalised()};
  const Tensor x = ones({4, 1});
  model.compile({.optimizer = SGD({0.25})});
  const History history = model.fit(x, {}, {.epochs = 2, .verbose = 0, .validation_split = 0.5});
  EXPECT_EQ(history["loss"], (std::vector{4.0, 1.0}));
  EXPECT_EQ(history["val_loss"], (std::vector{1.0, 0.25}));
  model.compile({.loss = "mae"});
  EXPECT_EQ(model.test_on_batch(x, x)["loss"], 1.5 + 0.25);
  model.predict(x);
  EXPECT_TRUE(model.losses().empty());
}

TEST(AddLoss, DoesNotStandInForALossThatAFileCouldNotGive) {
  const Sequential model{Input({1}), scaling("line"), Penalised()};
  internal::compile_from_config(model, Config::map({{"loss", "their_own"}}),
                                [](std::string_view /*part*/, const Error& /*why*/) {});
  EXPECT_TRUE(throws<StateError>(
      [&] {
        model.train_on_batch(ones({1, 1}), ones({1}));
      },
      {"their_own"}));
}

}  // namespace
}  // namespace cornu::test
