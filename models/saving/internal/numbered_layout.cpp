#include <cornu/models/saving/internal/layouts.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/optimizers/loss_scale_optimizer.h>
#include <cornu/models/saving/internal/assets.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu::internal {
namespace {

constexpr std::string_view kLayersGroup = "layers/";
constexpr char kOptimizerGroup[] = "optimizer/vars";

/// Keras names a group after the Python class, which for one layer is not the name it exports.
std::string group_name(const Layer& layer) {
  const std::string name = detail::ObjectAccess::saved_class_name(layer);
  return snake_case(name == "GroupQueryAttention" ? "GroupedQueryAttention" : name);
}

void add_places(const AnyLayer& layer, const std::string& path, const Keras2File& order,
                std::unordered_set<const LayerState*>& seen, std::vector<Place>& places) {
  // A shared layer is stored where it is first met, but takes up a number wherever it appears.
  if (!seen.insert(&LayerAccess::state(*layer)).second) return;
  places.push_back({layer, child_path(path, "vars")});

  std::map<std::string, int> counts;
  for (Sublayer inner : sublayers_as_stored(*layer, order)) {
    if (inner.path.empty()) {
      inner.path = "layers/" + group_name(*inner.layer);
      if (const int earlier = counts[inner.path]++) inner.path += text("_{}", earlier);
    }
    add_places(inner.layer, child_path(path, inner.path), order, seen, places);
  }
}

std::vector<Place> places_below(const AnyLayer& layer, const std::string& group,
                                const Keras2File& order) {
  std::unordered_set<const LayerState*> seen;
  std::vector<Place> places;
  add_places(layer, group, order, seen, places);
  return places;
}

std::string numbered(const std::string& group, std::size_t index) {
  return child_path(group, std::to_string(index));
}

void write_group(Hdf5Writer& file, const std::string& group, const std::string& owner,
                 const std::vector<Weight>& weights) {
  file.set_string(group, "name", owner);
  for (std::size_t index = 0; index < weights.size(); ++index) {
    file.write(numbered(group, index), weights[index]);
  }
}

/// In the order of their numbers. A gap shows when the missing one is read.
std::vector<std::string> arrays_in(const Hdf5Reader& file, const std::string& group) {
  std::vector<std::string> arrays = file.arrays_below(group);
  std::erase_if(arrays, is_idf_weights);
  for (std::size_t index = 0; index < arrays.size(); ++index)
    arrays[index] = numbered(group, index);
  return arrays;
}

/// A nested model that was compiled has state of its own, which the outer one has no use for.
bool is_training_state(const std::string& array) {
  return array.find("/optimizer/") != std::string::npos ||
         array.find("/metrics/") != std::string::npos;
}

/// By today's path, the file's arrays that hold weights.
using Arrays = std::map<std::string, std::string>;

Arrays weight_arrays(const Hdf5Reader& file, const std::optional<Keras2File>& keras2) {
  Arrays arrays = arrays_by_todays_path(file.arrays_below(""), keras2);
  std::erase_if(arrays, [](const auto& array) { return is_idf_weights(array.first); });
  return arrays;
}

std::vector<StoredWeight> read_below(const Hdf5Reader& file, Arrays unread, const std::string& root,
                                     const AnyLayer& layer,
                                     const std::optional<Keras2File>& keras2) {
  std::vector<StoredWeight> results;
  for (const auto& [owner, group] : places_below(layer, root, or_none(keras2))) {
    std::vector<std::string> arrays;
    while (const auto found = unread.extract(numbered(group, arrays.size())))
      arrays.push_back(found.mapped());
    read_layer(file, arrays, *owner, LayerAccess::own_weights(*owner), keras2, results);
  }
  for (const auto& [path, array] : unread) {
    if (!path.starts_with(kLayersGroup) || is_training_state(path)) continue;
    fail<WeightsMismatch>("it holds weights for a layer that the model lacks, such as {}.",
                          excerpt(array));
  }
  return results;
}

}  // namespace

std::vector<Place> places_in(const Model& model, const Keras2File& order) {
  return places_below(model, "", order);
}

void write_numbered_layout(Hdf5Writer& file, const Model& model) {
  for (const auto& [layer, group] : places_in(model)) {
    write_group(file, group, layer->name(), LayerAccess::own_weights(*layer));
  }
  write_idf_weights(file, model);
  if (model.compiled()) {
    const AnyOptimizer optimizer = model.optimizer();
    write_group(file, kOptimizerGroup, optimizer->name(), optimizer->variables());
    if (const auto* scaled = optimizer.get_if<LossScaleOptimizer>()) {
      // Keras keeps these twice, and warns if either copy is missing.
      const AnyOptimizer& inner = scaled->inner_optimizer();
      write_group(file, "optimizer/inner_optimizer/vars", inner->name(), inner->variables());
    }
  }
}

std::vector<StoredWeight> read_numbered_weights(const Hdf5Reader& file, const Model& model,
                                                const std::optional<Keras2File>& keras2) {
  return read_below(file, weight_arrays(file, keras2), "", model, keras2);
}

std::vector<StoredLayer> numbered_layers(const Hdf5Reader& file,
                                         const std::optional<Keras2File>& keras2) {
  std::vector<StoredLayer> stored;
  // The paths are sorted, so those of one layer come together.
  for (const auto& [path, array] : weight_arrays(file, keras2)) {
    if (!path.starts_with(kLayersGroup) || is_training_state(path)) continue;
    const std::string group = path.substr(0, path.find('/', kLayersGroup.size()));
    if (stored.empty() || stored.back().group != group) {
      const std::string vars = child_path(group, "vars");
      stored.push_back({file.has(vars) ? file.string(vars, "name").value_or("") : "", group, {}});
    }
    stored.back().arrays.push_back(array);
    stored.back().todays_paths.push_back(path);
  }
  return stored;
}

std::vector<std::string> numbered_groups(const Model& model, const std::vector<AnyLayer>& layers,
                                         const std::optional<Keras2File>& keras2) {
  std::map<const LayerState*, std::string> all;
  for (const auto& [layer, vars] : places_in(model, or_none(keras2)))
    all.emplace(&LayerAccess::state(*layer), vars.substr(0, vars.rfind("/vars")));
  std::vector<std::string> groups;
  groups.reserve(layers.size());
  for (const AnyLayer& layer : layers) groups.push_back(all.at(&LayerAccess::state(*layer)));
  return groups;
}

std::vector<StoredWeight> read_numbered_layer(const Hdf5Reader& file, const StoredLayer& stored,
                                              const AnyLayer& layer,
                                              const std::optional<Keras2File>& keras2) {
  Arrays arrays;
  for (std::size_t i = 0; i < stored.arrays.size(); ++i)
    arrays.emplace(stored.todays_paths[i], stored.arrays[i]);
  return read_below(file, std::move(arrays), stored.group, layer, keras2);
}

std::vector<Tensor> read_numbered_optimizer(const Hdf5Reader& file) {
  std::vector<Tensor> values;
  for (const std::string& array : arrays_in(file, kOptimizerGroup)) {
    values.push_back(file.read(array));
  }
  return values;
}

}  // namespace cornu::internal
