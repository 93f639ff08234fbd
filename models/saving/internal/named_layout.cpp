#include <cornu/models/saving/internal/layouts.h>

#include <algorithm>
#include <set>

#include <cornu/framework/internal/message.h>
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

std::vector<AnyLayer> layers_with_weights(const Model& model,
                                          const std::optional<Keras2File>& keras2) {
  std::vector<AnyLayer> layers;
  for (const Sublayer& inner : sublayers_as_stored(model, keras2.value_or(Keras2File()))) {
    if (!inner.layer->weights().empty()) layers.push_back(inner.layer);
  }
  return layers;
}

}  // namespace

void write_named_layout(Hdf5Writer& file, const Model& model) {
  std::vector<std::string> names;
  for (const AnyLayer& layer : model.layers()) {
    const bool repeated = std::find(names.begin(), names.end(), layer->name()) != names.end();
    names.push_back(layer->name());
    if (repeated) continue;
    write_group(file, child_path(kModelGroup, layer->name()), in_stored_order(*layer, *layer));
  }
  write_names(file, kModelGroup, "layer_names", names);
  write_group(file, child_path(kModelGroup, kOwnWeightsGroup), LayerAccess::own_weights(model));
  if (model.compiled()) write_group(file, kOptimizerGroup, model.optimizer()->variables());
}

std::vector<StoredWeight> read_named_weights(const Hdf5Reader& file, const Model& model,
                                             const std::optional<Model>& as_saved,
                                             const std::optional<Keras2File>& keras2) {
  const std::string root = file.has(kModelGroup) ? kModelGroup : "";
  const std::vector<AnyLayer> layers = layers_with_weights(model, keras2);
  const auto is_kept = [&](const std::string& group) {
    return std::any_of(layers.begin(), layers.end(), [&](const AnyLayer& layer) {
      return child_path(root, layer->name()) == group;
    });
  };
  std::vector<std::vector<std::string>> stored;
  for (const std::string& group : listed_in(file, root, "layer_names")) {
    // A layer that served only a loss which was left out has been left out with it.
    if (keras2 && !keras2->lost_objective.empty() && !is_kept(group)) continue;
    std::vector<std::string> arrays = listed_in(file, group, "weight_names");
    if (!arrays.empty()) stored.push_back(std::move(arrays));
  }
  if (stored.size() != layers.size()) {
    fail<FileError>("the model has {} layers with weights, but the file holds {}.", layers.size(),
                    stored.size());
  }
  std::vector<AnyLayer> twins = layers_with_weights(as_saved.value_or(model), keras2);
  if (twins.size() != layers.size()) twins = layers;

  std::vector<StoredWeight> results;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Layer& layer = *layers[index];
    read_layer(file, stored[index], layer, in_stored_order(layer, *twins[index], keras2), keras2,
               results);
  }
  read_layer(file, listed_in(file, child_path(root, kOwnWeightsGroup), "weight_names"), model,
             LayerAccess::own_weights(model), keras2, results);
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
