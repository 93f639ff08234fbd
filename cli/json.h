#pragma once

#include <string>

#include <cornu/cornu.h>

namespace cornu::cli {

/// An object on one line. JSON has no NaN or infinity, so they become null.
std::string to_json(const Logs& logs);
/// A list on one line, with an object for each row.
std::string to_json(const Explanation& explanation);

}  // namespace cornu::cli
