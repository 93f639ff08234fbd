#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cornu/models/model.h>
#include <cornu/models/saving/internal/archive.h>
#include <cornu/models/saving/internal/keras2/keras2.h>

namespace cornu::internal {

/// `h5` is the layout that names its layers, with or without a model's config.
enum class ModelFormat : std::uint8_t { keras, h5, weights };

/// A file in any of the three formats, read but not yet matched with a model.
struct ModelFile {
  ModelFormat format = ModelFormat::weights;
  /// Set if Keras 2 wrote it. The configs here are in Keras 3's form all the same.
  std::optional<Keras2File> keras2;
  /// Whether it says that Keras 3.0 to 3.9 wrote it.
  bool early_keras3 = false;
  /// Null in a weights file.
  Config model_config;
  /// Null or empty if the model was not compiled.
  Config compile_config;
  /// The optimizer's class; in a weights file, which lacks that, its name. Empty if unknown.
  std::string optimizer;
  /// The HDF5 file that holds the weights.
  std::string hdf5;
  /// The members of a `.keras` archive that lie in its folder of assets.
  std::vector<Asset> assets;
};

/// Tells the formats apart by content.
ModelFile read_model_file(const std::string& path);
ModelFile read_model_bytes(std::string bytes);
/// What `to_json` gave, in today's form.
Config read_architecture(std::string_view json);
std::string architecture_json(const Model& model);

/// Hands the file's bytes to `write`, piece by piece.
void write_model(ModelFormat format, const Model& model, const std::vector<ArchiveMember>& extras,
                 const std::function<void(std::string_view)>& write);
/// `extras` are further members for a `.keras` archive, which Keras ignores.
void write_model_file(const std::string& path, ModelFormat format, const Model& model,
                      const std::vector<ArchiveMember>& extras = {});

}  // namespace cornu::internal
