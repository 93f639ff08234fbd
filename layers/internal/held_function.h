#pragma once

#include <any>

#include <cornu/framework/config.h>
#include <cornu/framework/internal/copy_scope.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal {

/// Keras's form for a function, of which a file holds only the name.
inline Config function_config(const Config& module, std::string_view name) {
  return Config::map({{"module", module},
                      {"class_name", "function"},
                      {"config", name},
                      {"registered_name", "function"}});
}

/// A C++ function as an option. A copy of its owner keeps it; a file says only that there was one.
template <class Function>
struct HeldFunction {
  Function function;

  Config to_config() const {
    return CopyScope::active() ? CopyScope::refer_to(function)
                               : function_config("builtins", "cpp_function");
  }
  static HeldFunction from_config(const Config& config) {
    const std::any copied = CopyScope::referent(config);
    if (const auto* function = std::any_cast<Function>(&copied)) return {*function};
    fail<UnsupportedError>("A file cannot hold the code of a function, and this one names {}.",
                           config);
  }
};

}  // namespace cornu::internal
