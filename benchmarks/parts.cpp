#include "parts.h"

#include <algorithm>
#include <cmath>

namespace cornu::bench {

namespace {

// By way of the host, as real data comes: ids and labels are then checked with no download.
Tensor uploaded(const Tensor& x) { return x.to("cpu").to(default_device()); }

}  // namespace

Call timed(const std::function<void()>& work) {
  return [work, device = default_device()] {
    const Clock::time_point start = Clock::now();
    work();
    synchronize(device);
    return Clock::now() - start;
  };
}

double quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, values.size() - 1);
  return std::lerp(values[below], values[above], position - static_cast<double>(below));
}

std::vector<double> repeat_ms(const Call& call, Seconds duration, std::size_t fewest) {
  std::vector<double> times;
  const auto stop = Clock::now() + duration;
  while (times.size() < fewest || Clock::now() < stop) {
    times.push_back(1e3 * Seconds(call()).count());
  }
  return times;
}

Model mlp_model() {
  return Sequential{
      Input({784}), Dense(512, {.activation = "silu"}),
      Dropout(0.2), Dense(512, {.activation = "silu"}),
      Dropout(0.2), Dense(10),
  };
}

Model small_model(const AnyLayer& recurrent, std::int64_t steps) {
  return Sequential{Input({steps, 32}), recurrent, Dense(8)};
}

Tensor right_padding(std::int64_t batch, std::int64_t steps, std::int64_t shortest) {
  std::vector<std::int64_t> lengths(batch);
  for (std::int64_t row = 0; row < batch; ++row) {
    lengths[row] = shortest + ((steps - shortest) * row + (batch - 1) / 2) / (batch - 1);
  }
  return arange(steps) < random::shuffle(Tensor(lengths, {batch, 1}));
}

AnyLoss sparse_loss() { return losses::SparseCategoricalCrossentropy({.from_logits = true}); }

Call training_step(const Model& model, const Tensor& x, const Tensor& y, const AnyLoss& loss) {
  model.compile({.optimizer = "adam", .loss = loss});
  return timed([model, x = uploaded(x), y = uploaded(y)] { model.train_on_batch(x, y); });
}

Call sequence_step(const std::vector<AnyLayer>& layers, const Tensor& x) {
  const Shape& shape = x.shape();
  const Tensor input = Input({shape[1], shape[2]});
  Tensor features = input;
  for (const AnyLayer& layer : layers) features = (*layer)(features);
  const Model model(input, Dense(96)(features));
  return training_step(model, x, random::randint({shape[0], shape[1]}, 0, 96), sparse_loss());
}

Call deep_stack(const RNN& layer, double rate, std::int64_t batch, std::int64_t steps) {
  const Tensor kept = expand_dims(right_padding(batch, steps, 1), -1);
  const Tensor x = where(kept, random::normal({batch, steps, 14}), 0);
  const Sequential model{
      Input({steps, 14}),   Masking(),     Bidirectional(layer), Dropout(rate),
      Bidirectional(layer), Dropout(rate), Bidirectional(layer),
  };
  return timed([=] { model(x, {.training = true}); });
}

Call forward_pass(Activation activation, const Shape& shape, DType dtype) {
  return timed([activation, x = random::uniform(shape, {.dtype = dtype})] { activation(x); });
}

// The API cannot run a backward pass alone, so the clock starts when the forward pass is done.
Call backward_pass(Activation activation, const Shape& shape, DType dtype) {
  const Tensor x = random::uniform(shape, {.dtype = dtype});
  return [activation, x, incoming = x.clone()] {
    Clock::time_point start;
    const auto forward = [&] {
      Tensor y = activation(x);
      synchronize();
      start = Clock::now();
      return y;
    };
    grad(forward, x, incoming);
    synchronize();
    return Clock::now() - start;
  };
}

}  // namespace cornu::bench
