#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include <cornu/tests/support/program.h>

extern const char* const cornu_bench_path;

namespace cornu::test {
namespace {

TEST(Bench, PrintsALineOfJsonAsThePeersDo) {
  const Outcome outcome =
      run_program(cornu_bench_path, {"--json", "--seconds", "0", "latency_gru_step"});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out,
              ::testing::MatchesRegex(R"(\{"peer": "cornu", "workload": "latency_gru_step", )"
                                      R"("ms": [0-9]+\.[0-9]{6}\}\s)"));
}

TEST(Bench, PrintsTheFiguresOfAStudyByName) {
  const Outcome outcome = run_program(cornu_bench_path, {"--json", "--seconds", "0", "idle"});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out,
              ::testing::MatchesRegex(R"(\{"study": "idle", "each_thread_ms": [0-9.e-]+\}\s)"));
}

Outcome serve(const std::string& requests) {
  return run_program("/bin/sh",
                     {"-c", R"(printf "$1" | "$0" --serve)", cornu_bench_path, requests});
}

TEST(Bench, AnswersEachRequestWithALine) {
  const Outcome outcome =
      serve("prepare latency_gru_step\ntime latency_gru_step 0 default\nprepare none\nforget\n");
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out,
              ::testing::MatchesRegex(R"(\{"pid": [0-9]+, "threads": [0-9]+\}\s)"
                                      R"(\{"forms": \["default"\]\}\s\{"ms": [0-9.]+\}\s)"
                                      R"(\{"forms": \[\]\}\s\{\}\s)"));
}

TEST(Bench, TimesNothingThatItHasForgotten) {
  const Outcome outcome = serve("prepare latency_gru_step\nforget\ntime latency_gru_step 0\n");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ::testing::HasSubstr("needs a prepared workload"));
}

TEST(Bench, ListsTheWorkloadsAndRunsNoneIfANameIsUnknown) {
  EXPECT_TRUE(refused(run_program(cornu_bench_path, {"mlp", "text_lstm"}), 2,
                      {"no workload \"text_lstm\"", "text_bilstm_masked", "silu_backward"}));
}

TEST(Bench, RefusesWhatItCannotHonour) {
  EXPECT_TRUE(refused(run_program(cornu_bench_path, {"--device"}), 2, {"--device needs"}));
  EXPECT_TRUE(refused(run_program(cornu_bench_path, {"--seconds", "1s"}), 2, {"--seconds", "1s"}));
  EXPECT_TRUE(refused(run_program(cornu_bench_path, {"--serve", "mlp"}), 2, {"nothing else"}));
  EXPECT_TRUE(refused(run_program(cornu_bench_path, {"--device", "cuda:99", "mlp"}), 1,
                      {"cuda:99", "not available"}));
  EXPECT_TRUE(
      refused(run_program(cornu_bench_path, {"--small", "mlp"}), 2, {"no small workload \"mlp\""}));
}

}  // namespace
}  // namespace cornu::test
