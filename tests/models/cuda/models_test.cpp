#include <thread>

#include <cornu/tests/models/cuda/fixtures.h>

namespace cornu::test {

namespace {

using Models = OnCuda;

/// The same seeded model on each device.
std::pair<Sequential, Sequential> twins(DType dtype) {
  set_default_device("cpu");
  const Sequential on_cpu = tagger(dtype, 5);
  set_default_device("cuda");
  const Sequential on_gpu = tagger(dtype, 5);
  on_gpu.set_weights(on_cpu.get_weights());
  return {on_cpu, on_gpu};
}

void expect_same_weights(const Model& got, const Model& want, double tolerance) {
  for (std::size_t i = 0; i < want.weights().size(); ++i) {
    EXPECT_TRUE(is_close(got.weights()[i], want.weights()[i], tolerance, tolerance))
        << want.weights()[i].path();
  }
}

TEST_F(Models, TrainAsOnTheCpuOver200BatchesOfChangingLengthsAndMasks) {
  const auto [on_cpu, on_gpu] = twins(DType::float64);
  for (int batch = 0; batch < 200; ++batch) {
    const Tensor x =
        tokens(1 + batch * 5 % 7, 1 + batch * 7 % 19, static_cast<Padding>(batch % 5), batch);
    const Logs want = on_cpu.train_on_batch(x, x % kClasses),
               got = on_gpu.train_on_batch(x, x % kClasses);
    ASSERT_NEAR(got["loss"], want["loss"], 1e-7) << "in batch " << batch;
    ASSERT_NEAR(got["accuracy"], want["accuracy"], 1e-12) << "in batch " << batch;
  }
  expect_same_weights(on_gpu, on_cpu, 1e-6);
  EXPECT_EQ(on_gpu.weights()[0].device(), Device("cuda"));
  EXPECT_EQ(on_cpu.weights()[0].device(), Device("cpu"));

  const Explanation::Row row = on_gpu.explain().rows.at(1);
  ASSERT_EQ(row.batches.size(), 2);
  EXPECT_EQ(row.batches[0].path, Path::cudnn);
  EXPECT_GE(row.batches[0].count, 120);
  EXPECT_EQ(row.batches[0].count + row.batches[1].count, 200);
}

TEST_F(Models, PredictEachBatchAnewWithOneLayerOnTheGpu) {
  set_default_device("cpu");
  const Sequential model{Input({3}), Dense(3), Dense(3), Dense(2)};
  model.get_layer(1)->to("cuda");
  for (int seed = 0; seed < 4; ++seed) {
    const Tensor x = noise({2, 3}, seed);
    EXPECT_TRUE(is_close(model.predict(x), model(x)));
  }
}

TEST_F(Models, PredictAsOnTheCpuInEveryDType) {
  const Tensor x = tokens(40, 6, Padding::right, 1);
  for (const auto& [dtype, tolerance] : {std::pair{DType::float32, 1e-5},
                                         {DType::float64, 1e-12},
                                         {DType::float16, 4e-3},
                                         {DType::bfloat16, 3e-2}}) {
    const auto [on_cpu, on_gpu] = twins(dtype);
    const Tensor y = on_gpu.predict(x);
    EXPECT_EQ(y.device(), Device("cpu"));
    EXPECT_EQ(y.dtype(), dtype);
    EXPECT_TRUE(is_close(y, on_cpu.predict(x), tolerance, 0)) << dtype;
  }
}

TEST_F(Models, GetTheCpusGradientsInHalfTypes) {
  const Tensor x = tokens(6, 5, Padding::right, 1);
  for (const auto& [dtype, tolerance] :
       {std::pair{DType::float16, 4e-3}, {DType::bfloat16, 3e-2}}) {
    const auto gradients_of = [&](const Model& model) {
      const auto loss = [&] {
        return mean(sparse_categorical_crossentropy(x % kClasses, model(x, {.training = true})));
      };
      return grad(loss, model.weights());
    };
    const auto [on_cpu, on_gpu] = twins(dtype);
    const Tensors want = gradients_of(on_cpu), got = gradients_of(on_gpu);
    for (std::size_t i = 0; i < want.size(); ++i) {
      EXPECT_TRUE(is_close(got[i], want[i], tolerance * max(abs(want[i])).item(), tolerance))
          << dtype << " " << i;
    }
  }
}

TEST_F(Models, MoveBetweenDevicesInTheMiddleOfTraining) {
  const auto [stays, moves] = twins(DType::float64);
  const Tensor x = tokens(5, 6, Padding::right, 1);
  for (const char* device : {"cuda", "cpu", "cuda"}) {
    moves.to(device);
    EXPECT_NEAR(moves.train_on_batch(x, x % kClasses)["loss"],
                stays.train_on_batch(x, x % kClasses)["loss"], 1e-10);
    EXPECT_EQ(moves.get_layer("gru")->device(), Device(device));
    EXPECT_EQ(moves.optimizer()->variables().back().device(), Device(device));
    EXPECT_EQ(moves.explain().rows.at(1).path,
              Device(device) == Device() ? Path::fused : Path::cudnn);
    EXPECT_EQ(moves.clone().weights()[0].device(), Device(device));
  }
  expect_same_weights(moves, stays, 1e-9);
}

TEST_F(Models, KeepTheirStatesWhenTheyMove) {
  const LSTM layer(4, {.stateful = true});
  const Tensor x = noise({2, 3, 2}, 1);
  layer(x);
  const Tensor want = layer(x);
  layer.reset_states();
  layer(x);
  layer.to("cpu");
  const Tensor got = layer(x.to("cuda"));
  EXPECT_EQ(got.device(), Device("cpu"));
  EXPECT_TRUE(is_close(got, want, 1e-5));
}

TEST_F(Models, AreSavedOnOneDeviceAndLoadedOnTheOther) {
  const ScratchFolder folder;
  const Tensor x = tokens(5, 6, Padding::right, 1);
  for (const auto& [from, to] : {std::pair{"cuda", "cpu"}, {"cpu", "cuda"}}) {
    set_default_device(from);
    const Sequential model = tagger(DType::float32, 5);
    model.fit(x, x % kClasses, {.verbose = 0});
    model.save(folder / "model.keras");
    set_default_device(to);
    const Model loaded = load_model(folder / "model.keras");
    EXPECT_EQ(loaded.weights()[0].device(), Device(to));
    expect_same_weights(loaded, model, 0);
    EXPECT_TRUE(
        is_same(loaded.optimizer()->variables().back(), model.optimizer()->variables().back()));
    EXPECT_TRUE(is_close(loaded.predict(x), model.predict(x), 1e-5));
  }
}

TEST_F(Models, RefuseIdsAndLabelsOutOfRange) {
  const Sequential model = tagger(DType::float32, 5);
  const Tensor x = tokens(2, 3, Padding::none, 1);
  for (const Tensor& ids : {x + kTokens, x.to("cuda") + kTokens}) {
    EXPECT_TRUE(throws<IndexError>([&] { model.predict(ids); }, {"input_dim"}));
    EXPECT_TRUE(throws<IndexError>([&] { model.train_on_batch(x, ids); }, {"labels"}));
  }
  EXPECT_TRUE(all(isfinite(model.predict(x))).item<bool>());
}

TEST_F(Models, SurviveRunningOutOfMemory) {
  const Sequential model = tagger(DType::float32, 5);
  const Tensor x = tokens(2, 3, Padding::right, 1), before = model.predict(x);
  EXPECT_TRUE(
      throws<OutOfMemoryError>([] { zeros({1LL << 42}, DType::uint8); }, {"4398046511104"}));
  EXPECT_TRUE(is_same(model.predict(x), before));
}

TEST_F(Models, PredictFromSeveralThreads) {
  const Sequential model = tagger(DType::float32, 5);
  const Tensor x = tokens(4, 9, Padding::right, 1), want = model.predict(x);
  const auto repeat = [&] {
    for (int i = 0; i < 10; ++i) EXPECT_TRUE(is_same(model.predict(x), want));
  };
  std::thread other(repeat);
  repeat();
  other.join();
}

using Values = OnCuda;

TEST_F(Values, OnTheHostJoinThoseOnTheDevice) {
  const Tensor host({1.F, 2.F}), device = full({2}, 3);
  EXPECT_EQ((host + host).device(), Device("cpu"));
  EXPECT_EQ((host * device).device(), Device("cuda"));
  const auto gradients = grad([&] { return host * device; }, {host, device});
  EXPECT_EQ(gradients[0].device(), Device("cpu"));
  EXPECT_TRUE(is_same(gradients[0], device));
  EXPECT_TRUE(is_same(gradients[1], host));
}

TEST_F(Values, NeverShowAStaleHostCopy) {
  const Tensor host({1, 2, 3}), device = host.to("cuda");
  host.assign(0);
  EXPECT_EQ(device[Slice{1}].data<int>()[0], 2);
  device[1].assign(7);
  EXPECT_EQ(device.to_vector<int>(), std::vector({1, 7, 3}));
  EXPECT_EQ(device.data<int>()[1], 7);
  device.assign(9);
  EXPECT_EQ(device[Slice{2}].data<int>()[0], 9);
}

TEST_F(Values, GetTheCpusDropoutMaskFromASeed) {
  const Tensor x = ones({37, 11});
  EXPECT_TRUE(is_same(random::dropout(x, 0.4, {.seed = 3}),
                      random::dropout(x.to("cpu"), 0.4, {.seed = 3})));
}

}  // namespace

}  // namespace cornu::test
