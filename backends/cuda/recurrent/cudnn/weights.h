#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <cornu/backends/cuda/context.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cuda::cudnn {

/// Where cuDNN says that a network's weights lie in its weight space.
struct WeightLayout {
  /// In elements. The input's matrix is (H, copies * I): see `InputCopies`.
  struct Gate {
    std::int64_t input_matrix, recurrent_matrix, input_bias, recurrent_bias;
  };

  std::int64_t id = 0;  ///< Tells this layout from the device's others.
  std::size_t bytes = 0;
  Gate gates[2][4] = {};  ///< By direction, and by gate in Keras's order.
};

/// The call's weights in that layout. They are packed anew only if one of them has changed.
std::shared_ptr<const Buffer> packed_weights(Context& context, const RecurrentCall& call,
                                             const WeightLayout& layout);

/// Writes the wanted gradients of the weights, from a gradient of the weight space.
void unpack_gradients(Context& context, const RecurrentCall& call, const WeightLayout& layout,
                      const Buffer& packed, const RecurrentGradients& gradients);

}  // namespace cornu::internal::cuda::cudnn
