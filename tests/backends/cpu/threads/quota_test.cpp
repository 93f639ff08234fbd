#include <filesystem>
#include <map>

#include <cornu/framework/internal/cpu_quota.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

struct Case {
  std::string name;
  std::string mounts, groups;
  std::map<std::string, std::string> files;
  std::optional<double> quota;
};

TEST(CpuQuota, IsTheLeastOfTheGroupsAroundTheProcess) {
  const std::string two =
      "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
      "30 22 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";
  const std::string one =
      "31 22 0:27 / /set rw - cgroup cgroup rw,cpuset\n"
      "32 22 0:28 /docker/a /cpu rw - cgroup cgroup rw,cpu,cpuacct\n";
  const std::string in_one = "5:cpuset:/\n4:cpu,cpuacct:/docker/a";
  const Case cases[] = {
      {"a container", two, "0::/\n", {{"cg/cpu.max", "150000 100000\n"}}, 1.5},
      {"no limit", two, "0::/\n", {{"cg/cpu.max", "max 100000\n"}}, {}},
      {"a tighter parent",
       two,
       "0::/a/b:c/d\n",
       {{"cg/a/cpu.max", "25000 100000\n"}, {"cg/a/b:c/d/cpu.max", "400000 100000\n"}},
       0.25},
      {"a tighter child",
       two,
       "0::/a/b\n",
       {{"cg/a/cpu.max", "800000 100000\n"}, {"cg/a/b/cpu.max", "100000 50000\n"}},
       2},
      {"a sibling's limit", two, "0::/a\n", {{"cg/b/cpu.max", "1000 100000\n"}}, {}},
      {"outside the namespace", two, "0::/../b\n", {{"cg/cpu.max", "1000 100000\n"}}, {}},
      {"a space in the mount point",
       "30 22 0:26 / /c\\040g\\040 rw - cgroup2 none rw\n",
       "0::/\n",
       {{"c g /cpu.max", "300000 100000\n"}},
       3},
      {"version 1 beside version 2",
       two + one,
       in_one + "/b\n0::/\n",
       {{"cpu/cpu.cfs_quota_us", "250000\n"},
        {"cpu/cpu.cfs_period_us", "100000\n"},
        {"cpu/b/cpu.cfs_quota_us", "-1\n"},
        {"cpu/b/cpu.cfs_period_us", "100000\n"},
        {"set/cpu.cfs_quota_us", "1000\n"},
        {"set/cpu.cfs_period_us", "100000\n"}},
       2.5},
      {"another container's mount",
       one,
       in_one + "b\n",
       {{"cpu/cpu.cfs_quota_us", "1000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}},
       {}},
      {"a period of 0", two, "0::/\n", {{"cg/cpu.max", "1000 0\n"}}, {}},
      {"too large a number", two, "0::/\n", {{"cg/cpu.max", "99999999999999999999 1\n"}}, {}},
      {"a broken table", "1 - cgroup2\n - cgroup\n", "0::/\n", {}, {}},
      {"no groups", two, "", {{"cg/cpu.max", "1000 100000\n"}}, {}},
  };
  for (const Case& given : cases) {
    const ScratchFolder root;
    auto files = given.files;
    files["proc/self/mountinfo"] = given.mounts;
    files["proc/self/cgroup"] = given.groups;
    for (const auto& [name, contents] : files) {
      std::filesystem::create_directories(std::filesystem::path(root / name).parent_path());
      write_file(root / name, contents);
    }
    EXPECT_EQ(internal::cpu_quota(root.path()), given.quota) << given.name;
  }
  EXPECT_EQ(internal::cpu_quota(ScratchFolder().path()), std::nullopt);
}

}  // namespace
}  // namespace cornu::test
