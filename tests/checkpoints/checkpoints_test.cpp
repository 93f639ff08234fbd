// Each folder in files/ is what programs/write.cpp wrote in one release.

#include <gtest/gtest.h>

#include <filesystem>

#include <cornu/framework/logging.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/models/data/npy.h>
#include <cornu/tests/checkpoints/run.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>

extern const char* const checkpoints_folder;

namespace cornu::test {
namespace {

class Release : public ::testing::TestWithParam<std::string> {
 protected:
  Release() {
    set_log_sink([](LogLevel level, std::string_view message) {
      EXPECT_LT(level, LogLevel::warning) << message;
    });
  }
  ~Release() override { set_log_sink({}); }

  static std::string file(const std::string& name) {
    return std::string(checkpoints_folder) + "/" + GetParam() + "/" + name;
  }

  /// The step comes out right only with the optimizer's state.
  static void expect_to_go_on(const Model& model, const Tensors& expected) {
    EXPECT_TRUE(is_close(model.predict(expected["x"]), expected["before"]));
    EXPECT_EQ(model.optimizer()->iterations(), 3);
    model.train_on_batch(expected["x"], -expected["y"]);
    EXPECT_TRUE(is_close(model.predict(expected["x"]), expected["after"]));
  }
};

INSTANTIATE_TEST_SUITE_P(Every, Release, ::testing::ValuesIn(list_folder(checkpoints_folder)));

TEST_P(Release, HasAKerasFileWithAssetsThatTrainsOn) {
  expect_to_go_on(load_model(file("texts.keras")), load_npz(file("texts.npz")));
}

TEST_P(Release, HasAnH5FileThatTrainsOn) {
  expect_to_go_on(load_model(file("series.h5")), load_npz(file("series.npz")));
}

TEST_P(Release, HasAnArchitectureAndWeightsThatTrainOn) {
  const Model model = model_from_json(read_file(file("series.json")));
  model.compile({.optimizer = "rmsprop", .loss = "mse"});
  model.load_weights(file("series.weights.h5"));
  expect_to_go_on(model, load_npz(file("series.npz")));
}

TEST_P(Release, HasABackupFromWhichItsRunEndsTheSame) {
  const ScratchFolder folder;
  std::filesystem::copy_file(file("backup.keras"), folder / "latest.keras");
  const Model model = load_model(file("backup.keras"), {.compile = false});
  for (const Weight& weight : model.weights()) weight.assign(0);
  model.compile({.optimizer = "adam", .loss = "mse"});
  const Tensors expected = load_npz(file("backup.npz"));
  model.fit(expected["x"], expected["y"], backed_up_run(folder.path()));
  EXPECT_TRUE(is_close(model.predict(expected["x"]), expected["after"]));
}

}  // namespace
}  // namespace cornu::test
