// Learns whether a text is favourable. It reads two files from the current folder: tokens.npy, with
// a row of word ids below 20000 for each text, padded with 0, and labels.npy, with a 0 or 1 for
// each.

#include <iostream>

#include <cornu/cornu.h>
using namespace cornu;

int main() try {
  Sequential model{
      Input({kAnySize}, DType::int32),
      Embedding(20000, 128, {.mask_zero = true}),
      Bidirectional(LSTM(64, {.return_sequences = true})),
      Dropout(0.5),
      Bidirectional(GRU(64)),
      Dense(64),
      SiLU(),
      Dense(1, {.activation = "sigmoid"}),
  };
  model.compile({.optimizer = Adam({.learning_rate = 1e-3}),
                 .loss = "binary_crossentropy",
                 .metrics = {"accuracy"}});

  Tensor x = load_npy("tokens.npy"), y = load_npy("labels.npy");
  History history = model.fit(x, y, {.batch_size = 32, .epochs = 5, .validation_split = 0.1});
  std::cout << model.summary() << model.explain();

  model.save("sentiment.keras");  // Keras opens this file, and cornu opens Keras's
  Tensor scores = load_model("sentiment.keras").predict(x);

  std::cout << "Validation accuracy: " << history["val_accuracy"].back() << '\n'
            << "The first scores: " << scores[{Slice{.stop = 5}, 0}] << '\n';
} catch (const Error& error) {
  std::cerr << "sentiment: " << error.what() << '\n';
  return 1;
}
