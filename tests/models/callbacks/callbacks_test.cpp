#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <utility>

#include <cornu/framework/ops.h>
#include <cornu/layers/core/activation.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/layers/input.h>
#include <cornu/models/callbacks/checkpoints.h>
#include <cornu/models/callbacks/lambda_callback.h>
#include <cornu/models/callbacks/learning_rate_control.h>
#include <cornu/models/callbacks/loggers.h>
#include <cornu/models/callbacks/stopping.h>
#include <cornu/models/optimizers/schedules.h>
#include <cornu/models/optimizers/sgd.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

using Names = std::vector<std::string>;
using Values = std::vector<double>;

/// Logs the given values as "score", one an epoch.
LambdaCallback scoring(const Values& scores) {
  return LambdaCallback({.on_epoch_end = [scores](std::int64_t epoch, Logs& logs) {
    logs.set("score", scores.at(epoch));
  }});
}

/// y = w * x on one sample, from w = 0. At a rate of 1, each step adds 1 to w.
struct Callbacks : testing::Test {
  ScratchFolder folder;
  Dense line{1, {.use_bias = false, .kernel_initializer = "zeros"}};
  Sequential model{Input({1}), line};
  Tensor x = ones({1, 1}), y = full({1, 1}, 100);

  void SetUp() override {
    model.compile({.optimizer = SGD({1.0}), .loss = "mae", .metrics = {"mse"}});
  }
  History fit(std::int64_t epochs, const std::vector<AnyCallback>& callbacks,
              FitOptions options = {}) const {
    options.epochs = epochs;
    options.verbose = 0;
    options.callbacks = callbacks;
    return model.fit(x, y, options);
  }
  std::function<void()> fitting(const Callback& callback) const {
    return [this, held = AnyCallback(callback)] { fit(2, {held}); };
  }
  double w() const { return line.kernel().item(); }
};

struct Diary : CallbackOf<Diary> {
  Shared<std::string> text;

  void note(const std::string& what, std::int64_t number) const {
    *text += what + std::to_string(number) + " ";
  }
  void on_train_begin() const override { note("train", params().steps.value_or(0)); }
  void on_train_end(const Logs& logs) const override { note("/train", std::ssize(logs)); }
  void on_epoch_begin(std::int64_t epoch) const override { note("epoch", epoch); }
  void on_epoch_end(std::int64_t epoch, Logs& /*logs*/) const override { note("/epoch", epoch); }
  void on_train_batch_begin(std::int64_t batch) const override { note("b", batch); }
  void on_train_batch_end(std::int64_t /*batch*/, const BatchLogs& logs) const override {
    note("loss", std::llround(2 * logs["loss"]));
  }
  void on_test_begin() const override { *text += "test "; }
  void on_test_end(const Logs& logs) const override { note("/test", std::llround(logs["loss"])); }
  void on_test_batch_begin(std::int64_t batch) const override { note("t", batch); }
  void on_predict_begin() const override { *text += "predict "; }
  void on_predict_batch_end(std::int64_t /*batch*/, const Tensors& outputs) const override {
    note("rows", outputs[0].shape().front());
  }
  void on_predict_end() const override { *text += "/predict"; }
};

TEST_F(Callbacks, HearOfEachStageInKerassOrderWithRunningMeans) {
  const Diary diary;
  x = ones({2, 1});
  y = full({2, 1}, 100);
  fit(4, {diary}, {.batch_size = 1, .validation_data = {x, y}, .initial_epoch = 3});
  EXPECT_EQ(std::exchange(*diary.text, ""),
            "train2 epoch3 b0 loss200 b1 loss199 test t0 t1 /test98 /epoch3 /train4 ");
  model.evaluate(x, y, {.verbose = 0, .callbacks = {diary}});
  model.predict(ones({3, 1}), {.batch_size = 2, .callbacks = {diary}});
  EXPECT_EQ(*diary.text, "test t0 /test98 predict rows2 rows1 /predict");
  EXPECT_TRUE(throws<StateError>([&] { diary.on_train_begin(); }, {"Diary has no model"}));
}

TEST_F(Callbacks, PassAnExceptionOnAndLeaveTheModelAsItWasThen) {
  model.compile({.optimizer = SGD({.learning_rate = 1.0, .use_ema = true}), .loss = "mae"});
  const LambdaCallback failing({.on_epoch_begin = [](std::int64_t epoch) {
    if (epoch == 3) throw std::out_of_range("mine");
  }});
  EXPECT_THROW(fit(5, {failing}), std::out_of_range);
  EXPECT_EQ(w(), 3) << "and not the average, which only an orderly end puts there";
  EXPECT_EQ(fit(1, {})["loss"], Values{97});
  EXPECT_LT(w(), 2);
}

