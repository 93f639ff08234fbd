#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

namespace cornu {

/// Python's `start:stop:step`. Negative ends count from the end, and ends out of range are clipped.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

/// One entry of a subscript such as `x[{kAll, 2, Slice{.stop = 5}}]`.
struct Index {
  /// What an entry is.
  enum class Kind : std::uint8_t { position, slice, new_axis, ellipsis };

  template <std::integral T>
  constexpr Index(T at) : kind(Kind::position), position(static_cast<std::int64_t>(at)) {}
  constexpr Index(const Slice& range) : kind(Kind::slice), slice(range) {}
  constexpr explicit Index(Kind marker) : kind(marker) {}

  Kind kind;
  std::int64_t position = 0;
  Slice slice = {};
};

inline constexpr Index kAll{Index::Kind::slice};          ///< Python's `:`.
inline constexpr Index kNewAxis{Index::Kind::new_axis};   ///< Python's `None`.
inline constexpr Index kEllipsis{Index::Kind::ellipsis};  ///< Python's `...`.

}  // namespace cornu
