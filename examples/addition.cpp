// Learns to add two numbers from examples, as text: an encoder reads "535+61", and its states start
// a decoder that writes the sum. In training the decoder is shown the right digits so far. The
// model is saved to MODEL, opened again, and rewired so that the decoder reads its own digits.
//
//   addition MODEL.keras [EPOCHS [DIGITS]]

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cornu/cornu.h>
using namespace cornu;

// An id is a place in this string. The space is padding; "=" starts an answer and "." ends it.
constexpr std::string_view kAlphabet = " 0123456789+=.";
constexpr int kUnits = 128, kMostSums = 40000;

using Texts = std::vector<std::string>;

Tensor encode(const Texts& texts) {
  std::size_t longest = 0;
  for (const std::string& text : texts) longest = std::max(longest, text.size());
  std::vector<int> ids;
  for (std::string text : texts) {
    text.resize(longest, ' ');
    for (const char c : text) ids.push_back(static_cast<int>(kAlphabet.find(c)));
  }
  return {ids, {texts.size(), longest}};
}

/// Different questions, and their answers. These are written from the last digit, as by hand.
std::pair<Texts, Texts> make_sums(int digits) {
  std::mt19937 engine(1);
  const auto limit = std::stoul("1" + std::string(digits, '0'));
  std::set<std::string> seen;
  Texts questions, answers;
  for (int i = 0; i < kMostSums; ++i) {
    const auto a = engine() % limit, b = engine() % limit;
    const std::string question = std::to_string(a) + "+" + std::to_string(b);
    if (!seen.insert(question).second) continue;
    const std::string total = std::to_string(a + b);
    questions.push_back(question);
    answers.push_back("=" + std::string(total.rbegin(), total.rend()) + ".");
  }
  return {questions, answers};
}

Model make_model() {
  const Tensor question = Input({kAnySize}, DType::int32), so_far = Input({kAnySize}, DType::int32);
  const Embedding embed(kAlphabet.size(), 16, {.mask_zero = true, .name = "embed"});
  const LSTM encoder(kUnits, {.return_state = true, .go_backwards = true, .name = "encoder"});
  const LSTM decoder(kUnits, {.return_sequences = true, .name = "decoder"});
  const Dense choose(kAlphabet.size(), {.activation = "softmax", .name = "choose"});

  const auto [last, h, c] = encoder.outputs(embed(question)).unpack<3>();
  return Model({question, so_far}, choose(decoder(embed(so_far), {.initial_state = {h, c}})));
}

/// Answers with the layers of `trained`, cut into a model that encodes and one that decodes.
Texts solve(const Model& trained, const Texts& questions, int steps) {
  const AnyLayer embed = trained.get_layer("embed");
  const Tensor ids = Input({kAnySize}, DType::int32);
  const auto [last, h, c] = trained.get_layer("encoder")->outputs((*embed)(ids)).unpack<3>();
  const Model encoder(ids, {h, c});
  const LSTM writer = trained.get_layer("decoder");
  const Dense choose = trained.get_layer("choose");
  const Stream decoder(Model(ids, choose(writer((*embed)(ids)))));

  const Tensors states = encoder.predict_outputs(encode(questions));
  decoder.set_states({states[0], states[1]});
  Tensor next = full({questions.size()}, kAlphabet.find('='), DType::int32);
  Texts answers(questions.size(), "=");
  for (int step = 0; step < steps; ++step) {
    next = argmax(decoder.step(next), -1);
    const std::vector<int> chosen = next.to_vector<int>();
    for (std::size_t row = 0; row < answers.size(); ++row) {
      if (!answers[row].ends_with('.')) answers[row] += kAlphabet[chosen[row]];
    }
  }
  return answers;
}

int main(int argc, char** argv) try {
  const int epochs = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 10,
            digits = argc > 3 ? std::strtol(argv[3], nullptr, 10) : 3;
  if (argc < 2 || argc > 4 || epochs < 1 || digits < 1 || digits > 9) {
    std::cerr << "usage: addition MODEL.keras [EPOCHS [DIGITS, from 1 to 9]]\n";
    return 2;
  }
  set_random_seed(1);
  auto [questions, answers] = make_sums(digits);
  const std::int64_t held_out = std::ssize(questions) / 10;
  const Tensor x = encode(questions)[Slice{held_out}], y = encode(answers)[Slice{held_out}];

  // Each character of an answer is the target for the one before it, and none follows the last.
  const Tensor target = y[{kAll, Slice{1}}];
  const Tensor so_far = where(target != 0, y[{kAll, Slice{0, -1}}], 0);
  const Model model = make_model();
  model.compile({.optimizer = Adam({.learning_rate = 5e-3}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy"}});
  model.fit({x, so_far}, target, {.batch_size = 64, .epochs = epochs});
  model.save(argv[1]);

  questions.resize(held_out);
  const Texts found = solve(load_model(argv[1]), questions, digits + 2);
  int right = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    right += found[i] == answers[i] ? 1 : 0;
    if (i >= 5) continue;
    std::string total(found[i].rbegin(), found[i].rend() - 1);
    std::erase(total, '.');
    std::cout << questions[i] << " = " << total << '\n';
  }
  std::cout << right << " of " << held_out << " unseen sums are right.\n";
} catch (const Error& error) {
  std::cerr << "addition: " << error.what() << '\n';
  return 1;
}
