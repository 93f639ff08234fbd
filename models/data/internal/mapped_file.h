#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <cornu/models/saving/internal/input_file.h>

namespace cornu::internal {

/// A file in the address space, read from disk as it is touched. Writes do not reach the file.
/// Errors leave its name to the caller.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {data_, size_}; }
  char* data() const { return data_; }
  FileKind kind() const { return kind_; }
  /// Throws, saying what the file looks like and that it is not `wanted`.
  [[noreturn]] void refuse(std::string_view wanted, std::string_view advice = "") const;

 private:
  char* data_ = nullptr;
  std::size_t size_ = 0;
  FileKind kind_ = FileKind::other;
  std::string appearance_;
};

/// A file of text, less its byte-order mark. UTF-16 with such a mark is turned into UTF-8.
class TextFile {
 public:
  /// `wanted` says what it should hold, for the error if it is no text.
  TextFile(const std::string& path, std::string_view wanted);
  std::string_view text() const { return text_; }

 private:
  MappedFile file_;
  std::string converted_;
  std::string_view text_;
};

/// Takes the first line off `text`, whichever way it ends, and gives it without that end.
std::string_view take_line(std::string_view& text);

}  // namespace cornu::internal
