#include <cornu/models/saving/internal/layouts.h>

#include <algorithm>
#include <map>
#include <set>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu::internal {
namespace {

constexpr char kModelGroup[] = "model_weights";
constexpr char kOwnWeightsGroup[] = "top_level_model_weights";
constexpr char kOptimizerGroup[] = "optimizer_weights";

/// An attribute holds under 64 KiB, so Keras splits a long list into `<name>0`, `<name>1`...
void write_names(Hdf5Writer& file, const std::string& group, const std::string& attribute,
                 const std::vector<std::string>& names) {
  constexpr std::size_t kMost = 4000;
  if (names.size() <= kMost) return file.set_strings(group, attribute, names);
  for (std::size_t first = 0; first < names.size(); first += kMost) {
    file.set_strings(
        group, text("{}{}", attribute, first / kMost),
        {names.begin() + first, names.begin() + std::min(first + kMost, names.size())});
  }
}

/// The paths of the members of `group` that `attribute` lists.
std::vector<std::string> listed_in(const Hdf5Reader& file, const std::string& group,
                                   const std::string& attribute) {
  std::vector<std::string> paths;
  const auto append = [&](const std::string& name) {
    const std::optional<std::vector<std::string>> names = file.strings(group, name);
    if (!names) return false;
    spend(Cost::bytes, names->size(), sizeof(std::string) + group.size());
    for (const std::string& member : *names) paths.push_back(child_path(group, member));
    return true;
  };
  if (append(attribute)) return paths;
  for (int part = 0; append(text("{}{}", attribute, part));) ++part;
  return paths;
}

void write_group(Hdf5Writer& file, const std::string& group, const std::vector<Weight>& weights) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const Weight& weight : weights) {
    // Names only locate the arrays, but two weights may have one path.
    std::string name = weight.path();
    for (int count = 1; !taken.insert(name).second; ++count) {
      name = text("{}_{}", weight.path(), count);
    }
    // Keras cannot read bfloat16 in this layout. float32 holds it exactly.
    file.write(child_path(group, name),
               cast(weight, weight.dtype() == DType::bfloat16 ? DType::float32 : weight.dtype()));
    names.push_back(std::move(name));
  }
  write_names(file, group, "weight_names", names);
}

/// The weights of `layer`, ordered as those of its twin `as_saved` are: the trainable ones first.
std::vector<Weight> in_stored_order(const Layer& layer, const Layer& as_saved,
                                    const std::optional<Keras2File>& keras2 = {}) {
  const std::vector<Weight> weights = keras2 ? weights_as_stored(layer, *keras2) : layer.weights();
  const std::vector<Weight> twins =
      keras2 ? weights_as_stored(as_saved, *keras2) : as_saved.weights();
  if (twins.size() != weights.size()) return in_stored_order(layer, layer, keras2);
  // In Keras 2 a frozen model leaves the order to the flags of its layers.
  const bool may_train = keras2 || as_saved.trainable();
  std::vector<Weight> ordered;
  for (const bool trainable : {true, false}) {
    for (std::size_t index = 0; index < weights.size(); ++index) {
      if ((may_train && twins[index].trainable()) != trainable) continue;
      ordered.push_back(weights[index]);
    }
  }
  return ordered;
}

bool is_container(const Layer& layer) {
  return dynamic_cast<const Model*>(&layer) != nullptr || layer.class_name() == "TimeDistributed";
}

/// By the name of each layer in a nested model, its weights from the last to the first.
using Waiting = std::map<std::string, std::vector<Weight>>;

/// Takes the next weight of the layer that `path` names. That name may have slashes of its own.
std::optional<Weight> take_named(Waiting& waiting, const std::string& path) {
  constexpr int kMostParts = 4;
  for (std::size_t start = 0; start != std::string::npos; start = path.find('/', start + 1)) {
    std::size_t end = start;
    for (int part = 0; part < kMostParts; ++part) {
      end = path.find('/', end + 1);
      if (end == std::string::npos) break;
      const auto found = waiting.find(todays_name(path.substr(start + 1, end - start - 1)));
      if (found == waiting.end() || found->second.empty()) continue;
      Weight weight = found->second.back();
      found->second.pop_back();
      return weight;
    }
  }
  return std::nullopt;
}

