#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <cornu/framework/tensors.h>
#include <cornu/models/losses/loss.h>
#include <cornu/models/metrics/metric.h>
#include <cornu/models/optimizers/optimizer.h>

namespace cornu {

struct CompileOptions {
  AnyOptimizer optimizer = "rmsprop";
  AnyLoss loss = {};
  /// What each output's loss is multiplied by. By default 1.
  std::vector<double> loss_weights = {};
  /// Metrics that take no notice of `sample_weight`.
  std::vector<AnyMetric> metrics = {};
  std::vector<AnyMetric> weighted_metrics = {};
};

/// Samples to evaluate on after each epoch: `.validation_data = {x, y}`.
struct ValidationData {
  Tensors x = {};
  Tensors y = {};
  Tensor sample_weight = {};
};

struct FitOptions {
  std::int64_t batch_size = 32;
  /// The epoch to stop before, whatever `initial_epoch` is.
  std::int64_t epochs = 1;
  /// Progress on standard error. 0: none. 1: a bar on a terminal, or else as 2. 2: a line an epoch.
  int verbose = 1;
  /// The share of the samples, taken from the end before any shuffling, to validate on.
  double validation_split = 0.0;
  ValidationData validation_data = {};
  bool shuffle = true;
  /// A weight for each sample, or for each step.
  Tensor sample_weight = {};
  std::int64_t initial_epoch = 0;
  /// By default `batch_size`.
  std::optional<std::int64_t> validation_batch_size = {};
  /// How many epochs pass between validations.
  std::int64_t validation_freq = 1;
};

struct EvaluateOptions {
  std::int64_t batch_size = 32;
  /// As for `fit`.
  int verbose = 1;
  Tensor sample_weight = {};
};

struct PredictOptions {
  std::int64_t batch_size = 32;
};

}  // namespace cornu
