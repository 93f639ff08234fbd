#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <cornu/models/callbacks/callback.h>

namespace cornu {

/// Options of ReduceLROnPlateau.
struct ReduceLROnPlateauOptions {
  /// One of the logs. A name that they lack is an error.
  std::string monitor = "val_loss";
  double factor = 0.1;
  /// After how many epochs with no improvement to reduce the rate.
  std::int64_t patience = 10;
  int verbose = 0;
  /// "min", "max", or "auto", which goes by the metric.
  std::string mode = "auto";
  /// The least change that counts as an improvement.
  double min_delta = 1e-4;
  /// How many epochs after a reduction use up no patience.
  std::int64_t cooldown = 0;
  double min_lr = 0.0;
};

/// Multiplies the learning rate by `factor` once a measure has stopped improving. It puts
/// "learning_rate" in the logs, and refuses an optimizer that has a schedule.
class ReduceLROnPlateau : public CallbackOf<ReduceLROnPlateau> {
 public:
  explicit ReduceLROnPlateau(ReduceLROnPlateauOptions options = {});

  void on_train_begin() const override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) const override;
  CallbackState save_state() const override;
  void load_state(const CallbackState& state) const override;

 private:
  struct State {
    std::optional<double> best;
    std::int64_t wait = 0;
    std::int64_t cooling = 0;
  };

  ReduceLROnPlateauOptions options_;
  Shared<State> state_;
};

/// Options of LearningRateScheduler.
struct LearningRateSchedulerOptions {
  int verbose = 0;
};

/// Sets the learning rate as each epoch begins. It puts "learning_rate" in the logs, and refuses an
/// optimizer that has a schedule.
class LearningRateScheduler : public CallbackOf<LearningRateScheduler> {
 public:
  /// Gives the new rate, from the epoch and the rate so far.
  using Schedule = std::function<double(std::int64_t epoch, double learning_rate)>;

  explicit LearningRateScheduler(Schedule schedule,
                                 const LearningRateSchedulerOptions& options = {});

  void on_train_begin() const override;
  void on_epoch_begin(std::int64_t epoch) const override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) const override;

 private:
  Schedule schedule_;
  LearningRateSchedulerOptions options_;
};

}  // namespace cornu
