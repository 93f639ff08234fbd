#include <gtest/gtest.h>

#include <string>

#include <cornu/framework/strings.h>
#include <cornu/models/model.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/program.h>

extern const char* const intents_path;
extern const char* const traffic_path;

namespace cornu::test {
namespace {

double number_after(const std::string& text, const std::string& label) {
  return std::stod(text.substr(text.find(label) + label.size()));
}

TEST(Intents, LearnsFromRawTextAndServesItAfterAReload) {
  const ScratchFolder folder;
  std::string train;
  for (const std::string opening : {"please", "\"now\",", "can you", "I'd like to"}) {
    train.append(opening + " play a song\tmusic\n").append(opening + " book a table\tfood\n");
  }
  write_file(folder / "train.tsv", train);
  write_file(folder / "val.tsv", "play a song\tmusic\nbook a table\tfood\n");
  write_file(folder / "test.tsv", "Play that SONG!\tmusic\nbook some table\tfood\n");

  const Outcome outcome = run_program(intents_path, {".", "m.keras"}, folder.path());
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(mentions(outcome.out, {"Test accuracy: 1\n", "Play that SONG!: music"}));
  EXPECT_EQ(load_model(folder / "m.keras").predict(string_tensor({"a", "b", ""})).shape(),
            Shape({3, 2}));
}

TEST(Traffic, ForecastsASeriesThatRepeats) {
  const ScratchFolder folder;
  std::string table = "time,vehicles\n";
  for (int i = 0; i < 204; ++i) {
    table += "01/02/2016 0:" + std::to_string(i % 60) + (i % 2 == 0 ? ",20\n" : ",80\n");
  }
  write_file(folder / "train.csv", table);
  write_file(folder / "test.csv", table);

  const Outcome outcome = run_program(traffic_path, {"."}, folder.path());
  ASSERT_TRUE(succeeded(outcome));
  // Forecasting the mean would be 30 out.
  EXPECT_LT(number_after(outcome.out, "MAE: "), 10);
  EXPECT_LT(number_after(outcome.out, "RMSE: "), 10);
}

TEST(DataExamples, NameWhatIsMissing) {
  const ScratchFolder folder;
  EXPECT_TRUE(refused(run_program(traffic_path, {"."}, folder.path()), 1, {"train.csv"}));
  EXPECT_TRUE(
      refused(run_program(intents_path, {".", "m.keras"}, folder.path()), 1, {"train.tsv"}));
  EXPECT_TRUE(refused(run_program(traffic_path, {}), 2, {"usage"}));
  EXPECT_TRUE(refused(run_program(intents_path, {}), 2, {"usage"}));
}

}  // namespace
}  // namespace cornu::test
