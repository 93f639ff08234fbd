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
  return training_step(mlp_model(), random::normal({128, 784}), random::randint({128}, 0, 10),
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
  const Model model = small_model(recurrent, steps);
  const Tensor x = random::normal({1, steps, 32}), y = zeros({1, 8});
  return timed([=] { model.predict_into(x, y); });
}

Call predict_latency(const AnyLayer& recurrent, std::int64_t steps) {
  const Model model = small_model(recurrent, steps);
  const Tensor x = random::normal({1, steps, 32});
  return timed([=] { model.predict(x); });
}

Tensor unfused_silu(const Tensor& x) { return x * sigmoid(x); }

std::function<Call()> large(Call (*pass)(Activation, const Shape&, DType), Activation activation,
                            DType dtype = DType::float32) {
  return [=] { return pass(activation, {1024, 32768}, dtype); };
}

Call epoch(std::int64_t steps, std::int64_t batch, std::int64_t batches) {
  const Model model = small_model(LSTM(128), steps);
  model.compile({.optimizer = "adam", .loss = "mse"});
  const Tensor x = random::normal({batch * batches, steps, 32});
  const Tensor y = random::normal({batch * batches, 8});
  return timed([=] { model.fit(x, y, {.batch_size = batch, .verbose = 0}); });
}

// With a loss at the last step alone, the gradient passes through the subnormals on its way back.
Call long_sequence(bool vanishing) {
  constexpr std::int64_t kBatch = 16, kSteps = 2000;
  const Model model = small_model(LSTM(64, {.return_sequences = true}), kSteps);
  model.compile({.optimizer = "adam", .loss = "mse"});
  const Tensor x = random::normal({kBatch, kSteps, 32}), y = random::normal({kBatch, kSteps, 8});
  const Tensor weights =
      where(arange(kSteps) >= (vanishing ? kSteps - 1 : 0), ones({kBatch, 1}), 0);
  return timed([=] { model.train_on_batch(x, y, {.sample_weight = weights}); });
}

}  // namespace

std::vector<Workload> usual_workloads() {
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
      {"latency_lstm", "predict_into, LSTM(64), 100 steps", [] { return latency(LSTM(64), 100); }},
      {"latency_gru_step", "predict_into, GRU(64), 1 step", [] { return latency(GRU(64), 1); }},
      {"silu_forward", "silu of 1024 x 32768", large(forward_pass, silu)},
      {"silu_backward", "its backward pass", large(backward_pass, silu)},
  };
}

std::vector<Workload> variant_workloads() {
  return {
      {"latency_lstm_predict", "latency_lstm through predict",
       [] { return predict_latency(LSTM(64), 100); }},
      {"latency_gru_step_predict", "latency_gru_step through predict",
       [] { return predict_latency(GRU(64), 1); }},
      {"silu_float64_forward", "silu_forward in float64",
       large(forward_pass, silu, DType::float64)},
      {"silu_float64_backward", "its backward pass", large(backward_pass, silu, DType::float64)},
      {"silu_unfused_forward", "silu_forward as x * sigmoid(x)", large(forward_pass, unfused_silu)},
      {"silu_unfused_backward", "its backward pass", large(backward_pass, unfused_silu)},
      {"epoch", "fit, LSTM(128), 2 batches of 32 x 200 x 32", [] { return epoch(200, 32, 2); }},
      {"epoch_10x_steps", "the same, with 2000 steps", [] { return epoch(2000, 32, 2); }},
      {"epoch_10x_batch", "the same, with batches of 320", [] { return epoch(200, 320, 2); }},
      {"epoch_10x_samples", "the same, with 20 batches", [] { return epoch(200, 32, 20); }},
      {"long_sequence", "training step, LSTM(64), 16 x 2000 x 32, a loss at every step",
       [] { return long_sequence(false); }},
      {"long_sequence_vanishing", "the same, with a loss at the last step alone",
       [] { return long_sequence(true); }},
  };
}

}  // namespace cornu::bench
