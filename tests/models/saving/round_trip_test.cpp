#include <cmath>
#include <thread>

#include <cornu/models/saving/internal/json.h>
#include <cornu/tests/models/saving/fixtures.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

class WholeModel : public FileTest, public ::testing::WithParamInterface<const char*> {
 protected:
  Model reloaded(const Model& model) {
    model.save(path);
    return load_model(path);
  }
  std::string path = folder / (std::string("model.") + GetParam());
};
INSTANTIATE_TEST_SUITE_P(Formats, WholeModel, ::testing::Values("keras", "h5"),
                         [](const auto& format) { return format.param; });

TEST_P(WholeModel, KeepsOptionsWeightsAndTheNextStep) {
  const AnyOptimizer optimizers[] = {Adam({.amsgrad = true}), "rmsprop", SGD({.momentum = 0.9}),
                                     "sgd"};
  for (const AnyOptimizer& optimizer : optimizers) {
    const Model model = tagger(1, optimizer);
    train(model);
    optimizer->set_learning_rate(0.125);
    const Model loaded = reloaded(model);
    EXPECT_EQ(loaded.get_config(), model.get_config());
    EXPECT_TRUE(is_same(loaded.predict(tokens()), model.predict(tokens())));
    EXPECT_EQ(loaded.evaluate(tokens(), ones({2, 1}), {.verbose = 0}).names(),
              (std::vector<std::string>{"loss", "mse"}));
    train(model);
    train(loaded);
    EXPECT_TRUE(are_same(state_of(loaded), state_of(model))) << optimizer->class_name();
  }
  EXPECT_TRUE(warnings.empty());
}

TEST_P(WholeModel, ResumesFromBeforeTheFirstStep) {
  const Model model = tagger(1), loaded = reloaded(model);
  train(model);
  train(loaded);
  EXPECT_TRUE(are_same(state_of(loaded), state_of(model)));
  EXPECT_TRUE(warnings.empty());
}

TEST_P(WholeModel, IsCompiledOnlyIfItWasAndThatIsWanted) {
  EXPECT_FALSE(reloaded(Sequential{Input({3}), Dense(2)}).compiled());
  EXPECT_TRUE(reloaded(tagger(1)).compiled());
  EXPECT_FALSE(load_model(path, {.compile = false}).compiled());
  EXPECT_TRUE(warnings.empty());
}

TEST_P(WholeModel, KeepsEveryFloatingDType) {
  for (const DType dtype : {DType::float64, DType::float16, DType::bfloat16}) {
    const Sequential model{Input({3}), Dense(2, {.dtype = dtype})};
    const Tensors loaded = reloaded(model).get_weights();
    EXPECT_EQ(loaded.at(0).dtype(), dtype);
    EXPECT_TRUE(are_same(loaded, model.get_weights()));
  }
}

TEST_P(WholeModel, MayBeUnbuiltWhileSomeOfItsLayersAreBuilt) {
  const Dense used(2);
  const Tensor y = used(noise({4, 3}, 1));
  const Model loaded = reloaded(Sequential{used, Dense(1)});
  EXPECT_FALSE(loaded.built());
  EXPECT_FALSE(loaded.get_layer(1)->built());
  EXPECT_TRUE(is_same((*loaded.get_layer(0))(noise({4, 3}, 1)), y));
  EXPECT_EQ(loaded.predict(noise({4, 3}, 1)).shape(), Shape({4, 1}));
}

Sequential nested_model(int seed) {
  set_random_seed(seed);
  const Dense shared(3, {.activation = "tanh"});
  Sequential model{Input({3}), shared};
  model.add(Sequential{Dense(3, {.name = "first"}), shared, Dense(3)});
  model.add(shared);
  model.add(Dense(1));
  return model;
}

void freeze_first_inner_layer(const Model& model) {
  const Model inner = model.get_layer(1);
  inner.get_layer("first")->set_trainable(false);
}

TEST_P(WholeModel, KeepsNestedSharedAndFrozenLayers) {
  const Model model = nested_model(1);
  freeze_first_inner_layer(model);
  model.compile({.optimizer = "adam", .loss = "mse"});
  const Tensor x = noise({4, 3}, 1), y = noise({4, 1}, 2);
  model.train_on_batch(x, y);

  const Model loaded = reloaded(model), inner = loaded.get_layer(1);
  EXPECT_TRUE(inner.get_layer(1)->is(*loaded.get_layer(0)));
  EXPECT_FALSE(inner.get_layer("first")->trainable());
  model.train_on_batch(x, y);
  loaded.train_on_batch(x, y);
  EXPECT_TRUE(are_same(state_of(loaded), state_of(model)));
}

TEST_P(WholeModel, GivesItsWeightsToAModelFrozenDifferently) {
  for (const bool freeze_saved : {true, false}) {
    const Model saved = nested_model(1), other = nested_model(2);
    freeze_first_inner_layer(freeze_saved ? saved : other);
    saved.save(path);
    other.load_weights(path);
    EXPECT_TRUE(are_same(other.get_weights(), saved.get_weights()));
  }
}

TEST_P(WholeModel, IsKnownByContentWhateverItsName) {
  const Model model = tagger(1);
  model.save(path);
  const Model loaded = load_model(write_file(folder / "other.weights.h5", read_file(path)));
  EXPECT_TRUE(are_same(state_of(loaded), state_of(model)));
}

