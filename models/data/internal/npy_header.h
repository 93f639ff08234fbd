#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <cornu/framework/dtype.h>
#include <cornu/framework/shape.h>

namespace cornu::internal {

/// A NumPy type that can be read.
struct NpyType {
  char kind;  ///< 'f', 'i', 'u' or 'b'; or for strings 'U' (UTF-32) or 'S' (bytes).
  std::size_t size;
  DType dtype;  ///< What it is read as.
};

struct NpyHeader {
  NpyType type = {};
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  /// Where the values begin.
  std::uint64_t length = 0;
};

NpyHeader read_npy_header(std::string_view bytes);
/// All that comes before the values of a row-major array. NumPy has no bfloat16.
/// Strings have room for that many `characters` each.
std::string format_npy_header(DType dtype, const Shape& shape, std::size_t characters = 0);

}  // namespace cornu::internal
