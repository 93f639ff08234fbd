#include <cornu/tests/distributed/child/ranks.h>

#include <algorithm>
#include <cmath>

#include <cornu/framework/random.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/models/optimizers/sgd.h>
#include <cornu/models/training/internal/inputs.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

Result alone(const std::function<Result()>& train) {
  // First, so that each rank has its own GPU for the reference too.
  set_distribution(DataParallel());
  set_distribution({});
  Result result = train();
  set_distribution(DataParallel());
  return result;
}

void expect_alike(const Result& got, const Result& want, double tolerance) {
  ASSERT_EQ(got.weights.size(), want.weights.size());
  for (std::size_t i = 0; i < want.weights.size(); ++i)
    EXPECT_TRUE(is_close(got.weights[i], want.weights[i], tolerance, tolerance)) << "weight " << i;
  ASSERT_EQ(got.history.names(), want.history.names());
  for (const std::string& name : want.history.names()) {
    EXPECT_TRUE(
        is_close(Tensor(got.history[name]), Tensor(want.history[name]), tolerance, tolerance))
        << name;
  }
}

void expect_as_alone(const std::function<Result()>& train, double tolerance) {
  const auto seeded = [&] {
    set_random_seed(5);
    return train();
  };
  const Result want = alone(seeded);
  for (const Logs& logs : want.history.logs()) EXPECT_LT(std::abs(logs["loss"]), 1e6);
  expect_alike(seeded(), want, tolerance);
}

Sequential regressor(const std::vector<AnyLayer>& middle) {
  Sequential model{Input({5}), Dense(4, {.activation = "tanh"})};
  for (const AnyLayer& layer : middle) model.add(layer);
  model.add(Dense(2));
  model.compile({.optimizer = SGD({.learning_rate = 0.05, .momentum = 0.5}),
                 .loss = "mse",
                 .metrics = {"mae"}});
  return model;
}

Batch regression_data() { return {noise({kSamples, 5}, 1), noise({kSamples, 2}, 2)}; }

Result fit(const Model& model, const Batch& data, FitOptions options) {
  const Batch held_out = internal::slice_samples(data, 0, 9);
  options.batch_size = kBatchSize;
  options.epochs = std::max<std::int64_t>(options.epochs, 2);
  options.verbose = 0;
  options.validation_data = {held_out.x, held_out.y, held_out.sample_weight};
  options.sample_weight = data.sample_weight;
  const History history = model.fit(data.x, data.y, options);
  return {model.get_weights(), history};
}

}  // namespace cornu::test
