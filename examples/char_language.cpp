// Learns to predict the next character of a UTF-8 text, and then writes some more like it, feeding
// each character that it draws back in through a Stream.
//
//   char_language TEXT [EPOCHS]

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include <cornu/cornu.h>
using namespace cornu;

constexpr std::int64_t kWindow = 64;
constexpr int kSampleLength = 400;
constexpr double kTemperature = 0.7;

struct Text {
  std::vector<int> ids;
  /// The character of each id.
  std::vector<std::string> alphabet;
};

Text read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw FileError("Cannot read \"" + path + "\".");
  Text text;
  std::map<std::string, int> ids;
  for (char byte = 0; file.get(byte);) {
    std::string character(1, byte);
    while ((file.peek() & 0xC0) == 0x80) character += static_cast<char>(file.get());
    if (character == "\r" || character == "\xEF\xBB\xBF") continue;
    const auto [entry, is_new] = ids.emplace(character, ids.size());
    if (is_new) text.alphabet.push_back(character);
    text.ids.push_back(entry->second);
  }
  if (std::ssize(text.ids) <= 10 * kWindow) {
    throw ValueError("\"" + path + "\" is too short: it needs more than " +
                     std::to_string(10 * kWindow) + " characters.");
  }
  return text;
}

int main(int argc, char** argv) try {
  const int epochs = argc == 3 ? std::strtol(argv[2], nullptr, 10) : 4;
  if (argc < 2 || argc > 3 || epochs < 1) {
    std::cerr << "usage: char_language TEXT [EPOCHS]\n";
    return 2;
  }
  set_random_seed(1);
  const Text text = read_text(argv[1]);

  // The target of each character is the one after it.
  const Tensor ids(text.ids);
  const std::int64_t used = (ids.size() - 1) / kWindow * kWindow;
  const Tensor x = reshape(ids[Slice{0, used}], {-1, kWindow});
  const Tensor y = reshape(ids[Slice{1, used + 1}], {-1, kWindow});

  Sequential model{
      Input({kAnySize}, DType::int32),
      Embedding(text.alphabet.size(), 32),
      LSTM(128, {.return_sequences = true}),
      Dense(text.alphabet.size()),
  };
  model.compile({.optimizer = Adam({.learning_rate = 1e-2}),
                 .loss = losses::SparseCategoricalCrossentropy({.from_logits = true})});
  const History history = model.fit(x, y, {.epochs = epochs, .validation_split = 0.1});
  std::cout << "Held-out loss: " << history["val_loss"].back() << " nats a character\n\n";

  const Stream stream(model);
  Tensor next = ids[Slice{0, 1}];
  for (int i = 0; i < kSampleLength; ++i) {
    std::cout << text.alphabet[next.item<int>()];
    next = random::categorical(stream.step(next) / kTemperature, 1)[0];
  }
  std::cout << '\n';
} catch (const Error& error) {
  std::cerr << "char_language: " << error.what() << '\n';
  return 1;
}
