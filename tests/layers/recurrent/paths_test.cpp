// A path changes speed, never the answer: each is compared with the unrolled one in float64.

#include <cmath>
#include <random>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/tests/layers/recurrent/fixtures.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

/// A layer and a call of it.
struct Trial {
  std::string class_name;
  Config options;
  bool bidirectional = false;
  Config merge_mode = "concat";
  Shape shape = {3, 5, 2};
  Tensor mask = {};
  bool gives_states = false;
  bool training = true;
  int used_result = -1;
};

AnyLayer layer_for(const Trial& trial, DType dtype) {
  Config options = trial.options;
  options.set("dtype", to_string(dtype));
  options.set("seed", 7);
  if (!trial.bidirectional) return make_layer(trial.class_name, options);
  return make_layer("Bidirectional",
                    Config::map({{"layer", layer_config(trial.class_name, options)},
                                 {"merge_mode", trial.merge_mode},
                                 {"dtype", to_string(dtype)}}));
}

Tensors outcome(const Trial& trial, Path path, DType dtype) {
  const AnyLayer layer = layer_for(trial, dtype);
  build_with_noise(*layer, trial.shape);
  force(*layer, path);
  CallOptions call{.mask = trial.mask, .training = trial.training};
  const int states = (trial.class_name == "LSTM" ? 2 : 1) * (trial.bidirectional ? 2 : 1);
  for (int i = 0; trial.gives_states && i < states; ++i) {
    const Shape shape{trial.shape[0], trial.options.at("units").as_integer()};
    call.initial_state.push_back(cast(noise(shape, 10 + i), dtype));
  }
  const Tensor x = cast(noise(trial.shape, 1), dtype);
  Tensors results = results_and_gradients(*layer, x, call, trial.used_result);
  // A call that nothing differentiates runs other kernels.
  for (const Tensor& result : layer->outputs(x, call)) results.push_back(result);
  return results;
}

void expect_all_close(const Tensors& got, const Tensors& want, double tolerance) {
  ASSERT_EQ(got.size(), want.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    EXPECT_TRUE(is_close(got[i], want[i], tolerance, tolerance)) << "result " << i;
  }
}

void expect_agreement(const Trial& trial, Path path) {
  SCOPED_TRACE(trial.class_name + " " + to_string(trial.options) + " on " + to_string(trial.shape) +
               (trial.bidirectional ? ", both ways, " + to_string(trial.merge_mode) : "") +
               (trial.mask.defined() ? ", mask " + to_string(trial.mask) : ""));
  const Tensors want = outcome(trial, Path::unrolled, DType::float64);
  expect_all_close(outcome(trial, path, DType::float32), want, 1e-4);
  if (path == Path::fused) expect_all_close(outcome(trial, path, DType::float64), want, 1e-10);
}

class RandomTrials {
 public:
  explicit RandomTrials(int seed) : engine_(seed) {}

  /// One that oneDNN can take.
  Trial plain() {
    Trial trial{pick(kRecurrentClasses), Config::map({{"units", pick<int>({1, 3, 8, 19})}})};
    trial.bidirectional = coin();
    trial.merge_mode = pick<Config>({"concat", "concat", "sum", "mul", "ave", Config()});
    for (const char* key : {"use_bias", "return_sequences", "return_state"}) {
      trial.options.set(key, coin());
    }
    if (!trial.bidirectional) trial.options.set("go_backwards", coin());
    if (trial.class_name == "GRU") trial.options.set("reset_after", coin());
    trial.shape = {pick<int>({1, 2, 7, 13}), pick<int>({1, 2, 6}), pick<int>({1, 4, 9})};
    trial.gives_states = coin();
    trial.used_result = pick<int>({-1, -1, 0, 1, 2});
    return trial;
  }

  Trial any() {
    Trial trial = plain();
    trial.options.set("zero_output_for_mask", coin());
    trial.options.set("dropout", pick<double>({0.0, 0.3}));
    trial.options.set("recurrent_dropout", pick<double>({0.0, 0.4}));
    trial.options.set("activation", pick<Config>({"tanh", "tanh", "relu", "softsign", "silu"}));
    if (trial.class_name != "SimpleRNN") {
      trial.options.set("recurrent_activation", pick<Config>({"sigmoid", "hard_sigmoid"}));
    }
    trial.training = coin() || coin();
    if (coin() || coin()) {
      trial.mask = noise(trial.shape.without(2), pick<int>({1, 2, 3})) > pick<double>({-1, 0, 1});
    }
    return trial;
  }

 private:
  bool coin() { return engine_() % 2 == 1; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[engine_() % choices.size()];
  }

  std::mt19937 engine_;
};

