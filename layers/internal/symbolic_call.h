#pragma once

#include <functional>

#include <cornu/layers/layer.h>

namespace cornu::internal {

/// Calls the layer on placeholders.
using Probe =
    std::function<Tensors(const Tensors& inputs, const CallOptions& options, bool training)>;

/// Adds the node for a call of `layer` on symbolic tensors. `probe` finds its results' shapes,
/// dtypes and masks.
Tensors symbolic_call(const Layer& layer, const Tensors& inputs, const CallOptions& options,
                      const Probe& probe);

}  // namespace cornu::internal
