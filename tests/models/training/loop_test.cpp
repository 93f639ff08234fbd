#include <set>
#include <stdexcept>
#include <thread>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/simple_rnn.h>
#include <cornu/models/callbacks/checkpoints.h>
#include <cornu/models/callbacks/lambda_callback.h>
#include <cornu/models/callbacks/stopping.h>
#include <cornu/models/losses/crossentropy.h>
#include <cornu/models/optimizers/adam.h>
#include <cornu/models/optimizers/loss_scale_optimizer.h>
#include <cornu/models/optimizers/sgd.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using Values = std::vector<double>;

/// y = x, never updated, against targets of 0: the loss of a batch is the mean of its samples.
struct Feeding : testing::Test {
  Sequential model{Input({1}), Dense(1, {.use_bias = false, .kernel_initializer = "ones"})};
  Tensor x = reshape(arange(10.0), {10, 1}), y = zeros({10});
  Dataset samples = Dataset::from_tensor_slices(x, y);

  void SetUp() override { model.compile({.optimizer = SGD({0.0}), .loss = "mae"}); }
  Dataset counting(std::int64_t count) const {
    return Dataset::from_function([count](std::int64_t index) -> std::optional<Batch> {
      if (index == count) return std::nullopt;
      return Batch{full({1, 1}, index), zeros({1})};
    });
  }
};

TEST_F(Feeding, TakesUpEachEpochWhereTheLastLeftOffAndValidatesFromTheStart) {
  FitOptions options{.batch_size = 2,
                     .epochs = 4,
                     .verbose = 0,
                     .validation_data = {x, y},
                     .shuffle = false,
                     .steps_per_epoch = 2,
                     .validation_steps = 3};
  for (const History& history : {model.fit(x, y, options), model.fit(samples, options)}) {
    EXPECT_EQ(history["loss"], (Values{1.5, 5.5, 8.5, 1.5}));
    EXPECT_EQ(history["val_loss"], Values(4, 2.5));
  }
  options.batch_size = {};
  EXPECT_EQ(model.fit(x, y, options)["loss"], Values(4, 4.5)) << "two batches of five";
  options.validation_data = counting(-1);
  const History history = model.fit(counting(4), options);
  EXPECT_EQ(history["loss"], (Values{0.5, 2.5, 0.5, 2.5}));
  EXPECT_EQ(history["val_loss"], Values(4, 1));
}

TEST_F(Feeding, EvaluatesAndPredictsOnADatasetOfUnknownLength) {
  EXPECT_EQ(model.fit(counting(5), {.epochs = 2, .verbose = 0})["loss"], (Values{2, 2}));
  EXPECT_EQ(model.evaluate(counting(5), {.verbose = 0})["loss"], 2);
  EXPECT_TRUE(is_same(model.predict(counting(10)), x));
  EXPECT_TRUE(is_same(model.predict(samples, {.batch_size = 3, .steps = 2}), x[Slice{0, 6}]));
  EXPECT_TRUE(is_same(model.predict(x, {.batch_size = 3, .steps = 2}), x[Slice{0, 6}]));
  EXPECT_TRUE(is_same(model.predict_on_batch(x)[0], x));
}

TEST_F(Feeding, ShufflesADatasetAnewEachEpochAsTheSeedSays) {
  const auto losses = [&](int seed) {
    set_random_seed(seed);
    return model.fit(samples.shuffle().batch(3).take(1), {.epochs = 4, .verbose = 0})["loss"];
  };
  const Values first = losses(1);
  EXPECT_NE(first, Values(4, first[0]));
  EXPECT_EQ(losses(1), first);
  EXPECT_NE(losses(2), first);
}

TEST_F(Feeding, RefusesWhatADatasetCannotDo) {
  const auto fit = [&](const Dataset& dataset, const FitOptions& options = {}) {
    return [=, this] { model.fit(dataset, options); };
  };
  EXPECT_TRUE(throws<ValueError>(fit(samples.batch(2), {.batch_size = 2}), {"batch_size"}));
  EXPECT_TRUE(throws<ValueError>(fit(samples.repeat()), {"no end", "steps_per_epoch"}));
  EXPECT_TRUE(throws<ValueError>(fit(samples, {.validation_data = samples.repeat()}),
                                 {"validation_steps"}));
  EXPECT_TRUE(throws<ValueError>(fit(samples, {.validation_split = 0.5}), {"validation_split"}));
  EXPECT_TRUE(throws<ValueError>(fit(samples, {.sample_weight = y}), {"sample_weight"}));
  EXPECT_TRUE(throws<ValueError>(fit(counting(0)), {"at least one sample"}));
  EXPECT_TRUE(throws<ShapeError>(
      fit(samples, {.validation_data = Dataset::from_tensor_slices(x, ones({10, 2}))}),
      {"validation data"}));
  EXPECT_EQ(model.optimizer()->iterations(), 0);
}

