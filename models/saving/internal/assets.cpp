#include <cornu/models/saving/internal/assets.h>

#include <algorithm>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/preprocessing/internal/encoding.h>
#include <cornu/layers/preprocessing/internal/vocabulary.h>
#include <cornu/layers/preprocessing/text_vectorization.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/layouts.h>
#include <cornu/models/saving/internal/model_file.h>

namespace cornu::internal {
namespace {

constexpr char kIdfWeights[] = "/idf_weights";

/// With a slash at its end, unless it is the root.
std::string folder_of(const Place& place) {
  return place.group.substr(0, place.group.rfind("vars"));
}

/// Null unless the layer has idf weights.
Vocabulary* weighted_vocabulary(const AnyLayer& layer) {
  const auto* lookup = layer.get_if<detail::IndexLookup>();
  if (lookup == nullptr) return nullptr;
  Vocabulary& vocabulary = LookupAccess::vocabulary(*lookup);
  return vocabulary.rules.output_mode == "tf_idf" && vocabulary.is_set() ? &vocabulary : nullptr;
}

}  // namespace

bool stays_inside(std::string path) {
  std::replace(path.begin(), path.end(), '\\', '/');
  const bool has_drive = path.size() > 1 && path[1] == ':';
  return !path.empty() && !path.starts_with('/') && !has_drive &&
         text("/{}/", path).find("/../") == std::string::npos;
}

std::vector<Asset> assets_of(const Model& model) {
  std::vector<Asset> members;
  for (const Place& place : places_in(model)) {
    for (Asset& asset : LayerAccess::save_assets(*place.layer)) {
      if (!stays_inside(asset.name)) {
        fail("{} has an asset named {}, which is no path within its folder.",
             LayerAccess::label(*place.layer), excerpt(asset.name));
      }
      members.push_back({kAssetsFolder + folder_of(place) + asset.name, std::move(asset.content)});
    }
  }
  return members;
}

void refuse_assets(const Model& model) {
  for_each_layer(model, [](const Layer& layer) {
    if (LayerAccess::save_assets(layer).empty()) return;
    fail<UnsupportedError>("{} has assets, for which an .h5 file has no place. Save it as .keras.",
                           LayerAccess::label(layer));
  });
}

void restore_assets(const ModelFile& file, const Model& model) {
  for (const Place& place : places_in(model)) {
    const std::string folder = kAssetsFolder + folder_of(place);
    std::vector<Asset> own;
    spend(Cost::glances, file.assets.size());
    for (const auto& [name, content] : file.assets) {
      if (!name.starts_with(folder)) continue;
      spend(Cost::bytes, sizeof(Asset) + name.size() + content.size());
      own.push_back({name.substr(folder.size()), content});
    }
    // A lookup layer must say so if its vocabulary is missing.
    if (own.empty() && place.layer.get_if<detail::IndexLookup>() == nullptr) continue;
    in_name_of(*place.layer, [&] {
      LayerAccess::load_assets(*place.layer, own);
      Vocabulary* vocabulary = weighted_vocabulary(place.layer);
      if (vocabulary == nullptr || file.format == ModelFormat::h5) return;
      vocabulary->load_idf_weights(Hdf5Reader(file.hdf5).read(place.group + kIdfWeights));
    });
  }
}

void write_idf_weights(Hdf5Writer& file, const Model& model) {
  for (const Place& place : places_in(model)) {
    const Vocabulary* vocabulary = weighted_vocabulary(place.layer);
    if (vocabulary == nullptr) continue;
    file.write(place.group + kIdfWeights, vocabulary->idf_weights());
    if (place.layer.get_if<TextVectorization>() == nullptr) continue;
    file.write(folder_of(place) + "_lookup_layer/vars" + kIdfWeights, vocabulary->idf_weights());
  }
}

bool is_idf_weights(const std::string& array) { return array.ends_with(kIdfWeights); }

}  // namespace cornu::internal
