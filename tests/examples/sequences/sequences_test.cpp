#include <gtest/gtest.h>

#include <set>
#include <sstream>
#include <string>
#include <vector>

#include <cornu/framework/ops/reductions.h>
#include <cornu/models/model.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>
#include <cornu/tests/support/program.h>

extern const char* const addition_path;
extern const char* const audio_effect_path;
extern const char* const char_language_path;
extern const char* const pos_tagger_path;

namespace cornu::test {
namespace {

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(AudioEffect, SoundsLikeThePedalBlockByBlock) {
  const ScratchFolder folder;
  const Outcome outcome = run_program(audio_effect_path, {}, folder.path());
  ASSERT_TRUE(succeeded(outcome));
  ASSERT_TRUE(outcome.out.starts_with("error over signal: "));
  EXPECT_LT(std::stod(outcome.out.substr(outcome.out.find(':') + 1)), 0.01);
}

TEST(CharLanguage, WritesOnInTheWayOfItsText) {
  // What follows an "a" depends on what came before it, so the stream must remember.
  const ScratchFolder folder;
  write_file(folder / "text", repeated("aaβa→", 140));
  const Outcome outcome = run_program(char_language_path, {"text", "30"}, folder.path());
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(mentions(outcome.out, {"Held-out loss", repeated("aaβa→", 6)}));
}

TEST(CharLanguage, RefusesWhatItCannotLearnFrom) {
  const ScratchFolder folder;
  write_file(folder / "text", "To be");
  const auto run = [&](const std::vector<std::string>& arguments) {
    return run_program(char_language_path, arguments, folder.path());
  };
  EXPECT_TRUE(refused(run({"text"}), 1, {"too short"}));
  EXPECT_TRUE(refused(run({"absent"}), 1, {"Cannot read", "absent"}));
  EXPECT_TRUE(refused(run({"text", "many"}), 2, {"usage"}));
}

std::string word(const std::string& id, const std::string& form, const std::string& tag,
                 const std::string& ending = "\n") {
  return id + "\t" + form + "\t_\t" + tag + "\t_\t_\t_\t_\t_\t_" + ending;
}

/// Two sentences, of 5 words in all, in which "book" has two tags.
std::string treebank(const std::string& end) {
  return "# text = book it" + end + word("1-2", "book it", "_", end) +
         word("1", "book", "VERB", end) + word("2", "it", "PRON", end) + end +
         word("1", "a", "DET", end) + word("2", "new", "ADJ", end) + word("2.1", "_", "_", end) +
         word("3", "book", "NOUN", end) + end;
}

TEST(PosTagger, TagsByContextAndCountsNoPadding) {
  const ScratchFolder folder;
  write_file(folder / "train", repeated(treebank("\n"), 16));
  // As Windows saves it, and with one word whose tag cannot be right.
  write_file(folder / "test", "\xEF\xBB\xBF" + treebank("\r\n") + word("1", "book", "X", "\r\n") +
                                  word("2", "it", "PRON", ""));
  const Outcome outcome = run_program(pos_tagger_path, {"train", "test", "20"}, folder.path());
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(mentions(outcome.out, {"7 words in 3 sentences: 0.857"}));
}

TEST(PosTagger, NamesTheLineThatIsNotConllu) {
  const ScratchFolder folder;
  const auto run_on = [&](const std::string& content) {
    write_file(folder / "train", content);
    return run_program(pos_tagger_path, {"train", "train"}, folder.path());
  };
  EXPECT_TRUE(refused(run_on(word("1", "a", "DET") + "2 book NOUN\n"), 1, {"Line 2", "train"}));
  EXPECT_TRUE(refused(run_on(word("1", "a", "DET") + word("3", "b", "X")), 1, {"Line 2"}));
  EXPECT_TRUE(refused(run_on("# nothing\n"), 1, {"no sentence"}));
}

/// The answer of the model as it was trained, called on all that it has written so far.
std::string greedy_answer(const Model& model, const std::string& question) {
  const std::string alphabet = " 0123456789+=.";
  const auto encode = [&](const std::string& text) {
    std::vector<int> ids(text.size());
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = static_cast<int>(alphabet.find(text[i]));
    return Tensor(ids, {1, ids.size()});
  };
  std::string answer = "=";
  while (answer.size() < 4) {
    const Tensor scores = model.predict({encode(question), encode(answer)});
    const char next = alphabet[argmax(scores[{0, -1}]).item<int>()];
    if (next == '.') break;
    answer += next;
  }
  return {answer.rbegin(), answer.rend() - 1};
}

TEST(Addition, RewiredAfterAReloadAnswersAsTheTrainedModelDoes) {
  const ScratchFolder folder;
  const Outcome outcome = run_program(addition_path, {"sums.keras", "30", "1"}, folder.path());
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(mentions(outcome.out, {"of 10 unseen sums"}));
  const Model model = load_model(folder / "sums.keras");
  std::istringstream printed(outcome.out);
  std::set<std::string> answers;
  for (int line = 0; line < 5; ++line) {
    std::string question, equals, answer;
    printed >> question >> equals >> answer;
    EXPECT_EQ(answer, greedy_answer(model, question)) << question;
    answers.insert(answer);
  }
  EXPECT_GT(answers.size(), 1U) << "the answers do not depend on the encoder";
  EXPECT_TRUE(
      refused(run_program(addition_path, {"m.keras", "1", "0"}, folder.path()), 2, {"usage"}));
}

}  // namespace
}  // namespace cornu::test
