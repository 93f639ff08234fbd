// The expected values are those of calling the model, which never uses a plan.

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iterator>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <cornu/framework/internal/plan/plan.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/thread_context.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/core/activation.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/input.h>
#include <cornu/layers/pooling/pooling.h>
#include <cornu/layers/preprocessing/categories.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/stacked_cells.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/models/inference/layers.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/costs/costs.h>

namespace cornu::test {
namespace {

using internal::PlanUse;

Sequential tagger() {
  return {Input({kAnySize}, DType::int32), Embedding(9, 4, {.mask_zero = true, .name = "words"}),
          Bidirectional(LSTM(5, {.return_sequences = true})), GRU(3, {.name = "gru"}),
          Dense(2, {.activation = "tanh"})};
}

Tensor ids(int seed, std::int64_t steps = 6) {
  return random::randint({3, steps}, 0, 4, {.seed = seed});
}

/// After enough calls that any plan is in use.
Tensor warm_predict(const Model& model, const Tensors& x) {
  for (int i = 0; i < 2; ++i) model.predict(x);
  return model.predict(x);
}

Tensor into(const Model& model, const Tensor& x, const Shape& shape) {
  Tensor y = zeros(shape);
  model.predict_into(x, y);
  return y;
}

TEST(Costs, AreCounted) {
  const Sequential model = tagger();
  const Tensor x = ids(1);
  std::mutex mutex;
  const Costs costs = costs_of([&] {
    const std::lock_guard lock(mutex);
    model(x);
  });
  EXPECT_GT(costs.allocations, 0);
  EXPECT_GT(costs.frees, 0);
  EXPECT_GT(costs.locks, 0);
}

TEST(Predict, GivesTheSameBitsFromAPlanAndTakesNoLock) {
  const Sequential model = tagger();
  warm_predict(model, ones({3, 6}, DType::int32));  // Recorded with no padding.
  for (int seed = 0; seed < 5; ++seed) {
    const Tensors x = ids(seed);
    Tensor y;
    EXPECT_EQ(costs_of([&] { y = model.predict(x); }).locks, 0);
    EXPECT_TRUE(is_same(y, model(x)));
  }
}

TEST(Predict, TakesNoLockOpByOpEither) {
  const auto add_noise = [](const Tensor& x) { return x + random::normal({1}); };
  const Tensor x = noise({8, 300, 64}, 1), steps = Input({300, 64});
  const std::vector<std::pair<AnyLayer, const char*>> layers = {
      {Scale(), "a user's layer"},
      {RNN(MinimalCell()), "a user's cell"},
      {RNN(MinimalCell(), {.unroll = true}), "a user's cell, unrolled"},
      {Lambda(add_noise), "random numbers"},
      {SignOfSum(), "values read on the host"}};
  for (const auto& [layer, what] : layers) {
    const Model model(steps, (*layer)(LSTM(64, {.return_sequences = true})(Dense(64)(steps))));
    warm_predict(model, x);
    EXPECT_EQ(costs_of([&] { model.predict(x); }).locks, 0) << what;
  }

  const Sequential large{Input({20000}, DType::int32), Embedding(9, 256), GlobalAveragePooling1D()};
  const Tensor words = ones({1, 20000}, DType::int32);
  warm_predict(large, words);
  EXPECT_EQ(costs_of([&] { large.predict(words); }).locks, 0);
}

TEST(Predict, CountsEachReplayByItsMask) {
  const Sequential model = tagger();
  for (int i = 0; i < 4; ++i) model.predict(ones({3, 6}, DType::int32));
  model.predict(zeros({3, 6}, DType::int32));
  EXPECT_TRUE(mentions(to_string(model.explain()), {"padding in 1 of 5 batches"}));
}

TEST(Predict, SeesEveryChangeToTheModel) {
  const Sequential model = tagger();
  const Tensor x = ids(1);
  const auto expect_current = [&](std::int64_t width) {
    EXPECT_TRUE(is_same(model.predict(x), model(x)));
    EXPECT_TRUE(is_close(into(model, x, {3, width}), model(x)));
    warm_predict(model, x);
    into(model, x, {3, width});
  };
  expect_current(2);
  for (const Weight& weight : model.weights()) {
    weight += 0.25;
    expect_current(2);
  }
  model.compile({.loss = "mse"});
  model.train_on_batch(x, ones({3, 2}));
  expect_current(2);
  const std::vector<std::uint8_t> other = tagger().save_to_memory();
  model.load_weights_from_memory(other.data(), other.size());
  expect_current(2);
  model.add(Dense(4));
  expect_current(4);
  model.set_path(Path::unrolled);
  model.predict(x);
  EXPECT_TRUE(mentions(to_string(model.explain()), {"unrolled"}));
  expect_current(4);
}

TEST(Predict, SeesNewWeightsOfHalfPrecision) {
  const GRU layer(3, {.dtype = DType::float16});
  const Sequential model{Input({4, 2}), layer};
  const Tensor x = noise({2, 4, 2}, 1);
  warm_predict(model, x);
  layer.weights()[1] += 0.5;
  EXPECT_TRUE(is_same(model.predict(x), model(x)));
}

TEST(Predict, SeesNewBins) {
  const Discretization bins({.num_bins = 2});
  bins.adapt(arange(0.0, 10.0));
  const Sequential model{Input({1}), bins};
  EXPECT_EQ(warm_predict(model, full({1, 1}, 20)).item(), 1);
  bins.adapt(arange(0.0, 100.0));
  EXPECT_EQ(model.predict(full({1, 1}, 20)).item(), 0);
}

TEST(Predict, RunsAUsersCodeEachTime) {
  double scale = 1;
  const auto scaled = [&scale](const Tensor& x) { return x * scale; };
  const Tensor x = noise({2, 3}, 1);
  const Scale custom;
  for (const AnyLayer& layer : std::vector<AnyLayer>{Lambda(scaled), Activation(scaled), custom}) {
    const Sequential model{Input({3}), layer};
    warm_predict(model, x);
    *custom.factor = scale += 1;
    EXPECT_TRUE(is_same(model.predict(x), x * scale)) << layer->class_name();
  }
}

TEST(PredictInto, AllocatesNothingOnceItHasSeenTheShapes) {
  const Sequential model = tagger();
  std::array<float, 6> y{};
  for (const std::int64_t steps : {6, 2}) model.predict_into(ids(0, steps), {y.data(), {3, 2}});
  for (const std::int64_t steps : {6, 2, 6}) {
    const Tensor x = ids(static_cast<int>(steps), steps);
    const std::int32_t* const data = x.data<std::int32_t>();
    // On a thread that has never run cornu, too.
    std::thread([&] {
      EXPECT_TRUE(is_free([&] { model.predict_into({data, {3, steps}}, {y.data(), {3, 2}}); }));
    }).join();
    EXPECT_TRUE(is_close(Tensor(y, {3, 2}), model(x)));
  }
}

TEST(PredictInto, AllocatesNothingForLargeWorkOrACellOfTheUsers) {
  const Sequential model{Input({40, 48}), Conv1D(96, 3, {.activation = "relu"}),
                         Masking(),       RNN(MinimalCell(), {.return_sequences = true}),
                         Dense(400),      LSTM(96)};
  const Tensor y = zeros({16, 96});
  model.predict_into(noise({16, 40, 48}, 1), y);
  const Tensor x = noise({16, 40, 48}, 2) * cast(noise({16, 40, 1}, 3) > 1, DType::float32);
  EXPECT_TRUE(is_free([&] { model.predict_into(x, y); }));
  EXPECT_TRUE(is_close(y, model(x), 1e-5));
}

TEST(PredictInto, WakesNoThreadForSmallWork) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  set_num_threads(64);
  const auto before = threads();
  const Sequential small{Input({100, 32}),
                         LSTM(64, {.kernel_initializer = "ones", .recurrent_initializer = "zeros"}),
                         Dense(8)};
  for (int i = 0; i < 2; ++i) into(small, ones({1, 100, 32}), {1, 8});
  EXPECT_EQ(threads(), before);
  set_num_threads(0);
}

TEST(PredictInto, ConvertsAndTakesAnyLayout) {
  const Tensor a = Input({3}), b = Input({3}, DType::int32);
  const Tensor sum = Dense(3)(a) + cast(b, DType::float32);
  const Model model({a, b}, {sum, a, sum});
  for (int seed = 0; seed < 3; ++seed) {
    const Tensor x = transpose(noise({3, 2}, seed, DType::float64));
    const Tensor counts = broadcast_to(Tensor(std::int64_t{seed}), {2, 3});
    const Tensor wide = zeros({2, 3}, DType::float64), both = zeros({2, 3, 2});
    const Tensor left = both[{kAll, kAll, 0}], right = both[{kAll, kAll, 1}];
    model.predict_into({x, counts}, {wide, left, right});
    const Tensors want = model.outputs({x, counts});
    EXPECT_TRUE(is_close(wide, want[0]));
    EXPECT_TRUE(is_close(left, want[1]));
    EXPECT_TRUE(is_close(right, want[2]));
  }
}

TEST(PredictInto, MayWriteOverItsInput) {
  const Sequential model{Input({70}), Dense(70)};
  for (int seed = 0; seed < 3; ++seed) {
    const Tensor x = noise({9, 70}, seed), want = model(x);
    model.predict_into(x, x);
    EXPECT_TRUE(is_close(x, want, 1e-5));
  }
}

TEST(PredictInto, FollowsTheMaskOfItsInput) {
  const Sequential model{Input({4, 2}), GRU(3)};
  for (int seed = 0; seed < 4; ++seed) {
    const Tensor plain = noise({2, 4, 2}, seed), x = plain.with_mask(noise({2, 4}, seed) > 0);
    EXPECT_TRUE(is_close(into(model, x, {2, 3}), model(x)));
    EXPECT_TRUE(is_close(into(model, plain, {2, 3}), model(plain)));
  }
}

TEST(PredictInto, StillRunsWhatNoPlanCanHold) {
  const Tensor x = noise({2, 4, 2}, 1);
  const auto add_noise = [](const Tensor& in) { return in + random::normal({2}); };
  const Sequential noisy{Input({4, 2}), Lambda(add_noise)};
  for (int i = 0; i < 4; ++i) {
    EXPECT_FALSE(is_same(into(noisy, x, {2, 4, 2}), into(noisy, x, {2, 4, 2})));
  }

  const Sequential delaying{Input({4, 2}), Delay()}, branching{Input({4, 2}), SignOfSum()};
  for (int i = 1; i < 6; ++i) {
    EXPECT_TRUE(is_close(into(delaying, x * i, {2, 4, 2}), x * (i - 1)));
    EXPECT_TRUE(is_close(into(branching, ones({1, 4, 2}) * (i - 4.5), {1, 4, 2}),
                         full({1, 4, 2}, i > 4 ? 1 : -1)));
  }
}

// Each is held against a stateless call on all the steps since the last reset.
TEST(PredictInto, CarriesTheStatesOfStatefulLayersAndAllocatesNothing) {
  const std::vector<std::function<RNN(bool)>> kinds = {
      [](bool on) { return RNN(LSTMCell(2), {.stateful = on}); },
      [](bool on) { return RNN(MinimalCell(), {.stateful = on}); },
      [](bool on) {
        return RNN(StackedRNNCells({GRUCell(3), LSTMCell(2)}), {.stateful = on});
      }};
  const Tensor x = noise({2, 16, 2}, 1), y = zeros({2, 2});
  for (const auto& make : kinds) {
    const RNN layer = make(true), whole = make(false);
    const Sequential model{Input({2, 2}, {.batch_size = 2}), layer};
    whole(x);
    for (std::size_t i = 0; i < whole.weights().size(); ++i) {
      whole.weights()[i].assign(layer.weights()[i]);
    }
    for (int round = 0; round < 3; ++round) {
      for (int end = 2; end <= 16; end += 2) {
        const Tensor chunk = x[{kAll, Slice{end - 2, end}}].clone();
        if (round > 0 && end % 6 == 0) {
          y.assign(round == 1 ? model(chunk) : model.predict(chunk));
        } else if (round > 0 || end > 4) {
          EXPECT_TRUE(is_free([&] { model.predict_into(chunk, y); }));
        } else {
          model.predict_into(chunk, y);
        }
        EXPECT_TRUE(is_close(y, whole(x[{kAll, Slice{0, end}}]), 1e-5)) << round << ", " << end;
      }
      EXPECT_TRUE(is_free([&] { layer.reset_states(); }));
    }
  }
}

TEST(Predict, CarriesBothDirectionsFromAPlanAsACallDoes) {
  const Bidirectional layer(GRU(3, {.stateful = true}), {.name = "both"});
  const Sequential model{Input({4, 2}, {.batch_size = 2}), layer};
  const Model twin = model.clone();
  const Bidirectional twins_layer = twin.get_layer("both");
  for (int i = 0; i < 9; ++i) {
    const Tensor x = noise({2, 4, 2}, i);
    EXPECT_TRUE(is_close(model.predict(x), twin(x), 1e-6)) << i;
    if (i != 5) continue;
    layer.reset_states();
    twins_layer.reset_states();
  }
}

TEST(PredictInto, ReadsMemoryThatALayerWrapsEachTime) {
  std::array<float, 1> gain = {1};
  const auto wrapped = [&] { return Tensor::wrap(gain.data(), {1}); };
  const Lambda by_op([&](const Tensor& x) { return x * (wrapped() + 1); });
  const Lambda by_value([&](const Tensor& x) { return x * (wrapped().item() + 1); });
  for (const Lambda& layer : {by_op, by_value}) {
    const Sequential model{Input({1}), layer};
    for (int i = 0; i < 4; ++i) {
      gain[0] = static_cast<float>(i);
      EXPECT_EQ(into(model, ones({1, 1}), {1, 1}).item(), i + 1);
    }
  }
}

TEST(PredictInto, StartsACellOfTheUsersFromItsFirstState) {
  const Sequential model{Input({3, 2}), RNN(MinimalCell(), {.return_sequences = true})};
  for (int seed = 0; seed < 3; ++seed) {
    const Tensor x = noise({2, 3, 2}, seed);
    EXPECT_TRUE(is_close(into(model, x, {2, 3, 2}), model(x)));
  }
}

TEST(PredictInto, GivesTheSameErrorsWarmAsCold) {
  const Sequential model = tagger();
  const Tensor y = zeros({3, 2}), wide = cast(ids(1), DType::int64);
  std::array<float, 6> memory{};
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(throws<IndexError>([&] { model.predict_into(ids(1) + 9, y); }, {"\"words\"", "9"}));
    EXPECT_TRUE(throws<Error>([&] { model.predict_into(wide + (1LL << 40), y); }, {"not fit"}));
    EXPECT_TRUE(throws<ShapeError>([&] { model.predict_into(ids(1), zeros({6})); },
                                   {"predict_into", "(3, 2)", "(6,)"}));
    EXPECT_TRUE(throws<Error>([&] { model.predict_into(ids(1), {y, y}); }, {"1 outputs", "got 2"}));
    EXPECT_TRUE(throws<Error>([&] { model.predict_into(ids(1), Tensor()); }, {"predict_into"}));
    EXPECT_TRUE(throws<Error>(
        [&] {
          model.predict_into(ids(1), {static_cast<float*>(nullptr), {3, 2}});
        },
        {"null"}));
    model.predict_into(ids(1), {memory.data(), {3, 2}});
    model.predict_into(wide, y);
    EXPECT_TRUE(is_close(y, Tensor(memory, {3, 2})));
  }
}

