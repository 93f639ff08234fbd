#include <cornu/models/saving/internal/json.h>

#include <nlohmann/json.hpp>

#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/file_limits.h>

namespace cornu::internal {
namespace {

using Json = nlohmann::json;

/// JSON that a strict parser takes, in which `null` also stands for the numbers it would refuse.
struct StrictJson {
  std::string json;
  /// What each null stands for, in order. Zero is null itself.
  std::vector<float> nulls;
};

StrictJson make_strict(std::string_view json) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  static constexpr std::pair<std::string_view, float> kWords[] = {
      {"null", 0.0F},
      {"NaN", std::numeric_limits<float>::quiet_NaN()},
      {"Infinity", kInfinity},
      {"-Infinity", -kInfinity}};
  StrictJson strict;
  bool in_string = false;
  while (!json.empty()) {
    std::string_view piece = json.substr(0, in_string && json.front() == '\\' ? 2 : 1);
    std::size_t length = piece.size();
    if (piece == "\"") in_string = !in_string;
    for (const auto& [word, value] : kWords) {
      if (in_string || !json.starts_with(word)) continue;
      strict.nulls.push_back(value);
      piece = "null";
      length = word.size();
    }
    strict.json += piece;
    json.remove_prefix(length);
  }
  return strict;
}

class ConfigBuilder : public nlohmann::json_sax<Json> {
 public:
  ConfigBuilder(const std::vector<float>& nulls, std::string_view name)
      : nulls_(nulls), name_(name) {}

  Config take_result() { return std::move(result_); }

  bool null() override {
    const double value = nulls_.at(nulls_seen_++);
    return add(value == 0.0 ? Config() : Config(value));
  }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override {
    // An id is an address. It need only differ from the others, so it may wrap around.
    const bool is_id = !open_.empty() && open_.back().key == "shared_object_id";
    if (is_id || std::in_range<std::int64_t>(value)) return add(value);
    return add(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*spelling*/) override { return add(value); }
  bool string(std::string& value) override {
    if (!open_.empty() && open_.back().key.ends_with("name"))
      require(&LoadLimits::name_bytes, value.size(), "too long a name");
    hold(value.size());
    return add(std::move(value));
  }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_object(std::size_t /*size*/) override { return open(Config::map()); }
  bool key(std::string& key) override {
    const std::size_t earlier = open_.back().container.keys().size();
    require(&LoadLimits::config_keys, earlier + 1, "too many keys in an object");
    require(&LoadLimits::name_bytes, key.size(), "too long a key");
    spend(Cost::glances, earlier);
    hold(sizeof(std::string) + key.size());
    open_.back().key = std::move(key);
    return true;
  }
  bool end_object() override { return close(); }
  bool start_array(std::size_t /*size*/) override { return open(Config::list()); }
  bool end_array() override { return close(); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view cause = error.what();
    fail<FileError>("{} is not valid JSON: {}.", name_, excerpt(cause.substr(cause.find(' ') + 1)));
  }

 private:
  struct Level {
    Config container;
    std::string key;
  };

  void require(Limit limit, std::uint64_t amount, std::string_view fault) const {
    if (amount > value_of(limit)) refuse_beyond(limit, text("{} has {}", name_, fault));
  }
  /// On its way to its layer, a value is copied about once for each level that it lies within.
  void hold(std::size_t bytes) const { spend(Cost::bytes, open_.size(), bytes); }
  bool add(Config value) {
    require(&LoadLimits::config_values, ++values_, "too many values");
    hold(sizeof(Config));
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (Level& level = open_.back(); level.container.is_map()) {
      level.container.set(level.key, std::move(value));
    } else {
      level.container.push_back(std::move(value));
    }
    return true;
  }
  bool open(Config container) {
    require(&LoadLimits::nesting, open_.size() + 1, "too many levels of nesting");
    open_.push_back({std::move(container), {}});
    return true;
  }
  bool close() {
    Config finished = std::move(open_.back().container);
    open_.pop_back();
    return add(std::move(finished));
  }

  const std::vector<float>& nulls_;
  std::string_view name_;
  std::size_t nulls_seen_ = 0;
  std::size_t values_ = 0;
  std::vector<Level> open_;
  Config result_;
};

std::string string_to_json(const std::string& value) {
  try {
    return Json(value).dump(-1, ' ', /*ensure_ascii=*/true);
  } catch (const Json::type_error&) {
    fail("names and options must be UTF-8 text, but {} is not.", excerpt(value));
  }
}

std::string real_to_json(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return Json(value).dump();
}

}  // namespace

Config parse_json(std::string_view json, std::string_view name) {
  require_within(&LoadLimits::config_bytes, json.size(),
                 text("{} has {} bytes", name, json.size()));
  const StrictJson strict = make_strict(json);
  ConfigBuilder builder(strict.nulls, name);
  Json::sax_parse(strict.json, &builder);
  return builder.take_result();
}

std::string to_json(const Config& config) {
  std::vector<std::string> parts;
  switch (config.kind()) {
    case Config::Kind::null:
      break;
    case Config::Kind::boolean:
      return config.as_bool() ? "true" : "false";
    case Config::Kind::integer:
      return std::to_string(config.as_integer());
    case Config::Kind::real:
      return real_to_json(config.as_double());
    case Config::Kind::string:
      return string_to_json(config.as_string());
    case Config::Kind::list:
      for (const Config& item : config.as_list()) parts.push_back(to_json(item));
      return text("[{}]", join(parts));
    case Config::Kind::map:
      for (const std::string& key : config.keys()) {
        parts.push_back(text("{}: {}", string_to_json(key), to_json(config.at(key))));
      }
      return text("{{{}}}", join(parts));
  }
  return "null";
}

}  // namespace cornu::internal
