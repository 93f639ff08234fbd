#pragma once

// A backup is a .keras file with one member more, for all that Keras's layout has no place for.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cornu/models/callbacks/checkpoints.h>
#include <cornu/models/saving/internal/layouts.h>

namespace cornu::internal {

/// A tree of values, in which tensors stand as their places in a list.
struct TrainingState {
  /// Adds `values` to the list, and returns what stands for them.
  Config put(const Tensors& values);
  Tensors get(const Config& places) const;

  Config tree = Config::map();
  Tensors tensors;
};

/// A backup that was read whole, and fits the model. Nothing has been changed yet.
struct LoadedBackup {
  std::string path;
  /// For the weights of the model and the variables of its optimizer.
  std::vector<StoredWeight> weights;
  TrainingState state;
};

void write_backup(const BackupAndRestore& settings, const Model& model, const TrainingState& state);
/// Nothing if there is no backup. It is an error if its tree's "outline" is not `outline`.
std::optional<LoadedBackup> read_backup(const BackupAndRestore& settings, const Model& model,
                                        const Config& outline);
void remove_backup(const std::string& folder);

}  // namespace cornu::internal
