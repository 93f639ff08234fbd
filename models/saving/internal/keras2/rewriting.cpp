#include <cornu/models/saving/internal/keras2/rewriting.h>

#include <algorithm>

#include <cornu/models/internal/structure.h>
#include <cornu/models/saving/internal/keras2/keras2.h>

namespace cornu::internal::keras2 {

Config plain(const Config& config) {
  if (config.is_list()) {
    std::vector<Config> items(config.as_list().size());
    std::transform(config.as_list().begin(), config.as_list().end(), items.begin(), plain);
    if (is_link(config)) items[0] = todays_name(items[0].as_string());
    return Config::list(std::move(items));
  }
  if (!config.is_map()) return config;
  if (is_tagged(config, "__tuple__") || is_tagged(config, "TensorShape")) {
    if (const Config* items = config.find("items")) return plain(*items);
    const Config& inner = value_of(config, "config");
    return plain(inner.is_map() ? value_of(inner, "value") : inner);
  }
  if (value_of(config, "type") == Config("ndarray")) return value_of(config, "value");
  Config map = Config::map();
  for (const std::string& key : config.keys()) {
    const Config& value = config.at(key);
    const bool is_name = key == "name" && value.is_string();
    map.set(todays_name(key), is_name ? Config(todays_name(value.as_string())) : plain(value));
  }
  return map;
}

const Config& value_of(const Config& map, std::string_view key) {
  static const Config absent;
  const Config* found = map.is_map() ? map.find(key) : nullptr;
  return found != nullptr ? *found : absent;
}

Config take(Config& map, std::string_view key) {
  Config value = value_of(map, key);
  map.erase(key);
  return value;
}

void rename(Config& map, std::string_view from, std::string_view to) {
  if (map.find(from) != nullptr) map.set(to, take(map, from));
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool any_item(const Config& config, const std::function<bool(const Config&)>& matches) {
  if (matches(config)) return true;
  if (config.is_list()) {
    return std::any_of(config.as_list().begin(), config.as_list().end(),
                       [&](const Config& item) { return any_item(item, matches); });
  }
  return config.is_map() &&
         std::any_of(config.keys().begin(), config.keys().end(),
                     [&](const std::string& key) { return any_item(config.at(key), matches); });
}

bool makes_mask(const Config& item) {
  return is_tagged(item, "Masking") || value_of(item, "mask_zero") == Config(true);
}

bool is_link(const Config& item) {
  if (!item.is_list() || item.as_list().size() < 3 || item.as_list().size() > 4) return false;
  const std::vector<Config>& parts = item.as_list();
  return parts[0].is_string() && parts[1].kind() == Config::Kind::integer &&
         (parts[2].kind() == Config::Kind::integer || parts[0] == Config(kConstant));
}

Config object(std::string_view class_name, Config options) {
  return Config::map({{"class_name", class_name}, {"config", std::move(options)}});
}

Config tensor_reference(const Config& layer, std::int64_t call, const Config& result) {
  return object("__keras_tensor__",
                Config::map({{"keras_history", Config::list({layer, call, result})}}));
}

bool is_tensor_reference(const Config& item) { return is_tagged(item, "__keras_tensor__"); }

Config call_of(std::vector<Config> args, Config kwargs) {
  return Config::map({{"args", Config::list(std::move(args))}, {"kwargs", std::move(kwargs)}});
}

Config operation(std::string_view class_name, const std::string& name, std::vector<Config> args,
                 Config attributes) {
  Config entry = object(class_name, std::move(attributes));
  entry.set("module", "keras.src.ops.numpy");
  entry.set("name", name);
  entry.set("inbound_nodes", Config::list({call_of(std::move(args))}));
  return entry;
}

}  // namespace cornu::internal::keras2
