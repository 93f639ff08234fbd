#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <sstream>

#include <nlohmann/json.hpp>

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/program.h>

extern const char* const cornu_cli_path;

namespace cornu::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

class Command : public ::testing::Test {
 protected:
  Command() {
    save_npy(folder_ / "x.npy", x_);
    save_npy(folder_ / "y.npy", y_);
  }

  Outcome run(const std::string& line) const {
    return run_program(cornu_cli_path, split(line, ' '), folder_.path());
  }
  Outcome fit(const std::string& flags) const {
    return run("fit model.keras --input x.npy --target y.npy " + flags);
  }
  Model load(const std::string& name) const { return load_model(folder_ / name); }
  bool exists(const std::string& name) const { return std::filesystem::exists(folder_ / name); }

  /// A model that has taken one step, so that its optimizer has state.
  Model save_model(const GRUOptions& options = {.name = "reader"}) const {
    Sequential model{Input({5, 3}), GRU(4, options), Dense(1, {.activation = "sigmoid"})};
    model.compile({.optimizer = Adam({.learning_rate = 0.25 / 16, .beta_1 = 0.8}),
                   .loss = "binary_crossentropy",
                   .metrics = {"accuracy"}});
    model.train_on_batch(x_, y_);
    model.save(folder_ / "model.keras");
    return model;
  }

  /// y = 2 * x, with no loss.
  void save_doubler() const {
    const Sequential model{Input({1}), Dense(1, {.use_bias = false})};
    model.set_weights(full({1, 1}, 2));
    model.save(folder_ / "model.keras");
    save_npy(folder_ / "x.npy", Tensor({1.0, 2.0}, {2, 1}));
    save_npy(folder_ / "y.npy", Tensor({3, 2}, {2, 1}));
  }

  void expect_weights(const std::string& file, const Model& model) const {
    const Tensors got = load(file).get_weights(), want = model.get_weights();
    ASSERT_EQ(got.size(), want.size());
    for (std::size_t i = 0; i < got.size(); ++i) EXPECT_TRUE(is_close(got[i], want[i])) << i;
  }

  const ScratchFolder folder_;
  Tensor x_ = noise({12, 5, 3}, 1);
  Tensor y_ = cast(noise({12, 1}, 2) > 0, DType::float32);
};

TEST_F(Command, DescribesItselfOnStandardOutput) {
  EXPECT_THAT(run("--version").out, ::testing::MatchesRegex("cornu [0-9]+\\.[0-9]+\\.[0-9]+\n"));
  const Outcome help = run("--help");
  ASSERT_TRUE(succeeded(help));
  for (const std::string verb :
       {"summary", "explain", "predict", "evaluate", "fit", "profile", "convert"}) {
    EXPECT_THAT(help.out, HasSubstr(verb));
    EXPECT_THAT(run(verb + " --help").out, HasSubstr("Example:\n  cornu " + verb));
  }
}

TEST_F(Command, ExitsWithTwoForBadUsageBeforeOpeningAnyFile) {
  const std::string fit = "fit no.keras --input x.npy --target y.npy --save o.keras ";
  const std::pair<std::string, std::string> cases[] = {
      {"", "predict"},
      {"frobnicate", "frobnicate"},
      {"summary", "MODEL"},
      {"summary a.keras b.keras", "b.keras"},
      {"convert a.keras", "OUT"},
      {"predict no.keras --input x.npy", "--output"},
      {"evaluate no.keras --input x.npy", "--target"},
      {fit, "--epochs"},
      {fit + "--epochs 0", "1 or more"},
      {fit + "--epochs 1.5", "\"1.5\""},
      {fit + "--epochs 1 --epochs 2", "--epochs"},
      {fit + "--history  --epochs 1", "--history: is empty"},
      {fit + "--epochs 1 --batch-size -3", "--batch-size"},
      {fit + "--epochs 1 --threads 99999999999", "--threads"},
      {fit + "--epochs 1 --validation-split 1", "less than 1"},
      {fit + "--epochs 1 --validation-split nan", "less than 1"},
      {fit + "--epochs 1 --learning-rate inf", "--learning-rate"},
      {fit + "--epochs 1 --seed -1", "--seed"},
      {fit + "--epochs 1 --path fuzed", "fused"},
      {fit + "--epochs 1 --device tpu", "tpu"},
      {fit + "--epochs 1 --optimizer adan", "adan"},
      {fit + "--epochs 1 --loss binary_crosentropy", "binary_crossentropy"},
      {fit + "--epochs 1 --metric accuracy --metric acuracy", "acuracy"},
      {fit + "--epochs 1 --verbose", "--verbose"},
      {fit + "--epochs 1 --no-shuffle=off", "no-shuffle"},
  };
  for (const auto& [line, cause] : cases) EXPECT_TRUE(refused(run(line), 2, {cause})) << line;
}

