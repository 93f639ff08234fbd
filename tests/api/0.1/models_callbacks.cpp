// Callbacks, as version 0.1 has them.

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <cornu/cornu.h>
#include <cornu/models/callbacks/callback.h>
#include <cornu/models/callbacks/checkpoints.h>
#include <cornu/models/callbacks/frequency.h>
#include <cornu/models/callbacks/lambda_callback.h>
#include <cornu/models/callbacks/learning_rate_control.h>
#include <cornu/models/callbacks/loggers.h>
#include <cornu/models/callbacks/stopping.h>

using namespace cornu;

namespace {

/// Binds a result, or a braced list, to the type that is named.
template <class T>
void use(const std::type_identity_t<T>& /*value*/) {}

struct Listener : CallbackOf<Listener> {
  void on_train_begin() const override {
    use<Model>(model());
    use<CallbackParams>(params());
  }
  void on_train_end(const Logs& /*logs*/) const override { print("Training is over."); }
  void on_epoch_begin(std::int64_t /*epoch*/) const override { use<std::int64_t>(current_epoch()); }
  void on_epoch_end(std::int64_t /*epoch*/, Logs& logs) const override { logs.set("mine", 1.0); }
  void on_train_batch_begin(std::int64_t /*batch*/) const override { ++*batches; }
  void on_train_batch_end(std::int64_t /*batch*/, const BatchLogs& logs) const override {
    use<Logs>(logs);
    use<Logs>(logs.get());
    use<double>(logs["loss"]);
  }
  void on_test_begin() const override {}
  void on_test_end(const Logs& /*logs*/) const override {}
  void on_test_batch_begin(std::int64_t /*batch*/) const override {}
  void on_test_batch_end(std::int64_t /*batch*/, const BatchLogs& /*logs*/) const override {}
  void on_predict_begin() const override {}
  void on_predict_end() const override {}
  void on_predict_batch_begin(std::int64_t /*batch*/) const override {}
  void on_predict_batch_end(std::int64_t /*batch*/, const Tensors& /*outputs*/) const override {}
  CallbackState save_state() const override { return {.values = *batches, .tensors = ones({1})}; }
  void load_state(const CallbackState& state) const override {
    *batches = state.values.as_integer();
  }

  Shared<std::int64_t> batches;
};

}  // namespace

void use_models_callbacks() {
  use<Family>(Callback::kFamily);
  use<CallbackParams>({.epochs = 2, .steps = 3, .verbose = 1});
  use<Frequency>("batch");
  use<Frequency>(std::string("epoch"));
  use<std::optional<std::int64_t>>(Frequency(5).batches());

  const ModelCheckpoint checkpoint("checkpoint.weights.h5",
                                   ModelCheckpointOptions{.monitor = "val_loss",
                                                          .verbose = 0,
                                                          .save_best_only = true,
                                                          .save_weights_only = true,
                                                          .mode = "min",
                                                          .save_freq = "epoch",
                                                          .initial_value_threshold = 1e6});
  const BackupAndRestore backup(
      "backup", BackupAndRestoreOptions{
                    .save_freq = 100, .double_checkpoint = true, .delete_checkpoint = false});
  const EarlyStopping stopping(EarlyStoppingOptions{.monitor = "loss",
                                                    .min_delta = 0.01,
                                                    .patience = 2,
                                                    .verbose = 0,
                                                    .mode = "auto",
                                                    .baseline = 1.0,
                                                    .restore_best_weights = true,
                                                    .start_from_epoch = 0});
  const TerminateOnNaN guard(TerminateOnNaNOptions{.raise_error = true});
  const ReduceLROnPlateau plateau(ReduceLROnPlateauOptions{.monitor = "loss",
                                                           .factor = 0.5,
                                                           .patience = 1,
                                                           .verbose = 0,
                                                           .mode = "min",
                                                           .min_delta = 0.01,
                                                           .cooldown = 1,
                                                           .min_lr = 1e-6});
  const LearningRateScheduler::Schedule halve = [](std::int64_t /*epoch*/, double rate) {
    return rate / 2;
  };
  const LearningRateScheduler scheduler(halve, LearningRateSchedulerOptions{.verbose = 0});
  const CSVLogger table("log.csv", CSVLoggerOptions{.separator = ";", .append = true});
  const TensorBoard board(TensorBoardOptions{
      .log_dir = "board", .write_steps_per_second = true, .update_freq = "batch"});
  const LambdaCallback functions(LambdaCallbackOptions{
      .on_epoch_begin = [](std::int64_t /*epoch*/) {},
      .on_epoch_end = [](std::int64_t /*epoch*/, Logs& /*logs*/) {},
      .on_train_begin = [] {},
      .on_train_end = [](const Logs& /*logs*/) {},
      .on_train_batch_begin = [](std::int64_t /*batch*/) {},
      .on_train_batch_end = [](std::int64_t /*batch*/, const BatchLogs& /*logs*/) {}});
  const std::vector<AnyCallback> callbacks = {checkpoint, backup, stopping, guard,     plateau,
                                              scheduler,  table,  board,    functions, Listener()};

  const Tensor x = ones({4, 2}), y = ones({4, 1});
  const Sequential model{Input({2}), Dense(1)};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  model.fit(x, y, {.verbose = 0, .callbacks = callbacks, .validation_data = {x, y}});
  model.evaluate(x, y, {.verbose = 0, .callbacks = {Listener()}});
  model.predict(x, {.callbacks = {Listener()}});
  use<std::optional<double>>(checkpoint.best());
  use<std::string>(backup.backup_dir());
  use<BackupAndRestoreOptions>(backup.options());
  backup.remove();
  use<std::optional<double>>(stopping.best());
  use<std::int64_t>(stopping.best_epoch());
  use<std::int64_t>(stopping.stopped_epoch());
  use<std::string>(guard.report());
  stopping.load_state(stopping.save_state());

  use<std::vector<AnyCallback>>({ModelCheckpoint("a.keras"), BackupAndRestore("a"), EarlyStopping(),
                                 TerminateOnNaN(), ReduceLROnPlateau(),
                                 LearningRateScheduler(halve), CSVLogger("a.csv"), TensorBoard()});
}
