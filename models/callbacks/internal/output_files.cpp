#include <cornu/models/callbacks/internal/output_files.h>

#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <filesystem>
#include <fstream>

#include <cornu/framework/internal/distributed/job.h>
#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/atomic_file.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu::internal {

namespace {

namespace fs = std::filesystem;

void check(const std::error_code& error, std::string_view action, const std::string& path) {
  if (error) fail<FileError>("Cannot {} \"{}\": {}.", action, path, error.message());
}

/// AtomicFile names its temporary files ".cornu-PID-COUNT.tmp".
bool is_abandoned(std::string_view name) {
  constexpr std::string_view kPrefix = ".cornu-";
  if (!name.starts_with(kPrefix) || !name.ends_with(".tmp")) return false;
  pid_t writer = 0;
  std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), writer);
  return writer > 0 && getpgid(writer) < 0 && errno == ESRCH;
}

}  // namespace

void make_folder_for(const std::string& file) {
  if (!is_chief()) return;
  const fs::path folder = fs::path(file).parent_path();
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  check(error, "make a folder for", file);
}

void require_writable(const std::string& file) {
  if (!is_chief()) return;
  make_folder_for(file);
  while_saving(file, [&] { const AtomicFile trial(file); });
}

void append_to(const std::string& file, std::string_view bytes) {
  if (!is_chief()) return;
  std::ofstream stream(file, std::ios::binary | std::ios::app);
  stream << bytes;
  stream.close();
  if (!stream) check({errno != 0 ? errno : EIO, std::generic_category()}, "write", file);
}

std::uint64_t cut_to(const std::string& file, std::uint64_t size) {
  std::error_code error;
  if (!is_chief() || !fs::is_regular_file(file, error)) return 0;
  const std::uint64_t found = fs::file_size(file, error);
  if (!error && found > size) fs::resize_file(file, size, error);
  check(error, "write", file);
  return found > size ? size : found;
}

bool path_exists(const std::string& path) {
  std::error_code unused;
  return fs::exists(path, unused);
}

void move_file(const std::string& from, const std::string& to) {
  std::error_code error;
  fs::rename(from, to, error);
  check(error, "move", from);
}

void remove_file(const std::string& file) {
  std::error_code error;
  fs::remove(file, error);
  check(error, "remove", file);
}

void remove_abandoned_files(const std::string& folder) {
  // What cannot be listed or removed only takes up room.
  std::error_code error, unused;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (is_abandoned(entry->path().filename().native())) fs::remove(entry->path(), unused);
  }
}

void remove_folder_if_empty(const std::string& folder) {
  std::error_code unused;
  if (fs::is_directory(fs::symlink_status(folder, unused))) fs::remove(folder, unused);
}

}  // namespace cornu::internal
