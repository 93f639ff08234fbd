// Stopping, failing, logging and saving, where the ranks do not all do the same.

#include <csignal>
#include <filesystem>
#include <stdexcept>

#include <cornu/framework/custom_gradient.h>
#include <cornu/framework/logging.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/input.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/models/callbacks/checkpoints.h>
#include <cornu/models/callbacks/loggers.h>
#include <cornu/models/callbacks/stopping.h>
#include <cornu/tests/distributed/child/ranks.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

struct Teamwork : ::testing::Test {
  Teamwork() { set_distribution(DataParallel()); }

  Batch data = regression_data();
};
using LostRank = Teamwork;

/// As if the ranks shared no disk.
std::string own_folder(const std::string& name) { return name + std::to_string(rank()); }

/// Acts after the second batch of the second epoch, on the last rank alone. It reads every log.
struct OnLastRank : CallbackOf<OnLastRank> {
  explicit OnLastRank(std::function<void(const Model&)> what) : action(std::move(what)) {}

  void on_train_batch_end(std::int64_t batch, const BatchLogs& logs) const override {
    if (distribution() && rank() != ranks() - 1) return;
    if (logs["loss"] > 0 && current_epoch() == 1 && batch == 1) action(model());
  }

  std::function<void(const Model&)> action;
};

TEST_F(Teamwork, AllStopWhenOneAsks) {
  expect_as_alone([&] {
    Result result =
        fit(regressor(), data, {.epochs = 9, .callbacks = {OnLastRank(&Model::stop_training)}});
    EXPECT_EQ(result.history.epochs().size(), 2);
    return result;
  });
  expect_as_alone([&] {
    const EarlyStopping early({.min_delta = 10, .patience = 2, .restore_best_weights = true});
    Result result = fit(regressor(), data, {.epochs = 9, .callbacks = {early}});
    EXPECT_EQ(result.history.epochs().size(), 3);
    return result;
  });
}

TEST_F(Teamwork, AllStartFromTheChiefsWeightsThoughTheirSizesAgree) {
  expect_as_alone([&] {
    const Sequential model = regressor();
    if (distribution() && rank() > 0) model.weights()[0] *= -1;
    return fit(model, data);
  });
}

TEST_F(Teamwork, APauseOnOneRankIsResumedToTheBit) {
  const auto train = [&](const std::vector<AnyCallback>& callbacks, int seed) {
    set_random_seed(seed + rank());
    return fit(regressor({Dropout(0.3), BatchNormalization()}), data,
               {.epochs = 3, .callbacks = callbacks});
  };
  const Result whole = train({}, 10);
  const BackupAndRestore backup(own_folder("paused"));
  EXPECT_EQ(train({backup, OnLastRank(&Model::pause_training)}, 10).history.epochs().size(), 1);
  EXPECT_EQ(std::filesystem::exists(own_folder("paused")), rank() == 0);
  expect_alike(train({backup}, 20), whole, 0);
  EXPECT_FALSE(std::filesystem::exists(own_folder("paused")));
}

/// On rank 1, its gradient throws, when those of the later layers are being summed.
struct Saboteur : LayerOf<Saboteur> {
  Tensor call(const Tensor& x) const override {
    return custom_gradient(
        x, [](const Tensors& inputs) { return inputs[0] * 1; },
        [](const Tensor& upstream, const Tensors& /*inputs*/, const Tensor& /*output*/) {
          if (rank() == 1) throw std::runtime_error("sabotage");
          return Tensors(upstream);
        });
  }
};

TEST_F(Teamwork, AnExceptionOnOneRankReachesAllAndLeavesThemFitToGoOn) {
  const auto expect_from = [](int culprit, const std::function<void()>& action) {
    const std::string blame = "Rank " + std::to_string(culprit) + " failed: sabotage";
    EXPECT_TRUE(rank() == culprit ? throws<std::runtime_error>(action, {"sabotage"})
                                  : throws<StateError>(action, {blame}));
  };
  expect_from(1, [&] { fit(regressor({Saboteur(), Dense(260), Dense(260)}), data); });
  const OnLastRank thrower([](const Model& /*model*/) { throw std::runtime_error("sabotage"); });
  expect_from(ranks() - 1, [&] { fit(regressor(), data, {.callbacks = {thrower}}); });
  expect_as_alone([&] { return fit(regressor(), data); });
}