TEST_F(Feeding, PassesOnAnExceptionFromABackgroundThread) {
  const Dataset failing = counting(9).map([](Batch batch) {
    if (batch.x[0].item() == 3) throw std::out_of_range("mine");
    return batch;
  });
  EXPECT_THROW(model.fit(failing.prefetch(), {.verbose = 0}), std::out_of_range);
  EXPECT_EQ(model.optimizer()->iterations(), 3);
  EXPECT_EQ(model.fit(counting(3), {.verbose = 0})["loss"], Values{1});
}

TEST_F(Feeding, StopsAfterTheBatchInWhichAnotherThreadAsks) {
  const LambdaCallback asking({.on_train_batch_begin = [&](std::int64_t batch) {
    if (batch == 2) std::thread([copy = model] { copy.stop_training(); }).join();
  }});
  const FitOptions options{
      .epochs = 3, .verbose = 0, .callbacks = {asking}, .validation_data = {x, y}};
  const History history = model.fit(counting(-1), options);
  EXPECT_EQ(history["loss"], Values{1});
  EXPECT_EQ(history["val_loss"], Values{4.5});
  EXPECT_EQ(model.fit(counting(2), options).epochs().size(), 3) << "the request is forgotten";
  EXPECT_EQ(model.optimizer()->iterations(), 9);
}

TEST(BadInput, LabelsAreCheckedAheadForEveryLossThatTakesClassNumbers) {
  const Sequential model{Input({4, 1}), Dense(3, {.activation = "softmax"})};
  for (const char* loss : {"ctc", "categorical_generalized_cross_entropy"}) {
    model.compile({.optimizer = "sgd", .loss = loss});
    const auto fit = [&](int label) {
      model.fit(ones({2, 4, 1}), Tensor({{1, 2, 0, 0}, {2, label, 0, 0}}),
                {.batch_size = 1, .verbose = 0, .shuffle = false});
    };
    EXPECT_TRUE(throws<Error>([&] { fit(3); }, {"3"})) << loss;
    EXPECT_EQ(model.optimizer()->iterations(), 0) << loss;
    fit(1);
  }
}

TEST(BadInput, IdsAndLabelsOutOfRangeAreFoundBeforeTheFirstStep) {
  const Sequential model{Input({2}, DType::int32),
                         Embedding(5, 2, {.mask_zero = true, .name = "words"}),
                         GRU(2, {.return_sequences = true}), Dense(3, {.activation = "softmax"})};
  model.compile({.loss = losses::SparseCategoricalCrossentropy({.ignore_class = 9})});
  const auto fit = [&](float last_id, float last_label) {
    return [&model, last_id, last_label] {
      model.fit(Tensor({1.0F, 2.0F, 3.0F, 0.0F, 4.0F, last_id}, {3, 2}),
                Tensor({0.0F, 9.0F, 2.0F, -7.0F, 1.0F, last_label}, {3, 2}),
                {.batch_size = 1, .verbose = 0, .shuffle = false});
    };
  };
  EXPECT_TRUE(throws<IndexError>(fit(5, 0), {"\"words\"", "got id 5"}));
  EXPECT_TRUE(throws<IndexError>(fit(-1, 0), {"got id -1"}));
  EXPECT_TRUE(throws<IndexError>(fit(1, 3), {"3"}));
  EXPECT_TRUE(throws<IndexError>(fit(1, -1), {"-1"}));
  EXPECT_TRUE(throws<ValueError>(fit(1, 0.5), {"0.5"}));
  EXPECT_EQ(model.optimizer()->iterations(), 0);
  fit(0, 77)();  // Padding may have any label.
  EXPECT_EQ(model.optimizer()->iterations(), 3);
}

/// Fits one weight to x and another to -x, each with an optimizer of its own.
struct Rivals : ModelOf<Rivals> {
  Dense first{1, {.use_bias = false, .kernel_initializer = "zeros"}};
  Dense second{1, {.use_bias = false, .kernel_initializer = "zeros"}};
  SGD second_optimizer{
      {.learning_rate = 0.25, .momentum = 0.5, .use_ema = true, .ema_momentum = 0}};

