#include <cornu/models/internal/structure.h>

#include <algorithm>
#include <utility>

namespace cornu::internal {

namespace {

constexpr std::string_view kLeaf = "__leaf__";

std::vector<std::string> sorted(std::vector<std::string> keys) {
  std::sort(keys.begin(), keys.end());
  return keys;
}

/// Returns whether it met a map.
bool add_names(const Config& item, const std::string& path, std::vector<std::string>& names) {
  if (is_leaf(item)) {
    names.push_back(path);
    return false;
  }
  const std::string stem = path.empty() ? path : path + "_";
  if (item.is_map()) {
    for (const std::string& key : sorted(item.keys())) add_names(item.at(key), stem + key, names);
    return true;
  }
  bool met_map = false;
  int position = 0;
  for (const Config& inner : item.as_list())
    met_map = add_names(inner, stem + std::to_string(position++), names) || met_map;
  return met_map;
}

}  // namespace

Config leaf(std::size_t position) {
  return Config::map({{"class_name", kLeaf}, {"config", position}});
}

bool is_leaf(const Config& item) { return is_tagged(item, kLeaf); }

std::size_t position_of(const Config& item) {
  return static_cast<std::size_t>(item.at("config").as_integer());
}

Config map_items(const Config& tree, const std::function<bool(const Config&)>& matches,
                 const std::function<Config(const Config&)>& convert) {
  if (matches(tree)) return convert(tree);
  if (tree.is_list()) {
    Config list = Config::list();
    for (const Config& item : tree.as_list()) list.push_back(map_items(item, matches, convert));
    return list;
  }
  Config result = tree;
  if (!tree.is_map()) return result;
  for (const std::string& key : sorted(tree.keys()))
    result.set(key, map_items(tree.at(key), matches, convert));
  return result;
}

Config filled(const Config& structure, const Tensors& tensors,
              const std::function<Config(const Tensor&)>& write) {
  return map_items(structure, is_leaf,
                   [&](const Config& item) { return write(tensors.at(position_of(item))); });
}

Tensors flattened(const Config& structure, const Tensors& tensors) {
  Tensors flat;
  filled(structure, tensors, [&](const Tensor& tensor) {
    flat.push_back(tensor);
    return Config();
  });
  return flat;
}

Config structure_of(Tensors& tensors) {
  if (tensors.names().empty()) {
    Config list = Config::list();
    for (std::size_t i = 0; i < tensors.size(); ++i) list.push_back(leaf(i));
    return tensors.size() == 1 ? leaf(0) : list;
  }
  Config map = Config::map();
  Tensors ordered;
  for (const std::string& name : sorted(tensors.names())) {
    map.set(name, leaf(ordered.size()));
    ordered.push_back(tensors[name]);
  }
  tensors = std::move(ordered);
  return map;
}

std::vector<std::string> leaf_names(const Config& structure) {
  std::vector<std::string> names;
  if (!add_names(structure, "", names)) names.clear();
  return names;
}

Config without_tuples(const Config& tree) {
  const auto is_tuple = [](const Config& item) { return is_tagged(item, "__tuple__"); };
  return map_items(tree, is_tuple, [](const Config& tuple) {
    const Config& content = tuple.at("config");
    return without_tuples(content.is_map() ? content.at("value") : content);
  });
}

}  // namespace cornu::internal
