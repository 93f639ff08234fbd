#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <cornu/framework/tensors.h>
#include <cornu/models/callbacks/callback.h>
#include <cornu/models/data/dataset.h>
#include <cornu/models/losses/loss.h>
#include <cornu/models/optimizers/optimizer.h>
#include <cornu/models/training/per_output.h>

namespace cornu {

/// Options of `Model::compile`.
struct CompileOptions {
  AnyOptimizer optimizer = "rmsprop";
  /// One loss serves every output. An output with `{}`, or that is not named, has none.
  PerOutput<AnyLoss> loss = {};
  /// What each output's loss is multiplied by. By default 1.
  PerOutput<double> loss_weights = {};
  /// They take no notice of `sample_weight`. For one output, `{"mae", "mse"}`. For several,
  /// `{{"mae", "mse"}, {"accuracy"}}` or `{{"label", {"accuracy"}}}`.
  PerOutput<Metrics> metrics = {};
  /// Metrics that do weigh each sample by its `sample_weight`.
  PerOutput<Metrics> weighted_metrics = {};
  /// Whether a "mixed_float16" model puts its optimizer in a LossScaleOptimizer.
  bool auto_scale_loss = true;
};

/// What to evaluate on after an epoch: `{x, y}`, `{x, y, sample_weight}` or a Dataset.
class ValidationData {
 public:
  /// None.
  ValidationData() = default;
  ValidationData(Tensors x, Tensors y = {}, Tensors sample_weight = {})
      : samples_{std::move(x), std::move(y), std::move(sample_weight)} {}
  ValidationData(Dataset dataset) : dataset_(std::move(dataset)) {}

  /// Empty unless it was made from tensors.
  const Batch& samples() const { return samples_; }
  /// Undefined unless it was made from one.
  const Dataset& dataset() const { return dataset_; }

 private:
  Batch samples_;
  Dataset dataset_;
};

/// When to validate: after every nth epoch, `2`, or after those listed, from 1: `{1, 2, 10}`.
class ValidationFreq {
 public:
  /// After every epoch.
  ValidationFreq() : every_(1) {}
  ValidationFreq(std::int64_t every) : every_(every) {}
  ValidationFreq(std::initializer_list<std::int64_t> epochs) : epochs_(epochs) {}
  ValidationFreq(std::vector<std::int64_t> epochs) : epochs_(std::move(epochs)) {}

  /// Nothing if the epochs are listed.
  std::optional<std::int64_t> every() const { return every_; }
  /// Empty unless they are.
  const std::vector<std::int64_t>& epochs() const { return epochs_; }

 private:
  std::optional<std::int64_t> every_;
  std::vector<std::int64_t> epochs_;
};

/// Options of `Model::fit`.
struct FitOptions {
  /// By default 32, or what divides tensors into `steps_per_epoch`. Not for a batched Dataset.
  std::optional<std::int64_t> batch_size = {};
  /// The epoch to stop before, whatever `initial_epoch` is.
  std::int64_t epochs = 1;
  /// Progress on standard error. 0: none. 1: a bar on a terminal, or else as 2. 2: a line an epoch.
  int verbose = 1;
  std::vector<AnyCallback> callbacks = {};
  /// The share of the samples, taken from the end before any shuffling, to validate on.
  double validation_split = 0.0;
  ValidationData validation_data = {};
  /// For tensors. A Dataset has its own `shuffle`.
  bool shuffle = true;
  /// The weight of each class's samples, by default 1. Validation takes no notice of it.
  std::map<std::int64_t, double> class_weight = {};
  /// A weight for each sample, or for each step: one tensor for all outputs, or one for each.
  Tensors sample_weight = {};
  std::int64_t initial_epoch = 0;
  /// By default all the batches. With it, an epoch takes up the data where the last one left off.
  std::optional<std::int64_t> steps_per_epoch = {};
  /// By default all the batches.
  std::optional<std::int64_t> validation_steps = {};
  /// By default `batch_size`.
  std::optional<std::int64_t> validation_batch_size = {};
  ValidationFreq validation_freq = 1;
};

/// Options of `Model::evaluate`. They mean what those of `fit` do.
struct EvaluateOptions {
  std::optional<std::int64_t> batch_size = {};
  int verbose = 1;
  Tensors sample_weight = {};
  std::optional<std::int64_t> steps = {};
  std::vector<AnyCallback> callbacks = {};
};

/// Options of `Model::predict`, which shows no progress.
struct PredictOptions {
  std::optional<std::int64_t> batch_size = {};
  std::optional<std::int64_t> steps = {};
  std::vector<AnyCallback> callbacks = {};
};

/// Options of `Model::train_on_batch`. They mean what those of `fit` do.
struct TrainOnBatchOptions {
  Tensors sample_weight = {};
  std::map<std::int64_t, double> class_weight = {};
};

/// Options of `Model::test_on_batch`.
struct TestOnBatchOptions {
  Tensors sample_weight = {};
};

}  // namespace cornu
