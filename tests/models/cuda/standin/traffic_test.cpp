#include <numeric>

#include <cornu/tests/models/cuda/fixtures.h>
#include <cornu/tests/standin/standin.h>

namespace cornu::test {

namespace {

class Traffic : public OnCuda {
 protected:
  void TearDown() override {
    standin::set_memory_limit(0);
    EXPECT_EQ(standin::take_violations(), std::vector<std::string>());
    OnCuda::TearDown();
  }
};

standin::Counters counted(const std::function<void()>& action) {
  synchronize();
  standin::reset_counters();
  action();
  return standin::counters();
}

TEST_F(Traffic, DoesNotGrowWithTheStepsOfAnEpoch) {
  for (const Padding padding : {Padding::empty_rows, Padding::holes}) {
    const Sequential model = tagger(DType::float32, std::nullopt);
    const Tensor x = tokens(48, 6, padding, 1), y = cast(x % kClasses, DType::float32),
                 weights = cast(x, DType::float32);
    const auto fit = [&](int rows) {
      const Slice some{0, rows};
      return counted([&] {
        model.fit(x[some], y[some],
                  {.batch_size = 4, .verbose = 0, .sample_weight = weights[some]});
      });
    };
    fit(48);
    const standin::Counters one_step = fit(4), twelve_steps = fit(48);
    EXPECT_EQ(twelve_steps.synchronizations, one_step.synchronizations);
    EXPECT_EQ(twelve_steps.bytes_to_host, one_step.bytes_to_host);
    EXPECT_EQ(one_step.bytes_to_host, 2 * sizeof(double))
        << "the loss and the accuracy, at the end";
    EXPECT_EQ(twelve_steps.tf32_calls, 0);
  }
}

TEST_F(Traffic, DoesNotGrowWithTheStepsForDataMadeOnTheDevice) {
  const Sequential model = tagger(DType::float32, 5);
  const Tensor x = tokens(48, 6, Padding::right, 1).to("cuda") + 0,
               y = cast(x % kClasses, DType::float32);
  const auto waits = [&](int batch_size) {
    return counted([&] { model.fit(x, y, {.batch_size = batch_size, .verbose = 0}); })
        .synchronizations;
  };
  EXPECT_EQ(waits(4), waits(24));
}

TEST_F(Traffic, ReadsAMaskMadeOnTheDeviceOnce) {
  const Sequential model{Input({3, 2}), Masking(), LSTM(2, {.return_sequences = true}), GRU(2)};
  const Tensor x = ones({4, 3, 2});
  x[{kAll, -1}].assign(0);
  EXPECT_EQ(counted([&] { model(x); }).bytes_to_host, 4 * 3);
}

TEST_F(Traffic, ShowsNoRepackingOfHalfWeightsThatStayTheSame) {
  const LSTM layer(3, {.dtype = DType::float16});
  const Tensor x = ones({2, 4, 2}, DType::float16);
  const auto launches = [&] { return counted([&] { layer(x); }).kernel_launches; };
  launches();
  const std::int64_t warm = launches();
  const Tensor before = layer(x);
  for (const Weight& weight : layer.weights()) weight *= 0.5;
  EXPECT_GE(launches(), warm + 4) << "three casts and the packing";
  EXPECT_FALSE(is_same(layer(x), before));
}

TEST_F(Traffic, HasNoWaitForAMaskingLayer) {
  const Sequential model{Input({3, 2}), Masking(), LSTM(2)};
  const Tensor x = noise({4, 3, 2}, 1);
  x[{kAll, -1}].assign(0);
  model(x);
  const standin::Counters counters = counted([&] { model(x); });
  EXPECT_EQ(counters.synchronizations, 0);
  EXPECT_EQ(counters.rnn_forward_calls[0], 1);
}

TEST_F(Traffic, ShowsOneCudnnCallALayerAndOneDropoutPassBetween) {
  const auto layer = [] { return Bidirectional(SimpleRNN(3, {.return_sequences = true})); };
  const Sequential model{Input({5, 2}), layer(), Dropout(0.5), layer(), Dropout(0.5), layer()};
  const Tensor x = noise({4, 5, 2}, 1);
  model(x, {.training = true});
  const standin::Counters training = counted([&] { model(x, {.training = true}); });
  EXPECT_EQ(
      std::accumulate(training.rnn_forward_calls.begin(), training.rnn_forward_calls.end(), 0L), 3);
  EXPECT_EQ(training.dropout_calls, 2);
  EXPECT_EQ(training.dropout_seedings, 0);
  EXPECT_EQ(counted([&] { model(x); }).dropout_calls, 0);
}

TEST_F(Traffic, ShowsCudnnsDropoutOnlyWithNoSeedAndNoNoiseShape) {
  const Tensor x = ones({100, 100});
  const auto library_calls = [&](const Dropout& layer) {
    return counted([&] {
             const auto [y, gradients] =
                 value_and_grad([&] { return layer(x, {.training = true}); }, x);
             EXPECT_TRUE(is_same(gradients[0], y)) << "the backward pass must use the same mask";
             EXPECT_NEAR(mean(y).item(), 1, 0.05);
           })
        .dropout_calls;
  };
  EXPECT_EQ(library_calls(Dropout(0.25)), 2);
  EXPECT_EQ(library_calls(Dropout(0.25, {.seed = 1})), 0);
  EXPECT_EQ(library_calls(Dropout(0.25, {.noise_shape = Shape{kAnySize, kAnySize}})), 0);
}

TEST_F(Traffic, StopsForWantOfMemoryAnywhereAndLeavesTheModelUsable) {
  const Sequential model = tagger(DType::float32, 5);
  const Tensor small = tokens(2, 3, Padding::right, 1), large = tokens(2000, 40, Padding::right, 1);
  model.train_on_batch(small, small % kClasses);
  const Tensor before = model.predict(small);
  for (const int megabytes : {1, 4, 16}) {
    release_cached_memory();
    std::size_t free = 0, total = 0;
    ASSERT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
    standin::set_memory_limit(total - free + (megabytes << 20));
    EXPECT_TRUE(throws<OutOfMemoryError>([&] { model.train_on_batch(large, large % kClasses); },
                                         {"bytes"}));
    EXPECT_TRUE(is_same(model.predict(small), before));
    standin::set_memory_limit(0);
  }
}

TEST_F(Traffic, PassesBetweenTwoDevices) {
  const Sequential model = tagger(DType::float32, 5);
  const Tensor x = tokens(3, 4, Padding::right, 1), want = model.predict(x);
  model.to("cuda:1");
  EXPECT_TRUE(is_same(model.predict(x.to("cuda:0")), want));
  EXPECT_TRUE(throws<DeviceError>([&] { x.to("cuda:0") + x.to("cuda:1"); }, {"cuda:0", "cuda:1"}));
  EXPECT_TRUE(
      throws<DeviceError>([&] { model.to("cuda:2"); }, {"cuda:2", "the last one is cuda:1"}));
  EXPECT_TRUE(mentions(list_devices().at(2).description, {"host stand-in", "cuDNN"}));
}

// Last, as a global seed cannot be taken back.
TEST_F(Traffic, ShowsNoCudnnDropoutOnceTheGlobalSeedIsSet) {
  const Dropout layer(0.25);
  set_random_seed(1);
  EXPECT_EQ(counted([&] { layer(ones({8, 8}), {.training = true}); }).dropout_calls, 0);
}

}  // namespace

}  // namespace cornu::test
