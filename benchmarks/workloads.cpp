#include "workloads.h"

#include <cstdint>

#include <cornu/cornu.h>

#include "cells.h"
#include "parts.h"

namespace cornu::bench {
namespace {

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

Call stack(double rate) { return deep_stack(LSTM(53, {.return_sequences = true}), rate, 64, 1000); }

Call characters(const AnyLayer& recurrent) {
  return sequence_step({recurrent}, random::normal({64, 100, 128}));
}

template <HandWrittenLstm::Form kForm>
Call custom() {
  return characters(RNN(HandWrittenLstm(256, kForm), {.return_sequences = true}));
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

Call convnet() {
  const Sequential model{
      Input({28, 28, 1}), Conv2D(32, 3, {.activation = "relu"}),
      MaxPooling2D(),     Conv2D(64, 3, {.activation = "relu"}),
      MaxPooling2D(),     Flatten(),
      Dropout(0.5),       Dense(10),
  };
  return training_step(model, random::normal({128, 28, 28, 1}), random::randint({128}, 0, 10),
                       sparse_loss());
}

Call latency(const AnyLayer& recurrent, std::int64_t steps) {
  const Sequential model{Input({steps, 32}), recurrent, Dense(8)};
  const Tensor x = random::normal({1, steps, 32});
  return timed([=] { model(x); });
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
      {"custom_lstm", "char_lstm with a cell written from the equations",
       custom<HandWrittenLstm::Form::two_products>},
      {"custom_joined_lstm", "the same, with one product of concatenate({x, h})",
       custom<HandWrittenLstm::Form::one_product>},
      {"custom_layer_norm_lstm", "custom_lstm with three LayerNormalization layers in the cell",
       custom<HandWrittenLstm::Form::layer_norm>},
      {"stack", "forward pass, 3 bidirectional LSTM(53), 64 rows of 1 to 1000 steps",
       [] { return stack(0.0); }},
      {"stack_dropout", "the same, with Dropout(0.5) between them", [] { return stack(0.5); }},
      {"mlp", "training step, Dense 784-512-512-10, batch 128", mlp},
      {"convnet", "training step, 2 Conv2D with pooling, 128 images of 28 x 28", convnet},
      {"latency_lstm", "one call, LSTM(64), 100 steps", [] { return latency(LSTM(64), 100); }},
      {"latency_gru_step", "one call, GRU(64), 1 step", [] { return latency(GRU(64), 1); }},
      {"silu_forward", "silu of 1024 x 32768",
       [] {
         return silu_forward({1024, 32768}, DType::float32);
       }},
      {"silu_backward", "its backward pass",
       [] {
         return silu_backward({1024, 32768}, DType::float32);
       }},
  };
}

}  // namespace cornu::bench
