#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <cornu/framework/dtype.h>
#include <cornu/framework/shape.h>
#include <cornu/models/saving/internal/input_file.h>

namespace cornu::internal {

/// A NumPy type that can be read.
struct NpyType {
  char kind;  ///< 'f', 'i', 'u' or 'b'.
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

NpyHeader read_npy_header(const InputFile& file);
/// All that comes before the values of a row-major array. NumPy has no bfloat16.
std::string format_npy_header(DType dtype, const Shape& shape);

}  // namespace cornu::internal
