#pragma once

#include <string>
#include <string_view>

#include <cornu/models/saving/internal/descriptor.h>

namespace cornu::internal {

/// A file that takes the place of `path` all at once, on `commit`, or else never. Symbolic links
/// are followed, and the old file's permissions kept. A pipe or a device is written to directly.
/// Errors leave the name to the caller.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void create_temporary(unsigned permissions);

  std::string destination_;
  std::string temporary_;  // Empty unless there is one to remove.
  Descriptor file_;
};

}  // namespace cornu::internal
