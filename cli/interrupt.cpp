#include "interrupt.h"

#include <atomic>
#include <csignal>
#include <cstdlib>

#include <cornu/models/model.h>

namespace cornu::cli {
namespace {

std::atomic<int> received = 0;
static_assert(decltype(received)::is_always_lock_free);

void note(int signal) { received = signal; }

}  // namespace

void PauseOnSignal::on_train_begin() const {
  struct sigaction action = {};
  action.sa_handler = note;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) {
    if (sigaction(signal, &action, nullptr) != 0) throw StateError("Cannot listen for Ctrl-C.");
  }
}

void PauseOnSignal::on_train_batch_end(std::int64_t /*batch*/, const BatchLogs& /*logs*/) const {
  if (received != 0) model().pause_training();
}

void PauseOnSignal::on_epoch_end(std::int64_t /*epoch*/, Logs& /*logs*/) const {
  if (received != 0) model().pause_training();
}

void end_as_signalled() {
  if (received == 0) return;
  std::raise(received);
  std::_Exit(128 + received);  // If the signal is blocked.
}

}  // namespace cornu::cli
