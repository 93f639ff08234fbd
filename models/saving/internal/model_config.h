#pragma once

// A model's config as files hold it.

#include <cornu/models/model.h>

namespace cornu::internal {

/// `config.json`, less its `compile_config`.
Config archive_model_config(const Model& model);
/// The `model_config` and `training_config` attributes of a whole-model `.h5`.
Config h5_model_config(const Model& model);
Config h5_training_config(const Model& model);

/// Reads either form.
Model model_from_config(const Config& config);
/// The same, but every weight is a placeholder, to be filled with `WeightAccess::set`.
Model model_without_values(const Config& config);

}  // namespace cornu::internal
