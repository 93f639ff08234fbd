#pragma once

#include <cstdint>
#include <string_view>

namespace cornu {

/// What a model file may ask of its reader. Past a limit, loading throws a FileError that names it.
struct LoadLimits {
  /// The size of a file, or of a folder's members together.
  std::int64_t file_bytes = std::int64_t{64} << 30;
  /// A load may unpack and make this many bytes, or `expansion` times the file's size if more.
  std::int64_t expanded_bytes = std::int64_t{256} << 20;
  std::int64_t expansion = 100;
  /// The size of the weights that `model_from_json` makes, which no file bounds.
  std::int64_t new_weight_bytes = std::int64_t{16} << 30;
  /// The size of a config in JSON, its values, and the keys in one of its objects.
  std::int64_t config_bytes = std::int64_t{32} << 20;
  std::int64_t config_values = 2'000'000;
  std::int64_t config_keys = 4096;
  /// The length of a name or a key.
  std::int64_t name_bytes = 4096;
  /// Levels of JSON, of HDF5 groups, or of layers within layers.
  std::int64_t nesting = 100;
  /// Those within others count too, such as cells, and a shared one in each of its places.
  std::int64_t layers = 20'000;
  /// Members of an archive, or groups and data sets of an HDF5 file.
  std::int64_t members = 200'000;
  /// The work of putting the model together, in tensor operations and calls of layers.
  std::int64_t operations = 1'000'000;
};

/// The limits in force.
LoadLimits load_limits();
/// Sets them for every thread, from its next load on. Each limit must be 1 or more.
void set_load_limits(const LoadLimits& limits);
/// Changes the one field that has this name.
void set_load_limit(std::string_view name, std::int64_t value);

}  // namespace cornu
