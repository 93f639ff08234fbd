#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <cornu/backends/common/convert.h>
#include <cornu/tests/standin/library/machine.h>

namespace cornu::standin {

enum class Real : std::uint8_t { float32, float64, float16, bfloat16 };

inline std::size_t size_of(Real type) {
  return type == Real::float64 ? 8 : (type == Real::float32 ? 4 : 2);
}

/// An array of any floating type, read and written as doubles.
struct Reals {
  Reals() = default;
  Reals(const void* first, Real kind) : data(const_cast<void*>(first)), type(kind) {}

  double get(std::int64_t i) const {
    if (type == Real::float32) return static_cast<const float*>(data)[i];
    if (type == Real::float64) return static_cast<const double*>(data)[i];
    if (type == Real::float16)
      return internal::to_float(static_cast<const internal::Float16*>(data)[i]);
    return internal::to_float(static_cast<const internal::BFloat16*>(data)[i]);
  }
  void set(std::int64_t i, double value) const {
    const auto narrow = static_cast<float>(value);
    if (type == Real::float32) static_cast<float*>(data)[i] = narrow;
    if (type == Real::float64) static_cast<double*>(data)[i] = value;
    if (type == Real::float16)
      static_cast<internal::Float16*>(data)[i] = internal::to_float16(narrow);
    if (type == Real::bfloat16)
      static_cast<internal::BFloat16*>(data)[i] = internal::to_bfloat16(narrow);
  }
  /// The first `count` must be device memory.
  void require_on_device(std::int64_t count, const char* name) const {
    require(reinterpret_cast<std::uintptr_t>(data) % size_of(type) == 0,
            "a pointer is not aligned to its elements");
    Machine::get().require_device_range(data, count * size_of(type), name);
  }

  void* data = nullptr;
  Real type = Real::float32;
};

/// Keeps 10 bits of the fraction.
inline double as_tf32(double value) {
  auto narrow = static_cast<float>(value);
  std::uint32_t bits = 0;
  std::memcpy(&bits, &narrow, sizeof(bits));
  bits &= ~std::uint32_t{0x1fff};
  std::memcpy(&narrow, &bits, sizeof(bits));
  return narrow;
}

}  // namespace cornu::standin