  Tensor call(const Tensor& x) const override { return first(x) + second(x); }
  void train_step(const Batch& batch) const override {
    const auto step = [&](const Dense& layer, const Optimizer& updater, double sign) {
      const auto [loss, gradients] =
          value_and_grad([&] { return mean(square(layer(batch.x) - sign * batch.x[0])); },
                         layer.trainable_weights());
      updater.apply(gradients, layer.trainable_weights());
      return loss;
    };
    track("first_loss", step(first, *optimizer(), 1));
    track("second_loss", step(second, second_optimizer, -1));
  }
  std::vector<AnyOptimizer> optimizers() const override { return {optimizer(), second_optimizer}; }
};

TEST(OwnStep, TakesThePlaceOfTheDefaultInFitAndIsBackedUp) {
  const ScratchFolder folder;
  const Tensor x = ones({1, 1});
  const auto train = [&](std::int64_t epochs) {
    const Rivals rivals;
    rivals(x);
    rivals.second_optimizer.build(rivals.second.trainable_weights());
    const Model model = rivals;  // NOLINT(performance-*): the copy is what is tested.
    model.compile({.optimizer = SGD({0.25})});
    return model.fit(
        x, {},
        {.epochs = epochs,
         .verbose = 0,
         .callbacks = {EarlyStopping({.monitor = "first_loss"}),
                       BackupAndRestore(folder.path(), {.delete_checkpoint = false})}});
  };
  train(1);
  const History history = train(4);
  EXPECT_EQ(history.names(), (std::vector<std::string>{"first_loss", "second_loss"}));
  EXPECT_EQ(history["first_loss"], (Values{1, 0.25, 0.0625, 0.015625}));
  EXPECT_EQ(history["second_loss"], (Values{1, 0.25, 0, 0.0625}));
}

struct Doubling : ModelOf<Doubling> {
  Dense line{1, {.use_bias = false, .kernel_initializer = "ones"}};

  Tensors call_all(const Tensors& inputs, const CallOptions& /*options*/) const override {
    return {{"once", line(inputs)}, {"twice", 2 * line(inputs)}};
  }
  Tensor compute_loss(const Batch& batch, const Tensors& y_pred, bool training) const override {
    return ModelOf::compute_loss(batch, y_pred, training) + (training ? 10 : 20);
  }
};

TEST(OwnStep, ASubclassGetsItsOutputsAndItsChecksFromItsFirstBatch) {
  const Doubling model;
  model.compile(
      {.optimizer = SGD({0.25}), .loss = {{"twice", "mae"}}, .metrics = {{"twice", {"mse"}}}});
  const Tensor x = ones({2, 1}), y = zeros({2});
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        model.fit(x, y, {.verbose = 0, .validation_data = {x, ones({2, 3})}});
      },
      {"validation data"}));
  EXPECT_EQ(to_string(model.fit(x, y, {.verbose = 0}).logs().at(0)),
            "loss: 12.0000 - twice_mse: 4.0000");
  EXPECT_EQ(model.line.kernel().item(), 0.5);
  EXPECT_EQ(model.test_on_batch(x, y)["loss"], 1 + 20);
}

TEST(Augmentation, IsNewForEachElementStageAndPassButTheSameInEachValidation) {
  const Sequential model{Input({1}), Dense(1)};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  Values trained, validated;
  const auto drawing_into = [](Values& draws) {
    const auto draw = [&draws](Batch batch) {
      for (const double value : {random::normal({}).item(), random::normal({}).item()})
        draws.push_back(value);
      return batch;
    };
    return Dataset::from_function([=](std::int64_t index) -> std::optional<Batch> {
             if (index == 2) return std::nullopt;
             return draw({ones({1, 1}), ones({1, 1})});
           })
        .map(draw)
        .map(draw);
  };
  set_random_seed(1);
  model.fit(drawing_into(trained).repeat(2),
            {.epochs = 2, .verbose = 0, .validation_data = drawing_into(validated)});
  EXPECT_EQ(std::set(trained.begin(), trained.end()).size(), 48U);
  ASSERT_EQ(validated.size(), 24U);
  EXPECT_EQ(std::set(validated.begin(), validated.end()).size(), 12U);
}

struct Precision : testing::TestWithParam<const char*> {
  void TearDown() override { set_dtype_policy("float32"); }

