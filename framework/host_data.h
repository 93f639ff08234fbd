#pragma once

// How Tensor's constructors read containers. Not part of the API.

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include <cornu/framework/dtype.h>
#include <cornu/framework/shape.h>

namespace cornu::detail {

template <class R>
concept Container = !Text<R> && requires(const R& range) {
  typename R::value_type;
  range.begin();
  range.size();
};

template <class T>
struct Innermost {
  using Type = T;
};
template <Container R>
struct Innermost<R> : Innermost<typename R::value_type> {};

/// Containers, nested to any depth, of numbers.
template <class R>
concept NestedNumbers = Container<R> && Number<typename Innermost<R>::Type>;

/// The C++ type in which a T is held. bool becomes a byte, as vector<bool> has no `data()`.
template <Number T>
using Stored = std::conditional_t<
    std::is_floating_point_v<T>, std::conditional_t<sizeof(T) == 4, float, double>,
    std::conditional_t<
        dtype_of<T>() == DType::int32, std::int32_t,
        std::conditional_t<dtype_of<T>() == DType::int64, std::int64_t, std::uint8_t>>>;

[[noreturn]] void refuse_ragged(int axis, std::int64_t expected, std::int64_t found);

[[noreturn]] void refuse_unsigned(std::uint64_t value);

template <class R>
void measure(const R* range, Shape& shape) {
  shape.push_back(range ? static_cast<std::int64_t>(range->size()) : 0);
  if constexpr (Container<typename R::value_type>) {
    measure(shape.back() > 0 ? &*range->begin() : nullptr, shape);
  }
}

template <class R, class T>
void flatten(const R& range, const Shape& shape, int axis, std::vector<T>& values) {
  const auto size = static_cast<std::int64_t>(range.size());
  if (size != shape[axis]) refuse_ragged(axis, shape[axis], size);
  for (const auto& item : range) {
    if constexpr (Container<typename R::value_type>) {
      flatten(item, shape, axis + 1, values);
    } else {
      if constexpr (std::is_unsigned_v<typename R::value_type> && sizeof(item) == 8) {
        if (static_cast<std::uint64_t>(item) >> 63 != 0) refuse_unsigned(item);
      }
      values.push_back(static_cast<T>(item));
    }
  }
}

}  // namespace cornu::detail
