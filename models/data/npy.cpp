#include <cornu/models/data/npy.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/internal/utf8.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/framework/strings.h>
#include <cornu/models/data/internal/mapped_file.h>
#include <cornu/models/data/internal/npy_header.h>
#include <cornu/models/saving/internal/archive.h>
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

std::string string_in(std::string element, const NpyHeader& header) {
  std::string value;
  if (header.type.kind == 'S') {
    value = std::move(element);
  } else {
    if (header.big_endian) swap_byte_order(element, sizeof(char32_t));
    for (std::size_t at = 0; at < element.size(); at += sizeof(char32_t)) {
      char32_t code = 0;
      std::memcpy(&code, &element[at], sizeof code);
      if (!internal::is_unicode(code)) fail<FileError>("one of its strings is not Unicode.");
      internal::append_utf8(code, value);
    }
  }
  value.resize(value.find_last_not_of('\0') + 1);
  return value;
}

/// The bytes after the header, which must be as many as it says.
std::string_view values_in(std::string_view bytes, const NpyHeader& header) {
  const std::uint64_t count = internal::checked_byte_count(header.shape, 1);
  const std::uint64_t present = bytes.size() - header.length;
  std::uint64_t wanted = 0;
  if (__builtin_mul_overflow(count, header.type.size, &wanted)) wanted = UINT64_MAX;
  if (present != wanted) {
    fail<FileError>(
        "the file is {}: an array of shape {} takes {} bytes, but {} follow the header.",
        present < wanted ? "truncated" : "longer than its header says", header.shape, wanted,
        present);
  }
  return bytes.substr(header.length);
}

Tensor read_array(std::string_view bytes) {
  const NpyHeader header = internal::read_npy_header(bytes);
  const std::string_view stored = values_in(bytes, header);
  std::vector<std::int64_t> sizes(header.shape.begin(), header.shape.end());
  if (header.fortran_order) std::reverse(sizes.begin(), sizes.end());

  Tensor values;
  if (header.type.dtype == DType::string) {
    std::vector<std::string> strings;
    for (std::size_t at = 0; at < stored.size(); at += header.type.size) {
      strings.push_back(string_in(std::string(stored.substr(at, header.type.size)), header));
    }
    values = string_tensor(std::move(strings), Shape(sizes));
  } else {
    values = internal::unfilled_host_tensor(sizes, header.type.dtype);
    const std::span<char> room = internal::bytes_of(values).first(stored.size());
    std::copy(stored.begin(), stored.end(), room.begin());
    if (header.big_endian) swap_byte_order(room, header.type.size);
    convert(header.type, values);
  }
  return header.fortran_order ? internal::contiguous_on_host(transpose(values)) : values;
}

/// Storage that lasts as long as the file's mapping, and the other way round.
struct MappedStorage {
  MappedStorage(std::shared_ptr<internal::MappedFile> mapping, std::size_t offset)
      : file(std::move(mapping)), storage(internal::host_backend(), file->data() + offset) {}

  std::shared_ptr<internal::MappedFile> file;
  internal::Storage storage;
};

/// Undefined if the values cannot be used as they lie.
Tensor map_array(const std::shared_ptr<internal::MappedFile>& file) {
  const NpyHeader header = internal::read_npy_header(file->bytes());
  const std::string_view stored = values_in(file->bytes(), header);
  const auto [kind, size, dtype] = header.type;
  const bool as_it_is = kind == 'b'
                            ? stored.find_first_not_of("\0\1", 0, 2) == stored.npos
                            : kind == 'f' || (kind == 'i' && size >= 4) || dtype == DType::uint8;
  if (!as_it_is || (header.big_endian && size > 1) || header.length % size != 0) return {};
  Tensor values = internal::placeholder(header.shape, dtype);
  const auto mapped = std::make_shared<MappedStorage>(file, header.length);
  internal::impl(values).storage = {mapped, &mapped->storage};
  if (header.fortran_order) internal::impl(values).layout.strides = column_major(header.shape);
  return values;
}

using Writer = std::function<void(std::string_view)>;

