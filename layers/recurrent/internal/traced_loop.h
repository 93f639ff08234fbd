#pragma once

#include <optional>

#include <cornu/layers/recurrent/rnn.h>

namespace cornu::internal {

/// The fused path of a cell that has no kernel: its step, traced and compiled. It takes and gives
/// what `run_unrolled` does, for an `x` that has values; or nothing, if the step cannot be traced.
std::optional<CellOutput> run_traced(const RNN& layer, const Tensor& x, const Tensor& mask,
                                     Tensors states, bool flip_output);

}  // namespace cornu::internal
