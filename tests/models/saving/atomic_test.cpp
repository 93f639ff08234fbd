#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include <cornu/models/saving/internal/descriptor.h>
#include <cornu/tests/models/saving/fixtures.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

using Names = std::vector<std::string>;

/// Runs `action` in a child process, which exits with 0 if that returns true.
pid_t start_child(const std::function<bool()>& action) {
  const pid_t child = fork();
  if (child < 0) throw StateError("fork failed");
  if (child > 0) return child;
  try {
    _exit(action() ? 0 : 1);
  } catch (...) {
    _exit(2);
  }
}

int wait_for(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

bool limit_file_size(rlim_t bytes) {
  const rlimit size = {bytes, bytes}, no_core = {0, 0};
  return setrlimit(RLIMIT_FSIZE, &size) == 0 && setrlimit(RLIMIT_CORE, &no_core) == 0;
}

mode_t mode_of(const std::string& path) {
  struct stat status = {};
  EXPECT_EQ(lstat(path.c_str(), &status), 0);
  return status.st_mode;
}

class AtomicSave : public FileTest, public ::testing::WithParamInterface<const char*> {
 protected:
  AtomicSave() { save(old_model, path); }

  static void save(const Model& model, const std::string& to) {
    if (to.ends_with(".npy")) return save_npy(to, model.weights()[2]);
    to.ends_with(".weights.h5") ? model.save_weights(to) : model.save(to);
  }
  /// A file that is not whole throws.
  bool holds(const Model& model) const {
    if (path.ends_with(".npy")) return is_same(load_npy(path), model.weights()[2]);
    reader.load_weights(path);
    return are_same(reader.get_weights(), model.get_weights());
  }

  Model old_model = dense_stack({200, 200}, 1), new_model = dense_stack({200, 200}, 2);
  Model reader = dense_stack({200, 200}, 3);
  std::string name = GetParam();
  std::string path = folder / name;
};
INSTANTIATE_TEST_SUITE_P(Formats, AtomicSave,
                         ::testing::Values("a.keras", "a.h5", "a.weights.h5", "a.npy"));

TEST_P(AtomicSave, OnAFullDiskFailsAndLeavesOnlyTheOldFile) {
  const std::string before = read_file(path);
  for (const std::size_t room : {std::size_t{0}, before.size() / 2, before.size() - 64}) {
    const pid_t child = start_child([&] {
      std::signal(SIGXFSZ, SIG_IGN);
      return limit_file_size(room) &&
             throws<FileError>([&] { save(new_model, path); }, {path, "writing failed"});
    });
    EXPECT_EQ(wait_for(child), 0);
    EXPECT_TRUE(read_file(path) == before);
    EXPECT_EQ(list_folder(folder.path()), Names{name});
  }
}

TEST_P(AtomicSave, KilledInTheMiddleOfAWriteLeavesTheOldFile) {
  const std::string before = read_file(path);
  const int status = wait_for(start_child([&] {
    std::signal(SIGXFSZ, SIG_DFL);
    if (limit_file_size(before.size() / 2)) save(new_model, path);
    return true;
  }));
  EXPECT_TRUE(WIFSIGNALED(status));
  EXPECT_TRUE(read_file(path) == before);
  save(new_model, path);
  EXPECT_TRUE(holds(new_model));
}

TEST_P(AtomicSave, KilledAtAnyMomentLeavesOneWholeFile) {
  for (int moment = 0; moment < 25; ++moment) {
    const pid_t child = start_child([&, parent = getpid()] {
      for (int round = 0; getppid() == parent; ++round) {
        save(round % 2 == 0 ? new_model : old_model, path);
      }
      return false;
    });
    usleep(moment * 700);
    kill(child, SIGKILL);
    EXPECT_TRUE(WIFSIGNALED(wait_for(child)));
    EXPECT_TRUE(holds(old_model) || holds(new_model));
  }
}

TEST_P(AtomicSave, KeepsPermissionsAndLinks) {
  const std::string link = folder / ("latest." + name);
  ASSERT_EQ(chmod(path.c_str(), 0640), 0);
  ASSERT_EQ(symlink(name.c_str(), link.c_str()), 0);
  save(new_model, link);
  EXPECT_TRUE(holds(new_model));
  EXPECT_TRUE(S_ISLNK(mode_of(link)));
  EXPECT_EQ(mode_of(path) & 0777, 0640U);

  ASSERT_EQ(unlink(path.c_str()), 0);
  const mode_t usual_mask = umask(0003);
  save(old_model, link);
  umask(usual_mask);
  EXPECT_TRUE(holds(old_model));
  EXPECT_EQ(mode_of(path) & 0777, 0664U);
  EXPECT_EQ(list_folder(folder.path()), (Names{name, "latest." + name}));
}

TEST_P(AtomicSave, RefusesAPlaceThatCannotBeWritten) {
  const std::string nowhere = folder / ("missing/" + name), taken = folder / ("folder." + name);
  EXPECT_TRUE(throws<FileError>([&] { save(new_model, nowhere); }, {nowhere, "No such"}));
  ASSERT_EQ(mkdir(taken.c_str(), 0700), 0);
  EXPECT_TRUE(throws<FileError>([&] { save(new_model, taken); }, {taken, "a folder"}));

  ASSERT_EQ(chmod(path.c_str(), 0400), 0);
  ASSERT_EQ(chmod(folder.path().c_str(), 0777), 0);
  const pid_t child = start_child([&] {
    constexpr uid_t kNobody = 65534;
    if (chdir(folder.path().c_str()) != 0) return false;
    if (geteuid() == 0 && setuid(kNobody) != 0) raise(SIGKILL);
    return bool(throws<FileError>([&] { save(new_model, name); }, {name, "may not be written"}));
  });
  const int status = wait_for(child);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    GTEST_SKIP() << "No file is read-only for root, and there is no other user.";
  }
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(holds(old_model));
}

using Pipes = FileTest;

TEST_F(Pipes, AreWrittenToAndNeverReplacedOrWaitedFor) {
  const std::string pipe = folder / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_TRUE(throws<FileError>([&] { load_npy(pipe); }, {"a pipe"}));
  const internal::Descriptor end(open(pipe.c_str(), O_RDONLY | O_NONBLOCK));
  save_npy(pipe, ones({2}));
  save_npy(folder / "file", ones({2}));
  std::string received(1000, '\0');
  received.resize(read(end.get(), received.data(), received.size()));
  EXPECT_EQ(received, read_file(folder / "file"));
  EXPECT_TRUE(S_ISFIFO(mode_of(pipe)));
}

}  // namespace
}  // namespace cornu::test
