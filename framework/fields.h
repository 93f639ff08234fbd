#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cornu/framework/config.h>
#include <cornu/framework/dtype.h>
#include <cornu/framework/error.h>
#include <cornu/framework/shape.h>

namespace cornu {

/// How an option of type T is written to a Config and read from one. Specialise it for a type of
/// your own, or give that type `Config to_config() const` and `static T from_config(const
/// Config&)`.
template <class T>
struct ConfigCodec {
  static Config write(const T& value) { return value.to_config(); }
  static T read(const Config& config) { return T::from_config(config); }
};

/// What an object's `describe` lists its options to. The same list saves, loads and checks them.
class Fields {
 public:
  /// An option with a default, which it keeps if a loaded config lacks `key`.
  template <class T>
  void option(std::string_view key, T& value) {
    if (mode_ == Mode::write) config_.set(key, ConfigCodec<T>::write(value));
    if (const Config* found = take(key)) {
      try {
        value = ConfigCodec<T>::read(*found);
      } catch (Error& error) {
        error.add_context(key);
        throw;
      }
    }
  }
  /// An option that `clone` keeps and files do not, such as one that only makes sense on this
  /// machine.
  template <class T>
  void unsaved(std::string_view key, T& value) {
    if (mode_ != Mode::write || copying()) option(key, value);
  }
  /// An option that a loaded config must have.
  template <class T>
  void required(std::string_view key, T& value) {
    require_key(key);
    option(key, value);
  }
  /// A Keras option of which only `value` is implemented. Any other is refused; none is written.
  void fixed(std::string_view key, const Config& value = {});
  /// A key that is accepted and never written, as it cannot change a result.
  void harmless(std::string_view key) { take(key); }
  /// Unless `holds`, throws "`key` must be `rule`, but is `value`".
  void check(bool holds, std::string_view key, std::string_view rule, const Config& value) const;

  /// Whether options are being read from a config.
  bool loading() const { return mode_ == Mode::read; }

 private:
  friend class Object;
  enum class Mode : std::uint8_t { write, read, check };

  explicit Fields(Mode mode, Config config = Config::map())
      : mode_(mode), config_(std::move(config)) {}
  const Config* take(std::string_view key);
  void require_key(std::string_view key) const;
  void refuse_unknown_keys() const;

  /// True while this thread writes an object only to make it anew.
  static bool copying();

  Mode mode_;
  Config config_;
  std::vector<std::string> known_keys_;
};

namespace detail {
[[noreturn]] void refuse_integer_range(std::int64_t value);
}

/// A number or a bool. An integer that does not fit T is an error.
template <Number T>
struct ConfigCodec<T> {
  static Config write(T value) { return value; }
  static T read(const Config& config) {
    if constexpr (std::same_as<T, bool>) {
      return config.as_bool();
    } else if constexpr (std::integral<T>) {
      if (!std::in_range<T>(config.as_integer())) detail::refuse_integer_range(config.as_integer());
      return static_cast<T>(config.as_integer());
    } else {
      return static_cast<T>(config.as_double());
    }
  }
};

/// A string.
template <>
struct ConfigCodec<std::string> {
  static Config write(const std::string& value) { return value; }
  static std::string read(const Config& config) { return config.as_string(); }
};

/// An option that is kept as it was given.
template <>
struct ConfigCodec<Config> {
  static Config write(const Config& value) { return value; }
  static Config read(const Config& config) { return config; }
};

/// Keras's name for the dtype.
template <>
struct ConfigCodec<DType> {
  static Config write(DType value) { return to_string(value); }
  static DType read(const Config& config) { return parse_dtype(config.as_string()); }
};

/// `kAnySize` is null.
template <>
struct ConfigCodec<Shape> {
  static Config write(const Shape& value);
  static Shape read(const Config& config);
};

/// No value is null.
template <class T>
struct ConfigCodec<std::optional<T>> {
  static Config write(const std::optional<T>& value) {
    return value ? ConfigCodec<T>::write(*value) : Config();
  }
  static std::optional<T> read(const Config& config) {
    if (config.is_null()) return std::nullopt;
    return ConfigCodec<T>::read(config);
  }
};

/// A list.
template <class T>
struct ConfigCodec<std::vector<T>> {
  static Config write(const std::vector<T>& values) {
    Config config = Config::list();
    for (const T& value : values) config.push_back(ConfigCodec<T>::write(value));
    return config;
  }
  static std::vector<T> read(const Config& config) {
    std::vector<T> values;
    for (const Config& item : config.as_list()) values.push_back(ConfigCodec<T>::read(item));
    return values;
  }
};

}  // namespace cornu
