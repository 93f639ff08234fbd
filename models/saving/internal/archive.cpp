#include <cornu/models/saving/internal/archive.h>

#include <zip.h>

#include <algorithm>
#include <new>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu::internal {
namespace {

using Archive = std::unique_ptr<zip, DiscardArchive>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

constexpr std::size_t kPieceSize = std::size_t{1} << 18;
/// The most that deflate can make of a byte.
constexpr std::uint64_t kMostInflation = 1032;

struct ZipError : zip_error_t {
  ZipError() : zip_error_t() { zip_error_init(this); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(this); }
};

Source source_over(std::string_view bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

/// The archive holds a reference of its own to `source`.
Archive open_archive(const Source& source, int flags) {
  ZipError error;
  Archive archive(zip_open_from_source(source.get(), flags, &error));
  if (!archive) {
    fail<FileError>("the ZIP archive is truncated or damaged ({}).", zip_error_strerror(&error));
  }
  zip_source_keep(source.get());
  return archive;
}

void check_written(bool succeeded, zip_error_t* error) {
  if (!succeeded)
    fail<FileError>("the ZIP archive cannot be made ({}).", zip_error_strerror(error));
}

void add_member(zip* archive, const ArchiveMember& member) {
  const Source source = source_over(member.bytes);
  const zip_int64_t index = zip_file_add(archive, member.name.c_str(), source.get(), 0);
  check_written(index >= 0, zip_get_error(archive));
  zip_source_keep(source.get());
  check_written(zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0,
                zip_get_error(archive));
}

[[noreturn]] void refuse_member(const std::string& name, std::string_view cause) {
  fail<FileError>("{} in the archive is damaged or cannot be read ({}).", name, cause);
}

}  // namespace

void DiscardArchive::operator()(zip* archive) const { zip_discard(archive); }

ArchiveReader::ArchiveReader(std::string_view bytes)
    : archive_(open_archive(source_over(bytes), ZIP_RDONLY)),
      size_(bytes.size()),
      allowance_(max_expanded_size(size_)) {
  const zip_int64_t count = zip_get_num_entries(archive_.get(), 0);
  require_within(&LoadLimits::members, count, "the archive has too many members");
  for (zip_int64_t index = 0; index < count; ++index) {
    const char* name = zip_get_name(archive_.get(), index, 0);
    if (!name) refuse_member("a name", zip_strerror(archive_.get()));
    names_.emplace_back(name);
  }
  std::sort(names_.begin(), names_.end());
  const auto repeated = std::adjacent_find(names_.begin(), names_.end());
  if (repeated != names_.end()) {
    fail<FileError>("the archive has two members named {}.", excerpt(*repeated));
  }
}

bool ArchiveReader::has(const std::string& name) const {
  return std::binary_search(names_.begin(), names_.end(), name);
}

std::string ArchiveReader::read(const std::string& name, Limit limit) const {
  if (!has(name)) fail<FileError>("the archive has no {}.", name);
  zip_stat_t declared;
  if (zip_stat(archive_.get(), name.c_str(), 0, &declared) != 0) {
    refuse_member(name, zip_strerror(archive_.get()));
  }
  if (declared.encryption_method != ZIP_EM_NONE) refuse_member(name, "it is encrypted");
  const bool stored = declared.comp_method == ZIP_CM_STORE;
  if (!stored && declared.comp_method != ZIP_CM_DEFLATE) {
    refuse_member(name, "it is neither stored nor deflated");
  }
  if (declared.comp_size > size_ || (stored && declared.size != declared.comp_size) ||
      declared.size > kMostInflation * declared.comp_size) {
    refuse_member(name, "its declared size does not fit the archive");
  }
  const std::string fault = text("{} in the archive would expand to {} bytes", name, declared.size);
  require_within(limit, declared.size, fault);
  if (declared.size > allowance_) refuse_beyond(&LoadLimits::expanded_bytes, fault);
  allowance_ -= declared.size;
  spend(Cost::bytes, declared.size);

  const Member member(zip_fopen(archive_.get(), name.c_str(), 0), zip_fclose);
  if (!member) refuse_member(name, zip_strerror(archive_.get()));
  std::string bytes;
  bytes.reserve(declared.size);
  std::string piece(std::min<std::uint64_t>(kPieceSize, declared.size + 1), '\0');
  // libzip checks the CRC on the read that finds the end.
  while (const zip_int64_t got = zip_fread(member.get(), piece.data(), piece.size())) {
    if (got < 0) refuse_member(name, zip_file_strerror(member.get()));
    if (bytes.size() + got > declared.size) refuse_member(name, "it is longer than declared");
    bytes.append(piece, 0, got);
  }
  if (bytes.size() != declared.size) refuse_member(name, "it is shorter than declared");
  return bytes;
}

void write_archive(const std::vector<ArchiveMember>& members,
                   const std::function<void(std::string_view)>& write) {
  const Source memory = source_over({});
  Archive archive = open_archive(memory, ZIP_TRUNCATE);
  for (const ArchiveMember& member : members) add_member(archive.get(), member);
  // Closing frees the archive, unless it fails.
  zip* closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    check_written(false, zip_get_error(closing));
  }

  check_written(zip_source_open(memory.get()) == 0, zip_source_error(memory.get()));
  std::string piece(kPieceSize, '\0');
  while (const zip_int64_t got = zip_source_read(memory.get(), piece.data(), piece.size())) {
    check_written(got > 0, zip_source_error(memory.get()));
    write(std::string_view(piece).substr(0, got));
  }
}

}  // namespace cornu::internal
