#include <cornu/models/data/npy.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/models/data/internal/npy_header.h>
#include <cornu/models/saving/internal/atomic_file.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/raw_tensor.h>

namespace cornu {
namespace {

using internal::fail;
using internal::NpyHeader;

void swap_byte_order(std::span<char> bytes, std::size_t element_size) {
  for (auto element = bytes.begin(); element != bytes.end(); element += element_size) {
    std::reverse(element, element + element_size);
  }
}

/// The narrow values lie at the start of `bytes`. Going backwards overwrites none before its turn.
template <class Narrow, class Wide>
void widen(std::span<char> bytes) {
  for (std::size_t index = bytes.size() / sizeof(Wide); index-- > 0;) {
    Narrow narrow;
    std::memcpy(&narrow, &bytes[index * sizeof(Narrow)], sizeof narrow);
    const Wide wide{narrow};
    std::memcpy(&bytes[index * sizeof(Wide)], &wide, sizeof wide);
  }
}

void refuse_beyond_int64(const Tensor& values) {
  const std::span all(values.data<std::int64_t>(), values.size());
  const auto found = std::find_if(all.begin(), all.end(), [](auto value) { return value < 0; });
  if (found != all.end()) {
    fail<FileError>("it holds the uint64 {}, which is beyond int64, the widest integer type.",
                    static_cast<std::uint64_t>(*found));
  }
}

/// Turns the file's values, which lie at the start of `values`, into those of its dtype.
void convert(const internal::NpyType& type, const Tensor& values) {
  const std::span<char> bytes = internal::bytes_of(values);
  const auto is = [&](char kind, std::size_t size) {
    return type.kind == kind && type.size == size;
  };
  if (is('i', 1)) widen<std::int8_t, std::int32_t>(bytes);
  if (is('i', 2)) widen<std::int16_t, std::int32_t>(bytes);
  if (is('u', 2)) widen<std::uint16_t, std::int32_t>(bytes);
  if (is('u', 4)) widen<std::uint32_t, std::int64_t>(bytes);
  if (is('u', 8)) refuse_beyond_int64(values);
  if (is('b', 1)) {
    for (char& byte : bytes) byte = byte != 0;
  }
}

Tensor read_values(const internal::InputFile& file, const NpyHeader& header) {
  const std::uint64_t wanted = internal::checked_byte_count(header.shape, header.type.size);
  const std::uint64_t present = file.size() - header.length;
  if (present != wanted) {
    fail<FileError>(
        "the file is {}: an array of shape {} takes {} bytes, but {} follow the header.",
        present < wanted ? "truncated" : "longer than its header says", header.shape, wanted,
        present);
  }
  std::vector<std::int64_t> sizes(header.shape.begin(), header.shape.end());
  if (header.fortran_order) std::reverse(sizes.begin(), sizes.end());

  const Tensor values = internal::unfilled_host_tensor(sizes, header.type.dtype);
  const std::span<char> stored = internal::bytes_of(values).first(wanted);
  file.read(header.length, stored.data(), stored.size());
  if (header.big_endian) swap_byte_order(stored, header.type.size);
  convert(header.type, values);
  return header.fortran_order ? internal::contiguous_on_host(transpose(values)) : values;
}

}  // namespace

Tensor load_npy(const FilePath& path) {
  Tensor values;
  internal::while_loading(path.string(), [&] {
    const internal::InputFile file(path.string());
    values = read_values(file, internal::read_npy_header(file));
  });
  return values;
}

void save_npy(const FilePath& path, const Tensor& tensor) {
  internal::while_saving(path.string(), [&] {
    Tensor values = internal::contiguous_on_host(tensor);
    if (values.dtype() == DType::bfloat16) values = cast(values, DType::float32);
    const std::span<char> bytes = internal::bytes_of(values);
    internal::AtomicFile file(path.string());
    file.write(internal::format_npy_header(values.dtype(), values.shape()));
    file.write({bytes.data(), bytes.size()});
    file.commit();
  });
}

}  // namespace cornu
