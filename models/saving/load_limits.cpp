#include <cornu/models/saving/load_limits.h>

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_limits.h>

namespace cornu {

using internal::fail;

namespace {

struct NamedLimit {
  std::string_view name;
  internal::Limit field;
};

constexpr NamedLimit kLimits[] = {{"file_bytes", &LoadLimits::file_bytes},
                                  {"expanded_bytes", &LoadLimits::expanded_bytes},
                                  {"expansion", &LoadLimits::expansion},
                                  {"new_weight_bytes", &LoadLimits::new_weight_bytes},
                                  {"config_bytes", &LoadLimits::config_bytes},
                                  {"config_values", &LoadLimits::config_values},
                                  {"config_keys", &LoadLimits::config_keys},
                                  {"name_bytes", &LoadLimits::name_bytes},
                                  {"nesting", &LoadLimits::nesting},
                                  {"layers", &LoadLimits::layers},
                                  {"members", &LoadLimits::members},
                                  {"operations", &LoadLimits::operations}};

std::mutex setting_mutex;
LoadLimits setting;

void check_limit(std::string_view name, std::int64_t value) {
  if (value < 1) fail("The limit {} must be 1 or more, but is {}.", name, value);
}

}  // namespace

LoadLimits load_limits() {
  const std::lock_guard lock(setting_mutex);
  return setting;
}

void set_load_limits(const LoadLimits& limits) {
  for (const auto& [name, field] : kLimits) check_limit(name, limits.*field);
  const std::lock_guard lock(setting_mutex);
  setting = limits;
}

void set_load_limit(std::string_view name, std::int64_t value) {
  std::vector<std::string> names;
  for (const NamedLimit& limit : kLimits) {
    names.emplace_back(limit.name);
    if (limit.name != name) continue;
    check_limit(name, value);
    const std::lock_guard lock(setting_mutex);
    setting.*limit.field = value;
    return;
  }
  fail("There is no limit \"{}\". {}", name, internal::suggestion(name, names));
}

std::string_view internal::name_of(Limit limit) {
  const auto is_it = [&](const NamedLimit& known) { return known.field == limit; };
  return std::find_if(std::begin(kLimits), std::end(kLimits), is_it)->name;
}

}  // namespace cornu
