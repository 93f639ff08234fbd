#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <cornu/models/training/history.h>

namespace cornu::internal {

/// Hears how a loop is getting on. An evaluation is a loop of one epoch.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_epoch_begin(std::int64_t /*epoch*/, std::optional<std::int64_t> /*steps*/) {}
  /// `logs` gives the epoch's running means. That waits for the device, so call it only to use
  /// them.
  virtual void on_batch_end(std::int64_t /*steps_done*/, const std::function<Logs()>& /*logs*/) {}
  virtual void on_epoch_end(std::int64_t /*epoch*/, const Logs& /*logs*/) {}
};

}  // namespace cornu::internal
