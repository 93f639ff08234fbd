#include <algorithm>
#include <cmath>

#include <cornu/cornu.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/tests/support/checks.h>

namespace cornu {
namespace {

using test::is_close;
using test::is_same;
using test::noise;
using test::throws;
using Values = std::vector<double>;

/// Notes the first feature of each sample that it is given.
struct Spy : LayerOf<Spy> {
  Shared<Values> trained_on, tested_on;

  Tensor call(const Tensor& x) const override {
    if (internal::is_placeholder(x)) return x;
    Values& seen = training() ? *trained_on : *tested_on;
    for (const double value : x[{kAll, 0}].to_vector<double>()) seen.push_back(value);
    return x;
  }
};

/// The model y = w * x, from w = 1, on the samples 0 to 9 with the targets 2 * x.
struct Fit : testing::Test {
  Spy spy;
  Dense line{1, {.use_bias = false, .kernel_initializer = "ones"}};
  Sequential model{Input({1}), spy, line};
  Tensor x = reshape(arange(10.0), {10, 1});
  Tensor y = 2 * arange(10.0);

  void SetUp() override { compile(0); }
  void compile(double rate) const {
    model.compile(
        {.optimizer = SGD({rate}), .loss = "mse", .metrics = {"mae"}, .weighted_metrics = {"mae"}});
  }
  double w() const { return line.kernel().item(); }
};

TEST_F(Fit, LogsTheLossFromBeforeEachUpdateWeightedByBatchSize) {
  const double rate = 1.0 / 256;
  compile(rate);
  const History history =
      model.fit(x, y, {.batch_size = 4, .epochs = 2, .verbose = 0, .shuffle = false});
  double weight = 1;
  for (const double logged : history["loss"]) {
    double total = 0;
    for (const auto& [squares, size] : {std::pair{14.0, 4}, {126.0, 4}, {145.0, 2}}) {
      total += (weight - 2) * (weight - 2) * squares;
      weight -= rate * 2 * (weight - 2) * squares / size;
    }
    EXPECT_NEAR(logged, total / 10, 1e-5);
  }
  EXPECT_NEAR(w(), weight, 1e-6);
  EXPECT_EQ(model.optimizer()->iterations(), 6);
}

TEST_F(Fit, ShufflesWholeSamplesAfreshEachEpochButNeverTheValidationTail) {
  set_random_seed(1);
  const History history = model.fit(
      x, y,
      {.batch_size = 3, .epochs = 2, .verbose = 0, .validation_split = 0.25, .sample_weight = y});
  EXPECT_EQ(*spy.tested_on, (Values{7, 8, 9, 7, 8, 9}));
  ASSERT_EQ(spy.trained_on->size(), 14);
  const Values first(spy.trained_on->begin(), spy.trained_on->begin() + 7);
  const Values second(spy.trained_on->begin() + 7, spy.trained_on->end());
  const Values head{0, 1, 2, 3, 4, 5, 6};
  EXPECT_NE(first, second);
  EXPECT_TRUE(std::is_permutation(first.begin(), first.end(), head.begin()));
  EXPECT_TRUE(std::is_permutation(second.begin(), second.end(), head.begin()));
  // The error of sample i is i, and its weight 2i.
  EXPECT_NEAR(history["loss"][1], 2 * 441.0 / 7, 1e-4);
  EXPECT_NEAR(history["mae"][1], 3, 1e-6);
  EXPECT_NEAR(history["weighted_mae"][1], 91.0 / 21, 1e-6);
  EXPECT_NEAR(history["val_loss"][1], 2 * 1584.0 / 3, 1e-3);
  EXPECT_NEAR(history["val_weighted_mae"][1], 194.0 / 24, 1e-6);
}

TEST_F(Fit, CountsEpochsFromInitialEpochAndValidatesAtTheFrequencyAsked) {
  compile(0.001);
  const History history = model.fit(x, y,
                                    {.epochs = 4,
                                     .verbose = 0,
                                     .validation_data = {-x, y},
                                     .initial_epoch = 1,
                                     .validation_batch_size = 3,
                                     .validation_freq = 2});
  EXPECT_EQ(history.epochs(), (std::vector<std::int64_t>{1, 2, 3}));
  EXPECT_EQ(history["loss"].size(), 3);
  EXPECT_EQ(history["val_loss"].size(), 2);
  EXPECT_FALSE(history.logs()[1].contains("val_loss"));
  EXPECT_EQ(history["val_loss"].back(), model.evaluate(-x, y, {3, 0})["loss"]);
  EXPECT_TRUE(throws<ValueError>([&] { history["acc"]; }, {"\"acc\"", "loss, mae", "val_mae"}));
  EXPECT_TRUE(throws<ValueError>([&] { history.logs()[0]["acc"]; }, {"loss, mae"}));
  EXPECT_TRUE(model.fit(x, y, {.epochs = 2, .initial_epoch = 2}).epochs().empty());
}

TEST_F(Fit, TrainOnBatchIsOneStepAndLogsThatBatchAlone) {
  compile(1.0 / 64);
  EXPECT_NEAR(model.train_on_batch(x, y)["loss"], 28.5, 1e-5);
  EXPECT_NEAR(w(), 1 + 57.0 / 64, 1e-6);
  EXPECT_NEAR(model.train_on_batch(x, y, {.sample_weight = zeros({10})})["mae"], 4.5 * 7 / 64,
              1e-6);
  EXPECT_NEAR(w(), 1 + 57.0 / 64, 1e-6);
}

TEST_F(Fit, TrainOnBatchWeighsClasses) {
  compile(1.0 / 64);
  // The sample 9 has the target 18, and 81 of the squared errors.
  EXPECT_NEAR(model.train_on_batch(x, y, {.class_weight = {{18, 3.0}}})["loss"], 28.5 + 16.2, 1e-4);
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        model.train_on_batch(x, y, {.class_weight = {{0, HUGE_VAL}}});
      },
      {"class_weight must be finite"}));
}