TEST_F(Command, ExitsWithOneForABadFileOrInput) {
  save_model();
  write_file(folder_ / "junk.keras", "not a model");
  write_file(folder_ / "x.csv", "1,2,3\n");
  const std::string predict = "predict model.keras --output o.npy ";
  const std::pair<std::string, std::string> cases[] = {
      {"summary missing.keras", "missing.keras"},
      {"convert junk.keras o.keras", "junk.keras"},
      {"convert model.keras o.onnx", ".keras or .h5 or .weights.h5"},
      {predict + "--input missing.npy", "missing.npy"},
      {predict + "--input x.csv", "(1, 3)"},
      {predict + "--input y.npy", "(12, 1)"},
      {predict + "--input x.npy --input x.npy", "needs 1 --input, for (None, 5, 3), but got 2"},
      {predict + "--input x.npy --output p.npy", "needs 1 --output, for (None, 1), but got 2"},
      {predict + "--input x.npy --device cuda:63", "cuda"},
      {predict + "--input x.npy --path cudnn", "reader"},
      {"predict model.keras --input x.npy --output o.json", "must end in .npy or .csv"},
      {"evaluate model.keras --input x.npy --target y.npy --target y.npy", "needs 1 --target"},
  };
  for (const auto& [line, cause] : cases) EXPECT_TRUE(refused(run(line), 1, {cause})) << line;
  EXPECT_FALSE(exists("o.npy") || exists("o.keras"));
}

TEST_F(Command, RefusesToWriteOverAFileThatItReadsOrWrites) {
  save_doubler();
  const std::string table = "a,b\n1,3\n2,2\n";
  write_file(folder_ / "t.csv", table);
  std::filesystem::create_symlink("t.csv", folder_ / "soft.csv");
  std::filesystem::create_hard_link(folder_ / "t.csv", folder_ / "hard.csv");
  const std::string predict = "predict model.keras --input ";
  const std::string fit = "fit model.keras --epochs 1 --loss mse --optimizer sgd --input x.npy ";
  const std::string logged = fit + "--save o.keras --history t.csv ";
  const std::pair<std::string, std::string> cases[] = {
      {predict + "x.npy --output ./x.npy", "--input and --output"},
      {predict + "t.csv:a --output t.csv", "--input and --output"},
      {predict + "t.csv:a --output soft.csv", "--input and --output"},
      {predict + "t.csv:a --output hard.csv", "--input and --output"},
      {predict + "x.npy --output model.keras", "MODEL and --output"},
      {predict + "x.npy --output o.npy --output ./o.npy", "twice as --output"},
      {logged + "--target t.csv:b", "--target and --history"},
      {logged + "--target y.npy --sample-weight t.csv:1", "--sample-weight and --history"},
      {fit + "--target y.npy --save y.npy", "--target and --save"},
      {fit + "--target y.npy --history o.keras --save o.keras", "--history and --save"},
      {"convert net.json --weights model.keras model.keras", "--weights and OUT"},
  };
  for (const auto& [line, cause] : cases) EXPECT_TRUE(refused(run(line), 2, {cause})) << line;
  EXPECT_EQ(read_file(folder_ / "t.csv"), table);
  EXPECT_FALSE(exists("o.npy") || exists("o.keras"));
  EXPECT_TRUE(succeeded(run(fit + "--target x.npy --save model.keras")));
}

TEST_F(Command, ListsEachDevice) {
  const Outcome outcome = run("devices");
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(split(outcome.out, '\n'),
              ElementsAre(::testing::ContainsRegex("^cpu +available"), HasSubstr("cuda")));
}

TEST_F(Command, PrintsTheSummary) {
  const Model model = save_model();
  const Outcome outcome = run("summary model.keras");
  ASSERT_TRUE(succeeded(outcome));
  // 3 gates of 4 units, with 3 inputs, 4 states and 2 biases each; then 4 + 1.
  EXPECT_TRUE(mentions(outcome.out, {"reader", "(None, 4)", "108", "113"}));
}