TEST(PredictInto, ServesManyThreadsAtOnce) {
  const Sequential model = tagger();
  std::atomic<int> wrong = 0;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, x = ids(seed, 5 + seed % 2)] {
      const Tensor want = model(x);
      for (int i = 0; i < 100; ++i) {
        wrong += is_close(i % 2 == 0 ? into(model, x, {3, 2}) : model.predict(x), want) ? 0 : 1;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(wrong, 0);
}

TEST(PredictInto, KeepsFewPlansAndFreesThemWithTheModel) {
  const std::size_t before = memory_usage().in_use;
  {
    const Sequential model{Input({kAnySize, 2}), Dense(64), GRU(1)};
    const auto held_after = [&](int first, int last) {
      for (int i = 2 * first; i < 2 * last; ++i) into(model, ones({1, i / 2, 2}), {1, 1});
      return memory_usage().in_use - before;
    };
    const std::size_t few = held_after(100, 110);
    EXPECT_LT(held_after(110, 150), 2 * few);
  }
  EXPECT_EQ(memory_usage().in_use, before);
}

TEST(Plan, FoldsConstantsFusesActivationsAndSharesMemory) {
  const Tensor kernel = noise({8, 8}, 1), filter = noise({1, 8, 8}, 2), x = noise({1, 512, 8}, 3);
  const auto chain = [&](const Tensors& inputs) {
    Tensor h = inputs[0];
    exp(h);  // Nothing needs it.
    for (int i = 0; i < 10; ++i) h = relu(conv(tanh(matmul(h, kernel * 0.1 + 0.01)), filter));
    return Tensors(h);
  };
  const std::size_t before = memory_usage().in_use;
  const auto [outputs, plan] = internal::record_plan(x, PlanUse::implicit, chain);
  EXPECT_EQ(plan->step_count(), 20);
  EXPECT_LT(memory_usage().in_use - before, 4 * sizeof(float) * x.size());
  const Tensor other = noise(x.shape(), 4), y = zeros(x.shape());
  plan->set_input(0, internal::view_of(other));
  plan->set_output(0, internal::view_of(y), false);
  plan->run();
  EXPECT_TRUE(is_same(y, chain(other)[0]));
}

TEST(Plan, FusesEveryActivationThatHasAKernel) {
  using Kind = internal::ActivationKind;
  for (const DType dtype : {DType::float32, DType::float64}) {
    const Tensor kernel = noise({5, 19}, 1, dtype), x = noise({7, 5}, 2, dtype) * 3;
    for (int number = 0; number <= static_cast<int>(Kind::exponential); ++number) {
      const auto layer = [&](const Tensors& in) {
        return Tensors(internal::activate(static_cast<Kind>(number), matmul(in[0], kernel)));
      };
      const auto [outputs, plan] = internal::record_plan(x, PlanUse::implicit, layer);
      EXPECT_EQ(plan->step_count(), 1) << number;
      const Tensor y = zeros({7, 19}, dtype);
      plan->set_input(0, internal::view_of(x));
      plan->set_output(0, internal::view_of(y), false);
      plan->run();
      EXPECT_TRUE(is_same(y, outputs[0])) << number;
    }
  }
}

TEST(MaxThreads, HoldsInEveryCallAndInsideOtherModels) {
  set_num_threads(4);
  std::vector<int> seen;
  const auto noted = [&](const Tensor& x) {
    if (!internal::is_placeholder(x)) seen.push_back(internal::usable_threads());
    return x;
  };
  const Sequential model{Input({2}), Dense(2), Lambda(noted)};
  const Sequential outer{Input({2}), model};
  model.set_max_threads(1);
  model.compile(
      {.loss = [&](const Tensor& y, const Tensor& got) { return noted(square(y - got)); }});
  const Tensor x = ones({2, 2});
  seen.clear();
  model(x);
  outer(x);
  model.predict(x);
  model.fit(x, x, {.verbose = 0, .validation_data = {x, x}});
  model.train_on_batch(x, x);
  EXPECT_GE(seen.size(), 6);
  EXPECT_EQ(seen, std::vector<int>(seen.size(), 1));
  EXPECT_EQ(internal::usable_threads(), 4);
  EXPECT_TRUE(throws<Error>([&] { model.set_max_threads(-1); }, {"set_max_threads", "-1"}));
  set_num_threads(0);
}

}  // namespace
}  // namespace cornu::test
