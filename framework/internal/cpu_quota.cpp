#include <cornu/framework/internal/cpu_quota.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <locale>
#include <sstream>
#include <string_view>
#include <vector>

namespace cornu::internal {

namespace {

/// Version 1 has a hierarchy for the controller "cpu". Version 2 has one for all.
enum class Version : std::uint8_t { one, two };

bool lists_cpu(const std::string& names) {
  return ("," + names + ",").find(",cpu,") != std::string::npos;
}

std::ifstream open_plain(const std::string& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  return file;
}

/// From lines of the form "number:controllers:group".
std::optional<std::string> own_group(const std::string& root, Version version) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string number, controllers, group;
  while (getline(file, number, ':') && getline(file, controllers, ':') && getline(file, group)) {
    if (version == Version::one ? lists_cpu(controllers) : controllers.empty()) return group;
  }
  return std::nullopt;
}

/// The mount table writes a space or a backslash as three octal digits after a backslash.
std::string unescaped(std::string_view path) {
  std::string plain;
  for (std::size_t i = 0; i < path.size(); ++i) {
    const bool is_escape = path[i] == '\\' && i + 3 < path.size();
    plain +=
        is_escape ? (path[i + 1] & 7) << 6 | (path[i + 2] & 7) << 3 | (path[i + 3] & 7) : path[i];
    if (is_escape) i += 3;
  }
  return plain;
}

/// A quota of "max" or -1 is none.
std::optional<double> quota_in(const std::string& folder, Version version) {
  std::int64_t time = 0, period = 0;
  if (version == Version::two) {
    open_plain(folder + "/cpu.max") >> time >> period;
  } else {
    open_plain(folder + "/cpu.cfs_quota_us") >> time;
    open_plain(folder + "/cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  return static_cast<double>(time) / static_cast<double>(period);
}

/// Where `group` lies below `top`, the group that is mounted: "" or "/a/b".
std::optional<std::string> path_below(const std::string& top, std::string group) {
  if (!group.ends_with('/')) group += '/';
  const std::string prefix = top.ends_with('/') ? top : top + '/';
  if (!group.starts_with(prefix)) return std::nullopt;
  std::string path = group.substr(prefix.size() - 1);
  // A group outside this process's namespace is named with "..".
  if (path.starts_with("/../")) return std::nullopt;
  path.pop_back();
  return path;
}

}  // namespace

std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> least;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; getline(mounts, line);) {
    // id, parent, device, top, mount point, options, any tags, "-", type, source, more options
    if (line.find(" - cgroup") == std::string::npos) continue;
    std::istringstream words(line);
    const std::vector<std::string> fields(std::istream_iterator<std::string>(words), {});
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 3) continue;
    const Version version = dash[1] == "cgroup2" ? Version::two : Version::one;
    if (version == Version::one && !lists_cpu(fields.back())) continue;

    const std::optional<std::string> group = own_group(root, version);
    std::optional<std::string> path = group ? path_below(unescaped(fields[3]), *group) : group;
    if (!path) continue;
    const std::string mount_point = root + unescaped(fields[4]);
    // A group is held to the quotas of those above it too.
    for (;; path->erase(path->rfind('/'))) {
      const std::optional<double> quota = quota_in(mount_point + *path, version);
      if (quota && (!least || *quota < *least)) least = quota;
      if (path->empty()) break;
    }
  }
  return least;
}

}  // namespace cornu::internal
