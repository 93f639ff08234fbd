// Several ranks must give the weights and the logs of one process.

#include <dlfcn.h>

#include <cstdlib>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/activations/activation_layers.h>
#include <cornu/layers/attention/multi_head_attention.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/flatten.h>
#include <cornu/layers/image/augmentation.h>
#include <cornu/layers/input.h>
#include <cornu/layers/noise/noise.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/time_distributed.h>
#include <cornu/models/losses/crossentropy.h>
#include <cornu/models/losses/regression.h>
#include <cornu/models/losses/structured.h>
#include <cornu/models/metrics/auc.h>
#include <cornu/models/metrics/f_score.h>
#include <cornu/models/metrics/regression.h>
#include <cornu/models/optimizers/adam.h>
#include <cornu/models/optimizers/loss_scale_optimizer.h>
#include <cornu/models/optimizers/sgd.h>
#include <cornu/tests/distributed/child/ranks.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

SGD plain_sgd() { return SGD({.learning_rate = 0.05}); }

/// Ids and labels for each step, with lengths from 0 to 5.
Batch padded_sequences() {
  std::vector<int> ids, labels;
  for (int i = 0; i < kSamples * 5; ++i) {
    ids.push_back(i % 5 < (i / 5 * 7 + 3) % 6 ? i * 5 % 8 + 1 : 0);
    labels.push_back(i * i % 7 % 3);
  }
  return {Tensor(ids, {kSamples, 5}), Tensor(labels, {kSamples, 5})};
}

Sequential tagger(const std::vector<AnyLayer>& middle, const std::string& reduction = "mean") {
  Sequential model{Input({5}, DType::int32), Embedding(9, 4, {.mask_zero = true})};
  for (const AnyLayer& layer : middle) model.add(layer);
  model.add(Dense(3, {.activation = "softmax", .bias_regularizer = "l2"}));
  model.compile({.optimizer = plain_sgd(),
                 .loss = losses::SparseCategoricalCrossentropy({.reduction = reduction}),
                 .metrics = {"accuracy"},
                 .weighted_metrics = {"accuracy", "crossentropy"}});
  return model;
}

TEST(Agreement, HoldsForMasksAndWeightsUnderEveryReduction) {
  for (const char* reduction : {"sum_over_batch_size", "mean_with_sample_weight", "sum", "none"}) {
    for (const Tensors& weights :
         {Tensors(), Tensors(abs(noise({kSamples}, 3))), Tensors(abs(noise({kSamples, 5}, 4)))}) {
      SCOPED_TRACE(reduction + (weights.empty() ? "" : to_string(weights[0].shape())));
      Batch data = padded_sequences();
      data.sample_weight = weights;
      expect_as_alone([&] { return fit(tagger({}, reduction), data); });
    }
  }
}

/// Its variable is no sum.
struct WorstError : MetricOf<WorstError> {
  Weight worst = add_variable("worst");

  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& /*weights*/) const override {
    worst.assign(maximum(worst, max(abs(y_true - y_pred))));
  }
  Tensor result() const override { return worst.clone(); }
};

TEST(Agreement, HoldsForClassWeightsAndMetricsThatAreNoMeans) {
  const Batch data{noise({kSamples, 5}, 1), cast(noise({kSamples, 1}, 2) > 0, DType::float32)};
  expect_as_alone([&] {
    const Sequential model{Input({5}), Dense(1, {.activation = "sigmoid"})};
    model.compile(
        {.optimizer = Adam({.learning_rate = 0.02}),
         .loss = "binary_crossentropy",
         .metrics = {metrics::AUC(), metrics::F1Score({.threshold = 0.5}), "precision",
                     metrics::R2Score(), metrics::CosineSimilarity({.axis = 0}), WorstError()}});
    return fit(model, data, {.class_weight = {{0, 0.5}, {1, 3.0}}});
  });
}

