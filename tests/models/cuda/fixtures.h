#pragma once

#include <string>
#include <vector>

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

/// Skips where there is no CUDA device, and collects the warnings.
class OnCuda : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!list_devices().at(1).available) GTEST_SKIP() << list_devices().at(1).description;
    set_default_device("cuda");
    set_log_sink([this](LogLevel level, std::string_view line) {
      if (level == LogLevel::warning) warnings.emplace_back(line);
    });
  }
  void TearDown() override { set_log_sink({}); }

  std::vector<std::string> warnings;
};

constexpr int kTokens = 11, kClasses = 4;

/// Every kind of layer that has a path or a kernel of its own on a GPU, with a loss on each step.
inline Sequential tagger(DType dtype, std::optional<std::int64_t> seed) {
  Sequential model{
      Input({kAnySize}, DType::int32),
      Embedding(kTokens, 5, {.mask_zero = true, .dtype = dtype}),
      Bidirectional(
          LSTM(6, {.dropout = 0.2, .seed = seed, .return_sequences = true, .dtype = dtype}),
          {.dtype = dtype}),
      Dropout(0.3, {.seed = seed, .dtype = dtype}),
      GRU(7, {.return_sequences = true, .name = "gru", .dtype = dtype}),
      SimpleRNN(3, {.recurrent_dropout = 0.2,
                    .return_sequences = true,
                    .seed = seed,
                    .use_cudnn = false,
                    .dtype = dtype}),
      SiLU({.dtype = dtype}),
      Dense(kClasses, {.activation = "softmax", .dtype = dtype}),
  };
  model.compile({.optimizer = Adam({.learning_rate = 0.01, .global_clipnorm = 1.0}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy"}});
  return model;
}

enum class Padding : std::uint8_t { none, right, empty_rows, left, holes };

/// Token ids on the CPU. The last row is full.
inline Tensor tokens(int rows, int steps, Padding padding, int seed) {
  std::vector<int> ids;
  for (int row = 0; row < rows; ++row) {
    const int length =
        padding == Padding::none || row == rows - 1 ? steps : 1 + (row * 3 + seed) % steps;
    for (int step = 0; step < steps; ++step) {
      const int rank = padding == Padding::left
                           ? steps - 1 - step
                           : (padding == Padding::holes ? (step + 1) % steps : step);
      const bool kept = rank < length && !(padding == Padding::empty_rows && row == 0 && rows > 1);
      ids.push_back(kept ? 1 + (row * 7 + step % 100 * step + seed) % (kTokens - 1) : 0);
    }
  }
  return {ids, {rows, steps}};
}

}  // namespace cornu::test