TEST(FusedPath, AgreesWithUnrolledOnRandomLayers) {
  RandomTrials trials(1);
  for (int i = 0; i < 300 && !HasFailure(); ++i) expect_agreement(trials.any(), Path::fused);
}

TEST(OneDnnPath, AgreesWithUnrolledOnRandomLayers) {
  const internal::BackendScope on_cpu(internal::host_backend());
  RandomTrials trials(2);
  // At these sizes oneDNN's threads only wait for one another, for long on a busy machine.
  set_num_threads(1);
  int compared = 0;
  for (int i = 0; i < 80 && !HasFailure(); ++i) {
    const Trial trial = trials.plain();
    const RNN layer = make_layer(trial.class_name, trial.options);
    const internal::RecurrentSpec spec = internal::RecurrentAccess::state(layer).traits.spec();
    if (internal::host_backend().declines_recurrent(Path::onednn, spec, DType::float32, true)) {
      continue;
    }
    expect_agreement(trial, Path::onednn);
    ++compared;
  }
  set_num_threads(0);
  if (compared == 0) GTEST_SKIP() << "this oneDNN is not trusted with training";
}

class EachClass : public ::testing::TestWithParam<std::string> {
 protected:
  static Trial trial_with(std::initializer_list<std::pair<std::string_view, Config>> options) {
    Trial trial{GetParam(), Config::map(options)};
    trial.options.set("units", 3);
    trial.options.set("return_state", true);
    return trial;
  }
};

INSTANTIATE_TEST_SUITE_P(Recurrent, EachClass, ::testing::ValuesIn(kRecurrentClasses),
                         [](const auto& test) { return test.param; });

TEST_P(EachClass, FusedAgreesWithUnrolledUnderEveryKindOfMask) {
  const std::vector<std::vector<std::string>> masks = {{"11111", "11100", "10000"},
                                                       {"11111", "00111", "00001"},
                                                       {"10101", "01010", "11011"},
                                                       {"11110", "00000", "11111"},
                                                       {"00000", "00000", "00000"}};
  for (const auto& rows : masks) {
    for (int bits = 0; bits < 16; ++bits) {
      Trial trial = trial_with({{"return_sequences", (bits & 1) != 0},
                                {"dropout", (bits & 2) != 0 ? 0.25 : 0.0},
                                {"recurrent_dropout", (bits & 4) != 0 ? 0.25 : 0.0}});
      trial.bidirectional = (bits & 8) != 0;
      trial.gives_states = true;
      trial.mask = mask_of(rows);
      expect_agreement(trial, Path::fused);
    }
  }
}

TEST_P(EachClass, HalfPrecisionIsCloseOnEveryPath) {
  Trial trial = trial_with({{"return_sequences", true}, {"dropout", 0.5}});
  trial.mask = mask_of({"11111", "01100", "10001"});
  const Tensors want = outcome(trial, Path::unrolled, DType::float64);
  for (const Path path : {Path::fused, Path::unrolled}) {
    for (const auto& [dtype, tolerance] :
         {std::pair{DType::float16, 0.02}, {DType::bfloat16, 0.15}}) {
      const Tensors got = outcome(trial, path, dtype);
      for (const Tensor& result : got) EXPECT_EQ(result.dtype(), dtype);
      expect_all_close(got, want, tolerance);
    }
  }
}

TEST_P(EachClass, HasTheGradientsOfFiniteDifferences) {
  for (const Path path : {Path::fused, Path::unrolled}) {
    for (const bool backwards : {false, true}) {
      Trial trial = trial_with({{"return_sequences", true}, {"go_backwards", backwards}});
      if (GetParam() == "GRU") trial.options.set("reset_after", backwards);
      const AnyLayer layer = layer_for(trial, DType::float64);
      build_with_noise(*layer, {2, 3, 2});
      force(*layer, path);
      const Tensor x = noise({2, 3, 2}, 1, DType::float64);
      CallOptions call{.initial_state = noise({2, 3}, 2, DType::float64),
                       .mask = mask_of({"011", "101"})};
      if (GetParam() == "LSTM") call.initial_state.push_back(noise({2, 3}, 3, DType::float64));
      Tensors sources = call.initial_state;
      sources.push_back(x);
      for (const Weight& weight : layer->weights()) sources.push_back(weight);
      const auto everything = [&] {
        Tensors results = layer->outputs(x, call);
        results[0] = reshape(results[0], {2, -1});
        return concatenate(results, 1);
      };
      EXPECT_TRUE(has_right_gradients(everything, sources)) << to_string(path);
    }
  }
}