TEST_F(Command, ExplainsInJsonForADeviceThatNeedNotBePresent) {
  const std::string name = "a \"quoted\" \\ n\xc3\xa4me\t";
  save_model({.recurrent_dropout = 0.2, .name = name});
  const Outcome outcome = run("explain model.keras --device cuda --json");
  ASSERT_TRUE(succeeded(outcome));
  const auto rows = nlohmann::json::parse(outcome.out);
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0]["layer"].get<std::string>(), name);
  EXPECT_EQ(rows[0]["device"].get<std::string>(), "cuda");
  EXPECT_EQ(rows[0]["path"].get<std::string>(), "fused");
  EXPECT_THAT(rows[0]["reasons"].at(0).get<std::string>(), HasSubstr("recurrent_dropout is 0.2"));
}

TEST_F(Command, ExplainsByTheMaskOfTheInputAndByAForcedPath) {
  Sequential{Input({3}, DType::int32), Embedding(4, 2, {.mask_zero = true}), LSTM(2)}.save(
      folder_ / "model.keras");
  save_npy(folder_ / "left.npy", Tensor({{0, 1, 2}, {1, 2, 3}}));
  save_npy(folder_ / "right.npy", Tensor({{1, 2, 0}, {1, 2, 3}}));
  const std::string explain = "explain model.keras --json --device cuda --input ";
  EXPECT_THAT(run(explain + "right.npy").out, HasSubstr(R"("path":"cudnn")"));
  EXPECT_TRUE(mentions(run(explain + "left.npy").out, {R"("path":"fused")", "mask"}));
  EXPECT_TRUE(mentions(run("explain model.keras --path unrolled").out, {"cpu", "unrolled"}));
}

TEST_F(Command, PredictsWhatTheLibraryDoesOnEveryPath) {
  const Tensor want = save_model().predict(x_);
  for (const std::string flags :
       {"--path auto", "--path=fused --threads 1 --device cpu", "--path unrolled --batch-size 5"}) {
    const Outcome outcome = run("predict --input x.npy model.keras --output o.npy " + flags);
    ASSERT_TRUE(succeeded(outcome)) << flags;
    EXPECT_EQ(outcome.out, "");
    EXPECT_TRUE(is_close(load_npy(folder_ / "o.npy"), want)) << flags;
    std::filesystem::remove(folder_ / "o.npy");
  }
}

TEST_F(Command, EvaluatesWithSampleWeightsAtFullPrecision) {
  const Model model = save_model();
  const Tensor weights = linspace(0.5, 2, 12);
  save_npy(folder_ / "w.npy", weights);
  const Logs want = model.evaluate(x_, y_, {.verbose = 0, .sample_weight = weights});

  const std::string line =
      "evaluate model.keras --input x.npy --target y.npy --sample-weight w.npy";
  const Outcome outcome = run(line + " --json");
  ASSERT_TRUE(succeeded(outcome));
  const auto got = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(got.size(), 2U);
  EXPECT_EQ(got["loss"].get<double>(), want["loss"]);
  EXPECT_EQ(got["accuracy"].get<double>(), want["accuracy"]);
  const std::string text = run(line).out;
  ASSERT_THAT(text, ::testing::StartsWith("loss: "));
  EXPECT_EQ(std::stod(text.substr(6)), want["loss"]);
}

TEST_F(Command, NeedsALossToFitOrEvaluate) {
  save_doubler();
  EXPECT_TRUE(refused(run("evaluate model.keras --input x.npy --target y.npy"), 1, {"no loss"}));
  EXPECT_TRUE(refused(fit("--epochs 1 --save o.keras"), 1, {"no loss", "--loss"}));
  EXPECT_TRUE(refused(run("convert model.keras ./model.keras"), 2, {"another file"}));
}

