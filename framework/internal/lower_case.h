#pragma once

#include <cctype>
#include <string>

namespace cornu::internal {

inline std::string lower_case(std::string word) {
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

}  // namespace cornu::internal
