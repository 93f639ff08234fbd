#pragma once

#include <cstdint>
#include <string>

#include <cornu/models/model.h>

namespace cornu::internal {

enum class ModelFormat : std::uint8_t { keras, h5, weights };

/// A file in any of the three formats, read but not yet matched with a model.
struct ModelFile {
  ModelFormat format = ModelFormat::weights;
  /// Null in a weights file.
  Config model_config;
  /// Null or empty if the model was not compiled.
  Config compile_config;
  /// The optimizer's class; in a weights file, which lacks that, its name. Empty if unknown.
  std::string optimizer;
  /// The HDF5 file that holds the weights.
  std::string hdf5;
};

/// Tells the formats apart by content.
ModelFile read_model_file(const std::string& path);
void write_model_file(const std::string& path, ModelFormat format, const Model& model);

}  // namespace cornu::internal