TEST_F(Fit, ValidatesAfterEveryEpochIfTheFrequencyIsLeftEmpty) {
  compile(0.01);
  const History history = model.fit(
      x, y, {.epochs = 2, .verbose = 0, .validation_data = {x, y}, .validation_freq = {}});
  EXPECT_EQ(history["val_loss"].size(), 2);
}

TEST_F(Fit, WhatATemporaryHistoryGivesOutlivesIt) {
  compile(0.01);
  const Values& losses = model.fit(x, y, {.verbose = 0})["loss"];
  ASSERT_EQ(losses.size(), 1);
  EXPECT_NEAR(losses[0], 28.5, 1e-5);
}

TEST_F(Fit, RefusesBadInputBeforeTheFirstStep) {
  compile(0.01);
  const auto fit = [&](const Tensors& inputs, const Tensors& targets,
                       const FitOptions& options = {}) {
    return [=, this] { model.fit(inputs, targets, options); };
  };
  EXPECT_TRUE(throws<ShapeError>(fit(x, zeros({9})), {"x and y", "10 and 9"}));
  EXPECT_TRUE(throws<ShapeError>(fit(x, y, {.sample_weight = ones({3})}), {"sample_weight", "3"}));
  EXPECT_TRUE(throws<ShapeError>(fit(x, zeros({10, 2})), {"(10, 1)", "(10, 2)"}));
  EXPECT_TRUE(throws<ShapeError>(fit(zeros({10, 2}), y), {"(10, 2)"}));
  EXPECT_TRUE(throws<ShapeError>(fit(x, y, {.validation_data = {x, zeros({10, 2})}}),
                                 {"validation data", "(10, 2)"}));
  EXPECT_TRUE(throws<ShapeError>(fit(x, y, {.validation_data = {zeros({10, 5}), y}}),
                                 {"validation data", "(10, 5)"}));
  EXPECT_TRUE(throws<ValueError>(fit(x, y, {.validation_data = {x}}),
                                 {"validation data", "y is undefined"}));
  EXPECT_TRUE(throws<ValueError>(fit({x, x}, y), {"takes 1 input", "got 2"}));
  EXPECT_TRUE(throws<ValueError>(fit(x, {y, y}), {"one output"}));
  EXPECT_TRUE(throws<ValueError>(fit(x, Tensor()), {"y", "undefined"}));
  EXPECT_TRUE(throws<ValueError>(fit(Input({1}), y), {"symbolic"}));
  EXPECT_TRUE(throws<ValueError>(fit(zeros({0, 1}), zeros({0})), {"at least one sample"}));
  EXPECT_TRUE(throws<ValueError>(fit(x, y, {.batch_size = 0}), {"batch_size"}));
  EXPECT_TRUE(throws<ValueError>(fit(x, y, {.epochs = -1}), {"epochs"}));
  EXPECT_TRUE(throws<ValueError>(fit(x, y, {.verbose = 3}), {"verbose"}));
  EXPECT_TRUE(throws<ValueError>(fit(x, y, {.validation_split = 1}), {"validation_split"}));
  EXPECT_TRUE(throws<ValueError>(fit(x, y, {.validation_split = 0.95}), {"to train on"}));
  EXPECT_TRUE(throws<ValueError>(fit(x, y, {.validation_freq = 0}), {"validation_freq"}));
  EXPECT_EQ(w(), 1);
  EXPECT_EQ(model.optimizer()->iterations(), 0);
}