  static Model make(const char* policy, bool functional) {
    set_dtype_policy(policy);
    set_random_seed(1);
    const Tensor ids = Input({kAnySize}, DType::int32);
    const std::vector<AnyLayer> layers{
        Embedding(4, 6, {.mask_zero = true}), Bidirectional(LSTM(5, {.return_sequences = true})),
        SimpleRNN(5, {.return_sequences = true}), GRU(5), Dense(3, {.activation = "softmax"})};
    const Sequential stack{ids};
    Tensor h = ids;
    for (const AnyLayer& layer : layers) {
      if (functional) {
        h = (*layer)(h);
      } else {
        stack.add(*layer);
      }
    }
    const Model model = functional ? Model(ids, h) : Model(stack);
    model.compile({.optimizer = Adam({0.02}),
                   .loss = "sparse_categorical_crossentropy",
                   .metrics = {"accuracy"}});
    set_dtype_policy("float32");
    return model;
  }
};

TEST_P(Precision, TrainsAsFloat32DoesAndGoesOnAfterALoad) {
  const DTypePolicy policy(GetParam());
  const Tensor tokens = random::randint({24, 4}, 1, 4, {.seed = 1});
  const Tensor x = where(arange(4) < random::randint({24, 1}, 1, 5, {.seed = 2}), tokens, 0);
  const Tensor y = x[{kAll, 0}] - 1;
  const FitOptions options{.batch_size = 8, .epochs = 6, .verbose = 0, .shuffle = false};
  // From Keras 3.15.1 on JAX, given the float32 model's file and these samples.
  const Tensor in_keras({1.1149464, 1.0822912, 1.0529763, 0.9969700, 0.9090322, 0.8075483});
  for (const bool functional : {false, true}) {
    const Model model = make(GetParam(), functional), plain = make("float32", functional);
    model.set_weights(plain.get_weights());
    EXPECT_EQ(model.optimizer().get_if<LossScaleOptimizer>() != nullptr,
              policy.name() == "mixed_float16");
    EXPECT_TRUE(is_close(Tensor(plain.fit(x, y, options)["loss"]), in_keras, 1e-4));
    // bfloat16 holds 8 bits, and 18 steps of Adam spread the difference.
    const double tolerance = policy.name() == "mixed_bfloat16" ? 0.01 : 0.002;
    EXPECT_TRUE(is_close(Tensor(model.fit(x, y, options)["loss"]), in_keras,
                         policy.name() == "float64" ? 1e-4 : tolerance));
    for (const Weight& weight : model.weights()) EXPECT_EQ(weight.dtype(), policy.variable_dtype());
    EXPECT_EQ(model.predict(x).dtype(), policy.compute_dtype());

    const ScratchFolder folder;
    for (const char* name : {"m.keras", "m.h5"}) {
      model.save(folder / name);
      const Model loaded = load_model(folder / name);
      for (const Model& either : {model, loaded}) either.train_on_batch(x, y);
      EXPECT_TRUE(is_same(loaded.predict(x), model.predict(x))) << name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Policy, Precision,
                         testing::Values("mixed_float16", "mixed_bfloat16", "float64"));

TEST(Memory, IsFlatOverEverChangingLengthsAndBatchSizes) {
  const Sequential model{Input({kAnySize}, DType::int32),
                         Embedding(5, 4, {.mask_zero = true}),
                         LSTM(4, {.return_sequences = true}),
                         Dropout(0.1),
                         GRU(4, {.recurrent_dropout = 0.1, .return_sequences = true}),
                         Dense(5)};
  model.compile({.optimizer = "adam",
                 .loss = losses::SparseCategoricalCrossentropy({.from_logits = true}),
                 .metrics = {"accuracy"}});
  // No shape comes twice: 5 and 41 have no common factor.
  std::int64_t made = 0;
  const Dataset data = Dataset::from_function([&](std::int64_t /*index*/) {
    ++made;
    const Tensor ids = random::randint({1 + made % 5, 1 + made * 17 % 41}, 0, 5, {.seed = made});
    return Batch{ids, ids};
  });
  std::vector<MemoryUsage> usage;
  const LambdaCallback measuring(
      {.on_epoch_end = [&](std::int64_t, Logs&) { usage.push_back(memory_usage()); }});
  release_cached_memory();
  model.fit(data, {.epochs = 4, .verbose = 0, .callbacks = {measuring}, .steps_per_epoch = 50});
  EXPECT_EQ(usage[3].in_use, usage[0].in_use);
  // The pool may still meet a size class that it lacks, but must not grow with the steps.
  EXPECT_LT(usage[3].cached, usage[1].cached * 5 / 4);
}

}  // namespace
}  // namespace cornu::test
