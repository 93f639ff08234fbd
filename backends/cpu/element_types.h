#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <cornu/backends/common/convert.h>
#include <cornu/framework/dtype.h>

namespace cornu::internal::cpu {

// Each `with_..._type` function calls `function` with a zero of the type that it picks.

/// The type that `dtype` is stored as.
template <class Function>
auto with_stored_type(DType dtype, const Function& function) {
  if (dtype == DType::float32) return function(float{});
  if (dtype == DType::float64) return function(double{});
  if (dtype == DType::float16) return function(Float16{});
  if (dtype == DType::bfloat16) return function(BFloat16{});
  if (dtype == DType::int32) return function(std::int32_t{});
  if (dtype == DType::int64) return function(std::int64_t{});
  if (dtype == DType::uint8) return function(std::uint8_t{});
  return function(Bool{});
}

/// The dtype that arithmetic on `dtype` is done in: float32, float64, int32 or int64.
constexpr DType computed_as(DType dtype) {
  if (dtype == DType::float16 || dtype == DType::bfloat16) return DType::float32;
  return dtype == DType::uint8 || dtype == DType::bool_ ? DType::int32 : dtype;
}

/// double for float64, and float for the other floating dtypes.
template <class Function>
auto with_real_type(DType dtype, const Function& function) {
  if (dtype == DType::float64) return function(double{});
  return function(float{});
}

/// The type of `computed_as(dtype)`.
template <class Function>
auto with_computed_type(DType dtype, const Function& function) {
  if (computed_as(dtype) == DType::int32) return function(std::int32_t{});
  if (dtype == DType::int64) return function(std::int64_t{});
  return with_real_type(dtype, function);
}

/// The unsigned integer of `bytes` bytes, for moving elements without looking at them.
template <class Function>
auto with_word_type(std::size_t bytes, const Function& function) {
  if (bytes == 4) return function(std::uint32_t{});
  if (bytes == 8) return function(std::uint64_t{});
  if (bytes == 2) return function(std::uint16_t{});
  return function(std::uint8_t{});
}

/// Calls `function` with `kind` as a `std::integral_constant`. `kLast` is the last enumerator.
template <auto kLast, class Kind, class Function>
auto with_kind(Kind kind, const Function& function) {
  if constexpr (kLast != Kind{}) {
    constexpr auto kPrevious = static_cast<Kind>(static_cast<int>(kLast) - 1);
    if (kind < kLast) return with_kind<kPrevious>(kind, function);
  }
  return function(std::integral_constant<Kind, kLast>());
}

}  // namespace cornu::internal::cpu
