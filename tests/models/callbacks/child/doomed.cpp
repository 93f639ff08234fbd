// doomed KIND FOLDER N trains until its Nth event, where SIGKILL ends it. An event is a callback's
// hook, or one of the calls below, which take the place of the C library's.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <iostream>
#include <string>
#include <string_view>

#include <cornu/tests/models/callbacks/child/trainee.h>

namespace {

long events_left = 0;

/// Says on standard output where it died.
void event(std::string_view name) {
  if (--events_left != 0) return;
  syscall(SYS_write, STDOUT_FILENO, name.data(), name.size());
  std::raise(SIGKILL);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the library's are reserved.
extern "C" {

ssize_t write(int file, const void* bytes, size_t count) {
  if (file <= STDERR_FILENO) return syscall(SYS_write, file, bytes, count);
  if (events_left == 1) syscall(SYS_write, file, bytes, count / 2);
  event("write");
  return syscall(SYS_write, file, bytes, count);
}

// A killed process loses nothing that it wrote, so the test need not wait for the disk.
int fsync(int /*file*/) {
  event("fsync");
  return 0;
}

int rename(const char* from, const char* to) noexcept {
  event("rename");
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int remove(const char* path) noexcept {
  event("remove");
  return unlinkat(AT_FDCWD, path, 0) == 0 ? 0 : unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  try {
    if (argc != 4) return 2;
    events_left = std::stol(argv[3]);
    const auto in_hook = [](const cornu::Model& /*model*/) { event("hook"); };
    std::cout << cornu::test::train_with_backup(argv[1], argv[2], in_hook);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what();
    return 1;
  }
}
