#pragma once

// Holds a load to the LoadLimits.

#include <cstdint>
#include <functional>
#include <string_view>

#include <cornu/models/saving/load_limits.h>

namespace cornu {
class Layer;
}

namespace cornu::internal {

using Limit = std::int64_t LoadLimits::*;

std::string_view name_of(Limit limit);
/// Its value for the load in progress on this thread, or else as it is set.
std::uint64_t value_of(Limit limit);

/// Throws a FileError that gives the `fault`, the limit and the way to raise it.
[[noreturn]] void refuse_beyond(Limit limit, std::string_view fault);
inline void require_within(Limit limit, std::uint64_t amount, std::string_view fault) {
  if (amount > value_of(limit)) refuse_beyond(limit, fault);
}

/// How many bytes may come out of `stored` ones.
std::uint64_t max_expanded_size(std::uint64_t stored);

/// Runs `load` with a Budget. If that runs out it throws, even if `load` caught the first error.
void within_limits(const std::function<void()>& load);
/// Checks the size of what is about to be read, and lets the load expand in proportion to it.
void note_file_size(std::uint64_t bytes);
/// Lets the load make any number of bytes.
void allow_any_size();

/// The layers in `layer`, itself too, and a shared one in each of its places. As sharing can nest a
/// model deeply, or double it at each level, this stops at the limits.
std::uint64_t count_nested_layers(const Layer& layer);

}  // namespace cornu::internal
