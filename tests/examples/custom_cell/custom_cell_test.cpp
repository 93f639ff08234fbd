#include <gtest/gtest.h>

#include <string>

#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>
#include <cornu/tests/support/program.h>

extern const char* const custom_cell_path;

namespace cornu::test {
namespace {

TEST(CustomCellExample, LearnsACycleOnTheFusedPathAndReloads) {
  std::string text;
  while (text.size() < 20000) text += "abcdefg";
  const ScratchFolder folder;
  write_file(folder / "text", text);
  const Outcome outcome = run_program(custom_cell_path, {"text"}, folder.path());
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(mentions(outcome.out, {"fused", "end of the text: 100%"}));
}

TEST(CustomCellExample, SaysWhatItIsMissing) {
  const ScratchFolder folder;
  EXPECT_TRUE(refused(run_program(custom_cell_path, {}, folder.path()), 2, {"usage"}));
  EXPECT_TRUE(refused(run_program(custom_cell_path, {"absent"}, folder.path()), 1, {"absent"}));
}

}  // namespace
}  // namespace cornu::test
