#include <cornu/models/data/internal/mapped_file.h>

#include <fcntl.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu::internal {
namespace {

std::string utf8_from_utf16(const MappedFile& file) {
  iconv_t opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1) fail_with_errno("UTF-16 cannot be read here");
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string result(file.bytes().size() / 2 * 3, '\0');
  char *from = file.data(), *to = result.data();
  std::size_t unread = file.bytes().size(), room = result.size();
  if (iconv(opened, &from, &unread, &to, &room) == static_cast<std::size_t>(-1)) {
    fail<FileError>("its UTF-16 is damaged at byte {}.", from - file.data());
  }
  result.resize(result.size() - room);
  return result;
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  const InputFile input(path);
  kind_ = input.kind();
  appearance_ = input.appearance();
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status = {};
  if (!file.is_open() || fstat(file.get(), &status) != 0) fail_with_errno("it cannot be opened");
  size_ = status.st_size;
  void* mapped =
      mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.get(), 0);
  if (mapped == MAP_FAILED) fail_with_errno("it cannot be mapped into memory");
  data_ = static_cast<char*>(mapped);
}

MappedFile::~MappedFile() { munmap(data_, size_); }

void MappedFile::refuse(std::string_view wanted, std::string_view advice) const {
  fail<FileError>("it is not {}; it looks like {}.{}{}", wanted, appearance_,
                  advice.empty() ? "" : " ", advice);
}

TextFile::TextFile(const std::string& path, std::string_view wanted)
    : file_(path), text_(file_.bytes()) {
  if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF")) {
    converted_ = utf8_from_utf16(file_);
    text_ = converted_;
  }
  while (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  constexpr std::size_t kLookedAt = 4096;
  if (file_.kind() != FileKind::other || text_.starts_with("version https://git-lfs") ||
      text_.substr(0, kLookedAt).find('\0') != std::string_view::npos) {
    file_.refuse(wanted, "Save it as text, in UTF-8.");
  }
}

std::string_view take_line(std::string_view& text) {
  const auto end =
      std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(text.begin(), end);
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  return line;
}

}  // namespace cornu::internal
