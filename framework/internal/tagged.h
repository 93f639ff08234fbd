#pragma once

#include <string_view>

#include <cornu/framework/config.h>

namespace cornu::internal {

/// Whether `item` is a map with this "class_name".
inline bool is_tagged(const Config& item, std::string_view class_name) {
  const Config* found = item.is_map() ? item.find("class_name") : nullptr;
  return found != nullptr && found->is_string() && found->as_string() == class_name;
}

}  // namespace cornu::internal
