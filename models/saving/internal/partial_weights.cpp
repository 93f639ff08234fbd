#include <cornu/models/saving/internal/partial_weights.h>

#include <algorithm>
#include <map>
#include <numeric>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu {

namespace internal {

namespace {

/// For each of `layers`, its place in `stored`, or else the size of that.
std::vector<std::size_t> places_of(const std::vector<AnyLayer>& layers,
                                   const std::vector<StoredLayer>& stored, const ModelFile& file,
                                   const Model& model, bool by_name) {
  std::vector<std::size_t> places(layers.size());
  if (!by_name && file.format == ModelFormat::h5) {
    std::iota(places.begin(), places.end(), 0);
    return places;
  }
  std::map<std::string, std::size_t> known;
  for (std::size_t i = 0; i < stored.size(); ++i)
    known.emplace(by_name ? stored[i].name : stored[i].group, i);
  const std::vector<std::string> groups = numbered_groups(model, layers, file.keras2);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto found = known.find(by_name ? layers[i]->name() : groups[i]);
    places[i] = found != known.end() ? found->second : stored.size();
  }
  return places;
}

}  // namespace

std::vector<StoredLayer> stored_layers(const Hdf5Reader& hdf5, const ModelFile& file) {
  return file.format == ModelFormat::h5 ? named_layers(hdf5) : numbered_layers(hdf5, file.keras2);
}

std::vector<StoredWeight> read_some_weights(const ModelFile& file, const Model& model,
                                            const LoadWeightsOptions& options,
                                            WeightsReport& report) {
  const Hdf5Reader hdf5(file.hdf5);
  const std::vector<StoredLayer> stored = stored_layers(hdf5, file);
  const std::vector<AnyLayer> layers = layers_with_weights(model, file.keras2);
  const auto is_nameless = [](const StoredLayer& one) { return one.name.empty(); };
  if (options.by_name && std::any_of(stored.begin(), stored.end(), is_nameless))
    fail<FileError>(
        "it has no names of layers, as Keras writes them from 3.6 on. Load it by order.");
  if (!options.by_name && file.format == ModelFormat::h5 && stored.size() != layers.size()) {
    fail<FileError>("the model has {} layers with weights, but the file holds {}. Try by_name.",
                    layers.size(), stored.size());
  }

  std::vector<StoredWeight> results;
  std::vector<bool> taken(stored.size());
  const std::vector<std::size_t> places = places_of(layers, stored, file, model, options.by_name);
  for (std::size_t position = 0; position < layers.size(); ++position) {
    const AnyLayer& layer = layers[position];
    const std::size_t place = places[position];
    if (place == stored.size()) {
      report.skipped.push_back({layer->name(), "the file has no such layer"});
      continue;
    }
    try {
      const std::vector<StoredWeight> values =
          file.format == ModelFormat::h5
              ? read_named_layer(hdf5, stored[place], *layer, nullptr, file.keras2)
              : read_numbered_layer(hdf5, stored[place], layer, file.keras2);
      results.insert(results.end(), values.begin(), values.end());
      report.loaded.push_back(layer->name());
      taken[place] = true;
    } catch (const WeightsMismatch& error) {
      if (!options.skip_mismatch) throw;
      report.skipped.push_back({layer->name(), error.what()});
    }
  }
  if (!LayerAccess::own_weights(model).empty())
    report.skipped.push_back({model.name(), "a model's own weights load only with all the others"});
  for (std::size_t i = 0; i < stored.size(); ++i) {
    if (!taken[i])
      report.unused.push_back(is_nameless(stored[i]) ? stored[i].group : stored[i].name);
  }
  if (report.loaded.empty())
    fail<FileError>("none of its weights match the model's.\n{}", to_string(report));
  return results;
}

}  // namespace internal

std::string to_string(const WeightsReport& report) {
  const auto listed = [](const std::vector<std::string>& names) {
    std::vector<std::string> quoted(names.size());
    std::transform(names.begin(), names.end(), quoted.begin(), internal::excerpt);
    return names.empty() ? "none" : internal::join(quoted);
  };
  std::string lines = "Loaded: " + listed(report.loaded) + "\n";
  for (const auto& [layer, reason] : report.skipped)
    lines += internal::text("Skipped {}: {}\n", internal::excerpt(layer), reason);
  return lines + "Unused in the file: " + listed(report.unused) + "\n";
}

}  // namespace cornu
