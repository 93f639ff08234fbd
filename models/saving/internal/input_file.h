#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <cornu/models/saving/internal/descriptor.h>

namespace cornu::internal {

enum class FileKind : std::uint8_t { zip, hdf5, npy, other };

/// Judged by a file's first bytes.
FileKind kind_of_file(std::string_view start);
/// What those bytes suggest, for a message: "a NumPy .npy array".
std::string appearance_of_file(std::string_view start, std::uint64_t size);

/// A regular file that is not empty, open for reading. Errors leave its name to the caller.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  std::uint64_t size() const { return size_; }
  /// Enough of it to tell its kind.
  const std::string& start() const { return start_; }
  FileKind kind() const { return kind_of_file(start_); }
  std::string appearance() const { return appearance_of_file(start_, size_); }

  /// Bytes that lie beyond the end are an error.
  void read(std::uint64_t offset, void* destination, std::size_t count) const;
  std::string read(std::uint64_t offset, std::size_t count) const;

 private:
  void require_bytes(std::uint64_t offset, std::size_t count) const;

  Descriptor file_;
  std::uint64_t size_ = 0;
  std::string start_;
};

}  // namespace cornu::internal
