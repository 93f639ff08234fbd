#include <cornu/tests/models/callbacks/child/trainee.h>

#include <sstream>
#include <utility>

#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/models/callbacks/checkpoints.h>
#include <cornu/models/callbacks/learning_rate_control.h>
#include <cornu/models/callbacks/loggers.h>
#include <cornu/models/callbacks/stopping.h>
#include <cornu/models/optimizers/adam.h>
#include <cornu/models/optimizers/loss_scale_optimizer.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {

namespace {

/// It tells nobody of its streams: one of its own, and the global one.
struct Jitter : LayerOf<Jitter> {
  SeedGenerator own;

  Tensor call(const Tensor& x) const override {
    if (!training()) return x;
    return x + 0.1 * (random::normal(x.shape(), {.seed = own}) + random::normal(x.shape()));
  }
};

/// Draws from a stream that it makes during the run, and keeps a sum of its draws.
struct Gambler : CallbackOf<Gambler> {
  explicit Gambler(std::function<void(const Model&)> action) : in_hook(std::move(action)) {}

  void on_epoch_begin(std::int64_t /*epoch*/) const override { in_hook(model()); }
  void on_train_batch_end(std::int64_t /*batch*/, const BatchLogs& /*logs*/) const override {
    std::optional<SeedGenerator>& dice = *stream;
    if (!dice) dice.emplace();
    *winnings += random::uniform({}, {.seed = *dice}).item();
    in_hook(model());
  }
  void on_test_batch_begin(std::int64_t /*batch*/) const override { in_hook(model()); }
  void on_epoch_end(std::int64_t /*epoch*/, Logs& logs) const override {
    logs.set("winnings", *winnings);
    in_hook(model());
  }
  void on_train_end(const Logs& /*logs*/) const override { in_hook(model()); }
  CallbackState save_state() const override { return {*winnings}; }
  void load_state(const CallbackState& state) const override {
    *winnings = state.values.as_double();
  }

  std::function<void(const Model&)> in_hook;
  Shared<std::optional<SeedGenerator>> stream;
  Shared<double> winnings;
};

/// A function for `map`, which draws from the global stream and from `stream`.
std::function<Batch(Batch)> shaking(const SeedGenerator& stream) {
  return [stream](Batch batch) {
    const Shape& shape = batch.x[0].shape();
    batch.x[0] = batch.x[0] + random::uniform(shape, {.seed = stream}) * random::uniform(shape);
    return batch;
  };
}

Dataset noisy_dataset(const Tensor& x, const Tensor& y) {
  return Dataset::from_tensor_slices(x, y)
      .map(shaking(SeedGenerator()))
      .shuffle({.buffer_size = 5})
      .batch(2)
      .prefetch()
      .map(shaking(SeedGenerator(5)));
}

}  // namespace

std::string train_with_backup(const std::string& kind, const std::string& folder,
                              const std::function<void(const Model&)>& in_hook) {
  set_random_seed(7);
  const Sequential model{Input({3, 2}, {.batch_size = 2}), Jitter(),
                         GRU(3, {.dropout = 0.2, .recurrent_dropout = 0.2, .stateful = true}),
                         Dropout(0.25), Dense(1)};
  const Adam adam({.learning_rate = 0.05,
                   .use_ema = true,
                   .ema_momentum = 0.5,
                   .gradient_accumulation_steps = 3});
  model.compile({.optimizer = LossScaleOptimizer(adam, {.dynamic_growth_steps = 5}),
                 .loss = "mse",
                 .metrics = {"mae", "r2_score"}});
  const Tensor x = noise({14, 3, 2}, 1), y = noise({14, 1}, 2);

  // No epoch improves on the first by so much, so patience runs out when it is due to.
  const EarlyStopping stopping(
      {.min_delta = 100, .patience = 3, .restore_best_weights = kind == "dataset"});
  const ModelCheckpoint checkpoint(folder + "/best.weights.h5",
                                   {.save_best_only = true, .save_weights_only = true});
  FitOptions options{
      .epochs = 9,
      .verbose = 0,
      .callbacks = {BackupAndRestore(folder + "/backup",
                                     {.save_freq = 2, .double_checkpoint = kind == "dataset"}),
                    Gambler(in_hook),
                    LearningRateScheduler([](std::int64_t, double rate) { return rate * 0.9; }),
                    ReduceLROnPlateau({.factor = 0.5, .patience = 2, .min_delta = 100}), stopping,
                    checkpoint, CSVLogger(folder + "/log.csv", {.append = kind == "dataset"})},
      .validation_data = {noise({2, 3, 2}, 3), noise({2, 1}, 4)}};
  History history;
  if (kind == "tensors") {
    options.batch_size = 2;
    history = model.fit(x, y, options);
  } else {
    options.steps_per_epoch = 5;  // So passes end in the middle of epochs.
    const Batch held_out = options.validation_data.samples();
    options.validation_data =
        Dataset::from_tensor_slices(held_out.x, held_out.y).batch(2).map(shaking(SeedGenerator(6)));
    history = model.fit(noisy_dataset(x, y).repeat(), options);
  }

  std::ostringstream bits;
  bits << std::hexfloat << read_file(folder + "/log.csv") << stopping.stopped_epoch() << ' '
       << checkpoint.best().value_or(0) << '\n';
  for (const Logs& logs : history.logs()) {
    for (const auto& [name, value] : logs) bits << name << ' ' << value << '\n';
  }
  Tensors tensors = model.get_weights();
  for (const Weight& variable : model.optimizer()->variables()) tensors.push_back(variable);
  // This shows where the streams and the recurrent states were left.
  tensors.push_back(model(x[Slice{0, 2}], {.training = true}));
  if (checkpoint.best()) model.load_weights(folder + "/best.weights.h5");
  tensors.push_back(model.get_weights().back());
  for (const Tensor& tensor : tensors) {
    for (const double value : tensor.to_vector<double>()) bits << value << ' ';
    bits << '\n';
  }
  return bits.str();
}

}  // namespace cornu::test
