#pragma once

// How Keras's own layers take their arguments.

#include <cstdint>

#include <cornu/layers/layer.h>

namespace cornu::internal {

enum class CallStyle : std::uint8_t {
  plain,       ///< One tensor, and no mask.
  masked,      ///< One tensor, and `mask`.
  merge,       ///< A list of tensors, and no mask.
  attention,   ///< A list of tensors, and a list of masks as `mask`.
  multi_head,  ///< Query, value and key by position, and a keyword for the mask of each.
  functional,  ///< The structure of the model's inputs, and a mask for each as `mask`.
  custom,      ///< Not a class of Keras's.
};

CallStyle call_style(const AnyLayer& layer);

/// The flat list `states` of `layer` as Keras takes it: a list for each of stacked cells.
Config nested_states(const AnyLayer& layer, const Config& states);

/// Whether it is Keras's MultiHeadAttention, which there takes the masks off its inputs.
bool erases_masks_in_keras(const Layer& layer);

}  // namespace cornu::internal
