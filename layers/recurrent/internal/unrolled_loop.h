#pragma once

#include <cornu/layers/recurrent/rnn.h>

namespace cornu::internal {

/// The unrolled path: the cell's own ops, step by step. It defines what the other paths compute.
/// `mask` may be undefined, and `states` empty. `flip_output` is as in RecurrentOperands.
CellOutput run_unrolled(const RNN& layer, const Tensor& x, const Tensor& mask, Tensors states,
                        bool flip_output);

}  // namespace cornu::internal
