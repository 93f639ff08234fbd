#include <cornu/tests/support/program.h>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>
#include <system_error>

#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

void check(int error, const std::string& what) {
  if (error != 0) throw std::system_error(error, std::generic_category(), what);
}

class SpawnActions {
 public:
  SpawnActions() { check(posix_spawn_file_actions_init(&actions_), "posix_spawn"); }
  SpawnActions(const SpawnActions&) = delete;
  SpawnActions& operator=(const SpawnActions&) = delete;
  ~SpawnActions() { posix_spawn_file_actions_destroy(&actions_); }

  void open(int descriptor, const std::string& path, int flags) {
    check(posix_spawn_file_actions_addopen(&actions_, descriptor, path.c_str(), flags, 0600), path);
  }
  void enter(const std::string& folder) {
    check(posix_spawn_file_actions_addchdir_np(&actions_, folder.c_str()), folder);
  }
  const posix_spawn_file_actions_t* get() const { return &actions_; }

 private:
  posix_spawn_file_actions_t actions_{};
};

::testing::AssertionResult unexpected(const Outcome& outcome) {
  return ::testing::AssertionFailure() << "status " << outcome.status << "\nstdout: " << outcome.out
                                       << "\nstderr: " << outcome.err;
}

}  // namespace

Outcome run_program(const std::string& program, std::vector<std::string> arguments,
                    const std::string& folder) {
  const ScratchFolder streams;
  SpawnActions actions;
  actions.open(STDIN_FILENO, "/dev/null", O_RDONLY);
  actions.open(STDOUT_FILENO, streams / "out", O_WRONLY | O_CREAT);
  actions.open(STDERR_FILENO, streams / "err", O_WRONLY | O_CREAT);
  actions.enter(folder);

  arguments.insert(arguments.begin(), program);
  std::vector<char*> words(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) words[i] = arguments[i].data();
  pid_t child = 0;
  check(posix_spawn(&child, words[0], actions.get(), nullptr, words.data(), environ), program);
  int status = 0;
  check(waitpid(child, &status, 0) == child ? 0 : errno, program);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(streams / "out"), read_file(streams / "err")};
}

::testing::AssertionResult succeeded(const Outcome& outcome) {
  return outcome.status == 0 ? ::testing::AssertionSuccess() : unexpected(outcome);
}

::testing::AssertionResult refused(const Outcome& outcome, int status,
                                   std::initializer_list<std::string_view> fragments) {
  if (outcome.status != status || !outcome.out.empty()) return unexpected(outcome);
  return mentions(outcome.err, fragments);
}

}  // namespace cornu::test
