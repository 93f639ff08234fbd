#pragma once

#include <cstdint>
#include <type_traits>

#include <cornu/backends/common/convert.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal::cuda {

// A kernel either knows its stored type, or is compiled for a computed type alone and looks at the
// dtype as it runs. All threads then take the same branch, and there are far fewer kernels.

/// The type in which a floating stored type is computed.
template <class Stored>
using Real = std::conditional_t<kIsHalf<Stored>, float, Stored>;

/// Calls `function` with a zero of the type that a floating `dtype` is stored as.
template <class Function>
auto with_floating_type(DType dtype, const Function& function) {
  if (dtype == DType::float16) return function(Float16{});
  if (dtype == DType::bfloat16) return function(BFloat16{});
  return dtype == DType::float64 ? function(double{}) : function(float{});
}

/// The same, with the `Real` of that type.
template <class Function>
auto with_real_type(DType dtype, const Function& function) {
  return dtype == DType::float64 ? function(double{}) : function(float{});
}

/// The same for any dtype. Integers are computed in 64 bits, and wrap around when stored.
template <class Function>
auto with_computed_type(DType dtype, const Function& function) {
  return is_floating(dtype) ? with_real_type(dtype, function) : function(std::int64_t{});
}

/// The same, with a type that holds every value of `dtype`: double or int64.
template <class Function>
auto with_widest_type(DType dtype, const Function& function) {
  return is_floating(dtype) ? function(double{}) : function(std::int64_t{});
}

/// Device memory whose dtype is known at run time.
struct Elements {
  void* data = nullptr;
  DType dtype = DType::float32;

  Elements() = default;
  Elements(void* first, DType type) : data(first), dtype(type) {}
  Elements(const View& view) : data(view.data), dtype(view.dtype) {}

  CORNU_PORTABLE bool present() const { return data != nullptr; }
  template <class Stored>
  CORNU_PORTABLE Stored& at(std::int64_t i) const {
    return static_cast<Stored*>(data)[i];
  }

  /// T is int64 for integers and bool; for the rest it is double, or float unless that narrows.
  template <class T>
  CORNU_PORTABLE T load(std::int64_t i) const {
    if constexpr (std::is_integral_v<T>) {
      if (dtype == DType::int32) return at<std::int32_t>(i);
      if (dtype == DType::int64) return at<std::int64_t>(i);
      return dtype == DType::uint8 ? at<std::uint8_t>(i) : convert<T>(at<Bool>(i));
    } else {
      if (dtype == DType::float32) return at<float>(i);
      if constexpr (std::is_same_v<T, double>) {
        if (dtype == DType::float64) return at<double>(i);
      }
      return dtype == DType::float16 ? to_float(at<Float16>(i)) : to_float(at<BFloat16>(i));
    }
  }

  /// Stores an integer in an integer dtype or bool, or a real in a floating one.
  template <class T>
  CORNU_PORTABLE void store(std::int64_t i, T value) const {
    if constexpr (std::is_integral_v<T>) {
      store_as_integer(i, value);
    } else {
      store_as_real(i, value);
    }
  }

  template <class T>
  CORNU_PORTABLE void store_as_real(std::int64_t i, T value) const {
    if (dtype == DType::float32) return put<float>(i, value);
    if (dtype == DType::float64) return put<double>(i, value);
    return dtype == DType::float16 ? put<Float16>(i, value) : put<BFloat16>(i, value);
  }

  template <class T>
  CORNU_PORTABLE void store_as_integer(std::int64_t i, T value) const {
    if (dtype == DType::int32) return put<std::int32_t>(i, value);
    if (dtype == DType::int64) return put<std::int64_t>(i, value);
    return dtype == DType::uint8 ? put<std::uint8_t>(i, value) : put<Bool>(i, value);
  }

  template <class Stored, class T>
  CORNU_PORTABLE void put(std::int64_t i, T value) const {
    at<Stored>(i) = convert<Stored>(value);
  }
};

CORNU_PORTABLE std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

struct Division {
  std::int64_t quotient, rest;
};

/// For a >= 0 and b > 0. A GPU divides much faster in 32 bits.
CORNU_PORTABLE Division divide(std::int64_t a, std::int64_t b) {
  const std::int64_t quotient =
      (a | b) >> 32 == 0 ? static_cast<std::uint32_t>(a) / static_cast<std::uint32_t>(b) : a / b;
  return {quotient, a - quotient * b};
}

}  // namespace cornu::internal::cuda
