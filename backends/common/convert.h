#pragma once

#include <cstdint>
#include <type_traits>

#include <cornu/backends/common/portable.h>

namespace cornu::internal {

// Conversions between element types. They select and never branch, so that loops over them
// vectorise.

enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};
enum class Bool : std::uint8_t {};

template <class T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

CORNU_PORTABLE float to_float(BFloat16 x) {
  return from_bits<float>(static_cast<std::uint32_t>(x) << 16);
}

CORNU_PORTABLE float to_float(Float16 x) {
  const auto bits = static_cast<std::int32_t>(x);
  const std::int32_t size = bits & 0x7fff;
  const std::int32_t wide = (size << 13) + (size >= 0x7c00 ? 224 << 23 : 112 << 23);
  const auto subnormal = from_bits<std::int32_t>(static_cast<float>(size) * 0x1p-24F);
  return from_bits<float>((size < 0x400 ? subnormal : wide) | (bits & 0x8000) << 16);
}

/// Rounds to the nearest, and halves to even.
CORNU_PORTABLE BFloat16 to_bfloat16(float x) {
  const auto bits = from_bits<std::uint32_t>(x);
  const std::uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
  return static_cast<BFloat16>((x != x ? bits | 0x400000 : rounded) >> 16);
}

/// Rounds to the nearest, and halves to even.
CORNU_PORTABLE Float16 to_float16(float x) {
  const auto bits = from_bits<std::uint32_t>(x);
  const std::uint32_t size = bits & 0x7fffffff;
  const std::uint32_t normal = (size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13;
  // The last place of 0.5F is worth 2^-24, as that of a subnormal float16 is.
  const std::uint32_t subnormal = from_bits<std::uint32_t>(from_bits<float>(size) + 0.5F) & 0x7ff;
  const std::uint32_t finite = size < 113 << 23 ? subnormal : normal;
  const std::uint32_t beyond = size > 0x7f800000 ? 0x7e00 : 0x7c00;
  return static_cast<Float16>((size < 143 << 23 ? finite : beyond) | (bits >> 16 & 0x8000));
}

/// An inexact result has its last bit set, so that rounding it to a half type rounds only once.
template <class From>
CORNU_PORTABLE float round_to_odd(From x) {
  if constexpr (std::is_same_v<From, float> || sizeof(From) == 1) {
    return static_cast<float>(x);
  } else if constexpr (std::is_same_v<From, std::int64_t>) {
    const bool too_long = (x >> 53) != 0 && (x >> 53) != -1 && (x & 0x7ff) != 0;
    return round_to_odd(static_cast<double>(too_long ? (x & ~From{0x7ff}) | 0x800 : x));
  } else {
    const double exact = x;
    const auto nearest = static_cast<float>(exact);
    const bool too_far = exact < 0 ? nearest < exact : nearest > exact;
    return from_bits<float>((from_bits<std::uint32_t>(nearest) - (too_far ? 1 : 0)) |
                            (nearest != exact ? 1 : 0));
  }
}

/// Truncates and saturates; NaN gives 0.
template <class To, class From>
CORNU_PORTABLE To saturate(From x) {
  constexpr int kBits = 8 * sizeof(To) - (std::is_signed_v<To> ? 1 : 0);
  constexpr auto kHighest = static_cast<To>((std::uint64_t{1} << kBits) - 1);
  constexpr auto kEnd = static_cast<From>(std::uint64_t{1} << kBits);
  constexpr From kLowest = std::is_signed_v<To> ? -kEnd : 0;
  const From below_end = x < kEnd ? x : 0;
  const auto inside = static_cast<To>(below_end < kLowest ? kLowest : below_end);
  return x >= kEnd ? kHighest : inside;
}

/// What `cast` does to one element. Integers wrap around; to Bool, anything but 0 is true.
template <class To, class From>
CORNU_PORTABLE To convert(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (kIsHalf<From>) {
    return convert<To>(to_float(x));
  } else if constexpr (std::is_same_v<From, Bool>) {
    return convert<To>(static_cast<std::uint8_t>(x));
  } else if constexpr (std::is_same_v<To, Bool>) {
    return static_cast<Bool>(x != 0);
  } else if constexpr (std::is_same_v<To, Float16>) {
    return to_float16(round_to_odd(x));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(round_to_odd(x));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return saturate<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace cornu::internal
