#include <cornu/models/saving/internal/partial_weights.h>

#include <algorithm>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu {

namespace internal {

namespace {

/// Where the layer at `position` of `layers` is stored, or the end.
auto find_stored(const std::vector<StoredLayer>& stored, const ModelFile& file, const Model& model,
                 const std::vector<AnyLayer>& layers, std::size_t position, bool by_name) {
  const Layer& layer = *layers[position];
  if (!by_name && file.format == ModelFormat::h5) return stored.begin() + position;
  const std::string group = by_name ? "" : numbered_group(model, layer, file.keras2);
  return std::find_if(stored.begin(), stored.end(), [&](const StoredLayer& one) {
    return by_name ? one.name == layer.name() : one.group == group;
  });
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
  for (std::size_t position = 0; position < layers.size(); ++position) {
    const AnyLayer& layer = layers[position];
    const auto found = find_stored(stored, file, model, layers, position, options.by_name);
    if (found == stored.end()) {
      report.skipped.push_back({layer->name(), "the file has no such layer"});
      continue;
    }
    try {
      const std::vector<StoredWeight> values =
          file.format == ModelFormat::h5
              ? read_named_layer(hdf5, *found, *layer, *layer, file.keras2)
              : read_numbered_layer(hdf5, *found, layer, file.keras2);
      results.insert(results.end(), values.begin(), values.end());
      report.loaded.push_back(layer->name());
      taken[found - stored.begin()] = true;
    } catch (const WeightsMismatch& error) {
      if (!options.skip_mismatch) throw;
      report.skipped.push_back({layer->name(), error.what()});
    }
  }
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
