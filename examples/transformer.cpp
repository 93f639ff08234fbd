// Sorts short texts into classes with one Transformer block. The folder it is given holds train.tsv
// and test.tsv, each line of which is a text, a tab and the name of its class.

#include <iostream>
#include <string>

#include <cornu/cornu.h>
using namespace cornu;

namespace {

constexpr int kLength = 20, kWidth = 64, kHeads = 4;

Tensor read_table(const std::string& path) {
  return load_csv(path, {.columns = {0, 1},
                         .dtype = DType::string,
                         .delimiter = '\t',
                         .header = false,
                         .quoting = false});
}

/// The mask of `x` keeps the padding out of the attention, and comes out with the result.
Tensor encoder_block(const Tensor& x) {
  const Tensor attended = MultiHeadAttention(kHeads, kWidth / kHeads)({x, x});
  const Tensor mixed = LayerNormalization()(Add()({x, Dropout(0.1)(attended)}));
  const Tensor fed = Dense(kWidth)(Dense(2 * kWidth, {.activation = "relu"})(mixed));
  return LayerNormalization()(Add()({mixed, Dropout(0.1)(fed)}));
}

Model classifier(std::int64_t words, std::int64_t classes) {
  const Tensor tokens = Input({kLength}, DType::int32);
  // Positions count from 1 and are 0 in the padding, so that both embeddings have the same mask.
  const Tensor is_word = minimum(tokens, 1);
  const Tensor positions = cumsum(is_word, 1) * is_word;
  const Tensor embedded = Add()({Embedding(words, kWidth, {.mask_zero = true})(tokens),
                                 Embedding(kLength + 1, kWidth, {.mask_zero = true})(positions)});
  const Tensor summary = GlobalAveragePooling1D()(encoder_block(embedded));
  return {tokens, Dense(classes, {.activation = "softmax"})(Dropout(0.3)(summary))};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: transformer FOLDER\n";
    return 2;
  }
  const std::string folder = argv[1];
  const Tensor train = read_table(folder + "/train.tsv"), test = read_table(folder + "/test.tsv");

  set_random_seed(1);
  const TextVectorization words({.max_tokens = 5000, .output_sequence_length = kLength});
  const StringLookup classes({.num_oov_indices = 0});
  words.adapt(train[{kAll, 0}]);
  classes.adapt(train[{kAll, 1}]);
  // A text with no word would have no average, so it gets the token of an unknown word.
  const auto tokens_of = [&](const Tensor& table) {
    return maximum(words(table[{kAll, 0}]), arange(kLength) == 0);
  };

  const Model model = classifier(words.vocabulary_size(), classes.vocabulary_size());
  model.compile({.optimizer = Adam({.learning_rate = 2e-3}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy"}});
  std::cout << model.summary();
  model.fit(tokens_of(train), classes(train[{kAll, 1}]), {.batch_size = 64, .epochs = 5});

  const Logs scores = model.evaluate(tokens_of(test), classes(test[{kAll, 1}]));
  std::cout << "Test accuracy: " << scores["accuracy"] << '\n';
} catch (const Error& error) {
  std::cerr << "transformer: " << error.what() << '\n';
  return 1;
}
