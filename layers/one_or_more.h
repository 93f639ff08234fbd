#pragma once

#include <initializer_list>
#include <vector>

#include <cornu/framework/fields.h>

namespace cornu {

namespace detail {
/// The items of a list, a tuple or an array. Null has none, and a number is the only one.
Config listed_numbers(const Config& config);
}  // namespace detail

/// An option that takes a number or a list of them. An empty one is Keras's None.
template <class T>
struct OneOrMore : std::vector<T> {
  OneOrMore() = default;
  OneOrMore(T value) : std::vector<T>{value} {}
  OneOrMore(std::initializer_list<T> values) : std::vector<T>(values) {}
  OneOrMore(const std::vector<T>& values) : std::vector<T>(values) {}

  Config to_config() const {
    if (this->empty()) return {};
    return this->size() == 1 ? Config(this->front()) : ConfigCodec<std::vector<T>>::write(*this);
  }
  static OneOrMore from_config(const Config& config) {
    return ConfigCodec<std::vector<T>>::read(detail::listed_numbers(config));
  }
};

}  // namespace cornu
