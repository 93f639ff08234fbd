#include <cstdlib>
#include <string>
#include <vector>

#include <cornu/framework/device.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/version.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

namespace {

using internal::log_at;

TEST(Logging, GoesToTheHostsSinkAtTheChosenLevel) {
  const LogLevel before = log_level();
  std::vector<std::string> lines;
  set_log_sink([&](LogLevel level, std::string_view line) {
    lines.push_back(std::string(line) + (level == LogLevel::warning ? "!" : ""));
  });
  set_log_level(LogLevel::warning);
  log_at(LogLevel::info, "hidden");
  log_at(LogLevel::warning, "shape {}", Shape{2, 3});
  set_log_level(LogLevel::debug);
  log_at(LogLevel::debug, "{}", "{braces}");
  set_log_sink({});
  set_log_level(before);
  EXPECT_EQ(lines, std::vector<std::string>({"shape (2, 3)!", "{braces}"}));
}

/// The variable is read once, so each value needs a new process.
[[noreturn]] void log_under(const char* value) {
  setenv("CORNU_LOG", value, 1);
  log_at(LogLevel::info, "one");
  log_at(LogLevel::warning, "two");
  std::_Exit(0);
}

TEST(LoggingDeathTest, StartsAtTheLevelOfTheEnvironment) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  using ::testing::ExitedWithCode;
  EXPECT_EXIT(log_under(""), ExitedWithCode(0), "^cornu: warning: two\n$");
  EXPECT_EXIT(log_under("info"), ExitedWithCode(0), "^cornu: info: one\ncornu: warning: two\n$");
  EXPECT_EXIT(log_under("off"), ExitedWithCode(0), "^$");
  EXPECT_EXIT(log_under("debog"), ExitedWithCode(0), "Did you mean \"debug\"");
}

TEST(Device, IsParsedFromItsName) {
  EXPECT_EQ(to_string(Device("cuda")), "cuda:0");
  EXPECT_EQ(Device("cuda:2").index(), 2);
  EXPECT_EQ(Device("cpu"), Device());
  for (const char* name : {"gpu", "cuda:", "cuda:-1", "cuda:1x"})
    EXPECT_TRUE(throws<ValueError>([&] { Device{name}; }, {name}));
}

TEST(Device, ThatIsMissingIsAnErrorAndChangesNothing) {
  const Device before = default_device();
  EXPECT_TRUE(throws<DeviceError>([] { set_default_device("cuda:99"); }, {"cuda:99"}));
  EXPECT_EQ(default_device(), before);
}

TEST(Threads, CanBeCappedAndRestored) {
  const int before = num_threads();
  set_num_threads(before + 1);
  EXPECT_EQ(num_threads(), before + 1);
  EXPECT_TRUE(throws<ValueError>([] { set_num_threads(-1); }, {"-1"}));
  set_num_threads(0);
  EXPECT_EQ(num_threads(), before);
}

TEST(Version, IsThatOfTheHeaders) {
  EXPECT_EQ(library_version(), std::to_string(CORNU_VERSION_MAJOR) + "." +
                                   std::to_string(CORNU_VERSION_MINOR) + "." +
                                   std::to_string(CORNU_VERSION_PATCH));
  static_assert(CORNU_VERSION_AT_LEAST(0, 0, 99) && CORNU_VERSION_AT_LEAST(0, 1, 0));
  static_assert(!CORNU_VERSION_AT_LEAST(CORNU_VERSION_MAJOR, CORNU_VERSION_MINOR + 1, 0));
}

TEST(Names, AreSpelledAndSuggestedAsInKeras) {
  using internal::snake_case, internal::suggestion;
  EXPECT_EQ(snake_case("SimpleRNN"), "simple_rnn");
  EXPECT_EQ(snake_case("Conv2DTranspose"), "conv2d_transpose");
  EXPECT_EQ(snake_case("PReLU"), "p_re_lu");
  EXPECT_EQ(snake_case("LSTMCell"), "lstm_cell");
  EXPECT_EQ(suggestion("adma", {"sgd", "adam"}), "Did you mean \"adam\"?");
  EXPECT_EQ(suggestion("lbfgs", {"sgd", "adam"}), "The choices are: sgd, adam.");
}

}  // namespace

}  // namespace cornu::test