/// A file with no config does not say which layers of a nested model were frozen, and so stored
/// last, but each array's path has its layer's name. Empty unless those names settle the order.
std::vector<Weight> in_order_of_names(const StoredLayer& stored, const Layer& layer,
                                      const Keras2File& keras2) {
  const std::vector<Weight> natural = weights_as_stored(layer, keras2);
  if (!is_container(layer) || stored.arrays.size() != natural.size()) return {};
  Waiting waiting;
  for_each_layer(layer, [&](const Layer& outer) {
    if (!is_container(outer)) return;
    for (const Sublayer& inner : outer.sublayers()) {
      if (is_container(*inner.layer)) continue;
      const std::vector<Weight> own = weights_as_stored(*inner.layer, keras2);
      waiting[inner.layer->name()] = {own.rbegin(), own.rend()};
    }
  });
  std::map<const TensorImpl*, std::size_t> natural_places;
  for (const Weight& weight : natural) natural_places.emplace(&impl(weight), natural_places.size());
  std::vector<Weight> ordered;
  std::vector<std::size_t> places;
  for (const std::string& array : stored.arrays) {
    const std::optional<Weight> weight = take_named(waiting, array.substr(stored.group.size()));
    if (!weight) return {};
    ordered.push_back(*weight);
    places.push_back(natural_places.at(&impl(*weight)));
  }
  // Freezing gives two runs, each in the natural order. Anything else is a chance likeness of
  // names.
  return std::is_sorted(std::is_sorted_until(places.begin(), places.end()), places.end())
             ? ordered
             : std::vector<Weight>();
}

std::string root_of(const Hdf5Reader& file) { return file.has(kModelGroup) ? kModelGroup : ""; }

std::string name_of_group(const std::string& root, const std::string& group) {
  return todays_name(group.substr(child_path(root, "").size()));
}

}  // namespace

void write_named_layout(Hdf5Writer& file, const Model& model) {
  std::vector<std::string> names;
  std::set<std::string> written;
  for (const AnyLayer& layer : model.layers()) {
    names.push_back(layer->name());
    if (!written.insert(layer->name()).second) continue;
    write_group(file, child_path(kModelGroup, layer->name()), in_stored_order(*layer, *layer));
  }
  write_names(file, kModelGroup, "layer_names", names);
  write_group(file, child_path(kModelGroup, kOwnWeightsGroup), LayerAccess::own_weights(model));
  if (model.compiled()) write_group(file, kOptimizerGroup, model.optimizer()->variables());
}

std::vector<StoredLayer> named_layers(const Hdf5Reader& file) {
  const std::string root = root_of(file);
  std::vector<StoredLayer> stored;
  for (const std::string& group : listed_in(file, root, "layer_names")) {
    std::vector<std::string> arrays = listed_in(file, group, "weight_names");
    if (!arrays.empty()) stored.push_back({name_of_group(root, group), group, std::move(arrays)});
  }
  return stored;
}

std::vector<std::string> layer_names_in(const Hdf5Reader& file) {
  const std::string root = root_of(file);
  std::vector<std::string> names = listed_in(file, root, "layer_names");
  for (std::string& name : names) name = name_of_group(root, name);
  return names;
}

std::vector<StoredWeight> read_named_layer(const Hdf5Reader& file, const StoredLayer& stored,
                                           const Layer& layer, const Layer* as_saved,
                                           const std::optional<Keras2File>& keras2) {
  std::vector<Weight> weights;
  if (as_saved == nullptr) weights = in_order_of_names(stored, layer, or_none(keras2));
  if (weights.empty())
    weights = in_stored_order(layer, as_saved != nullptr ? *as_saved : layer, keras2);
  std::vector<StoredWeight> results;
  read_layer(file, stored.arrays, layer, weights, keras2, results);
  return results;
}

std::vector<StoredWeight> read_named_weights(const Hdf5Reader& file, const Model& model,
                                             const std::optional<Model>& as_saved,
                                             const std::optional<Keras2File>& keras2) {
  const std::vector<AnyLayer> layers = layers_with_weights(model, keras2);
  std::vector<StoredLayer> stored = named_layers(file);
  // A layer that served only a loss which was left out has been left out with it.
  if (stored.size() > layers.size()) {
    std::erase_if(stored, [&](const StoredLayer& one) {
      return or_none(keras2).dropped_layers.contains(one.name);
    });
  }
  if (stored.size() != layers.size()) {
    fail<FileError>("the model has {} layers with weights, but the file holds {}.", layers.size(),
                    stored.size());
  }
  std::vector<AnyLayer> twins = layers_with_weights(as_saved.value_or(model), keras2);
  if (twins.size() != layers.size()) twins = layers;

  std::vector<StoredWeight> results;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Layer* twin = or_none(keras2).order_unknown ? nullptr : &*twins[index];
    for (StoredWeight& value : read_named_layer(file, stored[index], *layers[index], twin, keras2))
      results.push_back(std::move(value));
  }
  read_layer(file, listed_in(file, child_path(root_of(file), kOwnWeightsGroup), "weight_names"),
             model, LayerAccess::own_weights(model), keras2, results);
  return results;
}

std::vector<Tensor> read_named_optimizer(const Hdf5Reader& file) {
  std::vector<Tensor> values;
  for (const std::string& array : listed_in(file, kOptimizerGroup, "weight_names")) {
    values.push_back(file.read(array));
  }
  return values;
}

}  // namespace cornu::internal
