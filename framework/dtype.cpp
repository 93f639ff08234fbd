#include <cornu/framework/dtype.h>

#include <array>
#include <cmath>
#include <limits>
#include <ostream>

#include <cornu/framework/internal/message.h>

namespace cornu {

namespace {

struct Traits {
  std::string_view name;
  std::size_t size;
};

// In the order of the enum.
constexpr std::array<Traits, 9> kTraits = {{{"float32", 4},
                                            {"float64", 8},
                                            {"float16", 2},
                                            {"bfloat16", 2},
                                            {"int32", 4},
                                            {"int64", 8},
                                            {"uint8", 1},
                                            {"bool", 1},
                                            {"string", 8}}};

const Traits& traits(DType dtype) { return kTraits.at(static_cast<std::size_t>(dtype)); }

}  // namespace

std::size_t size_of(DType dtype) { return traits(dtype).size; }

bool is_integer(DType dtype) {
  return dtype == DType::int32 || dtype == DType::int64 || dtype == DType::uint8;
}

bool is_floating(DType dtype) { return dtype <= DType::bfloat16; }

DType result_type(DType a, DType b) {
  if ((a == DType::string) != (b == DType::string))
    internal::fail<DTypeError>("Strings are no numbers. Put them through a text layer first.");
  if (a == b || b == DType::bool_) return a;
  if (a == DType::bool_) return b;
  if (is_floating(a) != is_floating(b)) return is_floating(a) ? a : b;
  if (size_of(a) == size_of(b)) return DType::float32;  // Neither half type holds the other.
  return size_of(a) > size_of(b) ? a : b;
}

std::string to_string(DType dtype) { return std::string(traits(dtype).name); }

DType parse_dtype(std::string_view name) {
  std::vector<std::string> names;
  for (const Traits& candidate : kTraits) {
    if (candidate.name == name) return static_cast<DType>(names.size());
    names.emplace_back(candidate.name);
  }
  internal::fail<DTypeError>("There is no dtype \"{}\". {}", name,
                             internal::suggestion(name, names));
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

std::int64_t Scalar::as_integer() const {
  using Limits = std::numeric_limits<std::int64_t>;
  if (dtype_ != DType::float32) return integer_;
  if (std::isnan(real_)) return 0;
  if (real_ >= 0x1p63) return Limits::max();
  return real_ <= -0x1p63 ? Limits::min() : static_cast<std::int64_t>(real_);
}

}  // namespace cornu
