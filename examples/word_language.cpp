// Learns, letter by letter, which language a word is from.
//
//   word_language CHECKPOINT.keras WORD_LIST WORD_LIST...
//
// Each list is one language's words, in UTF-8 or Latin-1. scripts/quickstart runs this on Debian's.

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cwctype>
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <span>
#include <string>
#include <vector>

#include <cornu/cornu.h>
using namespace cornu;

namespace {

constexpr std::size_t kMostWords = 120'000;  // Of all the languages together.
constexpr std::size_t kFewestWords = 20;     // Of each.
constexpr std::size_t kMostLetters = 20;
constexpr int kLetterIds = 512;
constexpr int kSeed = 1;

struct Word {
  std::wstring letters;
  int language = 0;
};

// What is not valid UTF-8 is taken for Latin-1, in which each byte is its own code point.
std::wstring to_lower_case(const std::string& bytes) {
  std::wstring letters(bytes.begin(), bytes.end());
  for (wchar_t& letter : letters) letter &= 0xff;
  const std::size_t count = std::mbstowcs(nullptr, bytes.c_str(), 0);
  if (count <= letters.size()) letters.resize(std::mbstowcs(letters.data(), bytes.c_str(), count));
  for (wchar_t& letter : letters) letter = static_cast<wchar_t>(std::towlower(letter));
  return letters;
}

// Each list's words, once each. A word that several lists have has no right answer, and is left
// out.
std::vector<std::vector<Word>> read_lists(const std::vector<std::string>& paths) {
  constexpr int kSeveral = -1;
  std::map<std::wstring, int> language_of;
  for (int language = 0; language < std::ssize(paths); ++language) {
    std::ifstream file(paths[language]);
    for (std::string bytes; file >> bytes;) {
      const std::wstring word = to_lower_case(bytes);
      if (word.empty() || word.size() > kMostLetters) continue;
      if (!std::all_of(word.begin(), word.end(), std::iswalpha)) continue;
      int& known = language_of.try_emplace(word, language).first->second;
      if (known != language) known = kSeveral;
    }
    if (!file.eof()) throw FileError("Cannot read the word list \"" + paths[language] + "\".");
  }
  std::vector<std::vector<Word>> lists(paths.size());
  for (const auto& [word, language] : language_of) {
    if (language != kSeveral) lists[language].push_back({word, language});
  }
  return lists;
}

// Random words with the languages in turn, so that any stretch of them is balanced.
std::vector<Word> choose_words(const std::vector<std::string>& paths) {
  std::vector<std::vector<Word>> lists = read_lists(paths);
  std::mt19937 generator(kSeed);
  std::size_t each = kMostWords / lists.size();
  for (std::size_t i = 0; i < lists.size(); ++i) {
    if (lists[i].size() < kFewestWords) {
      throw ValueError("\"" + paths[i] + "\" has " + std::to_string(lists[i].size()) +
                       " words that no other list has, but " + std::to_string(kFewestWords) +
                       " are needed. A word is up to " + std::to_string(kMostLetters) +
                       " letters, in UTF-8 or Latin-1.");
    }
    std::shuffle(lists[i].begin(), lists[i].end(), generator);
    each = std::min(each, lists[i].size());
  }
  std::vector<Word> words;
  for (std::size_t i = 0; i < each; ++i) {
    for (const std::vector<Word>& list : lists) words.push_back(list[i]);
  }
  return words;
}

// A row of ids for each word, padded with 0. Letters past Latin-1 share the ids from 256 on.
Tensor letter_ids(std::span<const Word> words) {
  std::vector<int> ids;
  for (const Word& word : words) {
    for (const wchar_t letter : word.letters)
      ids.push_back(letter < 256 ? letter : 256 + letter % 256);
    ids.resize(ids.size() + kMostLetters - word.letters.size());
  }
  return Tensor(ids, {words.size(), kMostLetters});
}

Tensor language_ids(std::span<const Word> words) {
  std::vector<int> ids;
  for (const Word& word : words) ids.push_back(word.language);
  return Tensor(ids);
}

Model train(std::span<const Word> words, std::size_t languages) {
  set_random_seed(kSeed);
  Sequential model{
      Input({kAnySize}, DType::int32),
      Embedding(kLetterIds, 32, {.mask_zero = true}),
      Bidirectional(LSTM(48, {.return_sequences = true})),
      Dropout(0.1),
      Bidirectional(GRU(48)),
      Dense(64),
      SiLU(),
      Dense(languages, {.activation = "softmax"}),
  };
  model.compile({.optimizer = Adam({.learning_rate = 5e-3}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy"}});
  std::cout << model.summary() << '\n' << std::flush;

  // Short lists get smaller batches, and so enough steps.
  const auto batch_size = std::clamp<std::int64_t>(std::ssize(words) / 100, 4, 128);
  model.fit(letter_ids(words), language_ids(words), {.batch_size = batch_size, .epochs = 3});
  std::cout << '\n' << model.explain() << '\n';
  return model;
}

void classify(const Model& model, std::span<const Word> words,
              const std::vector<std::string>& paths) {
  const auto name = [&](int i) { return paths[i].substr(paths[i].rfind('/') + 1); };
  const Tensor scores = model.predict(letter_ids(words));
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto& [letters, language] = words[i];
    const int guess = argmax(scores[i]).item<int>();
    const std::wstring padded = letters + std::wstring(kMostLetters - letters.size(), L' ');
    const std::string remark = guess == language ? "" : ", but it is from " + name(language);
    std::printf("  %ls %3.0f%% %s%s\n", padded.c_str(), 100 * scores.at(i, guess),
                name(guess).c_str(), remark.c_str());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::cerr << "usage: word_language CHECKPOINT.keras WORD_LIST WORD_LIST...\n";
    return 2;
  }
  if (!std::setlocale(LC_CTYPE, "C.UTF-8")) throw Error("This system lacks the locale C.UTF-8.");
  const std::string checkpoint = argv[1];
  const std::vector<std::string> paths(argv + 2, argv + argc);

  const std::vector<Word> words = choose_words(paths);
  const std::size_t languages = paths.size();
  const auto held_out = std::span(words).first(words.size() / languages / 10 * languages);
  const auto training = std::span(words).subspan(held_out.size());
  std::printf("%zu languages: %zu words to train on, and %zu held out\n\n", languages,
              training.size(), held_out.size());

  const Model model = train(training, languages);
  const Logs logs = model.evaluate(letter_ids(held_out), language_ids(held_out),
                                   {.batch_size = 256, .verbose = 0});
  std::printf("Accuracy on held-out words: %.1f%% (guessing gets %.1f%%)\n", 100 * logs["accuracy"],
              100.0 / languages);

  model.save(checkpoint);
  std::printf("Saved %s. Reloaded, it says of some held-out words:\n", checkpoint.c_str());
  classify(load_model(checkpoint), held_out.first(2 * languages), paths);
} catch (const Error& error) {
  std::cerr << "word_language: " << error.what() << '\n';
  return 1;
}
