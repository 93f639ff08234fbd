#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cornu/models/callbacks/callback.h>

namespace cornu::internal {

/// The names in the logs that `callback` will be given at an epoch's end, or else after a batch.
/// Nothing if a step or a callback of the user's own may add to them.
std::optional<std::vector<std::string>> foreseen_logs(const Callback& callback, bool at_epoch_end);

/// One of the logs, which a callback that is in use watches for improvement.
struct Monitor {
  static void check_mode(const std::string& mode);

  /// Throws, where it can be known so early, what the methods below would.
  void check_ahead(bool at_epoch_end = true) const;
  /// Nothing for a "val_" name in an epoch that did not validate. An unknown name is an error.
  std::optional<double> read(const Logs& logs) const;
  /// Whether `value` beats `best` by more than `min_delta`. Anything but NaN beats nothing.
  bool improves(double value, std::optional<double> best) const;
  bool higher_is_better() const;

  const Callback& owner;
  const std::string& name;
  const std::string& mode;
  double min_delta = 0;
};

/// For a `CallbackState`.
using MaybeNumber = ConfigCodec<std::optional<double>>;

}  // namespace cornu::internal
