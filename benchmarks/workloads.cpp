#include "workloads.h"

#include <cstdint>

#include <cornu/cornu.h>

namespace cornu::bench {
namespace {

template <class Work>
Call timed(Work work) {
  return [work] {
    const Clock::time_point start = Clock::now();
    work();
    return Clock::now() - start;
  };
}

Call training_step(const Model& model, const Tensor& x, const Tensor& y, const AnyLoss& loss) {
  model.compile({.optimizer = "adam", .loss = loss});
  return timed([=] { model.train_on_batch(x, y); });
}

AnyLoss sparse_loss() { return losses::SparseCategoricalCrossentropy({.from_logits = true}); }

// True before each row's end. The peers draw lengths uniformly; spreading them evenly over the same
// range gives the mean of that work, with no lucky draw.
Tensor right_padding(std::int64_t batch, std::int64_t steps, std::int64_t shortest) {
  std::vector<std::int64_t> lengths(batch);
  for (std::int64_t row = 0; row < batch; ++row) {
    lengths[row] = shortest + ((steps - shortest) * row + (batch - 1) / 2) / (batch - 1);
  }
  return arange(steps) < random::shuffle(Tensor(lengths, {batch, 1}));
}

Call text(bool masked) {
  const Tensor kept = right_padding(32, 200, masked ? 20 : 200);
  const Tensor tokens = where(kept, random::randint({32, 200}, 1, 20000), 0);
  const Tensor labels = cast(random::randint({32, 1}, 0, 2), DType::float32);
  const Sequential model{
      Input({200}, DType::int32),
      Embedding(20000, 128, {.mask_zero = masked}),
      Bidirectional(LSTM(64, {.return_sequences = true})),
      Bidirectional(LSTM(64)),
      Dense(1, {.activation = "sigmoid"}),
  };
  return training_step(model, tokens, labels, "binary_crossentropy");
}

Call characters(const AnyLayer& recurrent) {
  const Sequential model{Input({100, 128}), recurrent, Dense(96)};
  return training_step(model, random::normal({64, 100, 128}), random::randint({64, 100}, 0, 96),
                       sparse_loss());
}

Call deep_stack(double rate) {
  const Tensor x =
      where(expand_dims(right_padding(64, 1000, 1), -1), random::normal({64, 1000, 14}), 0);
  const auto recurrent = [] { return Bidirectional(LSTM(53, {.return_sequences = true})); };
  const Sequential model{
      Input({1000, 14}), Masking(),     recurrent(), Dropout(rate),
      recurrent(),       Dropout(rate), recurrent(),
  };
  return timed([=] { model(x, {.training = true}); });
}

Call mlp() {
  const Sequential model{
      Input({784}), Dense(512, {.activation = "silu"}),
      Dropout(0.2), Dense(512, {.activation = "silu"}),
      Dropout(0.2), Dense(10),
  };
  return training_step(model, random::normal({128, 784}), random::randint({128}, 0, 10),
                       sparse_loss());
}

Call latency(const AnyLayer& recurrent, std::int64_t steps) {
  const Sequential model{Input({steps, 32}), recurrent, Dense(8)};
  const Tensor x = random::normal({1, steps, 32});
  return timed([=] { model(x); });
}

Call silu_forward() {
  const Tensor x = random::uniform({1024, 32768});
  return timed([=] { silu(x); });
}

// The API cannot run a backward pass alone, so the clock starts when the forward pass ends.
Call silu_backward() {
  const Tensor x = random::uniform({1024, 32768}), incoming = random::uniform(x.shape());
  return [=] {
    Clock::time_point start;
    const auto forward = [&] {
      Tensor y = silu(x);
      start = Clock::now();
      return y;
    };
    grad(forward, x, incoming);
    return Clock::now() - start;
  };
}

}  // namespace

std::vector<Workload> all_workloads() {
  return {
      {"text_bilstm", "training step, 2 bidirectional LSTM(64), 32 x 200 tokens",
       [] { return text(false); }},
      {"text_bilstm_masked", "the same, with rows of 20 to 200 tokens", [] { return text(true); }},
      {"char_lstm", "training step, LSTM(256), 64 x 100 x 128",
       [] { return characters(LSTM(256, {.return_sequences = true})); }},
      {"char_gru", "training step, GRU(256), 64 x 100 x 128",
       [] { return characters(GRU(256, {.return_sequences = true})); }},
      {"char_lstm_recurrent_dropout", "char_lstm with recurrent_dropout 0.2",
       [] { return characters(LSTM(256, {.recurrent_dropout = 0.2, .return_sequences = true})); }},
      {"stack", "forward pass, 3 bidirectional LSTM(53), 64 rows of 1 to 1000 steps",
       [] { return deep_stack(0.0); }},
      {"stack_dropout", "the same, with Dropout(0.5) between them", [] { return deep_stack(0.5); }},
      {"mlp", "training step, Dense 784-512-512-10, batch 128", mlp},
      {"latency_lstm", "one call, LSTM(64), 100 steps", [] { return latency(LSTM(64), 100); }},
      {"latency_gru_step", "one call, GRU(64), 1 step", [] { return latency(GRU(64), 1); }},
      {"silu_forward", "silu of 1024 x 32768", silu_forward},
      {"silu_backward", "its backward pass", silu_backward},
  };
}

}  // namespace cornu::bench