TEST_F(Callbacks, EarlyStoppingFollowsKerassRule) {
  struct Case {
    EarlyStoppingOptions options;
    std::size_t epochs;
    double weight;
  };
  const Values scores{5, 4, 4, 3.9, 4.5, 3, 6, 7};
  for (auto [options, epochs, weight] :
       std::vector<Case>{{{}, 3, 3},
                         {{.patience = 2}, 8, 8},
                         {{.patience = 9, .restore_best_weights = true}, 8, 6},
                         {{.min_delta = 0.2, .patience = 2, .restore_best_weights = true}, 4, 2},
                         {{.patience = 3, .baseline = 1}, 3, 3},
                         {{.patience = 1, .start_from_epoch = 2}, 5, 5},
                         {{.patience = 2, .mode = "max", .restore_best_weights = true}, 3, 1}}) {
    options.monitor = "score";
    if (options.mode == "auto") options.mode = "min";
    line.kernel().assign(0);
    const History history = fit(8, {scoring(scores), EarlyStopping(options)});
    EXPECT_EQ(history.epochs().size(), epochs);
    EXPECT_EQ(w(), weight) << epochs;
  }
}

TEST_F(Callbacks, TakeTheDirectionFromTheMetric) {
  model.compile({.optimizer = SGD({1.0}), .loss = "mae", .metrics = {"mse", "binary_accuracy"}});
  const auto epochs = [&](const char* name) {
    return fit(4, {EarlyStopping({.monitor = name})}, {.validation_data = {x, y}}).epochs().size();
  };
  EXPECT_EQ(epochs("val_mse"), 4);
  y = ones({1, 1});
  line.kernel().assign(-1);  // The accuracy is 0, 0, 1; or, after each step, 0, 1, 1.
  EXPECT_EQ(epochs("val_binary_accuracy"), 3);
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        fit(2, {scoring({1, 2}), EarlyStopping({.monitor = "score"})});
      },
      {"\"score\" should rise or fall"}));
}

TEST_F(Callbacks, RefuseWhatCannotWorkBeforeTheFirstStep) {
  const std::string blocked = write_file(folder / "file", "x");
  EXPECT_TRUE(throws<ValueError>(fitting(EarlyStopping()),
                                 {"\"val_loss\"", "loss, mse", "validation_split"}));
  EXPECT_TRUE(
      throws<ValueError>(fitting(ReduceLROnPlateau({.monitor = "acc"})), {"\"acc\"", "loss, mse"}));
  EXPECT_TRUE(throws<ValueError>(
      fitting(ModelCheckpoint(folder / "a.keras", {.save_best_only = true})), {"val_loss"}));
  EXPECT_TRUE(
      throws<ValueError>(fitting(ModelCheckpoint(folder / "{acc}.keras")), {"epoch, loss, mse"}));
  EXPECT_TRUE(throws<FileError>(fitting(ModelCheckpoint(blocked + "/{epoch}.keras")), {blocked}));
  EXPECT_TRUE(throws<FileError>(fitting(CSVLogger(blocked + "/a.csv")), {blocked}));
  EXPECT_TRUE(throws<FileError>(fitting(TensorBoard({blocked})), {blocked}));
  EXPECT_TRUE(throws<ValueError>([] { ModelCheckpoint("a.weights.h5"); }, {"save_weights_only"}));
  EXPECT_TRUE(throws<ValueError>([] { EarlyStopping({.mode = "up"}); }, {"\"up\""}));
  EXPECT_TRUE(throws<ValueError>([] { ReduceLROnPlateau({.factor = 1}); }, {"factor"}));
  EXPECT_TRUE(throws<ValueError>([] { TensorBoard({.update_freq = 0}); }, {"at least 1"}));
  model.compile({.optimizer = SGD({schedules::ExponentialDecay(1, 1, 0.5)}), .loss = "mae"});
  EXPECT_TRUE(throws<StateError>(fitting(ReduceLROnPlateau({.monitor = "loss"})), {"schedule"}));
  EXPECT_EQ(w(), 0);
  EXPECT_EQ(list_folder(folder.path()), Names{"file"});
}

