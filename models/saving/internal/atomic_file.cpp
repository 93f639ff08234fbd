#include <cornu/models/saving/internal/atomic_file.h>

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu::internal {
namespace {

/// With its closing slash.
std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

/// Unlike realpath, this follows a link to a file that does not exist yet.
std::string follow_links(std::string path) {
  constexpr int kMaxLinks = 40;
  for (int followed = 0; followed < kMaxLinks; ++followed) {
    std::string target(PATH_MAX, '\0');
    const ssize_t length = readlink(path.c_str(), target.data(), target.size());
    if (length <= 0) return path;
    target.resize(length);
    path = target.starts_with('/') ? target : folder_of(path).append(target);
  }
  fail<FileError>("its symbolic links form a loop.");
}

/// Some file systems cannot sync a folder, and a folder may allow writing without reading.
void sync_folder(const std::string& path) {
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.is_open() && fsync(folder.get()) != 0 && errno != EINVAL && errno != ENOTSUP) {
    fail_with_errno("the new file is in place, but its folder could not be written to disk");
  }
}

/// Only root may give a file away, and FAT has no owners. Either way the file stays the writer's.
bool copy_owner(const Descriptor& file, const struct stat& old) {
  return fchown(file.get(), old.st_uid, old.st_gid) == 0 ||
         fchown(file.get(), static_cast<uid_t>(-1), old.st_gid) == 0;
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path) {
  if (path.empty()) fail<FileError>("the file's name is empty.");
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) fail_with_errno("the path cannot be used");
  if (exists && S_ISDIR(old.st_mode)) fail<FileError>("it is a folder, not a file.");
  if (exists && !S_ISREG(old.st_mode)) {
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file_.is_open()) fail_with_errno("it cannot be opened");
    return;
  }

  destination_ = follow_links(path);
  if (!exists) {
    create_temporary(0666);
    return;
  }
  // Renaming asks nothing of the old file, so it would replace a read-only one.
  if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
    fail_with_errno("the file that is there may not be written");
  }
  create_temporary(old.st_mode & S_IRWXU);
  // What the old group might do is not for another group. If fchmod fails, the file stays private.
  const mode_t kept = copy_owner(file_, old) ? 0777 : S_IRWXU | S_IRWXO;
  fchmod(file_.get(), old.st_mode & kept);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::create_temporary(unsigned permissions) {
  static std::atomic<unsigned> count = 0;
  const std::string folder = folder_of(destination_);
  while (!file_.is_open()) {
    std::string name = text("{}.cornu-{}-{}.tmp", folder, getpid(), count++);
    file_ = Descriptor(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
    if (file_.is_open()) {
      temporary_ = std::move(name);
    } else if (errno != EEXIST) {
      fail_with_errno("no file can be made in its folder");
    }
  }
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno("writing failed");
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::commit() {
  const bool replacing = !temporary_.empty();
  if ((replacing && fsync(file_.get()) != 0) || !file_.close()) fail_with_errno("writing failed");
  if (!replacing) return;
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) {
    fail_with_errno("the new file cannot be moved into place");
  }
  temporary_.clear();
  sync_folder(folder_of(destination_));
}

}  // namespace cornu::internal
