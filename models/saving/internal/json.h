#pragma once

// JSON as Python reads and writes it, with bare NaN, Infinity and -Infinity.

#include <string>
#include <string_view>

#include <cornu/framework/config.h>

namespace cornu::internal {

/// Bad JSON is a FileError that calls it `name`.
Config parse_json(std::string_view json, std::string_view name);
std::string to_json(const Config& config);

}  // namespace cornu::internal
