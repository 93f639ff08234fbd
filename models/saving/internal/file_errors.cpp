#include <cornu/models/saving/internal/file_errors.h>

#include <cerrno>
#include <new>
#include <stdexcept>
#include <system_error>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_limits.h>

namespace cornu::internal {
namespace {

void with_context(const std::string& context, const std::function<void()>& action) {
  try {
    action();
  } catch (Error& error) {
    error.add_context(context);
    throw;
  } catch (const std::bad_alloc&) {
    fail<OutOfMemoryError>("{}: there is not enough memory.", context);
  }
}

}  // namespace

void blaming_file(const std::function<void()>& action) {
  try {
    action();
  } catch (const ValueError& error) {
    throw FileError(error.what());
  } catch (const std::logic_error& error) {
    fail<FileError>("a count or an index in it is out of range ({}).", error.what());
  } catch (const std::bad_alloc&) {
    fail<OutOfMemoryError>("there is not enough memory.");
  }
}

void while_loading(const std::string& path, const std::function<void()>& action) {
  with_context(text("Cannot load \"{}\"", path), [&] { blaming_file(action); });
}

void while_loading_model(const std::string& path, const std::function<void()>& action) {
  while_loading(path, [&] { within_limits(action); });
}

void while_saving(const std::string& path, const std::function<void()>& action) {
  with_context(text("Cannot save \"{}\"", path), action);
}

void fail_with_errno(std::string_view what) {
  const int code = errno;
  fail<FileError>("{} ({}).", what, std::generic_category().message(code));
}

std::string excerpt(std::string_view untrusted) {
  constexpr std::size_t kLongest = 120;
  std::string shown(untrusted.substr(0, kLongest));
  for (char& letter : shown) {
    if (letter < ' ' || letter > '~') letter = '?';
  }
  return text("\"{}{}\"", shown, untrusted.size() > kLongest ? "..." : "");
}

}  // namespace cornu::internal
