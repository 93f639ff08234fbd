#pragma once

#include <string>
#include <vector>

#include <cornu/framework/internal/plugin.h>

namespace cornu::internal {

/// Where the CUDA plug-in and what it needs are looked for.
struct PluginSearch {
  std::string plugin;
  /// Why the build made no plug-in, if it knows.
  std::string why_not_built;
  /// The driver's library, or nothing to skip that check.
  std::string driver;
  struct Library {
    std::string file;
    std::string product;  ///< For messages, with how to get it.
  };
  /// Loaded in this order, before the plug-in.
  std::vector<Library> libraries;
  /// Glob patterns of folders, for a library that the system's loader does not find.
  std::vector<std::string> folders;
  /// The user's folders, which come before the system's.
  std::vector<std::string> chosen_folders = {};
};

/// The plug-in beside this library or among its libraries, or the one that CORNU_CUDA_PLUGIN names.
PluginSearch default_search(const std::string& why_not_built);

/// Whether the machine has the driver, and so presumably a GPU.
bool has_driver(const PluginSearch& search);

/// The plug-in stays loaded. Throws a DeviceError that says what is missing.
const Plugin& load_plugin(const PluginSearch& search);

}  // namespace cornu::internal
