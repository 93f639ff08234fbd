#include <cornu/models/saving/internal/input_file.h>

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <string_view>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu::internal {
namespace {

struct Signature {
  std::string_view start;
  FileKind kind;
  std::string_view appearance;
};

constexpr Signature kSignatures[] = {
    {"PK\x03\x04", FileKind::zip, "a ZIP archive, such as a .keras or .npz file"},
    {"PK\x05\x06", FileKind::zip, "an empty ZIP archive"},
    {"\x89HDF\r\n\x1a\n", FileKind::hdf5, "an HDF5 file"},
    {"\x93NUMPY", FileKind::npy, "a NumPy .npy array"},
    {"version https://git-lfs", FileKind::other,
     "a git-lfs pointer (`git lfs pull` fetches the real file)"},
    {"\x1f\x8b", FileKind::other, "a gzip file (unpack it first)"},
    {"\x80", FileKind::other, "a Python pickle"},
    {"<", FileKind::other, "HTML or XML, as a failed download leaves"},
    {"{", FileKind::other, "JSON text"},
};

const Signature* signature_of(std::string_view start) {
  for (const Signature& signature : kSignatures) {
    if (start.starts_with(signature.start)) return &signature;
  }
  return nullptr;
}

[[noreturn]] void refuse_folder(const Descriptor& folder) {
  const auto holds = [&](const char* name) { return faccessat(folder.get(), name, F_OK, 0) == 0; };
  if (holds("saved_model.pb")) {
    fail<FileError>(
        "it is a TensorFlow SavedModel folder. Load it with tf_keras, and save it as .h5 or "
        ".keras.");
  }
  fail<FileError>("it is a folder, not a file.");
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const std::string& path)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status = {};
  if (!file_.is_open() || fstat(file_.get(), &status) != 0) fail_with_errno("it cannot be opened");
  if (S_ISDIR(status.st_mode)) refuse_folder(file_);
  if (!S_ISREG(status.st_mode)) fail<FileError>("it is a pipe or a device, not a regular file.");
  if (status.st_size == 0) fail<FileError>("the file is empty.");
  size_ = status.st_size;
  start_ = read(0, std::min<std::uint64_t>(size_, 32));
}

FileKind kind_of_file(std::string_view start) {
  const Signature* signature = signature_of(start);
  return signature ? signature->kind : FileKind::other;
}

std::string appearance_of_file(std::string_view start, std::uint64_t size) {
  if (const Signature* signature = signature_of(start)) return std::string(signature->appearance);
  return text("an unknown kind of file, of {} bytes, that begins {}", size, excerpt(start));
}

void InputFile::require_bytes(std::uint64_t offset, std::size_t count) const {
  if (offset > size_ || count > size_ - offset) {
    fail<FileError>("the file is truncated: it has {} bytes, and needs {}.", size_, offset + count);
  }
}

void InputFile::read(std::uint64_t offset, void* destination, std::size_t count) const {
  require_bytes(offset, count);
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = pread(file_.get(), static_cast<char*>(destination) + done, count - done,
                              static_cast<off_t>(offset + done));
    if (got == 0) fail<FileError>("the file was truncated while it was being read.");
    if (got < 0 && errno != EINTR) fail_with_errno("reading failed");
    if (got > 0) done += got;
  }
}

std::string InputFile::read(std::uint64_t offset, std::size_t count) const {
  require_bytes(offset, count);
  std::string bytes(count, '\0');
  read(offset, bytes.data(), count);
  return bytes;
}

}  // namespace cornu::internal