TEST_F(Callbacks, ListTheLogsOnceAnEpochShowsThatANameIsMissing) {
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        fit(2, {scoring({1, 2}), EarlyStopping({.monitor = "scor"})});
      },
      {"\"scor\"", "loss, mse, score"}));
}

TEST_F(Callbacks, WaitThroughEpochsWithNoValidation) {
  const EarlyStopping stopping;
  fit(9, {stopping}, {.validation_data = {x, -y}, .validation_freq = {2, 5, 7}});
  EXPECT_EQ(stopping.best_epoch(), 1);
  EXPECT_EQ(stopping.stopped_epoch(), 4);
}

TEST_F(Callbacks, ReduceLROnPlateauGivesKerassRates) {
  const ReduceLROnPlateau reducing({.monitor = "score",
                                    .factor = 0.5,
                                    .patience = 2,
                                    .mode = "min",
                                    .cooldown = 2,
                                    .min_lr = 0.2});
  EXPECT_EQ(fit(10, {scoring(Values(10, 1)), reducing})["learning_rate"],
            (Values{1, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25, 0.25, 0.2F}));
}

TEST_F(Callbacks, LearningRateSchedulerSetsTheRateBeforeEachEpoch) {
  const LearningRateScheduler scheduler(
      [](std::int64_t epoch, double rate) { return rate + static_cast<double>(epoch); });
  EXPECT_EQ(fit(3, {scheduler})["learning_rate"], (Values{1, 2, 4}));
  EXPECT_EQ(w(), 7);
}

TEST_F(Callbacks, ModelCheckpointKeepsTheBestAcrossFitsAndSkipsTies) {
  const ModelCheckpoint best(
      folder / "new/{epoch:02d}-{score:.1f}.keras",
      {.monitor = "score", .save_best_only = true, .mode = "min", .initial_value_threshold = 4.5});
  fit(4, {scoring({5, 4, 4, 3}), best});
  fit(2, {scoring({3.5, 2}), best});
  EXPECT_EQ(list_folder(folder / "new"), (Names{"02-2.0.keras", "02-4.0.keras", "04-3.0.keras"}));
  EXPECT_EQ(load_model(folder / "new/04-3.0.keras").get_weights()[0].item(), 4);
}

TEST_F(Callbacks, ModelCheckpointCountsBatchesAcrossEpochs) {
  x = ones({3, 1});
  y = full({3, 1}, 100);
  fit(2,
      {ModelCheckpoint(folder / "{epoch}-{batch}.weights.h5",
                       {.save_weights_only = true, .save_freq = 2})},
      {.batch_size = 1});
  EXPECT_EQ(list_folder(folder.path()),
            (Names{"1-2.weights.h5", "2-1.weights.h5", "2-3.weights.h5"}));
  model.load_weights(folder / "2-1.weights.h5");
  EXPECT_EQ(w(), 4);
}

TEST_F(Callbacks, ModelCheckpointFindsAModelThatNoFileCanHoldBeforeTheFirstStep) {
  model.add(Lambda([](const Tensor& value) { return value; }));
  model.compile({.optimizer = SGD({1.0}), .loss = "mae"});
  EXPECT_TRUE(throws<Error>(fitting(ModelCheckpoint(folder / "m.keras")),
                            {"ModelCheckpoint", "register_lambda"}));
  EXPECT_EQ(w(), 0);
  fit(1, {ModelCheckpoint(folder / "m.weights.h5", {.save_weights_only = true})});
  EXPECT_EQ(list_folder(folder.path()), Names{"m.weights.h5"});
}

TEST_F(Callbacks, CSVLoggerWritesWhatKerasDoes) {
  const std::string file = write_file(folder / "log.csv", "old");
  model.compile({.optimizer = SGD({1.0}), .loss = "mae"});
  const LambdaCallback odd(
      {.on_epoch_end = [](std::int64_t, Logs& logs) { logs.set("a;\"b", NAN); }});
  fit(2, {odd, CSVLogger(file, {.separator = ";"})},
      {.validation_data = {x, y}, .validation_freq = 2});
  const std::string rows =
      "epoch;\"a;\"\"b\";loss;\"val_a;\"\"b\";val_loss\r\n0;nan;100.0;NA;NA\r\n1;nan;99.0;NA;98."
      "0\r\n";
  EXPECT_EQ(read_file(file), rows);
  fit(1, {CSVLogger(file, {.append = true})});
  EXPECT_EQ(read_file(file), rows + "0,98.0,NA\r\n");
}

