#pragma once

#include <concepts>
#include <initializer_list>

#include <cornu/framework/config.h>
#include <cornu/framework/shape.h>

namespace cornu {

/// One number for all the spatial axes, or a list with one for each: `3`, `{3, 5}`.
class Extents {
 public:
  /// None at all, Keras's `None`.
  Extents() = default;
  template <std::integral T>
  Extents(T size) : list_{size} {}
  Extents(std::initializer_list<Integer> sizes) : list_(sizes) {}
  template <IntegerRange R>
  Extents(const R& sizes) : list_(sizes) {}

  bool has_value() const { return list_.rank() > 0; }
  /// The numbers as they were given.
  const Shape& list() const { return list_; }

  Config to_config() const;
  static Extents from_config(const Config& config);

 private:
  Shape list_;
};

}  // namespace cornu
