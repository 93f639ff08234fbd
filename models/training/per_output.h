#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include <cornu/models/metrics/metric.h>

namespace cornu {

namespace detail {
template <class T>
struct NamedValue {
  NamedValue(std::string output, T its_value)
      : name(std::move(output)), value(std::move(its_value)) {}

  std::string name;
  T value;
};
}  // namespace detail

/// One value, or a value for each of a model's outputs: by position, `{"mse", "mae"}`, or by name,
/// `{{"price", "mse"}, {"age", "mae"}}`.
template <class T>
class PerOutput : public std::vector<T> {
 public:
  PerOutput() = default;
  template <class U>
  requires std::convertible_to<const U&, T> PerOutput(const U& value)
      : std::vector<T>(1, T(value)) {}
  PerOutput(std::initializer_list<T> values) : std::vector<T>(values) {}
  template <std::convertible_to<T> U>
  PerOutput(const std::vector<U>& values) : std::vector<T>(values.begin(), values.end()) {}
  // A template, so that a list which could be read either way is read by position.
  template <class = void>
  PerOutput(std::initializer_list<detail::NamedValue<T>> values) {
    for (const detail::NamedValue<T>& entry : values) add(entry.name, entry.value);
  }

  /// Appends the value for the output of that name.
  void add(std::string name, T value) {
    names_.push_back(std::move(name));
    this->push_back(std::move(value));
  }
  /// One for each value, or none.
  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
};

/// The metrics of one output: `"mae"` or `{"mae", "mse"}`.
class Metrics : public std::vector<AnyMetric> {
 public:
  Metrics() = default;
  template <class... Each>
  requires(std::convertible_to<const Each&, AnyMetric>&&...) Metrics(const Each&... metrics)
      : vector{AnyMetric(metrics)...} {}
};

}  // namespace cornu
