// Learns the part of speech of each word from a treebank in CoNLL-U format, and scores itself on
// another. Sentences are padded to one length; the mask keeps the padding out of the recurrent
// layer, the loss and the accuracy.
//
//   pos_tagger TRAIN.conllu TEST.conllu [EPOCHS]

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include <cornu/cornu.h>
using namespace cornu;

struct Word {
  std::string form, tag;
};
using Sentence = std::vector<Word>;

std::vector<Sentence> read_conllu(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw FileError("Cannot read \"" + path + "\".");
  std::vector<Sentence> sentences;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (line.empty() || (line.starts_with('#') && line.find('\r') == std::string::npos)) continue;

    std::vector<std::string> columns;
    std::istringstream fields(line);
    for (std::string field; std::getline(fields, field, '\t');) columns.push_back(field);
    // "3-4" spans words that follow it, and "3.1" is a word that was left unsaid.
    if (columns.size() == 10 && columns[0].find_first_of("-.") != std::string::npos) continue;
    if (columns[0] == "1") sentences.emplace_back();
    if (columns.size() != 10 || sentences.empty() ||
        columns[0] != std::to_string(sentences.back().size() + 1)) {
      throw FileError("Line " + std::to_string(number) + " of \"" + path +
                      "\" is not CoNLL-U: that is UTF-8, with a line of 10 columns between tabs "
                      "for each word, numbered from 1 in each sentence.");
    }
    sentences.back().push_back({columns[1], columns[3]});
  }
  if (sentences.empty()) throw FileError("\"" + path + "\" holds no sentence.");
  return sentences;
}

/// Numbers the words or the tags that are seen often enough. 0 is padding, and 1 is any other.
class Vocabulary {
 public:
  Vocabulary(const std::vector<Sentence>& sentences, std::string Word::*field, int least_count)
      : field_(field) {
    std::map<std::string, int> counts;
    for (const Sentence& sentence : sentences) {
      for (const Word& word : sentence) {
        if (++counts[word.*field] == least_count) ids_.emplace(word.*field, size());
      }
    }
  }

  std::size_t size() const { return ids_.size() + 2; }

  /// A row of ids for each sentence.
  Tensor encode(const std::vector<Sentence>& sentences) const {
    std::size_t longest = 0;
    for (const Sentence& sentence : sentences) longest = std::max(longest, sentence.size());
    std::vector<int> ids;
    for (const Sentence& sentence : sentences) {
      for (const Word& word : sentence) {
        const auto found = ids_.find(word.*field_);
        ids.push_back(found == ids_.end() ? 1 : found->second);
      }
      ids.resize(ids.size() + longest - sentence.size());
    }
    return {ids, {sentences.size(), longest}};
  }

 private:
  std::string Word::*field_;
  std::map<std::string, int> ids_;
};

int main(int argc, char** argv) try {
  const int epochs = argc == 4 ? std::strtol(argv[3], nullptr, 10) : 8;
  if (argc < 3 || argc > 4 || epochs < 1) {
    std::cerr << "usage: pos_tagger TRAIN.conllu TEST.conllu [EPOCHS]\n";
    return 2;
  }
  set_random_seed(1);
  const std::vector<Sentence> train = read_conllu(argv[1]), test = read_conllu(argv[2]);
  // Words that are seen once count as unknown, which teaches the model what to do with new ones.
  const Vocabulary words(train, &Word::form, 2), tags(train, &Word::tag, 1);

  Sequential model{
      Input({kAnySize}, DType::int32),
      Embedding(words.size(), 64, {.mask_zero = true}),
      SpatialDropout1D(0.2),
      Bidirectional(LSTM(64, {.return_sequences = true})),
      Dense(tags.size(), {.activation = "softmax"}),
  };
  model.compile({.optimizer = Adam({.learning_rate = 5e-3}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy"}});
  model.fit(words.encode(train), tags.encode(train), {.epochs = epochs});

  const Tensor x = words.encode(test);
  const Logs scores = model.evaluate(x, tags.encode(test), {.verbose = 0});
  std::cout << "Accuracy on " << sum(x != 0).item<int>() << " words in " << test.size()
            << " sentences: " << scores["accuracy"] << '\n';
} catch (const Error& error) {
  std::cerr << "pos_tagger: " << error.what() << '\n';
  return 1;
}
