// Trains a convolutional net to tell ten kinds of clothing apart.
//
//   fashion_mnist FOLDER [EPOCHS]
//
// FOLDER holds the four gzipped files of Fashion-MNIST (by Zalando Research, under the MIT
// licence). Debian's dataset-fashion-mnist puts them in /usr/share/datasets/fashion-mnist.

#include <zlib.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include <cornu/cornu.h>
using namespace cornu;

namespace {

// An IDX file of bytes: 0, 0, 8 and the rank, then each size in four bytes, and then the values.
Tensor read_idx(const std::string& path, std::size_t rank) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
  std::vector<std::uint8_t> bytes;
  std::array<std::uint8_t, 1 << 16> block{};
  for (int count = 1; count > 0;) {
    count = file ? gzread(file.get(), block.data(), block.size()) : -1;
    if (count < 0) throw FileError("Cannot read \"" + path + "\".");
    bytes.insert(bytes.end(), block.begin(), block.begin() + count);
  }
  const std::size_t header = 4 * (1 + rank);
  Shape words;
  for (std::size_t at = 0; at < header && at + 4 <= bytes.size(); at += 4) {
    words.push_back((std::int64_t{bytes[at]} << 24) + (bytes[at + 1] << 16) + (bytes[at + 2] << 8) +
                    bytes[at + 3]);
  }
  if (bytes.size() <= header || words.front() != 0x800 + static_cast<int>(rank) ||
      words.without(0).count() != static_cast<std::int64_t>(bytes.size() - header)) {
    throw FileError("\"" + path + "\" is not a whole IDX file of bytes, of rank " +
                    std::to_string(rank) + ".");
  }
  return Tensor::from_pointer(bytes.data() + header, words.without(0));
}

struct Split {
  explicit Split(const std::string& prefix)
      : images(expand_dims(read_idx(prefix + "-images-idx3-ubyte.gz", 3), -1) / 255.0),
        labels(read_idx(prefix + "-labels-idx1-ubyte.gz", 1)) {}

  Tensor images, labels;
};

}  // namespace

int main(int argc, char** argv) try {
  const int epochs = argc == 3 ? std::strtol(argv[2], nullptr, 10) : 5;
  if (argc < 2 || argc > 3 || epochs < 1) {
    std::cerr << "usage: fashion_mnist FOLDER [EPOCHS]\n";
    return 2;
  }
  const std::string folder = argv[1];
  const Split train(folder + "/train"), test(folder + "/t10k");

  set_random_seed(1);
  Sequential model{
      Input(train.images.shape().without(0)),
      Conv2D(32, 3, {.activation = "relu"}),
      MaxPooling2D(),
      Conv2D(64, 3, {.activation = "relu"}),
      MaxPooling2D(),
      Flatten(),
      Dropout(0.3),
      Dense(10, {.activation = "softmax"}),
  };
  model.compile({.optimizer = Adam({.learning_rate = 3e-3}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy"}});
  std::cout << model.summary() << '\n' << std::flush;
  model.fit(train.images, train.labels, {.batch_size = 128, .epochs = epochs});

  const Logs logs = model.evaluate(test.images, test.labels, {.batch_size = 128, .verbose = 0});
  std::cout << "Accuracy on the test images: " << 100 * logs["accuracy"] << "%\n";
  model.save("fashion_mnist.keras");
} catch (const Error& error) {
  std::cerr << "fashion_mnist: " << error.what() << '\n';
  return 1;
}
