#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <type_traits>

namespace cornu {

/// The type of a tensor's elements. A tensor of strings is for text layers, and takes no
/// arithmetic.
enum class DType : std::uint8_t {
  float32,
  float64,
  float16,
  bfloat16,
  int32,
  int64,
  uint8,
  bool_,
  string
};

/// Bytes per element.
std::size_t size_of(DType dtype);
/// True for float32, float64, float16 and bfloat16.
bool is_floating(DType dtype);
/// True for int32, int64 and uint8.
bool is_integer(DType dtype);
/// The type that arithmetic on the two gives, by Keras's rules.
DType result_type(DType a, DType b);

/// Keras's name: "float32", "bool"...
std::string to_string(DType dtype);
/// The dtype of that name. An unknown one is a DTypeError.
DType parse_dtype(std::string_view name);
/// Writes Keras's name.
std::ostream& operator<<(std::ostream& stream, DType dtype);

/// Any built-in number type, or bool.
template <class T>
concept Number = std::is_arithmetic_v<T>;

/// The dtype that values of type T are stored as.
template <Number T>
constexpr DType dtype_of() {
  if (std::same_as<std::remove_cv_t<T>, bool>) return DType::bool_;
  if (std::floating_point<T>) return sizeof(T) == 4 ? DType::float32 : DType::float64;
  if (std::is_unsigned_v<T> && sizeof(T) == 1) return DType::uint8;
  return sizeof(T) < 4 || (sizeof(T) == 4 && std::is_signed_v<T>) ? DType::int32 : DType::int64;
}

/// A number type whose memory a tensor can hold as it is.
template <class T>
concept Element = Number<T> &&
    (std::floating_point<T> ? sizeof(T) <= 8
                            : (std::is_signed_v<T> ? sizeof(T) >= 4 : sizeof(T) == 1));

/// A number that keeps its kind, and all 64 bits of an integer.
class Scalar {
 public:
  template <Number T>
  constexpr Scalar(T value) : real_(static_cast<double>(value)) {
    if constexpr (std::integral<T>) {
      integer_ = static_cast<std::int64_t>(value);
      dtype_ = std::same_as<T, bool> ? DType::bool_ : DType::int32;
    }
  }

  /// What Keras makes of such a number on its own: float32, int32 or bool.
  constexpr DType default_dtype() const { return dtype_; }
  constexpr double as_double() const { return real_; }
  /// Truncates a real number, and saturates.
  std::int64_t as_integer() const;

 private:
  double real_;
  std::int64_t integer_ = 0;
  DType dtype_ = DType::float32;
};

}  // namespace cornu
