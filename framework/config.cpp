#include <cornu/framework/config.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <cornu/framework/internal/message.h>

namespace cornu {

using internal::fail;

Config Config::list(std::vector<Config> items) {
  Config config;
  config.kind_ = Kind::list;
  config.items_ = std::move(items);
  return config;
}

Config Config::map(std::initializer_list<std::pair<std::string_view, Config>> entries) {
  Config config;
  config.kind_ = Kind::map;
  for (const auto& [key, value] : entries) config.set(key, value);
  return config;
}

void Config::require(Kind kind) const {
  constexpr std::array kNames = {"null",     "true or false", "an integer", "a number",
                                 "a string", "a list",        "a map"};
  if (kind_ != kind)
    fail("expected {}, but got {}.", kNames.at(static_cast<std::size_t>(kind)), *this);
}

bool Config::as_bool() const {
  if (kind_ != Kind::integer || (integer_ != 0 && integer_ != 1)) require(Kind::boolean);
  return integer_ != 0;
}

std::int64_t Config::as_integer() const {
  if (kind_ == Kind::real && real_ == std::floor(real_) && std::abs(real_) < 0x1p63) {
    return static_cast<std::int64_t>(real_);
  }
  require(Kind::integer);
  return integer_;
}

double Config::as_double() const {
  if (kind_ == Kind::integer) return static_cast<double>(integer_);
  require(Kind::real);
  return real_;
}

const std::string& Config::as_string() const {
  require(Kind::string);
  return string_;
}

const std::vector<Config>& Config::as_list() const {
  require(Kind::list);
  return items_;
}

const std::vector<std::string>& Config::keys() const {
  require(Kind::map);
  return keys_;
}

const Config* Config::find(std::string_view key) const {
  const auto found = std::find(keys().begin(), keys_.end(), key);
  return found == keys_.end() ? nullptr : &items_[found - keys_.begin()];
}

const Config& Config::at(std::string_view key) const {
  const Config* value = find(key);
  if (value == nullptr) fail("the key \"{}\" is missing from {}.", key, *this);
  return *value;
}

void Config::set(std::string_view key, Config value) {
  if (const Config* old = find(key)) {
    items_[old - items_.data()] = std::move(value);
  } else {
    keys_.emplace_back(key);
    items_.push_back(std::move(value));
  }
}

void Config::erase(std::string_view key) {
  if (const Config* old = find(key)) {
    const auto position = old - items_.data();
    keys_.erase(keys_.begin() + position);
    items_.erase(items_.begin() + position);
  }
}

void Config::push_back(Config item) {
  require(Kind::list);
  items_.push_back(std::move(item));
}

bool operator==(const Config& a, const Config& b) {
  if (a.kind_ != b.kind_) return a.is_number() && b.is_number() && a.as_double() == b.as_double();
  if (!a.is_map()) {
    return a.integer_ == b.integer_ && a.real_ == b.real_ && a.string_ == b.string_ &&
           a.items_ == b.items_;
  }
  return a.keys_.size() == b.keys_.size() &&
         std::all_of(a.keys_.begin(), a.keys_.end(), [&](const std::string& key) {
           const Config* other = b.find(key);
           return other != nullptr && *other == a.at(key);
         });
}

namespace {

constexpr std::size_t kLongestText = 200;

void append(const Config& config, std::string& out) {
  const auto append_all = [&](std::string_view brackets, const auto& items,
                              const auto& append_one) {
    out += brackets.front();
    for (std::size_t i = 0; i < items.size() && out.size() <= kLongestText; ++i) {
      if (i > 0) out += ", ";
      append_one(items[i]);
    }
    out += brackets.back();
  };
  switch (config.kind()) {
    case Config::Kind::null:
      out += "null";
      return;
    case Config::Kind::boolean:
      out += config.as_bool() ? "true" : "false";
      return;
    case Config::Kind::integer:
      out += std::to_string(config.as_integer());
      return;
    case Config::Kind::real:
      out += internal::text("{}", config.as_double());
      return;
    case Config::Kind::string:
      out += '"' + config.as_string() + '"';
      return;
    case Config::Kind::list:
      return append_all("[]", config.as_list(), [&](const Config& item) { append(item, out); });
    case Config::Kind::map:
      return append_all("{}", config.keys(), [&](const std::string& key) {
        out += '"' + key + "\": ";
        append(config.at(key), out);
      });
  }
}

}  // namespace

std::string to_string(const Config& config) {
  std::string out;
  append(config, out);
  return out.size() <= kLongestText ? out : out.substr(0, kLongestText) + "...";
}

}  // namespace cornu
