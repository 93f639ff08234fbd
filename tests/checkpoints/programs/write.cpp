// usage: cornu-write-checkpoints tests/checkpoints/files/VERSION
//
// Run it once for each release. Every later one must open what it writes, so never run it again on
// a folder that has been released.

#include <filesystem>
#include <fstream>
#include <iostream>

#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>
#include <cornu/framework/strings.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/input.h>
#include <cornu/layers/preprocessing/text_vectorization.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/models/callbacks/lambda_callback.h>
#include <cornu/models/data/npy.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/checkpoints/run.h>

namespace {

using namespace cornu;

/// Writes the data, the model's outputs, and what they become once `train` has run.
void write_expected(const std::string& path, const Model& model, const Tensor& x, const Tensor& y,
                    const std::function<void()>& train) {
  const Tensor before = model.predict(x);
  train();
  save_npz(path, {{"x", x}, {"y", y}, {"before", before}, {"after", model.predict(x)}});
}

/// A stack with a vocabulary among its assets.
void write_texts(const std::string& folder) {
  const Sequential model{Input({1}, DType::string),
                         TextVectorization({.vocabulary = {"good", "bad", "très"}}),
                         Embedding(5, 2, {.mask_zero = true}), LSTM(1)};
  model.compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}});
  const Tensor x = string_tensor({"très good", "Bad!", "not good, not bad"}, {3, 1});
  const Tensor y({1.F, -1.F, 0.F}, {3, 1});
  model.fit(x, y, {.epochs = 3, .verbose = 0});
  model.save(folder + "/texts.keras");
  write_expected(folder + "/texts.npz", model, x, y, [&] { model.train_on_batch(x, -y); });
}

/// A graph with a mask and an operation, in the formats that have no assets.
void write_series(const std::string& folder) {
  const Tensor input = Input({kAnySize, 2});
  const Model model(input, GRU(2)(Masking()(input)) * 2);
  model.compile({.optimizer = "rmsprop", .loss = "mse"});
  const Tensor x = pad(random::normal({3, 2, 2}), {{0, 0}, {0, 1}, {0, 0}}),
               y = random::normal({3, 2});
  model.fit(x, y, {.epochs = 3, .verbose = 0});
  model.save(folder + "/series.h5");
  model.save_weights(folder + "/series.weights.h5");
  std::ofstream(folder + "/series.json") << model.to_json() << '\n';
  write_expected(folder + "/series.npz", model, x, y, [&] { model.train_on_batch(x, -y); });
}

/// A backup from the middle of a shuffled epoch, with dropout.
void write_backup(const std::string& folder) {
  const Sequential model{Input({3}), Dropout(0.5), Dense(1)};
  model.compile({.optimizer = "adam", .loss = "mse"});
  const Tensor x = random::normal({8, 3}), y = random::normal({8, 1});
  FitOptions options = test::backed_up_run(folder + "/running");
  const auto keep = [&](std::int64_t /*batch*/) {
    if (model.optimizer()->iterations() == 6)
      std::filesystem::copy_file(folder + "/running/latest.keras", folder + "/backup.keras");
  };
  options.callbacks.emplace_back(LambdaCallback({.on_train_batch_begin = keep}));
  write_expected(folder + "/backup.npz", model, x, y, [&] { model.fit(x, y, options); });
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2 || !std::filesystem::create_directories(argv[1])) {
      std::cerr << "Name one new folder, such as tests/checkpoints/files/0.2.\n";
      return 2;
    }
    set_default_device("cpu");
    set_random_seed(1);
    write_texts(argv[1]);
    write_series(argv[1]);
    write_backup(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
