#include <cornu/models/data/internal/npy_header.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu::internal {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::uint32_t kLongestHeader = 1 << 20;

// The first entry with a dtype is the one that it is written as.
constexpr NpyType kTypes[] = {
    {'f', 4, DType::float32}, {'f', 8, DType::float64}, {'f', 2, DType::float16},
    {'i', 4, DType::int32},   {'i', 8, DType::int64},   {'u', 1, DType::uint8},
    {'b', 1, DType::bool_},   {'i', 1, DType::int32},   {'i', 2, DType::int32},
    {'u', 2, DType::int32},   {'u', 4, DType::int64},   {'u', 8, DType::int64}};

[[noreturn]] void refuse_type(std::string_view contents) {
  fail<FileError>(
      "it holds {}, and only strings, bools, and integers and floats of up to 64 bits can be read. "
      "Convert it in NumPy, as with astype(\"float32\") or astype(str).",
      contents);
}

void parse_type(std::string_view description, NpyHeader& header) {
  std::string_view code = description;
  header.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  for (const NpyType& type : kTypes) {
    if (code != text("{}{}", type.kind, type.size)) continue;
    header.type = type;
    return;
  }
  if (std::uint32_t length = 0;
      code.find_first_of("US") == 0 &&
      std::from_chars(code.begin() + 1, code.end(), length).ptr == code.end() && length > 0) {
    header.type = {code[0], std::size_t{length} * (code[0] == 'U' ? 4 : 1), DType::string};
    return;
  }
  constexpr std::pair<std::string_view, std::string_view> kRefused[] = {
      {"O", "pickled Python objects"},
      {"c", "complex numbers"},
      {"Mm", "dates or durations"},
      {"V", "raw bytes"}};
  std::string_view contents = "values of an unknown type";
  for (const auto& [kinds, name] : kRefused) {
    if (code.find_first_of(kinds) == 0) contents = name;
  }
  refuse_type(text("{} ({})", contents, excerpt(description)));
}

/// Reads the Python literal {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class DictionaryParser {
 public:
  explicit DictionaryParser(std::string_view literal) : rest_(literal) {}

  NpyHeader parse() {
    NpyHeader header;
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    expect("{");
    items_until("}", [&] {
      const std::string_view key = quoted();
      if (std::erase(missing, key) == 0) {
        fail<FileError>("its .npy header has an unknown or repeated key, {}.", excerpt(key));
      }
      expect(":");
      if (key == "descr") {
        if (accept("[")) refuse_type("a structured array");
        parse_type(quoted(), header);
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
      } else {
        header.shape = shape();
      }
    });
    skip_spaces();
    if (!rest_.empty()) refuse("its end");
    if (!missing.empty()) fail<FileError>("its .npy header lacks '{}'.", missing.front());
    return header;
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    fail<FileError>("its .npy header is damaged: expected {}, but found {}.", wanted,
                    excerpt(rest_.substr(0, 20)));
  }
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }
  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) refuse(token);
  }
  template <class ReadItem>
  void items_until(std::string_view closer, const ReadItem& read_item) {
    while (!accept(closer)) {
      read_item();
      if (!accept(",")) return expect(closer);
    }
  }
  std::string_view quoted() {
    const char* quote = accept("\"") ? "\"" : "'";
    if (*quote == '\'') expect(quote);
    const std::string_view value = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(value.size());
    expect(quote);
    return value;
  }
  Shape shape() {
    Shape sizes;
    expect("(");
    items_until(")", [&] {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) refuse("a size");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2's long integers.
      if (sizes.rank() == Shape::kMaxRank) {
        fail<FileError>("its array has more than the {} axes a tensor may have.", Shape::kMaxRank);
      }
      sizes.push_back(size);
    });
    return sizes;
  }

  std::string_view rest_;
};

}  // namespace

NpyHeader read_npy_header(std::string_view bytes) {
  const auto part = [&](std::size_t offset, std::size_t count) {
    if (offset + count > bytes.size()) {
      fail<FileError>("the file is truncated: it has {} bytes, and needs {}.", bytes.size(),
                      offset + count);
    }
    return bytes.substr(offset, count);
  };
  if (!bytes.starts_with(kMagic)) fail<FileError>("it is not a .npy array.");
  std::uint8_t version[2] = {};
  std::memcpy(version, part(kMagic.size(), sizeof version).data(), sizeof version);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    fail<FileError>("its .npy version is {}.{}, and only 1.0, 2.0 and 3.0 are known.", version[0],
                    version[1]);
  }
  const std::size_t length_at = kMagic.size() + sizeof version;
  const std::size_t length_size = version[0] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, part(length_at, length_size).data(), length_size);
  if (length > kLongestHeader) fail<FileError>("its .npy header claims to be {} bytes.", length);

  NpyHeader header = DictionaryParser(part(length_at + length_size, length)).parse();
  header.length = length_at + length_size + length;
  return header;
}

std::string format_npy_header(DType dtype, const Shape& shape, std::size_t characters) {
  const NpyType strings{'U', characters, DType::string};
  const NpyType* type = std::find_if(std::begin(kTypes), std::end(kTypes),
                                     [&](const NpyType& entry) { return entry.dtype == dtype; });
  if (dtype == DType::string) type = &strings;
  if (type == std::end(kTypes)) fail<DTypeError>("a .npy file cannot hold {}.", dtype);
  std::vector<std::string> sizes;
  for (const std::int64_t size : shape) sizes.push_back(std::to_string(size));
  std::string literal = text("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                             size_of(dtype) == 1 ? '|' : '<', type->kind, type->size, join(sizes),
                             shape.rank() == 1 ? "," : "");

  constexpr std::size_t kAlignment = 64, kPrefixSize = kMagic.size() + 4;
  literal.append(kAlignment - 1 - (kPrefixSize + literal.size()) % kAlignment, ' ');
  literal += '\n';
  std::string header(kMagic);
  header +=
      {1, 0, static_cast<char>(literal.size() % 256), static_cast<char>(literal.size() / 256)};
  return header + literal;
}

}  // namespace cornu::internal
