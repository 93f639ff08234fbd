#include "studies.h"

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <future>
#include <iostream>
#include <sstream>
#include <thread>

#include <cornu/cornu.h>

#include "parts.h"

namespace cornu::bench {
namespace {

/// The median of one time over another. They are taken in pairs, so that drift touches both alike.
double paired_ratio(const Call& above, const Call& below, Seconds duration) {
  above();
  below();
  std::vector<double> ratios;
  const auto stop = Clock::now() + duration;
  while (ratios.empty() || Clock::now() < stop) {
    const Seconds first = above(), second = below(), third = below(), fourth = above();
    ratios.push_back((first + fourth) / (second + third));
  }
  return quantile(ratios, 0.5);
}

/// While it lives, `fit` reports its progress as usual, but to nobody.
class HiddenProgress {
 public:
  HiddenProgress() = default;
  HiddenProgress(const HiddenProgress&) = delete;
  HiddenProgress& operator=(const HiddenProgress&) = delete;
  ~HiddenProgress() { std::cerr.rdbuf(shown_); }

 private:
  std::stringbuf hidden_;
  std::streambuf* shown_ = std::cerr.rdbuf(&hidden_);
};

/// What a whole `fit` of one shuffled epoch adds to steps on batches that were cut beforehand.
double fit_overhead_percent(const Model& model, const Shape& batch, std::int64_t batches,
                            Seconds duration) {
  model.compile({.optimizer = "adam", .loss = sparse_loss(), .metrics = {"accuracy"}});
  const std::int64_t rows = batch[0];
  const Tensor x = random::normal(batch.with(0, rows * batches));
  const Tensor y = random::randint({rows * batches}, 0, 8);
  const Tensors xs = split(x, batches), ys = split(y, batches);
  const HiddenProgress hidden;
  const Call fit = timed([&] { model.fit(x, y, {.batch_size = rows}); });
  const Call bare = timed([&] {
    for (std::size_t i = 0; i < xs.size(); ++i) model.train_on_batch(xs[i], ys[i]);
  });
  return 100 * (paired_ratio(fit, bare, duration) - 1);
}

Figures fit_overhead(Seconds duration) {
  const Sequential tiny{Input({16}), Dense(16, {.activation = "relu"}), Dense(8)};
  const Model lstm = small_model(LSTM(64), 20);
  return {{"mlp_percent", fit_overhead_percent(mlp_model(), {128, 784}, 16, duration * 0.6)},
          {"lstm_percent", fit_overhead_percent(lstm, {32, 20, 32}, 64, duration * 0.25)},
          {"tiny_percent", fit_overhead_percent(tiny, {32, 16}, 256, duration * 0.15)}};
}

Figures idle(Seconds duration) {
  const Tensor x = random::normal({512, 512});
  const Call burnt = [&] {
    matmul(x, tanh(x));
    const std::clock_t start = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    const Seconds used(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    return std::chrono::duration_cast<Clock::duration>(used);
  };
  return {{"each_thread_ms",
           quantile(repeat_ms(burnt, duration), 0.5) / std::max(num_threads() - 1, 1)}};
}

Figures concurrent(Seconds duration) {
  constexpr int kCalls = 200;
  const Model model = small_model(LSTM(64), 100);
  const Tensor x = random::normal({1, 100, 32});
  const auto callers = [&](int count) {
    return [&, count] {
      return on_threads(count, [&](int) {
        for (int call = 0; call < kCalls; ++call) model.predict(x);
      });
    };
  };
  const int threads = num_threads();
  return {{"callers", threads},
          {"speed_up", threads * paired_ratio(callers(1), callers(threads), duration)}};
}

void add_spread(Figures& figures, const std::string& name, const std::vector<double>& ms) {
  figures.emplace_back(name + "_median_us", 1e3 * quantile(ms, 0.5));
  figures.emplace_back(name + "_p999_us", 1e3 * quantile(ms, 0.999));
  figures.emplace_back(name + "_max_us", 1e3 * quantile(ms, 1));
}

// Nothing is warmed up: the first call after `prepare` counts as any other.
Figures real_time(Seconds duration) {
  constexpr std::int64_t kBlock = 128;
  const Stream stepped(small_model(GRU(64), kAnySize));
  const Stream chunked(
      Sequential{Input({kAnySize, 1}), LSTM(32, {.return_sequences = true}), Dense(1)});
  stepped.prepare(1, 1);
  chunked.prepare(1, kBlock);
  const std::vector<float> x = random::normal({kBlock}).to_vector<float>();
  std::vector<float> y(kBlock);
  const Call step = timed([&] { stepped.step_into({x.data(), {1, 32}}, {y.data(), {1, 8}}); });
  const Call chunk = timed([&] {
    chunked.chunk_into({x.data(), {1, kBlock, 1}}, {y.data(), {1, kBlock, 1}});
  });

  Figures figures;
  add_spread(figures, "step", repeat_ms(step, duration / 3));
  const std::vector<double> chunk_ms = repeat_ms(chunk, duration / 3);
  add_spread(figures, "chunk", chunk_ms);
  // Shows what the system's own interruptions add.
  const Call spin = timed([length = Seconds(quantile(chunk_ms, 0.5) / 1e3)] {
    const auto start = Clock::now();
    while (Clock::now() - start < length) {
    }
  });
  add_spread(figures, "spin", repeat_ms(spin, duration / 3));
  return figures;
}

}  // namespace

Clock::duration on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::future<void>> others;
  others.reserve(count);
  const Clock::time_point start = Clock::now();
  for (int thread = 1; thread < count; ++thread) {
    others.push_back(std::async(std::launch::async, work, thread));
  }
  work(0);
  for (std::future<void>& other : others) other.get();
  return Clock::now() - start;
}

std::vector<Study> all_studies() {
  return {
      {"limits", "this machine's multiply-add peak and copy bandwidth", machine_limits},
      {"fit_overhead", "what fit adds to train_on_batch, for three models", fit_overhead},
      {"real_time", "a prepared stream's step and chunk: median, 99.9th percentile and maximum",
       real_time},
      {"idle", "the CPU time that a thread burns after its last work", idle},
      {"concurrent", "predictions of latency_lstm's model, from every core over from one",
       concurrent},
  };
}

}  // namespace cornu::bench
