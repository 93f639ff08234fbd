#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/config.h>
#include <cornu/models/model.h>

namespace cornu::internal {

enum class StopRequest : std::uint8_t { none, pause, stop };

/// What `compile` was given, sorted out by output, and the running totals of the logs.
struct Compilation {
  struct Output {
    std::string name;  ///< Empty if the model's outputs have no names.
    AnyLoss loss;
    double loss_weight = 1;
    std::string logged_as;  ///< Empty if it has the only loss, or none.
  };
  struct LoggedMetric {
    std::string name;  ///< Unique among the logs.
    AnyMetric metric;
    std::size_t output = 0;
    bool weighted = false;
  };
  /// A value that `Model::track` was given.
  struct Mean {
    std::string name;
    Tensor total;
    double weight = 0;
  };
  /// A batch's targets and weights, with an entry, perhaps undefined, for each output.
  struct Targets {
    Tensors y;
    Tensors sample_weight;
  };

  /// Shares the options out among outputs of these names. Changes nothing if they do not fit.
  void bind(const std::vector<std::string>& names);
  /// The same for a model whose outputs are not known until it is called, unless that is done.
  void bind_to(const Tensors& y_pred);
  Targets targets_of(const Batch& batch) const;
  /// Says in `error` which output it is about, if there are several.
  void blame(std::size_t output, Error& error) const;

  void reset_logs();
  /// Waits for the device.
  Logs logs() const;
  /// What `logs` holds after a default step.
  std::vector<std::string> log_names() const;

  CompileOptions options;
  /// Empty until they are bound.
  std::vector<Output> outputs;
  std::vector<LoggedMetric> metrics;
  std::vector<Mean> means;
  /// Why the loss of the file that the model came from was left out, if it was.
  std::string lost_loss;
  /// Checks of the data, for the next default step to run first.
  std::function<void()> pending_checks;
  std::atomic<StopRequest> stop_request = StopRequest::none;
};

/// Throws if the model is not compiled. `verb` names the user's call.
Compilation& compilation_of(const Model& model, std::string_view verb);

/// `optimizer` inside a LossScaleOptimizer, unless it is one, or is empty.
AnyOptimizer with_loss_scaling(const AnyOptimizer& optimizer);

/// Keras 3's `compile_config`, or null if the model is not compiled.
Config compile_config(const Model& model);

using LeftOut = std::function<void(std::string_view part, const Error& why)>;

/// Compiles from a `compile_config`, or from the `training_config` of an .h5 file, which has the
/// optimizer under "optimizer_config". Null and {} compile nothing. The optimizer is left unbuilt.
/// If this throws, as it does for a class that cornu lacks, the model is as it was.
/// A part that cornu lacks goes to `left_out`, and the rest is kept; with none, it is an error.
void compile_from_config(const Model& model, const Config& saved, const LeftOut& left_out = {});

}  // namespace cornu::internal
