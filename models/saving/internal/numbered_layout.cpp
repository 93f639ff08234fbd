#include <cornu/models/saving/internal/layouts.h>

#include <algorithm>
#include <map>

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
                std::vector<Place>& places) {
  // A shared layer is stored where it is first met, but takes up a number wherever it appears.
  const auto is_this = [&](const Place& place) { return place.layer->is(*layer); };
  if (std::any_of(places.begin(), places.end(), is_this)) return;
  places.push_back({layer, child_path(path, "vars")});

  std::map<std::string, int> counts;
  for (Sublayer inner : sublayers_as_stored(*layer, order)) {
    if (inner.path.empty()) {
      inner.path = "layers/" + group_name(*inner.layer);
      if (const int earlier = counts[inner.path]++) inner.path += text("_{}", earlier);
    }
    add_places(inner.layer, child_path(path, inner.path), order, places);
  }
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

}  // namespace

std::vector<Place> places_in(const Model& model, const Keras2File& order) {
  std::vector<Place> places;
  add_places(model, "", order, places);
  return places;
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
  return read_numbered_layer(file, {}, model, keras2);
}

std::vector<StoredLayer> numbered_layers(const Hdf5Reader& file,
                                         const std::optional<Keras2File>& keras2) {
  std::map<std::string, std::vector<std::string>> groups;
  for (const auto& [path, array] : arrays_by_todays_path(file.arrays_below(""), keras2)) {
    if (!path.starts_with(kLayersGroup) || is_training_state(path)) continue;
    groups[path.substr(0, path.find('/', kLayersGroup.size()))].push_back(array);
  }
  std::vector<StoredLayer> stored;
  for (const auto& [group, arrays] : groups) {
    const std::string vars = child_path(group, "vars");
    stored.push_back({file.has(vars) ? file.string(vars, "name").value_or("") : "", group, arrays});
  }
  return stored;
}

std::string numbered_group(const Model& model, const Layer& layer,
                           const std::optional<Keras2File>& keras2) {
  for (const Place& place : places_in(model, keras2.value_or(Keras2File()))) {
    if (place.layer->is(layer)) return place.group.substr(0, place.group.rfind("/vars"));
  }
  return {};
}

std::vector<StoredWeight> read_numbered_layer(const Hdf5Reader& file, const StoredLayer& stored,
                                              const AnyLayer& layer,
                                              const std::optional<Keras2File>& keras2) {
  std::map<std::string, std::string> unread = arrays_by_todays_path(file.arrays_below(""), keras2);
  std::erase_if(unread, [](const auto& array) { return is_idf_weights(array.first); });
  std::vector<Place> places;
  add_places(layer, stored.group, keras2.value_or(Keras2File()), places);
  std::vector<StoredWeight> results;
  for (const auto& [owner, group] : places) {
    std::vector<std::string> arrays;
    while (const auto found = unread.extract(numbered(group, arrays.size())))
      arrays.push_back(found.mapped());
    read_layer(file, arrays, *owner, LayerAccess::own_weights(*owner), keras2, results);
  }
  const std::string inside = stored.group.empty() ? std::string(kLayersGroup) : stored.group + "/";
  for (const auto& [path, array] : unread) {
    if (!path.starts_with(inside) || is_training_state(path)) continue;
    fail<WeightsMismatch>("it holds weights for a layer that the model lacks, such as {}.",
                          excerpt(array));
  }
  return results;
}

std::vector<Tensor> read_numbered_optimizer(const Hdf5Reader& file) {
  std::vector<Tensor> values;
  for (const std::string& array : arrays_in(file, kOptimizerGroup)) {
    values.push_back(file.read(array));
  }
  return values;
}

}  // namespace cornu::internal
