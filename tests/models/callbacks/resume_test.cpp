#include <csignal>
#include <filesystem>
#include <map>
#include <stdexcept>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/input.h>
#include <cornu/models/callbacks/checkpoints.h>
#include <cornu/models/callbacks/lambda_callback.h>
#include <cornu/models/optimizers/adam.h>
#include <cornu/models/saving/internal/archive.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/models/callbacks/child/trainee.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/program.h>

/// It lies beside this program, in the GPU kit too.
static std::string trainee_path() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("cornu-doomed-trainee");
}

namespace cornu::test {
namespace {

using Names = std::vector<std::string>;

struct Resume : testing::TestWithParam<const char*> {
  ScratchFolder folder;

  Outcome life(const ScratchFolder& home, int events) const {
    return run_program(trainee_path(), {GetParam(), home.path(), std::to_string(events)});
  }
};

TEST_P(Resume, EndsWithTheSameBitsHoweverOftenTheProcessIsKilled) {
  const Outcome unbroken = life(ScratchFolder(), 0);
  ASSERT_TRUE(succeeded(unbroken));
  std::map<std::string, int> kills;
  Outcome last;
  // Each life lasts one event longer than the one before, so the kill sweeps through every part of
  // a save, and through the whole run.
  for (int events = 1; (last = life(folder, events)).status == 128 + SIGKILL; ++events) {
    ++kills[last.out];
    ASSERT_LT(events, 200) << "the run makes no headway";
  }
  ASSERT_TRUE(succeeded(last));
  EXPECT_EQ(last.out, unbroken.out);
  for (const char* place : {"hook", "write", "fsync", "rename"})
    EXPECT_GT(kills[place], 0) << place;
}

TEST_P(Resume, EndsWithTheSameBitsAfterPausesAndExceptions) {
  int hooks = 0;
  const std::string unbroken =
      train_with_backup(GetParam(), ScratchFolder().path(), [&](const Model&) { ++hooks; });
  const auto run = [&](int until, const std::function<void(const Model&)>& end) {
    return train_with_backup(GetParam(), folder.path(), [&](const Model& model) {
      if (--until == 0) end(model);
    });
  };
  const auto pause = [](const Model& model) { model.pause_training(); };
  const auto crash = [](const Model& /*model*/) { throw std::runtime_error("crash"); };
  EXPECT_NE(run(4, pause), unbroken);
  EXPECT_THROW(run(7, crash), std::runtime_error);
  EXPECT_NE(run(3, pause), unbroken);
  EXPECT_EQ(run(0, pause), unbroken);
  EXPECT_EQ(list_folder(folder.path()), (Names{"best.weights.h5", "log.csv"}));

  // In on_train_end, after which no step is left to take.
  write_file(folder / "log.csv", "");
  EXPECT_THROW(run(hooks, crash), std::runtime_error);
  EXPECT_EQ(run(0, pause), unbroken);
}

INSTANTIATE_TEST_SUITE_P(Data, Resume, testing::Values("tensors", "dataset"));

struct Backup : testing::Test {
  ScratchFolder folder;
  Tensor x = noise({8, 2}, 1), y = noise({8, 1}, 2);

  static Model fresh(int seed, int units = 3, const char* optimizer = "adam") {
    set_random_seed(seed);
    const Sequential model{Input({2}), Dense(units), Dropout(0.5), Dense(1)};
    model.compile({.optimizer = optimizer, .loss = "mse"});
    return model;
  }
  Tensor train(const Model& model, std::int64_t epochs, std::int64_t batch_size = 4) const {
    const BackupAndRestore backup(folder.path(),
                                  {.double_checkpoint = true, .delete_checkpoint = false});
    model.fit(x, y,
              {.batch_size = batch_size, .epochs = epochs, .verbose = 0, .callbacks = {backup}});
    return model.get_weights().front();
  }
  Tensor unbroken(std::int64_t epochs) const {
    const Model model = fresh(1);
    model.fit(x, y, {.batch_size = 4, .epochs = epochs, .verbose = 0});
    return model.get_weights().front();
  }
};

TEST_F(Backup, GoesOnInAProgramThatWasSeededOtherwise) {
  train(fresh(1), 1);
  train(fresh(2), 2);
  EXPECT_TRUE(is_same(train(fresh(1), 4), unbroken(4)));
}

TEST_F(Backup, IsAKerasFileWithOneMemberMore) {
  const Tensor kernel = train(fresh(1), 2);
  const Model loaded = load_model(folder / "latest.keras");
  EXPECT_TRUE(is_same(loaded.get_weights().front(), kernel));
  EXPECT_EQ(loaded.optimizer()->iterations(), 4);
  const std::string bytes = read_file(folder / "latest.keras");
  EXPECT_EQ(internal::ArchiveReader(bytes).names(),
            (Names{"config.json", "cornu_training_state.h5", "metadata.json", "model.weights.h5"}));
}

TEST_F(Backup, RefusesThatOfAnotherRunAndChangesNothing) {
  train(fresh(1), 1);
  const Model model = fresh(2);
  const Tensor before = model.get_weights().front();
  EXPECT_TRUE(throws<StateError>([&] { train(model, 2, 2); },
                                 {"latest.keras", "batch_size (then 4, now 2)", "Remove it"}));
  EXPECT_TRUE(is_same(model.get_weights().front(), before));
  EXPECT_TRUE(throws<StateError>([&] { train(fresh(1, 4), 2); }, {"its weights"}));
  EXPECT_TRUE(throws<StateError>([&] { train(fresh(1, 3, "sgd"), 2); }, {"Adam", "SGD"}));
}

TEST_F(Backup, FallsBackOnTheOneBeforeIfTheLatestIsDamaged) {
  train(fresh(1), 2);
  std::string bytes = read_file(folder / "latest.keras");
  write_file(folder / "latest.keras", bytes.substr(0, bytes.size() / 2));
  EXPECT_TRUE(is_same(train(fresh(1), 3), unbroken(3)));
  for (const char* name : {"latest.keras", "previous.keras"}) write_file(folder / name, "junk");
  EXPECT_TRUE(throws<FileError>([&] { train(fresh(1), 3); }, {".keras"}));
}

TEST_F(Backup, RemovesOnlyItsOwnFiles) {
  write_file(folder / "notes.txt", "mine");
  write_file(folder / ".cornu-2147483647-0.tmp", "of a process that is gone");
  fresh(1).fit(x, y, {.verbose = 0, .callbacks = {BackupAndRestore(folder.path())}});
  EXPECT_EQ(list_folder(folder.path()), Names{"notes.txt"});
}

TEST_F(Backup, FindsAFolderThatCannotBeWrittenBeforeTheFirstStep) {
  const Model model = fresh(1);
  const BackupAndRestore backup(write_file(folder / "file", "x") + "/backup");
  EXPECT_TRUE(
      throws<FileError>([&] { model.fit(x, y, {.callbacks = {backup}}); }, {"file/backup"}));
  EXPECT_EQ(model.optimizer()->iterations(), 0);
}

}  // namespace
}  // namespace cornu::test
