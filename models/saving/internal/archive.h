#pragma once

// ZIP archives in memory. Nothing is ever extracted: members are read by name.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/models/saving/internal/file_limits.h>

struct zip;

namespace cornu::internal {

struct DiscardArchive {
  void operator()(zip* archive) const;
};

class ArchiveReader {
 public:
  /// `bytes` must outlive the reader.
  explicit ArchiveReader(std::string_view bytes);

  /// Sorted.
  const std::vector<std::string>& names() const { return names_; }
  bool has(const std::string& name) const;
  /// A member, checked against its declared size and its CRC.
  std::string read(const std::string& name, Limit limit = &LoadLimits::file_bytes) const;

 private:
  std::unique_ptr<zip, DiscardArchive> archive_;
  std::uint64_t size_;
  /// Bytes that may yet be unpacked. It is for all members, as they may overlap.
  mutable std::uint64_t allowance_;
  std::vector<std::string> names_;
};

struct ArchiveMember {
  std::string name;
  std::string_view bytes;
};

/// Hands an archive of uncompressed members to `write`, piece by piece.
void write_archive(const std::vector<ArchiveMember>& members,
                   const std::function<void(std::string_view)>& write);

}  // namespace cornu::internal
