#pragma once

namespace cornu::internal {

/// Registers the augmentation layers of Keras that cornu loads and saves, but cannot train with.
void register_inference_only_layers();

}  // namespace cornu::internal
