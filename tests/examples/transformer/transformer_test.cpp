#include <gtest/gtest.h>

#include <string>

#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>
#include <cornu/tests/support/program.h>

extern const char* const transformer_path;

namespace cornu::test {
namespace {

TEST(Transformer, LearnsAClassThatOnlyTheOrderOfTheWordsTells) {
  std::string table;
  for (int line = 0; line < 100; ++line) {
    const std::string rest = line % 2 == 0 ? "" : " again";
    table.append("dog bites man" + rest).append("\tusual\nman bites dog" + rest).append("\tnews\n");
  }
  const ScratchFolder folder;
  write_file(folder / "train.tsv", table + "?!\tusual\n");
  write_file(folder / "test.tsv", "Dog bites man.\tusual\nMan bites dog, again!\tnews\n");
  const Outcome outcome = run_program(transformer_path, {folder.path()}, folder.path());
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(mentions(outcome.out, {"MultiHeadAttention", "Test accuracy: 1\n"}));
}

TEST(Transformer, SaysWhatItIsMissing) {
  const ScratchFolder folder;
  EXPECT_TRUE(refused(run_program(transformer_path, {}, folder.path()), 2, {"usage"}));
  EXPECT_TRUE(refused(run_program(transformer_path, {"."}, folder.path()), 1, {"train.tsv"}));
}

}  // namespace
}  // namespace cornu::test
