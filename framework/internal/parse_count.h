#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace cornu::internal {

/// Nothing unless all of `digits` is a number from 0 up.
inline std::optional<int> parse_count(std::string_view digits) {
  int value = 0;
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value);
  if (error != std::errc() || end != last || value < 0) return std::nullopt;
  return value;
}

}  // namespace cornu::internal
