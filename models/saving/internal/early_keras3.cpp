#include <cornu/models/saving/internal/early_keras3.h>

#include <algorithm>
#include <functional>
#include <initializer_list>

#include <cornu/models/internal/graph_config.h>
#include <cornu/models/internal/keras_graph.h>
#include <cornu/models/internal/structure.h>
#include <cornu/models/saving/internal/keras2/rewriting.h>

namespace cornu::internal {

namespace {

/// Gives each call of a layer of these classes the rules that `rules_for` makes for it.
Config with_rules(const Config& config, std::initializer_list<std::string_view> classes,
                  const std::function<Config(const Config& node)>& rules_for) {
  const auto is_chosen = [&](const Config& item) {
    const auto is_of = [&](std::string_view type) { return is_tagged(item, type); };
    return std::any_of(classes.begin(), classes.end(), is_of) &&
           item.find("inbound_nodes") != nullptr && !names_operation(item);
  };
  return map_items(config, is_chosen, [&](Config entry) {
    std::vector<Config> nodes = entry.at("inbound_nodes").as_list();
    for (Config& node : nodes) node.set(kOwnNodeKey, rules_for(node));
    entry.set("inbound_nodes", Config::list(std::move(nodes)));
    return entry;
  });
}

Config without_input_masks(const Config& node) {
  Config masks = Config::list();
  const auto is_input = [](const Config& item) { return is_tagged(item, "__keras_tensor__"); };
  map_items(node, is_input, [&](const Config& /*input*/) {
    masks.push_back(Config::list({masks.as_list().size(), Config()}));
    return Config();
  });
  return Config::map({{"input_masks", masks}});
}

}  // namespace

Config with_masks_of_its_release(const Config& model_config, int minor) {
  if (minor >= 8 || !keras2::any_item(model_config, keras2::makes_mask)) return model_config;
  // Attention left its inputs their masks, as a node made in cornu does.
  Config config = with_rules(model_config, {"MultiHeadAttention"},
                             [](const Config& /*node*/) { return Config::map(); });
  if (minor >= 4) return config;
  // A layer that took a list of inputs never saw their masks.
  return with_rules(config,
                    {"Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"},
                    without_input_masks);
}

}  // namespace cornu::internal