TEST_F(Command, WritesTheHistoryAsCsvLoggerDoes) {
  save_doubler();
  const Outcome outcome =
      fit("--epochs 2 --loss mse --metric mean_squared_error --optimizer sgd --learning-rate 0.25 "
          "--history h.csv --save o.keras");
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("2/2"));
  // The loss is ((w - 3)^2 + (2w - 2)^2) / 2 and its slope 5w - 7, so w goes 2, 1.25, 1.4375.
  EXPECT_EQ(read_file(folder_ / "h.csv"),
            "epoch,loss,mean_squared_error,val_loss,val_mean_squared_error\r\n"
            "0,2.5,2.5,NA,NA\r\n"
            "1,1.65625,1.65625,NA,NA\r\n");
  EXPECT_EQ(load("o.keras").get_weights()[0].item(), 1.4375);
}

TEST_F(Command, GoesOnFromTheStoredOptimizerState) {
  const Model model = save_model();
  const Tensor weights = linspace(0.5, 2, 12);
  save_npy(folder_ / "w.npy", weights);
  ASSERT_TRUE(
      succeeded(fit("--epochs 02 --batch-size 4 --no-shuffle --validation-split 0.25 "
                    "--sample-weight w.npy --history h.csv --save model.keras")));
  const History want = model.fit(x_, y_,
                                 {.batch_size = 4,
                                  .epochs = 2,
                                  .verbose = 0,
                                  .validation_split = 0.25,
                                  .shuffle = false,
                                  .sample_weight = weights});
  expect_weights("model.keras", model);
  const std::vector<std::string> rows = split(read_file(folder_ / "h.csv"), '\n');
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0], "epoch,accuracy,loss,val_accuracy,val_loss\r");
  EXPECT_EQ(std::stod(split(rows[2], ',').at(4)), want["val_loss"][1]);
}

TEST_F(Command, KeepsWhatIsNotOverridden) {
  const Model model = save_model();
  const std::string once = "--epochs 1 --no-shuffle --history h.csv --save o.keras ";
  const auto columns = [&] { return split(read_file(folder_ / "h.csv"), '\r').at(0); };

  ASSERT_TRUE(succeeded(fit(once + "--learning-rate 0.125")));
  model.optimizer()->set_learning_rate(0.125);
  model.train_on_batch(x_, y_);
  expect_weights("o.keras", model);
  EXPECT_EQ(load("o.keras").optimizer()->learning_rate(), 0.125);

  ASSERT_TRUE(succeeded(fit(once + "--loss mse")));
  EXPECT_EQ(load("o.keras").compile_options().loss.at(0)->class_name(), "MeanSquaredError");
  EXPECT_EQ(load("o.keras").optimizer()->iterations(), 2);
  EXPECT_EQ(columns(), "epoch,accuracy,loss,val_accuracy,val_loss");

  ASSERT_TRUE(succeeded(fit(once + "--metric mse")));
  EXPECT_EQ(load("o.keras").compile_options().loss.at(0)->class_name(), "BinaryCrossentropy");
  EXPECT_EQ(columns(), "epoch,loss,mse,val_loss,val_mse");

  ASSERT_TRUE(succeeded(fit(once + "--optimizer sgd")));
  EXPECT_EQ(load("o.keras").optimizer()->class_name(), "SGD");
  EXPECT_EQ(load("o.keras").optimizer()->iterations(), 1);
  EXPECT_EQ(columns(), "epoch,accuracy,loss,val_accuracy,val_loss");
}

TEST_F(Command, RepeatsShufflingAndDropoutForOneSeed) {
  save_model({.dropout = 0.5});
  const auto kernel_after = [&](const std::string& flags) {
    EXPECT_TRUE(succeeded(fit("--epochs 2 --batch-size 4 --save o.keras " + flags)));
    return load("o.keras").get_weights()[0];
  };
  EXPECT_TRUE(is_same(kernel_after("--seed 7"), kernel_after("--seed 7")));
  EXPECT_FALSE(
      is_same(kernel_after("--seed 7 --no-shuffle"), kernel_after("--seed 8 --no-shuffle")));
}

