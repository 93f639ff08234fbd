#include <cornu/models/saving/internal/hdf5_records.h>

#include <bit>

#include <cornu/framework/internal/message.h>

namespace cornu::internal::hdf5 {
namespace {

constexpr std::uint64_t kMostAxes = 32;
constexpr int kDeepestType = 16;

enum class TypeClass : std::uint8_t {
  integer,
  real,
  time,
  string,
  bits,
  opaque,
  compound,
  reference,
  enumeration,
  variable,
  array,
};

Datatype take_type(Record& record, int depth);

void take_members(Record& record, std::uint64_t version, std::uint64_t count, std::uint64_t size,
                  int depth) {
  record.require(count > 0);
  for (std::uint64_t member = 0; member < count; ++member) {
    record.skip_name(version < 3);
    const std::uint64_t offset = record.number(version < 3 ? 4 : (std::bit_width(size) + 7) / 8);
    if (version == 1) {
      record.number(1, 0, 0);  // Only HDF5 1.2 gave members axes.
      record.take(27);
    }
    record.require(offset + take_type(record, depth).size <= size);
  }
}

void take_array(Record& record, std::uint64_t version, std::uint64_t size, int depth) {
  const std::uint64_t rank = record.number(1, 1, kMostAxes);
  if (version < 3) record.take(3);
  std::uint64_t count = 1;
  for (std::uint64_t axis = 0; axis < rank; ++axis) count = record.product(count, record.number(4));
  if (version < 3) record.take(4 * rank);
  record.require(record.product(count, take_type(record, depth).size) == size);
}

Datatype take_type(Record& record, int depth) {
  const std::uint64_t first = record.number(1), flags = record.number(3);
  const std::uint64_t version = first >> 4, members = flags & 0xFFFF;
  Datatype type{record.number(4, 1, UINT32_MAX)};
  record.require(version >= 1 && version <= 4 && ++depth <= kDeepestType);
  const auto take_span = [&](std::size_t width) {
    const std::uint64_t start = record.number(width);
    record.require(start + record.number(width, 1, UINT16_MAX) <= 8 * type.size);
  };
  switch (static_cast<TypeClass>(first & 0xF)) {
    case TypeClass::integer:
    case TypeClass::bits:
      take_span(2);
      break;
    case TypeClass::real:
      take_span(2);
      take_span(1);  // The exponent.
      take_span(1);  // The mantissa.
      record.take(4);
      break;
    case TypeClass::string:
    case TypeClass::reference:
      break;
    case TypeClass::opaque:
      record.require(flags % 8 == 0);
      record.take(flags & 0xFF);
      break;
    case TypeClass::compound:
      take_members(record, version, members, type.size, depth);
      break;
    case TypeClass::enumeration:
      record.require(members > 0 && take_type(record, depth).size == type.size);
      for (std::uint64_t member = 0; member < members; ++member) record.skip_name(version < 3);
      record.take(members * type.size);
      break;
    case TypeClass::variable:
      type.item_size = take_type(record, depth).size;
      // A sequence, or a string of bytes. Each value is a length and a place in the heap.
      record.require(type.size == 16 && (flags & 0xF) <= (type.item_size == 1 ? 1U : 0U));
      break;
    case TypeClass::array:
      take_array(record, version, type.size, depth);
      break;
    default:
      record.require(false);
  }
  return type;
}

}  // namespace

void require(bool sound, std::string_view record) {
  if (!sound) fail<FileError>("the HDF5 data is truncated or damaged, in {}.", record);
}

std::string_view Record::take(std::uint64_t count) {
  require(count <= rest_.size());
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::string_view Record::take_padded(std::uint64_t count) {
  const std::string_view taken = take(count);
  take(-count % 8);
  return taken;
}

void Record::skip_name(bool padded) {
  const std::size_t length = rest_.find('\0');
  require(length != std::string_view::npos);
  padded ? take_padded(length + 1) : take(length + 1);
}

std::uint64_t Record::number(std::size_t bytes) {
  const std::string_view digits = take(bytes);
  std::uint64_t value = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit)
    value = value << 8 | static_cast<unsigned char>(*digit);
  return value;
}

std::uint64_t Record::number(std::size_t bytes, std::uint64_t least, std::uint64_t most) {
  const std::uint64_t value = number(bytes);
  require(value >= least && value <= most);
  return value;
}

std::uint64_t Record::product(std::uint64_t a, std::uint64_t b) const {
  std::int64_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result));
  return result;
}

