#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/program.h>

extern const char* const sentiment_path;
extern const char* const word_language_path;

namespace cornu::test {
namespace {

using ::testing::HasSubstr;

TEST(Sentiment, LearnsWhichWordsAreFavourable) {
  // Favourable texts are made of the ids 11 to 20, and the others of 1 to 10.
  const Tensor labels = random::randint({160, 1}, 0, 2, {.seed = 1});
  const Tensor kept = arange(8) < random::randint({160, 1}, 3, 9, {.seed = 2});
  const Tensor tokens = where(kept, random::randint({160, 8}, 1, 11, {.seed = 3}) + 10 * labels, 0);
  const ScratchFolder folder;
  save_npy(folder / "tokens.npy", tokens);
  save_npy(folder / "labels.npy", labels);

  const Outcome outcome = run_program(sentiment_path, {}, folder.path());
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(mentions(outcome.out, {"Embedding", "fused", "Validation accuracy"}));
  const Tensor scores = load_model(folder / "sentiment.keras").predict(tokens);
  EXPECT_GT(mean((scores > 0.5) == (labels == 1)).item(), 0.9);
}

TEST(Sentiment, NamesTheFileThatIsMissing) {
  const ScratchFolder folder;
  EXPECT_TRUE(refused(run_program(sentiment_path, {}, folder.path()), 1, {"tokens.npy"}));
}

/// Every word of four of these letters, one a line.
std::string all_words(const std::vector<std::string>& letters, const std::string& ending = "\n") {
  const std::size_t base = letters.size();
  std::string list;
  for (std::size_t word = 0; word < base * base * base * base; ++word) {
    for (std::size_t rest = word, i = 0; i < 4; rest /= base, ++i) list += letters[rest % base];
    list += ending;
  }
  return list;
}

Outcome learn_lists(const ScratchFolder& folder, const std::string& first,
                    const std::string& second) {
  write_file(folder / "first list", first);
  write_file(folder / "second", second);
  return run_program(word_language_path, {"model.keras", "first list", "second"}, folder.path());
}

TEST(WordLanguage, TellsAlphabetsApartAndSavesTheModel) {
  const ScratchFolder folder;
  const Outcome outcome = learn_lists(folder, all_words({"α", "β", "γ", "δ"}),
                                      all_words({"\xe4", "\xf6", "\xfc", "\xdf"}, "\r\n"));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(mentions(outcome.out, {"462 words to train on, and 50 held out", "fused",
                                     "held-out words: 100.0%", "% first list\n", "% second\n"}));
  EXPECT_THAT(outcome.out, ::testing::ContainsRegex("(ä|ö|ü|ß){4} +[0-9]+% second"));
  EXPECT_EQ(load_model(folder / "model.keras").output_tensors()[0].shape().back(), 2);
}

TEST(WordLanguage, CountsAWordOnceAndLeavesOutThoseThatListsShare) {
  // 81 words, twice over. The other list has 16 of them, in another case and encoding.
  const std::string first = all_words({"ä", "b", "c"}) + all_words({"Ä", "b", "C"});
  const ScratchFolder folder;
  const Outcome outcome = learn_lists(folder, first, all_words({"\xc4", "b", "x", "y"}));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, HasSubstr("118 words to train on, and 12 held out"));
}

TEST(WordLanguage, RefusesListsThatCannotBeLearned) {
  const ScratchFolder folder;
  const std::string words = all_words({"a", "b", "c"});
  EXPECT_TRUE(refused(learn_lists(folder, words, words), 1, {"\"first list\" has 0 words"}));
  EXPECT_TRUE(refused(learn_lists(folder, words, "12 34\n"), 1, {"\"second\" has 0 words"}));
  const auto run = [&](const std::vector<std::string>& arguments) {
    return run_program(word_language_path, arguments, folder.path());
  };
  EXPECT_TRUE(refused(run({"m.keras", "second", "absent"}), 1, {"Cannot read", "absent"}));
  EXPECT_TRUE(refused(run({"m.keras", "second", "."}), 1, {"Cannot read"}));
  EXPECT_TRUE(refused(run({"m.keras", "second"}), 2, {"usage"}));
}

}  // namespace
}  // namespace cornu::test
