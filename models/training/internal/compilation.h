#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/config.h>
#include <cornu/models/model.h>

namespace cornu::internal {

using LeftOut = std::function<void(std::string_view part, const Error& why)>;

/// What `compile` was given, and what follows from it.
struct Compilation {
  struct LoggedMetric {
    std::string name;  ///< Unique among the logs.
    AnyMetric metric;
    bool weighted = false;
  };

  CompileOptions options;
  std::vector<LoggedMetric> metrics;
};

/// Keras 3's `compile_config`, or null if the model is not compiled.
Config compile_config(const Model& model);

/// Compiles from a `compile_config`, or from the `training_config` of an .h5 file, which has the
/// optimizer under "optimizer_config". Null and {} compile nothing. The optimizer is left unbuilt.
/// If this throws, as it does for a class that cornu lacks, the model is as it was.
/// A part that cornu lacks goes to `left_out`, and the rest is kept; with none, it is an error.
void compile_from_config(const Model& model, const Config& config, const LeftOut& left_out = {});

}  // namespace cornu::internal
