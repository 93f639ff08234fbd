#include <cornu/framework/path.h>

#include <algorithm>
#include <vector>

#include <cornu/framework/internal/message.h>

namespace cornu {

namespace {

// In the order of the enum.
const std::vector<std::string>& path_names() {
  static const std::vector<std::string> names = {"auto", "cudnn", "onednn", "fused", "unrolled"};
  return names;
}

}  // namespace

std::string to_string(Path path) { return path_names().at(static_cast<std::size_t>(path)); }

Path parse_path(std::string_view name) {
  const std::vector<std::string>& names = path_names();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    internal::fail("There is no path \"{}\". {}", name, internal::suggestion(name, names));
  }
  return static_cast<Path>(found - names.begin());
}

}  // namespace cornu
