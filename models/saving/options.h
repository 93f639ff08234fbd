#pragma once

#include <string>
#include <vector>

namespace cornu {

/// The options of load_model().
struct LoadOptions {
  /// Whether to restore the loss, the metrics and the optimizer.
  bool compile = true;
};

/// The options of Model::load_weights.
struct LoadWeightsOptions {
  /// Whether to leave alone a layer whose weights do not fit, which otherwise is an error.
  bool skip_mismatch = false;
  /// Whether to match the layers by name and not by order. Some may then be absent on either side.
  bool by_name = false;
};

/// What `load_weights` did. It speaks only of layers that have weights.
struct WeightsReport {
  /// A layer that kept its own weights, and why.
  struct Skipped {
    std::string layer = {};
    std::string reason = {};
  };

  /// The model's layers that took weights from the file.
  std::vector<std::string> loaded = {};
  /// Those that kept their own.
  std::vector<Skipped> skipped = {};
  /// The file's layers that none took.
  std::vector<std::string> unused = {};
};

/// A line each for what was loaded, skipped and unused, and for each reason.
std::string to_string(const WeightsReport& report);

}  // namespace cornu
