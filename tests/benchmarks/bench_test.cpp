#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cornu/tests/support/program.h>

extern const char* const cornu_bench_path;

namespace cornu::test {
namespace {

TEST(Bench, PrintsALineOfJsonAsThePeersDo) {
  const Outcome outcome = run_program(cornu_bench_path, {"--json", "latency_gru_step"});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out,
              ::testing::MatchesRegex(R"(\{"peer": "cornu", "workload": "latency_gru_step", )"
                                      R"("ms": [0-9]+\.[0-9]{4}\}\s)"));
}

TEST(Bench, ListsTheWorkloadsAndRunsNoneIfANameIsUnknown) {
  EXPECT_TRUE(refused(run_program(cornu_bench_path, {"mlp", "text_lstm"}), 2,
                      {"no workload \"text_lstm\"", "text_bilstm_masked", "silu_backward"}));
}

TEST(Bench, RefusesWhatItCannotHonour) {
  EXPECT_TRUE(refused(run_program(cornu_bench_path, {"--device"}), 2, {"--device needs"}));
  EXPECT_TRUE(refused(run_program(cornu_bench_path, {"--device", "cuda:99", "mlp"}), 1,
                      {"cuda:99", "not available"}));
  EXPECT_TRUE(
      refused(run_program(cornu_bench_path, {"--small", "mlp"}), 2, {"no small workload \"mlp\""}));
}

}  // namespace
}  // namespace cornu::test
