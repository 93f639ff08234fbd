#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cornu/models/callbacks/callback.h>

namespace cornu {

/// Options of EarlyStopping.
struct EarlyStoppingOptions {
  /// One of the logs. A name that they lack is an error.
  std::string monitor = "val_loss";
  /// The least change that counts as an improvement.
  double min_delta = 0.0;
  /// After how many epochs with no improvement to stop.
  std::int64_t patience = 0;
  int verbose = 0;
  /// "min", "max", or "auto", which goes by the metric.
  std::string mode = "auto";
  /// An improvement that does not beat this uses up patience too.
  std::optional<double> baseline = {};
  /// Whether training ends, early or not, with the weights of the best epoch.
  bool restore_best_weights = false;
  std::int64_t start_from_epoch = 0;
};

/// Stops training once a measure has stopped improving.
class EarlyStopping : public CallbackOf<EarlyStopping> {
 public:
  explicit EarlyStopping(EarlyStoppingOptions options = {});

  /// The best value of the latest `fit`. NaN is never the best.
  std::optional<double> best() const { return state_->best; }
  /// The epoch that had it, from 0.
  std::int64_t best_epoch() const { return state_->best_epoch; }
  /// The epoch after which it stopped the training, from 0. It is 0 if it did not.
  std::int64_t stopped_epoch() const { return state_->stopped_epoch; }

  void on_train_begin() const override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) const override;
  void on_train_end(const Logs& logs) const override;
  CallbackState save_state() const override;
  void load_state(const CallbackState& state) const override;

 private:
  struct State {
    std::optional<double> best;
    std::int64_t best_epoch = 0;
    std::int64_t stopped_epoch = 0;
    std::int64_t wait = 0;
    Tensors best_weights;
  };

  EarlyStoppingOptions options_;
  Shared<State> state_;
};

/// Options of TerminateOnNaN.
struct TerminateOnNaNOptions {
  /// Whether to throw a ValueError, and not merely stop.
  bool raise_error = false;
};

/// Stops training when the loss is NaN or infinite, and names the first layer that went wrong. It
/// reads the loss after every batch, and holds each layer's output until then.
class TerminateOnNaN : public CallbackOf<TerminateOnNaN> {
 public:
  explicit TerminateOnNaN(const TerminateOnNaNOptions& options = {}) : options_(options) {}

  /// What it said when it stopped the latest `fit`. Empty if it did not.
  std::string report() const { return *report_; }

  void on_train_begin() const override;
  void on_train_batch_end(std::int64_t batch, const BatchLogs& logs) const override;

 private:
  TerminateOnNaNOptions options_;
  Shared<std::string> report_;
};

}  // namespace cornu
