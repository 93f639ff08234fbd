#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include <cornu/framework/config.h>
#include <cornu/framework/shape.h>

namespace cornu {

/// An option that takes one integer or several: `-1` as well as `{1, 2}`.
class IntegerList : public std::vector<std::int64_t> {
 public:
  /// None at all, Keras's `None`.
  IntegerList() = default;
  template <std::integral T>
  IntegerList(T value) : vector(1, static_cast<std::int64_t>(value)), is_single_(true) {}
  IntegerList(std::initializer_list<Integer> values) : vector(values.begin(), values.end()) {}
  template <detail::IntegerRange R>
  IntegerList(const R& values) : vector(values.begin(), values.end()) {}

  /// Whether it was given as a bare number.
  bool is_single() const { return is_single_; }

  Config to_config() const;
  static IntegerList from_config(const Config& config);

 private:
  bool is_single_ = false;
};

}  // namespace cornu