TEST_P(WholeModel, CanBeSavedAndLoadedOnSeveralThreads) {
  const Model model = dense_stack({4, 2});
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 5; ++round) {
        EXPECT_TRUE(are_same(reloaded(model).get_weights(), model.get_weights()));
      }
    });
  }
}

struct Scale : LayerOf<Scale> {
  Weight factor;
  Dense inner{2};
  void build(const Shape& input) const override { add_weight(factor, "factor", {input.back()}); }
  Tensor call(const Tensor& x) const override { return inner(x * factor); }
};

using Checkpoints = FileTest;

TEST_F(Checkpoints, SaveAUsersLayerAndLoadItOnceItIsRegistered) {
  const Sequential model{Input({3}), Scale()};
  model.save(folder / "a.keras");
  EXPECT_TRUE(throws<Error>([&] { load_model(folder / "a.keras"); },
                            {"a.keras", "Scale", "register_class"}));
  const Sequential other{Input({3}), Scale()};
  other.load_weights(folder / "a.keras");
  EXPECT_TRUE(are_same(other.get_weights(), model.get_weights()));

  register_class<Scale>();
  EXPECT_TRUE(are_same(load_model(folder / "a.keras").get_weights(), model.get_weights()));
}

TEST_F(Checkpoints, RestoreWeightsAndOptimizerFromEachFormat) {
  const Model model = tagger(1);
  train(model);
  model.save(folder / "a.keras");
  model.save(folder / "a.h5");
  model.save_weights(folder / "a.weights.h5");
  train(model);
  for (const char* name : {"a.keras", "a.h5", "a.weights.h5"}) {
    const Model other = tagger(2);
    other.predict(tokens());  // Packed copies of the old weights must not outlive the load.
    other.load_weights(folder / name);
    train(other);
    EXPECT_TRUE(are_same(state_of(other), state_of(model))) << name;
  }
  EXPECT_TRUE(warnings.empty());
}

TEST_F(Checkpoints, TakeATrainedOptimizerBackToItsStart) {
  const Model model = tagger(1);
  model.save_weights(folder / "a.weights.h5");
  train(model);
  const Tensors after_one_step = state_of(model);
  model.load_weights(folder / "a.weights.h5");
  train(model);
  EXPECT_TRUE(are_same(state_of(model), after_one_step));
}

TEST_F(Checkpoints, WarnOfOptimizerStateThatDoesNotFit) {
  const Model model = tagger(1, "rmsprop");
  train(model);
  model.save_weights(folder / "a.weights.h5");
  // The first has just as many variables, of the same shapes.
  const AnyOptimizer others[] = {SGD({.momentum = 0.9}), RMSprop({.centered = true})};
  for (const AnyOptimizer& optimizer : others) {
    warnings.clear();
    const Model other = tagger(2, optimizer);
    other.load_weights(folder / "a.weights.h5");
    EXPECT_TRUE(are_same(other.get_weights(), model.get_weights()));
    EXPECT_EQ(optimizer->iterations(), 0);
    ASSERT_EQ(warnings.size(), 1U);
    EXPECT_TRUE(mentions(warnings[0], {"a.weights.h5", "optimizer state", "RMSprop"}));
  }
}

TEST_F(Checkpoints, PredictWithoutAnOptimizerOrLossThatCornuLacks) {
  const Model model = tagger(1);
  train(model);
  model.save(folder / "a.keras");
  const std::string bytes = read_file(folder / "a.keras");
  for (const char* name : {"\"Adam\"", "\"mse\""}) {
    warnings.clear();
    write_file(folder / "a.keras", edited_archive(bytes, "config.json", name, "\"Novel\""));
    const Model loaded = load_model(folder / "a.keras");
    const bool lacks_optimizer = name == std::string("\"Adam\"");
    EXPECT_EQ(!loaded.compile_options().loss.empty(), lacks_optimizer);
    ASSERT_EQ(loaded.optimizer().has_value(), !lacks_optimizer);
    if (!lacks_optimizer) {
      EXPECT_EQ(loaded.optimizer()->iterations(), model.optimizer()->iterations());
    }
    EXPECT_TRUE(is_same(loaded.predict(tokens()), model.predict(tokens())));
    ASSERT_EQ(warnings.size(), 1U);
    EXPECT_TRUE(mentions(warnings[0],
                         {"a.keras", lacks_optimizer ? "its optimizer" : "its loss", "Novel"}));
  }
}

TEST(Json, ReadsAndWritesWhatPythonDoes) {
  const std::string json =
      R"({"a": [NaN, null, -Infinity, Infinity, 1e-07, 2.0, -3, true], "NaN \" null": "\u00e9\\"})";
  const Config config = internal::parse_json(json, "it");
  const std::vector<Config>& items = config.at("a").as_list();
  EXPECT_TRUE(std::isnan(items[0].as_double()));
  EXPECT_TRUE(items[1].is_null());
  EXPECT_EQ(items[2].as_double(), -HUGE_VAL);
  EXPECT_EQ(config.at("NaN \" null"), Config("\xc3\xa9\\"));
  EXPECT_EQ(internal::to_json(config), json);
}

TEST(Json, KeepsAllBitsOfAnId) {
  const auto id = [](const std::string& digits) {
    return internal::parse_json("{\"shared_object_id\": " + digits + "}", "it")
        .at("shared_object_id")
        .as_integer();
  };
  EXPECT_EQ(id("9007199254740993"), 9007199254740993);
  EXPECT_NE(id("18446744073709551615"), id("18446744073709551614"));
}

}  // namespace
}  // namespace cornu::test
