#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <cornu/framework/internal/utf8.h>

namespace cornu::internal {

/// False for controls, line separators, marks that reorder a line, and what XML cannot hold.
inline bool is_printable(char32_t code) {
  const auto within = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  return code >= 0x20 && !within(0x7F, 0x9F) && !within(0x2028, 0x202E) &&
         !within(0x2066, 0x2069) && !within(0xFFFE, 0xFFFF);
}

/// `words` with a question mark for whatever is not printable UTF-8, unless it is among `kept`.
inline std::string plain_text(std::string_view words, std::string_view kept = {}) {
  std::string plain;
  plain.reserve(words.size());
  while (!words.empty()) {
    const Utf8Character next = first_character(words);
    const bool stays = is_printable(next.code) || kept.find(words.front()) != kept.npos;
    plain += stays ? words.substr(0, next.size) : "?";
    words.remove_prefix(std::max<std::size_t>(next.size, 1));
  }
  return plain;
}

/// The same for a message, which may have several lines.
inline std::string plain_message(std::string_view message) { return plain_text(message, "\n\t"); }

}  // namespace cornu::internal
