#include <cornu/cornu.h>
#include <cornu/models/training/internal/compilation.h>
#include <cornu/tests/support/checks.h>

namespace cornu {
namespace {

using internal::compile_config;
using internal::compile_from_config;
using test::throws;
using Names = std::vector<std::string>;

Config object(std::string_view class_name, const Config& config) {
  return Config::map({{"class_name", class_name}, {"config", config}});
}

struct Compile : testing::Test {
  Sequential model{Input({2}), Dense(1, {.activation = "sigmoid"})};
  Tensor x = test::noise({4, 2}, 1);
  Tensor y = Tensor({0, 1, 1, 0});

  Logs evaluate() const { return model.evaluate(x, y, {.verbose = 0}); }
};

TEST_F(Compile, IsNeededForFitAndEvaluate) {
  EXPECT_FALSE(model.compiled());
  EXPECT_FALSE(model.optimizer().has_value());
  EXPECT_TRUE(compile_config(model).is_null());
  EXPECT_TRUE(throws<StateError>([&] { model.fit(x, y); }, {"compiled before fit"}));
  model.compile({});
  EXPECT_EQ(model.optimizer()->class_name(), "RMSprop");
  EXPECT_TRUE(throws<StateError>([&] { evaluate(); }, {"no loss"}));
  model.compile({.optimizer = {}, .loss = "mse"});
  EXPECT_EQ(evaluate().names(), Names{"loss"});
  EXPECT_TRUE(throws<StateError>([&] { model.train_on_batch(x, y); }, {"no optimizer"}));
}

TEST_F(Compile, NamesLogsAsKerasDoes) {
  model.compile({.loss = "bce",
                 .metrics = {"acc", "MAE", metrics::MeanSquaredError(), "acc"},
                 .weighted_metrics = {"acc", "mse", "acc"}});
  EXPECT_EQ(evaluate().names(), (Names{"loss", "acc", "MAE", "mean_squared_error", "acc_1",
                                       "weighted_acc", "mse", "weighted_acc_1"}));
}

TEST_F(Compile, KeepsTheOptimizersStateWhenOnlyTheLossChanges) {
  model.compile({.optimizer = "adam", .loss = "mse", .metrics = {"accuracy"}});
  model.train_on_batch(x, y);
  CompileOptions options = model.compile_options();
  options.loss = "mae";
  model.compile(options);
  EXPECT_EQ(model.train_on_batch(x, y).names(), (Names{"loss", "accuracy"}));
  EXPECT_EQ(model.optimizer()->iterations(), 2);
}

TEST_F(Compile, RefusesWhatItCannotTrain) {
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        model.compile({.loss_weights = {1, 2}});
      },
      {"loss_weights"}));
  EXPECT_TRUE(
      throws<ValueError>([&] { model.compile({.metrics = {AnyMetric()}}); }, {"empty metric"}));
  EXPECT_FALSE(model.compiled());
}

TEST_F(Compile, WritesNamesAsTheyWereSpelledAndReadsThemBack) {
  model.compile(
      {.optimizer = Adam({0.5}),
       .loss = "bce",
       .loss_weights = {2},
       .metrics = {"accuracy", metrics::BinaryAccuracy({.threshold = 0.25}), "meansquarederror"}});
  const Config config = compile_config(model);
  EXPECT_EQ(config.at("loss"), Config("bce"));
  EXPECT_EQ(config.at("optimizer").at("config").at("learning_rate"), Config(0.5));
  EXPECT_TRUE(config.at("weighted_metrics").is_null());
  const std::vector<Config>& listed = config.at("metrics").as_list();
  EXPECT_EQ(listed.at(0), Config("accuracy"));
  EXPECT_EQ(listed.at(1).at("module"), Config("keras.metrics"));
  // Keras would not know this spelling.
  EXPECT_EQ(listed.at(2).at("class_name"), Config("MeanSquaredError"));

  const std::string before = to_string(evaluate());
  model.compile({});
  compile_from_config(model, config);
  EXPECT_EQ(compile_config(model), config);
  EXPECT_EQ(to_string(evaluate()), before);
}

TEST_F(Compile, ReadsEveryFormThatKerasWrites) {
  const Config wrapper =
      object("MeanMetricWrapper", Config::map({{"name", "strict"},
                                               {"dtype", "float32"},
                                               {"fn", object("function", "binary_accuracy")},
                                               {"threshold", 2.0}}));
  const Config tuple = object("__tuple__", Config::map({{"value", Config::list({"mse"})}}));
  compile_from_config(
      model,
      Config::map({{"optimizer_config", object("SGD", Config::map({{"learning_rate", 0.25}}))},
                   {"loss", Config::list({object("function", "mean_absolute_error")})},
                   {"loss_weights", Config::map({{"dense", 3.0}})},
                   {"metrics", Config::list({Config::list({"mae", wrapper})})},
                   {"weighted_metrics", Config::map({{"dense", tuple}})},
                   {"jit_compile", true}}));
  const Logs logs = evaluate();
  EXPECT_EQ(logs.names(), (Names{"loss", "mae", "strict", "mse"}));
  EXPECT_NEAR(logs["loss"], 3 * logs["mae"], 1e-6);
  EXPECT_EQ(logs["strict"], 0.5);
  EXPECT_EQ(model.optimizer()->learning_rate(), 0.25);
}

TEST_F(Compile, ScalesTheLossOfALoadedFloat16GraphUnlessItWasSavedWithout) {
  const Tensor input = Input({2});
  const Model graph(input, Dense(1, {.dtype = "mixed_float16"})(input));
  graph.compile({.optimizer = "adam", .loss = "mse"});
  Config config = compile_config(graph);
  compile_from_config(graph, config);
  EXPECT_EQ(graph.optimizer()->class_name(), "Adam");
  config.erase("auto_scale_loss");  // As Keras writes it.
  compile_from_config(graph, config);
  EXPECT_EQ(graph.optimizer()->class_name(), "LossScaleOptimizer");
}

TEST_F(Compile, LeavesTheModelAloneForAnEmptyOrUnusableConfig) {
  compile_from_config(model, Config());
  compile_from_config(model, Config::map());
  const auto with_loss = [&](const Config& loss) {
    return [this, loss] { compile_from_config(model, Config::map({{"loss", loss}})); };
  };
  EXPECT_TRUE(throws<Error>(with_loss("my_own_loss"), {"my_own_loss"}));
  EXPECT_TRUE(throws<ValueError>(with_loss(Config::list({"mse", "mae"})), {"loss", "holds 2"}));
  EXPECT_FALSE(model.compiled());
}

}  // namespace
}  // namespace cornu
