#include <cstdint>
#include <optional>

#include <cornu/cornu.h>

#include "parts.h"
#include "workloads.h"

namespace cornu::bench {
namespace {

struct Sizes {
  std::int64_t batch, steps, features, units, stack_steps, float32_rows, columns;
  std::chrono::seconds duration;
};

constexpr Sizes kFull = {64, 100, 128, 256, 1000, 8192, 32768, std::chrono::seconds(1)};
constexpr Sizes kSmall = {4, 6, 8, 16, 12, 64, 4096, std::chrono::seconds(0)};

// On a GPU, work that is meant for cuDNN fails if it would take another path.
template <class Recurrent>
Recurrent on_cudnn(std::int64_t units) {
  const bool on_gpu = default_device().kind() == DeviceKind::cuda;
  return Recurrent(
      units, {.return_sequences = true, .use_cudnn = on_gpu ? std::optional(true) : std::nullopt});
}

Tensor sequences(const Sizes& sizes) {
  return random::normal({sizes.batch, sizes.steps, sizes.features});
}

template <class Recurrent>
Call cudnn_step(const Sizes& sizes) {
  return sequence_step({on_cudnn<Recurrent>(sizes.units)}, sequences(sizes));
}

Call recurrent_dropout_step(const Sizes& sizes) {
  const LSTM layer(sizes.units, {.recurrent_dropout = 0.2, .return_sequences = true});
  return sequence_step({layer}, sequences(sizes));
}

Call left_padding_step(const Sizes& sizes) {
  const Tensor kept = flip(right_padding(sizes.batch, sizes.steps, sizes.steps / 2), 1);
  return sequence_step({Masking(), LSTM(sizes.units, {.return_sequences = true})},
                       where(expand_dims(kept, -1), sequences(sizes), 0));
}

Call reset_before_step(const Sizes& sizes) {
  const GRU layer(sizes.units, {.return_sequences = true, .reset_after = false});
  return sequence_step({layer}, sequences(sizes));
}

template <class Recurrent, bool kDropout>
Call stack(const Sizes& sizes) {
  return deep_stack(on_cudnn<Recurrent>(53), kDropout ? 0.5 : 0.0, sizes.batch, sizes.stack_steps);
}

Call copy(const Sizes& sizes) {
  return timed([x = random::uniform({sizes.float32_rows, sizes.columns})] { x.clone(); });
}

// On as many bytes as are copied, in either dtype.
template <Call (*kPass)(Activation, const Shape&, DType), DType kDType>
Call large(const Sizes& sizes) {
  return kPass(silu, {sizes.float32_rows / (kDType == DType::float64 ? 2 : 1), sizes.columns},
               kDType);
}

}  // namespace

std::vector<Workload> target_workloads(bool small) {
  const Sizes sizes = small ? kSmall : kFull;
  const auto entry = [&](const char* name, const char* description, Call (*make)(const Sizes&)) {
    return Workload{name, description, [=] { return make(sizes); }, sizes.duration};
  };
  const char* with_dropout = "the same, with Dropout(0.5) between them";
  return {
      entry("step_lstm", "training step on cuDNN, LSTM(256), 64 x 100 x 128", cudnn_step<LSTM>),
      entry("step_gru", "the same, GRU(256)", cudnn_step<GRU>),
      entry("step_recurrent_dropout", "step_lstm with recurrent_dropout 0.2",
            recurrent_dropout_step),
      entry("step_left_padding", "step_lstm on rows of 50 to 100 steps, padded on the left",
            left_padding_step),
      entry("step_reset_before", "step_gru with reset_after = false", reset_before_step),
      entry("stack_rnn", "forward pass, 3 bidirectional SimpleRNN(53), 64 rows of 1 to 1000 steps",
            stack<SimpleRNN, false>),
      entry("stack_rnn_dropout", with_dropout, stack<SimpleRNN, true>),
      entry("stack_lstm", "stack_rnn with LSTM(53)", stack<LSTM, false>),
      entry("stack_lstm_dropout", with_dropout, stack<LSTM, true>),
      entry("stack_gru", "stack_rnn with GRU(53)", stack<GRU, false>),
      entry("stack_gru_dropout", with_dropout, stack<GRU, true>),
      entry("copy", "a copy of 8192 x 32768 float32", copy),
      entry("silu_forward_float32", "silu of 8192 x 32768", large<forward_pass, DType::float32>),
      entry("silu_backward_float32", "its backward pass", large<backward_pass, DType::float32>),
      entry("silu_forward_float64", "silu of 4096 x 32768", large<forward_pass, DType::float64>),
      entry("silu_backward_float64", "its backward pass", large<backward_pass, DType::float64>),
  };
}

}  // namespace cornu::bench