TEST(Agreement, HoldsForLossesThatCompareSamples) {
  const Tensor x = noise({kSamples, 5}, 1), y = cast(noise({kSamples, 2}, 2) > 0, DType::float32);
  const AnyLoss spread = [](const Tensor& y_true, const Tensor& y_pred) {
    return square(var(y_pred, 0) - var(y_true, 0));
  };
  const std::vector<std::pair<AnyLoss, Tensor>> cases = {
      {losses::Dice(), y},
      {losses::Tversky({.axis = {1}}), y},
      {losses::Circle({.gamma = 2}), arange(kSamples) % 3},
      {spread, y}};
  for (const auto& one : cases) {
    SCOPED_TRACE(one.first->name());
    expect_as_alone([&] {
      const Sequential model{Input({5}), Dense(2, {.activation = "sigmoid"})};
      model.compile({.optimizer = plain_sgd(), .loss = one.first});
      return fit(model, {x, one.second});
    });
  }
}

struct Penalised : LayerOf<Penalised> {
  Tensor call(const Tensor& x) const override {
    add_loss(0.1 * mean(square(x)));
    add_loss(0.02 * abs(x));
    return x;
  }
};

TEST(Agreement, HoldsForRegularizersAndAddedLosses) {
  expect_as_alone([] {
    return fit(regressor({Dense(3, {.kernel_regularizer = "l1l2", .activity_regularizer = "l2"}),
                          ActivityRegularization({.l1 = 0.05}), Penalised()}),
               regression_data());
  });
}

TEST(Agreement, HoldsForClippingAccumulationAndLossScaling) {
  const std::vector<std::function<AnyOptimizer()>> optimizers = {
      [] { return SGD({.learning_rate = 0.1, .clipnorm = 0.2}); },
      [] { return Adam({.global_clipnorm = 0.2, .use_ema = true}); },
      [] { return SGD({.learning_rate = 0.1, .gradient_accumulation_steps = 3}); },
      // The first steps overflow, and are skipped.
      [] { return LossScaleOptimizer(plain_sgd(), {.initial_scale = 3e38}); }};
  for (const auto& make : optimizers) {
    expect_as_alone([&] {
      const Sequential model = regressor();
      model.compile({.optimizer = make(), .loss = losses::MeanSquaredError({.reduction = "sum"})});
      Result result = fit(model, regression_data());
      result.weights.emplace_back(model.optimizer()->iterations());
      return result;
    });
  }
}

TEST(Agreement, HoldsForBatchStatistics) {
  expect_as_alone([] { return fit(regressor({BatchNormalization()}), regression_data()); }, 1e-4);
  expect_as_alone(
      [] { return fit(regressor({BatchNormalization({.renorm = true})}), regression_data()); },
      1e-4);
  expect_as_alone([] { return fit(tagger({BatchNormalization()}), padded_sequences()); }, 1e-4);
}

TEST(Agreement, HoldsForDropoutAndNoise) {
  expect_as_alone([] {
    return fit(regressor({Dropout(0.3), GaussianNoise(0.2), GaussianDropout(0.1), AlphaDropout(0.1),
                          Dropout(0.3, {.noise_shape = Shape{1, 4}}),
                          Dropout(0.3, {.noise_shape = Shape{4}})}),
               regression_data());
  });
}

TEST(Agreement, HoldsForDropoutInRecurrentLayers) {
  expect_as_alone([] {
    return fit(
        tagger({SpatialDropout1D(0.3),
                Bidirectional(
                    LSTM(3, {.dropout = 0.2, .recurrent_dropout = 0.3, .return_sequences = true})),
                GRU(3, {.dropout = 0.2, .return_sequences = true, .unroll = true}),
                TimeDistributed(Dropout(0.2))}),
        padded_sequences());
  });
}

TEST(Agreement, HoldsForAttentionWithSeveralOutputs) {
  const Batch data{noise({kSamples, 3, 4}, 1),
                   {noise({kSamples, 3, 4}, 2), noise({kSamples, 1}, 3)}};
  expect_as_alone([&] {
    const Tensor x = Input({3, 4}),
                 h = MultiHeadAttention(2, 2, {.dropout = 0.3, .name = "steps"})({x, x});
    const Model model(x, {h, Dense(1, {.name = "whole"})(Flatten()(h))});
    model.compile({.optimizer = plain_sgd(), .loss = {"mse", "mae"}, .loss_weights = {1.0, 0.3}});
    return fit(model, data);
  });
}