void write_strings(const Tensor& tensor, const Writer& write) {
  std::vector<std::u32string> wide;
  std::size_t longest = 1;
  for (const std::string& value : to_strings(tensor)) {
    std::u32string& codes = wide.emplace_back();
    for (std::string_view rest = value; !rest.empty();) {
      const auto [code, size] = internal::first_character(rest);
      if (size == 0) fail("the string {} is not UTF-8.", internal::excerpt(value));
      codes += code;
      rest.remove_prefix(size);
    }
    longest = std::max(longest, codes.size());
  }
  write(internal::format_npy_header(DType::string, tensor.shape(), longest));
  std::u32string padded;
  for (std::u32string& codes : wide) padded += codes.append(longest - codes.size(), 0);
  write({reinterpret_cast<const char*>(padded.data()), padded.size() * sizeof(char32_t)});
}

void write_array(const Tensor& tensor, const Writer& write) {
  Tensor values = internal::contiguous_on_host(tensor);
  if (values.dtype() == DType::string) return write_strings(values, write);
  if (values.dtype() == DType::bfloat16) values = cast(values, DType::float32);
  const std::span<char> bytes = internal::bytes_of(values);
  write(internal::format_npy_header(values.dtype(), values.shape()));
  write({bytes.data(), bytes.size()});
}

}  // namespace

Tensor load_npy(const FilePath& path, const NpyOptions& options) {
  Tensor values;
  internal::while_loading(path.string(), [&] {
    const auto file = std::make_shared<internal::MappedFile>(path.string());
    if (file->kind() != internal::FileKind::npy) {
      file->refuse("a .npy array", file->kind() == internal::FileKind::zip
                                       ? "Use load_npz for a .npz, or unzip it."
                                       : "");
    }
    if (options.memory_map) values = map_array(file);
    if (values.defined()) return;
    if (options.memory_map) {
      internal::log_at(LogLevel::warning,
                       "\"{}\" is read whole and not mapped, as its values must be converted.",
                       path.string());
    }
    values = read_array(file->bytes());
  });
  return values;
}

void save_npy(const FilePath& path, const Tensor& tensor) {
  internal::while_saving(path.string(), [&] {
    internal::AtomicFile file(path.string());
    write_array(tensor, [&](std::string_view piece) { file.write(piece); });
    file.commit();
  });
}

Tensors load_npz(const FilePath& path) {
  Tensors arrays;
  internal::while_loading(path.string(), [&] {
    const internal::MappedFile file(path.string());
    if (file.kind() != internal::FileKind::zip) file.refuse("a .npz archive");
    const internal::ArchiveReader archive(file.bytes());
    std::vector<std::string> names = archive.names();
    // Shorter numbers first, so that arr_10 follows arr_9.
    const auto rank = [](const std::string& name) {
      return name.starts_with("arr_") ? std::pair(std::string("arr_"), name.size())
                                      : std::pair(name, name.size());
    };
    std::stable_sort(names.begin(), names.end(),
                     [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    for (std::string& name : names) {
      try {
        arrays.push_back(read_array(archive.read(name)));
      } catch (Error& error) {
        error.add_context(internal::excerpt(name));
        throw;
      }
      if (name.ends_with(".npy")) name.resize(name.size() - 4);
    }
    arrays.set_names(std::move(names));
  });
  return arrays;
}

void save_npz(const FilePath& path, const Tensors& tensors) {
  internal::while_saving(path.string(), [&] {
    if (tensors.empty()) fail("there must be at least one tensor, but there is none.");
    std::vector<std::string> contents(tensors.size());
    std::vector<internal::ArchiveMember> members;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      write_array(tensors[i], [&](std::string_view piece) { contents[i] += piece; });
      const std::string name =
          tensors.names().empty() ? internal::text("arr_{}", i) : tensors.names()[i];
      members.push_back({name + ".npy", contents[i]});
    }
    internal::AtomicFile file(path.string());
    internal::write_archive(members, [&](std::string_view piece) { file.write(piece); });
    file.commit();
  });
}

}  // namespace cornu
