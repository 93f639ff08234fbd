// Learns what a request is about, from raw text. FOLDER holds train.tsv, val.tsv and test.tsv, each
// with lines of a text, a tab and its intent. The saved model holds its vocabulary.

#include <iostream>

#include <cornu/cornu.h>
using namespace cornu;

int main(int count, char** arguments) try {
  if (count != 3) {
    std::cerr << "usage: intents FOLDER MODEL.keras\n";
    return 2;
  }
  const auto read = [folder = std::string(arguments[1])](const std::string& part) {
    return load_csv(
        folder + "/" + part + ".tsv",
        {.columns = {0, 1}, .dtype = DType::string, .delimiter = '\t', .quoting = false});
  };
  const auto [train_x, train_y] = unstack(read("train"), 1).unpack<2>();
  const auto [val_x, val_y] = unstack(read("val"), 1).unpack<2>();
  const auto [test_x, test_y] = unstack(read("test"), 1).unpack<2>();

  set_random_seed(1);
  const TextVectorization words({.output_sequence_length = 24});
  const StringLookup intents({.num_oov_indices = 0});
  words.adapt(train_x);
  intents.adapt(train_y);

  const Sequential model{
      Input({}, DType::string),
      words,
      Embedding(words.vocabulary_size(), 64, {.mask_zero = true}),
      Bidirectional(GRU(64)),
      Dropout(0.5),
      Dense(intents.vocabulary_size(), {.activation = "softmax"}),
  };
  model.compile({.optimizer = Adam({.learning_rate = 5e-3}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy"}});
  model.fit(train_x, intents(train_y),
            {.batch_size = 64,
             .epochs = 30,
             .callbacks = {EarlyStopping({.patience = 2, .restore_best_weights = true})},
             .validation_data = {val_x, intents(val_y)}});
  const Logs logs = model.evaluate(test_x, intents(test_y));
  std::cout << "Test accuracy: " << logs["accuracy"] << '\n';

  model.save(arguments[2]);
  const Tensor request = test_x[Slice{.stop = 1}];
  const Tensor best = argmax(load_model(arguments[2]).predict(request), -1);
  std::cout << to_strings(request).front() << ": " << intents.get_vocabulary()[best.item<int>()]
            << '\n';
} catch (const Error& error) {
  std::cerr << "intents: " << error.what() << '\n';
  return 1;
}