TEST(Agreement, HoldsForAugmentedImages) {
  const Batch data{abs(noise({kSamples, 5, 5, 1}, 1)), noise({kSamples, 1}, 2)};
  expect_as_alone([&] {
    const Sequential model{
        Input({5, 5, 1}), RandomFlip(), RandomRotation(0.1), RandomContrast(0.3), RandomCrop(3, 3),
        Flatten(),        Dense(1)};
    model.compile({.optimizer = plain_sgd(), .loss = "mse"});
    return fit(model, data);
  });
}

TEST(Agreement, HoldsForGradientsInSeveralBuckets) {
  expect_as_alone([] {
    const Dense shared(260, {.activation = "tanh"});
    const Tensor x = Input({5});
    const Tensor h = Dense(260, {.activation = "tanh"})(shared(shared(Dense(260)(x))));
    const Model model(x, Dense(2)(h));
    model.compile({.optimizer = SGD({.learning_rate = 0.01}), .loss = "mse"});
    return fit(model, regression_data());
  });
}

TEST(Agreement, HoldsForDatasetsAndSingleBatches) {
  const Batch data = regression_data();
  expect_as_alone([&] {
    const Dataset noisy =
        Dataset::from_tensor_slices(data.x, data.y).shuffle().batch(kBatchSize).map([](Batch b) {
          b.x[0] = b.x[0] + random::normal(b.x[0].shape());
          return b;
        });
    const Sequential model = regressor({Dropout(0.2)});
    History history = model.fit(noisy.prefetch(), {.epochs = 2, .verbose = 0});
    history.append(2, model.train_on_batch(data.x, data.y));
    history.append(3, model.test_on_batch(data.x, data.y));
    history.append(4, model.evaluate(data.x, data.y, {.batch_size = 5, .verbose = 0}));
    return Result{model.get_weights(), history};
  });
}

/// It has no weights until its first call, and its step penalises the gradient of its input.
struct Smooth : ModelOf<Smooth> {
  Dense hidden{4, {.activation = "tanh"}}, last{2};

  Tensor call(const Tensor& x) const override { return last(hidden(x)); }
  void train_step(const Batch& batch) const override {
    if (!built()) (*this)(batch.x);
    const Tensor x = batch.x[0] + 0.1 * random::normal(batch.x[0].shape());
    const std::vector<Weight> trained = trainable_weights();
    const ValueAndGradients step = value_and_grad(
        [&] {
          const Tensor slope = grad([&] { return (*this)(x); }, x)[0];
          return compute_loss(batch, (*this)(x)) + mean(square(slope));
        },
        trained);
    optimizer()->apply(step.gradients, trained);
    track("loss", step.value, static_cast<double>(batch.size()));
  }
};

TEST(Agreement, HoldsForAStepOfTheUsersOwn) {
  expect_as_alone([] {
    const Smooth model;
    model.compile({.optimizer = plain_sgd(), .loss = "mse"});
    return fit(model, regression_data());
  });
}

TEST(Agreement, NeedsNoCommonSeed) {
  const auto train = [](int seed) {
    set_random_seed(seed);
    return fit(regressor({Dropout(0.3)}), regression_data());
  };
  const Result want = alone([&] { return train(0); });
  expect_alike(train(rank()), want);
}

TEST(Gpus, SumWithNcclWhereEachRankHasItsOwn) {
  set_distribution(DataParallel());
  EXPECT_EQ(default_device().index(), rank() % 2);
  expect_as_alone(
      [] {
        return fit(regressor({Dropout(0.2), BatchNormalization()}), regression_data());
      },
      1e-4);
  void* nccl = dlopen(std::getenv("CORNU_NCCL_LIBRARY"), RTLD_NOW | RTLD_NOLOAD);
  ASSERT_NE(nccl, nullptr);
  const auto sums = reinterpret_cast<std::int64_t (*)()>(dlsym(nccl, "cornu_nccl_standin_sums"));
  // The stand-in has two GPUs.
  EXPECT_EQ(sums() > 0, ranks() == 2);
}

}  // namespace
}  // namespace cornu::test
