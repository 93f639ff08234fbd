#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include <cornu/tests/support/program.h>

extern const char* const cornu_sweep_path;

namespace cornu::test {
namespace {

using ::testing::HasSubstr;

TEST(Sweep, PrintsALineForEachPointOfThePartAskedFor) {
  const Outcome outcome =
      run_program(cornu_sweep_path, {"--json", "--cells", "gru", "--threads", "1", "--units", "3,5",
                                     "--batch", "2", "--steps", "4", "--ms", "1"});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(std::count(outcome.out.begin(), outcome.out.end(), '\n'), 4);
  EXPECT_THAT(outcome.out, HasSubstr(R"({"cell": "gru", "mode": "training", "threads": 1, )"
                                     R"("units": 5, "batch": 2, "steps": 4, "path": "fused", )"));
}

TEST(Sweep, RefusesWhatIsNoSize) {
  const Outcome outcome = run_program(cornu_sweep_path, {"--units", "8,,9"});
  EXPECT_FALSE(succeeded(outcome));
  EXPECT_THAT(outcome.err, HasSubstr("--units takes whole numbers"));
}

}  // namespace
}  // namespace cornu::test