Datatype read_datatype(std::string_view message) {
  Record record(message, "a type");
  return take_type(record, 0);
}

Dataspace read_dataspace(std::string_view message) {
  Record record(message, "a shape");
  const std::uint64_t version = record.number(1, 1, 2);
  Dataspace space{record.number(1, 0, kMostAxes), 1};
  const bool has_maxima = record.number(1, 0, 1) != 0;
  if (version == 1) {
    record.take(5);
  } else {
    // A scalar, an array, or nothing.
    const std::uint64_t kind = record.number(1, 0, 2);
    record.require((kind == 1) == (space.rank > 0));
    if (kind == 2) space.count = 0;
  }
  Record sizes(record.take(8 * space.rank), "a shape");
  for (std::uint64_t axis = 0; axis < space.rank; ++axis) {
    const std::uint64_t most = has_maxima ? record.number(8) : UINT64_MAX;
    space.count = record.product(space.count, sizes.number(8, 0, most));
  }
  return space;
}

Attribute read_attribute(std::string_view message) {
  Record record(message, "an attribute");
  const std::uint64_t version = record.number(1, 1, 3);
  record.number(1, 0, 0);  // Its type and shape are its own.
  const std::uint64_t name_size = record.number(2, 2, UINT16_MAX);
  const std::uint64_t type_size = record.number(2), space_size = record.number(2);
  if (version == 3) record.take(1);
  const auto part = [&](std::uint64_t size) {
    return version == 1 ? record.take_padded(size) : record.take(size);
  };
  record.require(part(name_size).find('\0') == name_size - 1);
  const Datatype type = read_datatype(part(type_size));
  const Dataspace space = read_dataspace(part(space_size));
  return {type, record.take(record.product(space.count, type.size))};
}

Storage read_storage(std::string_view message) {
  Record record(message, "the layout of a data set");
  const std::uint64_t version = record.number(1, 3, 4);
  const std::uint64_t kind = record.number(1, 0, 3);
  if (kind == 3)
    fail<FileError>("the HDF5 data has a virtual data set, which lies in other files.");
  Storage storage{static_cast<Storage::Kind>(kind)};
  if (storage.kind == Storage::Kind::compact) {
    storage.size = record.take(record.number(2)).size();
    return storage;
  }
  if (storage.kind == Storage::Kind::contiguous) {
    storage.address = record.number(8);
    storage.size = record.number(8);
    return storage;
  }
  if (version == 4) {
    storage.kind = Storage::Kind::indexed_otherwise;
    record.take(1);
  }
  storage.chunk.resize(record.number(1, 2, kMostAxes + 1));
  if (version == 3) storage.address = record.number(8);
  const std::size_t width = version == 3 ? 4 : record.number(1, 1, 8);
  storage.size = 1;
  for (std::uint64_t& size : storage.chunk) {
    size = record.number(width, 1, UINT32_MAX);
    storage.size = record.product(storage.size, size);
  }
  record.require(storage.size <= UINT32_MAX);
  return storage;
}

std::uint64_t read_fill_size(std::string_view message, bool is_old) {
  Record record(message, "a fill value");
  if (!is_old) {
    const bool has_flags = record.number(1, 1, 3) == 3;
    if (!has_flags) record.take(2);
    if ((record.number(1) & (has_flags ? 0x20 : 0xFF)) == 0) return 0;
  }
  return record.take(record.number(4)).size();
}

std::uint64_t read_filters(std::string_view message) {
  Record record(message, "a list of filters");
  const bool padded = record.number(1, 1, 2) == 1;
  const std::uint64_t count = record.number(1, 1, 32);
  if (padded) record.take(6);
  for (std::uint64_t filter = 0; filter < count; ++filter) {
    const bool has_name = record.number(2) >= 256 || padded;
    const std::uint64_t name_size = has_name ? record.number(2) : 0;
    record.take(2);
    const std::uint64_t values = record.number(2);
    record.require(!padded || name_size % 8 == 0);
    if (name_size > 0) record.require(record.take(name_size).find('\0') != std::string_view::npos);
    padded ? record.take_padded(4 * values) : record.take(4 * values);
  }
  return count;
}

}  // namespace cornu::internal::hdf5
