#include <cornu/framework/integer_list.h>

#include <cornu/framework/fields.h>

namespace cornu {

Config IntegerList::to_config() const {
  if (empty()) return {};
  if (is_single_ && size() == 1) return front();
  return ConfigCodec<std::vector<std::int64_t>>::write(*this);
}

IntegerList IntegerList::from_config(const Config& config) {
  if (config.is_null()) return {};
  if (!config.is_list()) return config.as_integer();
  return ConfigCodec<std::vector<std::int64_t>>::read(config);
}

}  // namespace cornu
