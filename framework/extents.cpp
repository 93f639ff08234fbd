#include <cornu/framework/extents.h>

#include <cornu/framework/internal/message.h>

namespace cornu {

Config Extents::to_config() const {
  if (!has_value()) return {};
  return Config::list({list_.begin(), list_.end()});
}

Extents Extents::from_config(const Config& config) {
  if (config.is_null()) return {};
  if (config.is_number()) return config.as_integer();
  if (config.as_list().empty()) internal::fail("the list must hold a size, but is empty.");
  Shape sizes;
  for (const Config& size : config.as_list()) sizes.push_back(size.as_integer());
  return sizes;
}

}  // namespace cornu