TEST_F(Teamwork, RankZeroAloneLogsAndSaves) {
  const std::string folder = own_folder("files");
  std::filesystem::create_directory(folder);
  const Sequential model = regressor();
  ::testing::internal::CaptureStderr();
  const History history =
      model.fit(data.x, data.y,
                {.callbacks = {ModelCheckpoint(folder + "/best.keras", {.verbose = 1}),
                               CSVLogger(folder + "/log.csv"), TensorBoard({folder + "/board"})},
                 .validation_split = 0.2,
                 .validation_data = {data.x, data.y}});
  const std::string said = ::testing::internal::GetCapturedStderr();
  history.plot(folder + "/curves.svg");
  model.save_weights(folder + "/last.weights.h5");
  if (rank() == 0) {
    EXPECT_TRUE(mentions(said, {"warning", "Epoch 1/1", "saved"}));
    EXPECT_EQ(list_folder(folder), (std::vector<std::string>{"best.keras", "board", "curves.svg",
                                                             "last.weights.h5", "log.csv"}));
    model.save("by_itself.keras");
  } else {
    EXPECT_EQ(said, "");
    EXPECT_TRUE(list_folder(folder).empty());
  }
  // The file is there for all as soon as the call returns, and so is an error.
  model.fit(data.x, data.y, {.verbose = 0});
  model.save("common.keras");
  EXPECT_TRUE(is_same(load_model("common.keras").get_weights()[0], model.get_weights()[0]));
  EXPECT_TRUE(throws<Error>([&] { model.save("nowhere/model.keras"); }, {"nowhere"}));
}

TEST_F(Teamwork, RefusesRanksThatDiffer) {
  const Sequential model = regressor();
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        fit(model, {noise({kSamples, 5}, rank()), data.y});
      },
      {"different batches"}));
  EXPECT_TRUE(throws<StateError>(
      [&] { model.fit(data.x, data.y, {.batch_size = 4 + rank(), .verbose = 0}); },
      {"out of step", "batch of 4", "batch of 5"}));
  EXPECT_TRUE(throws<StateError>([&] { fit(regressor({Dense(3 + rank())}), data); },
                                 {"between ranks 0 and 1"}));
  const OnLastRank meddler([](const Model& own) { own.optimizer()->set_learning_rate(0.5); });
  EXPECT_TRUE(throws<StateError>([&] { fit(model, data, {.callbacks = {meddler}}); },
                                 {"no longer the same"}));
}

struct SumsOverTheBatch : LayerOf<SumsOverTheBatch> {
  Tensor call(const Tensor& x) const override {
    add_loss(sum(square(x)));
    return x;
  }
};

TEST_F(Teamwork, RefusesModelsThatCannotAgree) {
  EXPECT_TRUE(throws<UnsupportedError>([&] { fit(regressor({SumsOverTheBatch()}), data); },
                                       {"number of ranks", "add_loss"}));
  for (const bool stateful : {true, false}) {
    const Sequential model{Input({3, 1}, {.batch_size = 4}), GRU(1, {.stateful = stateful})};
    model.compile({.loss = "mse"});
    EXPECT_TRUE(throws<UnsupportedError>(
        [&] {
          model.fit(ones({4, 3, 1}), ones({4, 1}));
        },
        {stateful ? "stateful" : "batches of 4"}));
  }
}

// Each of the rest ends its job, and so is run by name.

Result long_run(const std::vector<AnyCallback>& callbacks, int seed) {
  set_random_seed(seed);
  return fit(regressor({Dropout(0.3)}), regression_data(), {.epochs = 3, .callbacks = callbacks});
}

TEST_F(LostRank, IsKilled) {
  const OnLastRank killer([](const Model& /*model*/) { std::raise(SIGKILL); });
  long_run({BackupAndRestore(own_folder("lost"), {.save_freq = 1}), killer}, 1);
}

TEST_F(LostRank, IsMadeUpForByTheBackup) {
  const Result want = alone([] { return long_run({}, 1); });
  // From another seed, only the backup can lead to those weights.
  expect_alike(long_run({BackupAndRestore(own_folder("lost"))}, 2), want);
}

TEST_F(LostRank, HasReturnedFromMain) {
  if (rank() == 1) return;
  EXPECT_TRUE(throws<StateError>([&] { fit(regressor(), data); }, {"rank 1 has ended"}));
}

}  // namespace
}  // namespace cornu::test
