#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cornu {

/// A tree of options, with the data model of JSON. Maps keep their order.
class Config {
 public:
  /// What a value is.
  enum class Kind : std::uint8_t { null, boolean, integer, real, string, list, map };

  /// Null.
  Config() = default;
  Config(std::nullptr_t /*null*/) {}
  template <std::integral T>
  Config(T value)
      : kind_(std::same_as<T, bool> ? Kind::boolean : Kind::integer),
        integer_(static_cast<std::int64_t>(value)) {}
  Config(double value) : kind_(Kind::real), real_(value) {}
  Config(std::string value) : kind_(Kind::string), string_(std::move(value)) {}
  Config(std::string_view value) : Config(std::string(value)) {}
  Config(const char* value) : Config(std::string(value)) {}

  /// A list of `items`.
  static Config list(std::vector<Config> items = {});
  /// A map: `Config::map({{"units", 8}, {"activation", "relu"}})`.
  static Config map(std::initializer_list<std::pair<std::string_view, Config>> entries = {});

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  bool is_number() const { return kind_ == Kind::integer || kind_ == Kind::real; }
  bool is_string() const { return kind_ == Kind::string; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_map() const { return kind_ == Kind::map; }

  ///@{
  /// A value of another kind is a ValueError. Whole reals count as integers, and 0 and 1 as bools.
  bool as_bool() const;
  std::int64_t as_integer() const;
  double as_double() const;
  const std::string& as_string() const;
  const std::vector<Config>& as_list() const;
  ///@}

  /// A map's keys.
  const std::vector<std::string>& keys() const;
  /// A map's value for `key`, or nullptr.
  const Config* find(std::string_view key) const;
  /// A map's value for `key`, which must be there.
  const Config& at(std::string_view key) const;
  /// Adds a key to a map, or replaces its value.
  void set(std::string_view key, Config value);
  /// Removes a key from a map, if it is there.
  void erase(std::string_view key);
  /// Appends to a list.
  void push_back(Config item);

  /// Numbers compare by value, and maps in any order.
  friend bool operator==(const Config& a, const Config& b);

 private:
  void require(Kind kind) const;

  Kind kind_ = Kind::null;
  std::int64_t integer_ = 0;
  double real_ = 0.0;
  std::string string_;
  std::vector<std::string> keys_;
  std::vector<Config> items_;
};

/// A short form for messages, in the style of JSON.
std::string to_string(const Config& config);

}  // namespace cornu
