// Trains three models on made-up data, on as many processes as mpirun starts, and prints how fast:
//
//   CORNU_NUM_THREADS=1 mpirun -n 2 scaling
//
// The batches are the same for any number of processes, and so are the losses, to rounding.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <iostream>

#include <cornu/cornu.h>
using namespace cornu;

namespace {

constexpr int kBatchSize = 256, kSteps = 4, kClasses = 10;

/// Keeps the time of the quickest epoch.
struct Stopwatch : CallbackOf<Stopwatch> {
  using Clock = std::chrono::steady_clock;
  struct Times {
    Clock::time_point began;
    double best = HUGE_VAL;
  };
  Shared<Times> times;

  void on_epoch_begin(std::int64_t /*epoch*/) const override { times->began = Clock::now(); }
  void on_epoch_end(std::int64_t /*epoch*/, Logs& /*logs*/) const override {
    const std::chrono::duration<double> taken = Clock::now() - times->began;
    times->best = std::min(times->best, taken.count());
  }
};

void measure(const char* name, const Model& model) {
  const Tensor x = random::normal(model.input_tensors()[0].shape().with(0, kBatchSize * kSteps));
  const Tensor y = random::randint({kBatchSize * kSteps}, 0, kClasses);
  model.compile({.optimizer = "sgd", .loss = "sparse_categorical_crossentropy"});
  const Stopwatch watch;
  const History history =
      model.fit(x, y, {.batch_size = kBatchSize, .epochs = 5, .verbose = 0, .callbacks = {watch}});
  if (distribution()->process_id() != 0) return;
  std::printf("%-10s %8lld weights %8.1f ms a step   loss %.4f\n", name,
              static_cast<long long>(model.count_params()), 1e3 * watch.times->best / kSteps,
              history["loss"].back());
}

Dense classifier() { return Dense(kClasses, {.activation = "softmax"}); }

}  // namespace

int main() try {
  set_distribution(DataParallel());
  set_random_seed(1);

  measure("recurrent", Sequential{Input({50, 32}), LSTM(128), classifier()});
  measure("convnet", Sequential{Input({28, 28, 1}), Conv2D(16, 3, {.activation = "relu"}),
                                MaxPooling2D(), Conv2D(32, 3, {.activation = "relu"}),
                                MaxPooling2D(), Flatten(), Dropout(0.5), classifier()});
  measure("dense", Sequential{Input({784}), Dense(1024, {.activation = "relu"}),
                              Dense(1024, {.activation = "relu"}), classifier()});
} catch (const Error& error) {
  std::cerr << "scaling: " << error.what() << '\n';
  return 1;
}
