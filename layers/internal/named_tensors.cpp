#include <cornu/layers/internal/named_tensors.h>

#include <algorithm>
#include <map>
#include <set>

#include <cornu/framework/internal/message.h>

namespace cornu::internal {

Tensors in_order(const Tensors& given, const std::vector<std::string>& names,
                 std::string_view role) {
  const std::vector<std::string>& own = given.names();
  if (own.empty() || own == names || (own.size() == 1 && names.size() == 1)) return given;
  for (const std::string& name : own) {
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    fail(
        "None of the {} is named \"{}\". {}\nTo give them by position, first call set_names({{}}).",
        role, name, suggestion(name, names));
  }
  Tensors ordered;
  for (const std::string& name : names) {
    if (std::find(own.begin(), own.end(), name) == own.end())
      fail("The {} are named {}, but \"{}\" was not given.", role, join(names), name);
    ordered.push_back(given[name]);
  }
  ordered.set_names(names);
  return ordered;
}

std::vector<std::string> made_distinct(std::vector<std::string> names) {
  std::set<std::string> taken(names.begin(), names.end());
  std::map<std::string, int> last_numbers;
  for (std::string& name : names) {
    const auto [stem, is_first] = last_numbers.emplace(name, 0);
    if (is_first) continue;
    while (!taken.insert(name).second) name = text("{}_{}", stem->first, ++stem->second);
  }
  return names;
}

}  // namespace cornu::internal