TEST_F(Fit, WritesALineAnEpochToStandardErrorUnlessSilenced) {
  const auto progress = [&](int verbose) {
    testing::internal::CaptureStderr();
    model.fit(x, y, {.epochs = 3, .verbose = verbose, .validation_split = 0.2});
    model.evaluate(x, y, {.verbose = verbose});
    model.predict(x);
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(progress(0), "");
  const std::string text = progress(1);
  EXPECT_EQ(std::count(text.begin(), text.end(), '\n'), 4);
  EXPECT_TRUE(
      test::mentions(text, {"Epoch 3/3", "val_mae: 8.5000", "Evaluation", "loss: 28.5000"}));
}

TEST(Training, LeavesFrozenLayersAloneAndExplainsUnfreezing) {
  const Dense first(3), second(2), third(1);
  const Sequential model{Input({2}), first, second, third};
  const Tensor x = noise({6, 2}, 1), y = noise({6, 1}, 2);
  first.set_trainable(false);
  model.compile({.optimizer = "adam", .loss = "mse"});
  const auto moves = [&](const Dense& layer) {
    const Tensor before = layer.kernel().clone();
    model.train_on_batch(x, y);
    return any(layer.kernel() != before).item<bool>();
  };
  EXPECT_FALSE(moves(first));
  EXPECT_TRUE(moves(second));
  second.set_trainable(false);
  EXPECT_FALSE(moves(second));
  EXPECT_TRUE(moves(third));
  first.set_trainable(true);
  EXPECT_TRUE(throws<StateError>([&] { moves(first); }, {first.name(), "compile the model again"}));
  model.compile({.optimizer = "adam", .loss = "mse"});
  EXPECT_TRUE(moves(first));
}

TEST(Training, ConvertsDataOfAnyDtypeAndLayout) {
  const auto trained = [](const Tensor& x, const Tensor& y, bool shuffle) {
    set_random_seed(3);
    const Sequential model{Dense(1, {.activation = "sigmoid"})};  // Built by fit.
    model.compile({.optimizer = "adam", .loss = "bce"});
    model.fit(x, y, {.batch_size = 4, .epochs = 2, .verbose = 0, .shuffle = shuffle});
    return model.predict(x, {.batch_size = 5});
  };
  const Tensor x = cast(noise({11, 3}, 1) > 0, DType::float32);
  const Tensor y = cast(noise({11}, 2) > 0, DType::float32);
  for (const bool shuffle : {false, true}) {
    const Tensor expected = trained(x, y, shuffle);
    for (const DType dtype : {DType::float64, DType::int64, DType::uint8, DType::bool_}) {
      const Tensor column_major = transpose(copy(transpose(cast(x, dtype))));
      const Tensor backwards = flip(copy(flip(cast(y, dtype))));
      EXPECT_TRUE(is_close(trained(column_major, backwards, shuffle), expected)) << dtype;
    }
  }
}

struct Difference : LayerOf<Difference> {
  Tensors call_all(const Tensors& inputs, const CallOptions& /*options*/) const override {
    return inputs[0] - inputs[1];
  }
};

TEST(Training, KeepsSeveralInputsInStepWhileShuffling) {
  const Tensor a = Input({2}), b = Input({2});
  const Dense dense(1, {.kernel_initializer = "zeros"});
  const Model model({a, b}, dense(Difference()({a, b})));
  model.compile({.optimizer = SGD({0.1}), .loss = "mse"});
  const Tensor x0 = noise({40, 2}, 1), x1 = noise({40, 2}, 2);
  const Tensor kernel({2.0F, -3.0F}, {2, 1});
  model.fit({x0, x1}, matmul(x0 - x1, kernel), {.batch_size = 8, .epochs = 20, .verbose = 0});
  EXPECT_TRUE(is_close(dense.kernel(), kernel, 1e-3));
  EXPECT_TRUE(throws<ShapeError>([&] { model.predict({x0, zeros({3, 2})}); }, {"40 and 3"}));
}

/// Sequences of 1 to 6 tokens, padded to `steps`, whose class is their first token.
struct FirstToken {
  Tensor x, y;
  Sequential model;

  explicit FirstToken(int seed, int steps = 6) {
    const Tensor tokens = random::randint({96, 6}, 1, 4, {.seed = 1});
    const Tensor lengths = random::randint({96, 1}, 1, 7, {.seed = 2});
    x = pad(where(arange(6) < lengths, tokens, 0), {{0, 0}, {0, steps - 6}});
    y = x[{kAll, 0}] - 1;
    set_random_seed(seed);
    model.add(Input({kAnySize}, DType::int32));
    model.add(Embedding(4, 8, {.mask_zero = true}));
    model.add(Bidirectional(LSTM(8)));
    model.add(Dropout(0.2));
    model.add(Dense(3, {.activation = "softmax"}));
    model.compile({.optimizer = Adam({0.03}),
                   .loss = "sparse_categorical_crossentropy",
                   .metrics = {"accuracy"}});
  }
  Tensor train(int epochs) const {
    model.fit(x, y, {.batch_size = 16, .epochs = epochs, .verbose = 0});
    return model.predict(x);
  }
};

TEST(Training, TeachesARecurrentModelThatGeneralises) {
  const FirstToken task(5);
  const History history = task.model.fit(
      task.x, task.y, {.batch_size = 16, .epochs = 12, .verbose = 0, .validation_split = 0.25});
  EXPECT_GT(history["loss"].front(), 0.7);
  EXPECT_LT(history["loss"].back(), 0.1);
  EXPECT_GT(history["val_accuracy"].back(), 0.95);
}

TEST(Training, GivesTheSameBitsForTheSameSeed) {
  const Tensor first = FirstToken(5).train(2);
  EXPECT_TRUE(is_same(FirstToken(5).train(2), first));
  EXPECT_FALSE(is_close(FirstToken(6).train(2), first));
}

TEST(Training, IsNotChangedByMorePadding) {
  const Tensor tight = FirstToken(5).train(2);
  EXPECT_TRUE(is_close(FirstToken(5, 11).train(2), tight, 1e-5));
}

TEST(Training, KeepsAMaskThatTheDataCarries) {
  const Sequential model{Input({2, 1}), Dense(1, {.kernel_initializer = "ones"})};
  model.compile({.optimizer = SGD({0}), .loss = "mae"});
  const Tensor values({1.0F, 50.0F, 50.0F, 2.0F, 6.0F, 50.0F}, {3, 2, 1});
  const Tensor x = cast(values, DType::float64).with_mask(values[{kEllipsis, 0}] < 10);
  for (const bool shuffle : {false, true}) {
    const FitOptions options{.batch_size = 2, .verbose = 0, .shuffle = shuffle};
    EXPECT_NEAR(model.fit(x, zeros({3, 2}), options)["loss"][0], 3, 1e-6);
  }
}

}  // namespace
}  // namespace cornu
