// A small LSTM learns to sound like a distortion pedal, and then plays inside an audio callback.
// usage: audio_effect

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <numbers>
#include <vector>

#include <cornu/cornu.h>
using namespace cornu;

constexpr int kRate = 48000, kChannels = 2, kLargestBlock = 256;

/// What a plug-in would hold.
class Effect {
 public:
  /// Before playback, where it is fine to allocate and to throw.
  explicit Effect(const Model& model) : stream_(model) {
    stream_.prepare(kChannels, kLargestBlock);
  }

  /// On the audio thread. `samples` holds each channel in turn, and is changed in place.
  void process(float* samples, int frames) const {
    const Shape shape{kChannels, frames, 1};
    stream_.chunk_into({samples, shape}, {samples, shape});
  }
  /// Likewise, when playback jumps.
  void reset() const { stream_.reset_states(); }

 private:
  Stream stream_;
};

/// Rows of two tones each, as (rows, frames, 1).
Tensor tones(int rows, int frames) {
  const Tensor radians = reshape(arange(frames), {1, frames, 1}) * (2 * std::numbers::pi / kRate);
  const auto tone = [&] {
    const Tensor hertz = 80 + 1500 * random::uniform({rows, 1, 1});
    return 0.5 * random::uniform({rows, 1, 1}) * sin(radians * hertz);
  };
  return tone() + tone();
}

/// Soft clipping, and then a low-pass filter.
Tensor pedal(const Tensor& dry) {
  std::vector<float> wet = tanh(4 * dry).to_vector();
  for (std::size_t i = 0; i < wet.size(); ++i) {
    wet[i] = 0.3F * wet[i] + (i % dry.shape()[1] == 0 ? 0 : 0.7F * wet[i - 1]);
  }
  return Tensor(wet, dry.shape());
}

int main() try {
  set_default_device("cpu");
  set_random_seed(1);
  const Sequential model{Input({kAnySize, 1}), LSTM(16, {.return_sequences = true}), Dense(1)};
  model.compile({.optimizer = Adam({.learning_rate = 0.01}), .loss = "mse"});
  const Tensor examples = tones(512, 100);
  model.fit(examples, pedal(examples), {.epochs = 20, .verbose = 0});

  const Effect effect(model);
  const Tensor song = tones(kChannels, kRate);
  Tensors played;
  double busiest = 0;
  // Hosts change the size of the block as they please.
  for (int start = 0, block = 0; start < kRate; ++block) {
    const int frames = std::min(block % 3 == 0 ? kLargestBlock : 100, kRate - start);
    std::vector<float> samples = song[{kAll, Slice{start, start + frames}}].to_vector();
    const auto begin = std::chrono::steady_clock::now();
    effect.process(samples.data(), frames);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - begin;
    busiest = std::max(busiest, took.count() * kRate / frames);
    played.emplace_back(samples, Shape{kChannels, frames, 1});
    start += frames;
  }
  effect.reset();

  const Tensor wanted = pedal(song), error = concatenate(played, 1) - wanted;
  std::cout << "error over signal: " << (sum(square(error)) / sum(square(wanted))).item()
            << "\nthe slowest block took " << std::ceil(100 * busiest) << "% of its duration\n";
} catch (const Error& error) {
  std::cerr << "audio_effect: " << error.what() << '\n';
  return 1;
}