TEST_F(Command, TrainsAModelWithSeveralInputsAndOutputs) {
  const Tensor steps = Input({5, 3}), extra = Input({1});
  const Model model({steps, extra},
                    {Dense(1, {.name = "p"})(GRU(2)(steps)), Dense(1, {.name = "q"})(extra)});
  model.save(folder_ / "model.keras");
  const Tensor weights = linspace(0.5, 2, 12);
  save_npy(folder_ / "w.npy", weights);
  const std::string flags =
      "--input y.npy --epochs 1 --no-shuffle --loss mse --loss mae --metric mse "
      "--history h.csv --save o.keras";
  EXPECT_TRUE(refused(fit(flags), 1, {"2 outputs (p, q)"}));
  ASSERT_TRUE(
      succeeded(fit(flags + " --target w.npy --sample-weight y.npy --sample-weight w.npy")));
  model.compile({.loss = {"mse", "mae"}});
  model.train_on_batch({x_, y_}, {y_, weights}, {.sample_weight = {y_, weights}});
  expect_weights("o.keras", model);
  EXPECT_THAT(read_file(folder_ / "h.csv"), HasSubstr("epoch,loss,p_loss,p_mse,q_loss,q_mse,"));
}

TEST_F(Command, SavesOnCtrlCAndThenGoesOnFromItsBackupToTheSameBits) {
  save_model({.dropout = 0.5});
  const std::string flags =
      "--batch-size 1 --seed 1 --history h.csv --save o.keras --backup b --epochs ";
  // The backup appears only once the handler is in place, and the run could not end by itself.
  const std::string script =
      "(until [ -e b/latest.keras ] || ! kill -0 $$; do sleep 0.01; done; kill -INT $$) & "
      "exec \"$0\" fit model.keras --input x.npy --target y.npy " +
      flags + "1000000";
  const Outcome stopped = run_program("/bin/sh", {"-c", script, cornu_cli_path}, folder_.path());
  ASSERT_EQ(stopped.status, 130) << stopped.err;
  EXPECT_THAT(stopped.err, HasSubstr("The same command will go on"));
  const std::int64_t steps = load("o.keras").optimizer()->iterations() - 1;
  EXPECT_GT(steps, 0);

  const std::string epochs = std::to_string(steps / 12 + 2);
  const Outcome resumed = fit(flags + epochs);
  ASSERT_TRUE(succeeded(resumed));
  EXPECT_THAT(resumed.err, HasSubstr("Resuming"));
  EXPECT_FALSE(exists("b"));
  const Tensor kernel = load("o.keras").get_weights()[0];
  const std::string history = read_file(folder_ / "h.csv");
  ASSERT_TRUE(succeeded(fit(flags + epochs)));
  EXPECT_TRUE(is_same(load("o.keras").get_weights()[0], kernel));
  EXPECT_EQ(read_file(folder_ / "h.csv"), history);
}

TEST_F(Command, RefusesABadDestinationBeforeTraining) {
  save_model();
  std::filesystem::create_directory(folder_ / "folder.keras");
  const std::pair<std::string, std::string> cases[] = {
      {"--save o.pt", "must end in .keras"},
      {"--save nowhere/o.keras", "there is no folder"},
      {"--save x.npy/o.keras", "x.npy"},
      {"--save folder.keras", "it is a folder"},
      {"--save " + std::string(300, 'n') + ".keras", "too long"},
      {"--save o.keras --history h.npy", "must end in .csv"},
      {"--save o.keras --history nowhere/h.csv", "there is no folder"},
  };
  for (const auto& [flags, cause] : cases) {
    const Outcome outcome = fit("--epochs 1 " + flags);
    EXPECT_TRUE(refused(outcome, 1, {"Cannot write", cause})) << flags;
    EXPECT_THAT(outcome.err, Not(HasSubstr("loss"))) << flags;
  }
  const std::filesystem::directory_iterator files(folder_.path());
  EXPECT_EQ(std::distance(begin(files), end(files)), 4) << "a file was left behind";
}

TEST_F(Command, ConvertsByTheSuffixAndKeepsTheOptimizer) {
  const Model model = save_model();
  ASSERT_TRUE(succeeded(run("convert model.keras whole.h5")));
  EXPECT_EQ(read_file(folder_ / "whole.h5").substr(1, 3), "HDF");
  ASSERT_TRUE(succeeded(run("convert whole.h5 back.keras")));
  EXPECT_EQ(read_file(folder_ / "back.keras").substr(0, 2), "PK");
  expect_weights("back.keras", model);
  EXPECT_EQ(load("back.keras").optimizer()->iterations(), 1);

  ASSERT_TRUE(succeeded(run("convert back.keras only.weights.h5")));
  const Model other = save_model();
  other.load_weights(folder_ / "only.weights.h5");
  expect_weights("back.keras", other);
}

}  // namespace
}  // namespace cornu::test
