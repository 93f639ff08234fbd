#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <cornu/framework/internal/backend.h>
#include <cornu/framework/logging.h>

namespace cornu::internal {

// How the library and a backend's plug-in meet. A plug-in does not link to the library: it compiles
// in the framework's stateless helpers, and is handed what has state.

struct HostServices {
  void (*log)(LogLevel level, std::string_view message);
  bool (*tf32_allowed)();
};

/// Raised whenever this file, or anything that Backend's methods take, changes.
inline constexpr std::uint32_t kPluginVersion = 3;

struct Plugin {
  std::uint32_t version;
  /// At least 1. Throws a DeviceError that says why there is none.
  int (*device_count)();
  /// The hardware and library versions, without starting the device.
  std::string (*describe)(int index);
  /// The backend is never destroyed. `services` lives as long.
  Backend* (*make_backend)(int index, const HostServices& services);
};

/// A plug-in exports one C function of this name and type.
inline constexpr const char* kPluginEntry = "cornu_plugin";
using PluginEntry = const Plugin* (*)();

}  // namespace cornu::internal
