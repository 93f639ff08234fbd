#pragma once

namespace cornu::internal {

/// Losses, metrics and optimizers.
void register_training_classes();
void register_optimizers();

}  // namespace cornu::internal
