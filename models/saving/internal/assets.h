#pragma once

// What layers keep beside their options and weights, such as vocabularies.

#include <string>
#include <vector>

#include <cornu/models/model.h>
#include <cornu/models/saving/internal/hdf5_file.h>

namespace cornu::internal {

struct ModelFile;

inline constexpr char kAssetsFolder[] = "assets/";

/// Whether `path`, as Unix or Windows would take it, lies within the folder that it starts from.
bool stays_inside(std::string path);

/// The assets of all the layers, each named as its member of a `.keras` archive.
std::vector<Asset> assets_of(const Model& model);
/// For a format with no place for them.
void refuse_assets(const Model& model);
/// Gives the layers of a model just made from `file` what that holds for them.
void restore_assets(const ModelFile& file, const Model& model);

/// A vocabulary's idf weights lie among the numbered weights, but under a name.
void write_idf_weights(Hdf5Writer& file, const Model& model);
bool is_idf_weights(const std::string& array);

}  // namespace cornu::internal
