#pragma once

// Keras's two ways to lay out weights in HDF5.

#include <optional>
#include <string>
#include <vector>

#include <cornu/models/model.h>
#include <cornu/models/saving/internal/hdf5_file.h>
#include <cornu/models/saving/internal/keras2/keras2.h>

namespace cornu::internal {

/// A value for a weight, with its shape, dtype and device. The weight has not been changed.
struct StoredWeight {
  Weight weight;
  Tensor value;
};

/// A layer of the model in a file, with weights.
struct StoredLayer {
  /// Empty if the file does not say.
  std::string name;
  std::string group;
  std::vector<std::string> arrays;
  /// In the layout that numbers its layers, the path that each array would have today.
  std::vector<std::string> todays_paths = {};
};

/// The file is sound, but its arrays are not those of the layer.
class WeightsMismatch : public FileError {
 public:
  using FileError::FileError;
};

/// In the order in which they are stored.
std::vector<AnyLayer> layers_with_weights(const Model& model,
                                          const std::optional<Keras2File>& keras2);

// The layout of `.weights.h5` and `.keras`: layers/<class>/vars/<number>.

/// A layer, and the `vars` group that holds its own weights.
struct Place {
  AnyLayer layer;
  std::string group;
};
std::vector<Place> places_in(const Model& model, const Keras2File& order = {});

void write_numbered_layout(Hdf5Writer& file, const Model& model);
std::vector<StoredWeight> read_numbered_weights(const Hdf5Reader& file, const Model& model,
                                                const std::optional<Keras2File>& keras2);
std::vector<StoredLayer> numbered_layers(const Hdf5Reader& file,
                                         const std::optional<Keras2File>& keras2);
/// The group of each of `layers`, which are the model's.
std::vector<std::string> numbered_groups(const Model& model, const std::vector<AnyLayer>& layers,
                                         const std::optional<Keras2File>& keras2);
std::vector<StoredWeight> read_numbered_layer(const Hdf5Reader& file, const StoredLayer& stored,
                                              const AnyLayer& layer,
                                              const std::optional<Keras2File>& keras2);
std::vector<Tensor> read_numbered_optimizer(const Hdf5Reader& file);

// The layout of a whole-model `.h5`: model_weights/<layer name>/<weight name>.

void write_named_layout(Hdf5Writer& file, const Model& model);
/// Frozen weights come last in a layer's list, so the order is taken from `as_saved` if it is
/// known.
std::vector<StoredWeight> read_named_weights(const Hdf5Reader& file, const Model& model,
                                             const std::optional<Model>& as_saved,
                                             const std::optional<Keras2File>& keras2);
std::vector<StoredLayer> named_layers(const Hdf5Reader& file);
/// Those of all its layers, with weights or without.
std::vector<std::string> layer_names_in(const Hdf5Reader& file);
/// With no `as_saved`, the arrays' names tell which weights were frozen, if they can.
std::vector<StoredWeight> read_named_layer(const Hdf5Reader& file, const StoredLayer& stored,
                                           const Layer& layer, const Layer* as_saved,
                                           const std::optional<Keras2File>& keras2);
std::vector<Tensor> read_named_optimizer(const Hdf5Reader& file);

/// Reads `arrays` for `weights` of `layer`. Their number and shapes are checked first.
void read_layer(const Hdf5Reader& file, const std::vector<std::string>& arrays, const Layer& layer,
                const std::vector<Weight>& weights, const std::optional<Keras2File>& keras2,
                std::vector<StoredWeight>& results);

}  // namespace cornu::internal
