#pragma once

// The records of the HDF5 format that describe an array, read with every bound checked.

#include <cstdint>
#include <string_view>
#include <vector>

namespace cornu::internal::hdf5 {

inline constexpr std::uint64_t kNoAddress = UINT64_MAX;

/// Throws a FileError that says that `record` is damaged, unless it is `sound`.
void require(bool sound, std::string_view record);

/// Reads one record from front to back. Going past its end is an error.
class Record {
 public:
  Record(std::string_view bytes, std::string_view kind) : rest_(bytes), kind_(kind) {}

  std::size_t left() const { return rest_.size(); }
  void require(bool sound) const { hdf5::require(sound, kind_); }

  std::string_view take(std::uint64_t count);
  /// Also passes over the padding to a multiple of 8 bytes.
  std::string_view take_padded(std::uint64_t count);
  /// Passes over text that ends in a zero.
  void skip_name(bool padded);
  /// An unsigned little-endian one.
  std::uint64_t number(std::size_t bytes);
  std::uint64_t number(std::size_t bytes, std::uint64_t least, std::uint64_t most);
  /// An overflow is an error.
  std::uint64_t product(std::uint64_t a, std::uint64_t b) const;

 private:
  std::string_view rest_;
  std::string_view kind_;
};

struct Datatype {
  std::uint64_t size = 0;
  /// For a value that lies in the global heap, the size of each of its items. Otherwise 0.
  std::uint64_t item_size = 0;
};

struct Dataspace {
  std::uint64_t rank = 0;
  std::uint64_t count = 0;
};

struct Attribute {
  Datatype type;
  std::string_view values;
};

struct Storage {
  enum class Kind : std::uint8_t { compact, contiguous, chunked, indexed_otherwise };

  Kind kind = Kind::compact;
  /// Of the values, or of the tree of chunks.
  std::uint64_t address = kNoAddress;
  /// Of the values, or of one chunk.
  std::uint64_t size = 0;
  /// A chunk's sizes, and then that of an element.
  std::vector<std::uint64_t> chunk = {};
};

Datatype read_datatype(std::string_view message);
Dataspace read_dataspace(std::string_view message);
Attribute read_attribute(std::string_view message);
Storage read_storage(std::string_view message);
/// The size of the fill value, or 0 if there is none.
std::uint64_t read_fill_size(std::string_view message, bool is_old);
/// How many filters there are.
std::uint64_t read_filters(std::string_view message);

}  // namespace cornu::internal::hdf5
