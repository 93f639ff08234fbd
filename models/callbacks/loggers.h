#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <cornu/models/callbacks/callback.h>
#include <cornu/models/callbacks/frequency.h>
#include <cornu/models/file_path.h>

namespace cornu {

/// Options of CSVLogger.
struct CSVLoggerOptions {
  /// One character.
  std::string separator = ",";
  /// Whether to keep what the file holds.
  bool append = false;
};

/// Writes a row after each epoch: its number from 0, then the logs sorted by name, with NA for
/// what was not measured. A run that is resumed writes the file that an unbroken one would.
class CSVLogger : public CallbackOf<CSVLogger> {
 public:
  explicit CSVLogger(const FilePath& filename, CSVLoggerOptions options = {});

  void on_train_begin() const override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) const override;
  CallbackState save_state() const override;
  void load_state(const CallbackState& state) const override;

 private:
  struct State {
    /// The size of what the file held before this run, and what the run has added.
    std::int64_t kept = 0;
    std::string added;
    std::vector<std::string> columns;
  };

  std::string filename_;
  CSVLoggerOptions options_;
  Shared<State> state_;
};

/// Options of TensorBoard.
struct TensorBoardOptions {
  FilePath log_dir = "logs";
  bool write_steps_per_second = false;
  /// How often the running means of training are written, besides the logs of each epoch.
  Frequency update_freq = "epoch";
};

/// Writes the logs as scalars, with Keras's tags, to `log_dir`/train and `log_dir`/validation.
class TensorBoard : public CallbackOf<TensorBoard> {
 public:
  explicit TensorBoard(TensorBoardOptions options = {});

  void on_train_begin() const override;
  void on_epoch_begin(std::int64_t epoch) const override;
  void on_train_batch_end(std::int64_t batch, const BatchLogs& logs) const override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) const override;
  void on_test_end(const Logs& logs) const override;
  CallbackState save_state() const override;
  void load_state(const CallbackState& state) const override;

 private:
  struct State {
    std::string train_file;
    std::string validation_file;
    std::int64_t batches = 0;
    /// When the clock was started, and how many batches were done by then.
    double timed_from = 0;
    std::int64_t batches_untimed = 0;
  };

  const std::string& validation_file() const;
  void start_clock() const;

  TensorBoardOptions options_;
  Shared<State> state_;
};

}  // namespace cornu
