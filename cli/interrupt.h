#pragma once

#include <cornu/models/callbacks/callback.h>

namespace cornu::cli {

/// Pauses training after the batch in which Ctrl-C or SIGTERM came. A second one ends the process.
struct PauseOnSignal : CallbackOf<PauseOnSignal> {
  void on_train_begin() const override;
  void on_train_batch_end(std::int64_t batch, const BatchLogs& logs) const override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) const override;
};

/// Ends the process by the signal that paused it, so that a shell's loop stops too. It returns if
/// the signal went to another rank.
void end_as_signalled();

}  // namespace cornu::cli
