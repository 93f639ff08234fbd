#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/models/callbacks/callback.h>
#include <cornu/models/callbacks/frequency.h>
#include <cornu/models/file_path.h>

namespace cornu {

/// Options of ModelCheckpoint.
struct ModelCheckpointOptions {
  /// For `save_best_only`: one of the logs. A name that they lack is an error.
  std::string monitor = "val_loss";
  int verbose = 0;
  bool save_best_only = false;
  /// If so, the name must end in ".weights.h5"; if not, in ".keras" or ".h5".
  bool save_weights_only = false;
  /// "min", "max", or "auto", which goes by the metric.
  std::string mode = "auto";
  Frequency save_freq = "epoch";
  /// What a value must beat to be the best.
  std::optional<double> initial_value_threshold = {};
};

/// Saves the model as it trains, making folders as needed.
class ModelCheckpoint : public CallbackOf<ModelCheckpoint> {
 public:
  /// `filepath` may hold the logs, and `epoch` and `batch` from 1: "{epoch:02d}-{loss:.3f}.keras".
  explicit ModelCheckpoint(const FilePath& filepath, ModelCheckpointOptions options = {});

  /// The value to beat, with `save_best_only`. It lasts from one `fit` to the next.
  std::optional<double> best() const { return state_->best; }

  void on_train_begin() const override;
  void on_train_batch_end(std::int64_t batch, const BatchLogs& logs) const override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) const override;
  CallbackState save_state() const override;
  void load_state(const CallbackState& state) const override;

 private:
  struct State {
    std::optional<double> best;
    std::int64_t batches_unsaved = 0;
  };

  void save(std::optional<std::int64_t> batch, const Logs& logs) const;

  std::string filepath_;
  ModelCheckpointOptions options_;
  Shared<State> state_;
};

/// Options of BackupAndRestore.
struct BackupAndRestoreOptions {
  /// With a number of batches, it saves at the end of each epoch as well.
  Frequency save_freq = "epoch";
  /// Whether to keep the backup before the latest, in case the disk damages that one.
  bool double_checkpoint = false;
  /// Whether the backup is removed once `fit` is over. After `pause_training` it never is.
  bool delete_checkpoint = true;
};

/// Lets a `fit` that was killed or paused go on when it is called again, and end with the very bits
/// that it would have had. Its place among the callbacks makes no difference.
class BackupAndRestore : public CallbackOf<BackupAndRestore> {
 public:
  /// The folder serves one training run, and is made if need be.
  explicit BackupAndRestore(const FilePath& backup_dir,
                            const BackupAndRestoreOptions& options = {});

  const std::string& backup_dir() const { return backup_dir_; }
  const BackupAndRestoreOptions& options() const { return options_; }
  /// Removes the backup's files, and the folder if that leaves it empty.
  void remove() const;

 private:
  std::string backup_dir_;
  BackupAndRestoreOptions options_;
};

}  // namespace cornu
