#pragma once

#include <vector>

#include <cornu/models/saving/internal/layouts.h>
#include <cornu/models/saving/internal/model_file.h>

namespace cornu::internal {

/// The values for those of the model's layers that the file has and that fit. None is an error.
std::vector<StoredWeight> read_some_weights(const ModelFile& file, const Model& model,
                                            const LoadWeightsOptions& options,
                                            WeightsReport& report);

/// The layers that have weights.
std::vector<StoredLayer> stored_layers(const Hdf5Reader& hdf5, const ModelFile& file);

}  // namespace cornu::internal
