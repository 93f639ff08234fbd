#include <cornu/framework/fields.h>

#include <algorithm>

#include <cornu/framework/internal/copy_scope.h>
#include <cornu/framework/internal/message.h>

namespace cornu {

using internal::fail;

bool Fields::copying() { return internal::CopyScope::active(); }

const Config* Fields::take(std::string_view key) {
  if (!loading()) return nullptr;
  known_keys_.emplace_back(key);
  return config_.find(key);
}

void Fields::require_key(std::string_view key) const {
  if (loading() && config_.find(key) == nullptr) fail("the option \"{}\" is missing.", key);
}

void Fields::fixed(std::string_view key, const Config& value) {
  const Config* found = take(key);
  if (found != nullptr && *found != value) {
    fail<UnsupportedError>("cornu implements {} only as {}, but it is {}.", key, value, *found);
  }
}

void Fields::check(bool holds, std::string_view key, std::string_view rule,
                   const Config& value) const {
  if (!holds && mode_ != Mode::write) fail("{} must be {}, but is {}.", key, rule, value);
}

void Fields::refuse_unknown_keys() const {
  for (const std::string& key : config_.keys()) {
    if (std::find(known_keys_.begin(), known_keys_.end(), key) == known_keys_.end()) {
      fail<UnsupportedError>("the option \"{}\" is unknown, and could change the result. {}", key,
                             internal::suggestion(key, known_keys_));
    }
  }
}

void detail::refuse_integer_range(std::int64_t value) { fail("{} is out of range.", value); }

Config ConfigCodec<Shape>::write(const Shape& value) {
  Config config = Config::list();
  for (const std::int64_t size : value)
    config.push_back(size == kAnySize ? Config() : Config(size));
  return config;
}

Shape ConfigCodec<Shape>::read(const Config& config) {
  Shape shape;
  for (const Config& size : config.as_list())
    shape.push_back(size.is_null() ? kAnySize : size.as_integer());
  return shape;
}

}  // namespace cornu