TEST_P(EachClass, GivesTheSameStatesWhereverThePaddingSits) {
  Trial trial = trial_with({});
  trial.bidirectional = true;
  const AnyLayer layer = layer_for(trial, DType::float32);
  build_with_noise(*layer, {1, 3, 2});
  const Tensor bare = noise({1, 3, 2}, 1);
  const Tensors want = layer->outputs(bare);
  const Tensor positions({{0, 1, 2, 0, 0, 0}, {0, 0, 0, 0, 1, 2}, {0, 0, 1, 1, 2, 2}});
  const Tensor padded = take(bare[0], positions, 0);
  for (const Path path : {Path::fused, Path::unrolled}) {
    force(*layer, path);
    const Tensors got = layer->outputs(padded, {.mask = mask_of({"111000", "000111", "010110"})});
    for (std::size_t i = 0; i < got.size(); ++i) {
      EXPECT_TRUE(is_close(got[i], tile(want[i], {3, 1}))) << to_string(path) << ", result " << i;
    }
  }
}

TEST_P(EachClass, LetsNanInThePaddingReachNothing) {
  Trial trial = trial_with({{"return_sequences", true}, {"recurrent_dropout", 0.2}});
  trial.bidirectional = true;
  const Tensor mask = mask_of({"01101", "00000", "11100"}), keep = expand_dims(mask, -1);
  for (const Path path : {Path::fused, Path::unrolled}) {
    const auto with_padding = [&](double value) {
      const AnyLayer layer = layer_for(trial, DType::float32);
      build_with_noise(*layer, trial.shape);
      force(*layer, path);
      return results_and_gradients(*layer, where(keep, noise(trial.shape, 1), value),
                                   {.mask = mask, .training = true});
    };
    const Tensors poisoned = with_padding(NAN);
    for (const Tensor& result : poisoned) EXPECT_TRUE(all(isfinite(result)).item<bool>());
    expect_all_close(poisoned, with_padding(0), 0);
  }
}

TEST_P(EachClass, LeavesAnEmptyRowItsStateAndTheWeightsNoGradient) {
  for (const Path path : {Path::fused, Path::unrolled}) {
    const RNN layer = layer_for(trial_with({}), DType::float32);
    build_with_noise(layer, {1, 2, 2});
    force(layer, path);
    Tensors states = layer.cell().get_initial_state(1);
    for (Tensor& state : states) state = noise({1, 3}, 4);
    const Tensors got = results_and_gradients(layer, noise({1, 2, 2}, 1),
                                              {.initial_state = states, .mask = mask_of({"00"})});
    EXPECT_TRUE(is_same(got[0], zeros({1, 3})));
    EXPECT_TRUE(is_same(got[1], states[0]));
    for (auto weight = got.end() - 3; weight != got.end(); ++weight) {
      EXPECT_TRUE(is_same(*weight, zeros_like(*weight)));
    }
  }
}

TEST(Bidirectional, RunsDirectionsThatDifferOnEveryPath) {
  const auto outcome_on = [](Path path, const AnyLayer& backward) {
    const Bidirectional layer(GRU(3, {.return_sequences = true, .return_state = true}),
                              {.backward_layer = backward.recreate()});
    build_with_noise(layer, {2, 3, 2});
    force(layer, path);
    return results_and_gradients(layer, noise({2, 3, 2}, 1), {.mask = mask_of({"110", "011"})});
  };
  const std::vector<AnyLayer> backwards = {
      LSTM(5, {.return_sequences = true, .return_state = true, .go_backwards = true}),
      GRU(3, {.use_bias = false,
              .return_sequences = true,
              .return_state = true,
              .go_backwards = true})};
  for (const AnyLayer& backward : backwards) {
    expect_all_close(outcome_on(Path::fused, backward), outcome_on(Path::unrolled, backward), 1e-5);
  }
}

TEST(SecondDerivative, GoesUnrolledAndMatchesFiniteDifferences) {
  const LSTM layer(2, {.dtype = DType::float64});
  build_with_noise(layer, {2, 3, 2});
  const Tensor x = noise({2, 3, 2}, 1, DType::float64), head = noise({2}, 2, DType::float64);
  const auto slope = [&] { return grad([&] { return layer(x) * head; }, x)[0]; };
  EXPECT_TRUE(has_right_gradients(slope, {x, layer.weights()[1]}));
  // Here the outer derivative follows nothing that enters the layer.
  EXPECT_TRUE(has_right_gradients(slope, head));
  const internal::PathTally& tally = internal::RecurrentAccess::state(layer).tally;
  EXPECT_EQ(tally.batches_with(internal::Obstacle::second_derivative), 2);
  EXPECT_EQ(tally.batches_on(Path::unrolled), 2);
}

}  // namespace
}  // namespace cornu::test
