#include <cornu/models/training/internal/progress.h>

#include <gtest/gtest.h>

#include <sstream>

namespace cornu::internal {
namespace {

/// A console whose clock and width the test sets.
struct ProgressOutput : testing::Test {
  std::ostringstream stream;
  double now = 100;
  std::size_t columns = 100;
  int logs_read = 0;

  Console console(bool is_terminal) {
    return {&stream, is_terminal, [this] { return columns; }, [this] { return now; }};
  }
  static Logs logs() {
    Logs values;
    values.set("loss", 0.00012);
    values.set("accuracy", 0.5);
    return values;
  }
  /// What is written when step `number` ends, `seconds` after the one before.
  std::string step(Progress& progress, std::int64_t number, double seconds) {
    stream.str("");
    now += seconds;
    progress.on_batch_end(number, [this] {
      ++logs_read;
      return logs();
    });
    return stream.str();
  }
};

TEST_F(ProgressOutput, IsOneLineAnEpochInALog) {
  Progress progress(console(false), 5);
  progress.on_epoch_begin(1, 2);
  EXPECT_EQ(step(progress, 1, 0.5), "");
  EXPECT_EQ(step(progress, 2, 0.5), "");
  now += 0.5;  // Validation counts for the epoch, but not for its steps.
  progress.on_epoch_end(logs());
  EXPECT_EQ(stream.str(), "Epoch 2/5 - 1.5s - 500ms/step - loss: 1.2000e-04 - accuracy: 0.5000\n");
  EXPECT_EQ(logs_read, 0);
}

TEST_F(ProgressOutput, IsABarOnATerminalUntilTheLineReplacesIt) {
  Progress progress(console(true), 1);
  progress.on_epoch_begin(0, 12);
  EXPECT_EQ(step(progress, 1, 16).find("ETA"), std::string::npos);
  EXPECT_EQ(step(progress, 3, 20),
            "\rEpoch 1/1 [====............]  3/12 ETA 1m30s - loss: 1.2000e-04 - accuracy: "
            "0.5000\x1b[K");
  EXPECT_EQ(step(progress, 4, 0.01), "");
  EXPECT_EQ(logs_read, 2);
  EXPECT_NE(step(progress, 12, 0.01).find("[================] 12/12 ETA 0s"), std::string::npos);
  stream.str("");
  progress.on_epoch_end(logs());
  EXPECT_EQ(stream.str(),
            "\r\x1b[KEpoch 1/1 - 36.0s - 3.0s/step - loss: 1.2000e-04 - accuracy: 0.5000\n");
}

TEST_F(ProgressOutput, FitsTheWidthByDroppingWholeValues) {
  Progress progress(console(true), std::nullopt);
  progress.on_epoch_begin(0, std::nullopt);
  columns = 45;
  EXPECT_EQ(step(progress, 1, 1), "\rEvaluation step 1 - loss: 1.2000e-04\x1b[K");
  columns = 5;
  EXPECT_EQ(step(progress, 2, 1), "\rEval\x1b[K");
}

TEST_F(ProgressOutput, EndsTheLineOfAnEpochThatIsCutShort) {
  {
    Progress progress(console(true), 1);
    progress.on_epoch_begin(0, 2);
    step(progress, 1, 1);
  }
  EXPECT_EQ(stream.str().back(), '\n');
}

}  // namespace
}  // namespace cornu::internal