TEST_F(Callbacks, TerminateOnNaNNamesTheFirstLayerThatWentWrong) {
  const Sequential deep{Input({1}), Dense(1, {.kernel_initializer = "ones", .name = "sound"}),
                        Activation("exponential", {.name = "culprit"}),
                        Dense(1, {.name = "victim"})};
  const Tensors start = deep.get_weights();
  const auto report = [&](float input, float target) {
    deep.set_weights(start);
    deep.compile({.optimizer = SGD({0.0}), .loss = "mae"});
    const TerminateOnNaN guard;
    testing::internal::CaptureStderr();
    deep.fit(Tensor({0.0F, input, 0.0F}, {3, 1}), Tensor({0.0F, target, 0.0F}),
             {.batch_size = 1, .epochs = 3, .verbose = 0, .callbacks = {guard}, .shuffle = false});
    EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), {guard.report()}));
    EXPECT_EQ(deep.optimizer()->iterations(), guard.report().empty() ? 9 : 2);
    return guard.report();
  };
  EXPECT_EQ(report(1, 1), "");
  EXPECT_TRUE(
      mentions(report(1000, 1), {"batch 2 of epoch 1", "Activation \"culprit\" is the first"}));
  EXPECT_TRUE(mentions(report(NAN, 1), {"input of Dense \"sound\"", "NaN in x"}));
  EXPECT_TRUE(mentions(report(1, NAN), {"targets"}));
  y = full({1, 1}, NAN);
  EXPECT_TRUE(throws<ValueError>(fitting(TerminateOnNaN({.raise_error = true})), {"loss is nan"}));
}

TEST_F(Callbacks, TensorBoardWritesScalarsUnderKerassTags) {
  fit(2, {TensorBoard({.log_dir = folder.path(), .update_freq = 2})}, {.validation_data = {x, y}});
  const auto events = [&](const std::string& run) {
    return read_file(folder / (run + "/" + list_folder(folder / run).at(0)));
  };
  // A Summary.Value: the tag as field 1, and then the float as field 2.
  const auto scalar = [](const std::string& tag, float value) {
    std::string bytes = "\x0a" + (static_cast<char>(tag.size()) + tag) + "\x15....";
    std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
    return bytes;
  };
  const std::string training = events("train");
  // The first record's length, 24, with the checksum that TensorFlow gives it.
  EXPECT_EQ(training.substr(0, 12), std::string("\x18\0\0\0\0\0\0\0\xa3\x7f\x4b\x22", 12));
  EXPECT_TRUE(
      mentions(training, {"brain.Event:2", scalar("epoch_loss", 100), scalar("epoch_loss", 99),
                          scalar("epoch_learning_rate", 1), scalar("batch_loss", 99)}));
  EXPECT_FALSE(mentions(training, {scalar("batch_loss", 100)}));
  EXPECT_TRUE(mentions(events("validation"), {scalar("epoch_mse", 98 * 98),
                                              scalar("evaluation_loss_vs_iterations", 99)}));
}

TEST_F(Callbacks, HistoryPlotsEachMeasureAndKeepsNamesAsText) {
  History history;
  for (const double value : {4.0, 2.0, std::nan(""), 0.0}) {
    Logs logs;
    logs.set("loss", value);
    logs.set("val_loss", 1);
    logs.set("<b>&\x01\xff\xc3\xa9", 1e300 * value);
    history.append(std::ssize(history.epochs()), logs);
  }
  history.plot(folder / "curves.svg", {.title = "</svg>"});
  const std::string svg = read_file(folder / "curves.svg");
  // From the top left to the bottom right, with a gap for the NaN.
  EXPECT_TRUE(mentions(svg, {"M70.0 50.0L186.7 147.5M420.0 245.0", ">validation<",
                             ">&#60;b&#62;&#38;??\xc3\xa9<", ">&#60;/svg&#62;<"}));
  EXPECT_FALSE(mentions(svg, {"nan"}));
  EXPECT_TRUE(throws<ValueError>([&] { history.to_svg({.names = {"acc"}}); }, {"loss, val_loss"}));
  EXPECT_TRUE(throws<ValueError>([&] { history.plot(folder / "a.png"); }, {".svg"}));
  EXPECT_TRUE(throws<StateError>([] { History().to_svg(); }, {"no epoch"}));
}

}  // namespace
}  // namespace cornu::test
