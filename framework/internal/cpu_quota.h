#pragma once

#include <optional>
#include <string>

namespace cornu::internal {

/// How many cores' worth of time this process's control groups allow it, or nothing if they set no
/// limit that can be read. `root` is put before every path, for tests.
std::optional<double> cpu_quota(const std::string& root = {});

}  // namespace cornu::internal
