#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <cornu/models/training/history.h>

namespace cornu::internal {

/// Makes a new file of TensorBoard events in `folder`, and returns its name.
std::string start_event_file(const std::string& folder);
/// Adds each of `values` as a scalar, tagged with its name between `prefix` and `suffix`.
void add_scalars(const std::string& file, std::int64_t step, const Logs& values,
                 std::string_view prefix, std::string_view suffix = "");

}  // namespace cornu::internal
