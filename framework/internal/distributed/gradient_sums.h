#pragma once

#include <optional>

#include <cornu/framework/tensors.h>

namespace cornu::internal {

class Tape;

/// `tape.differentiate` in a distributed step. The gradients of the model's weights are those of
/// the whole batch, and are summed in buckets while the backward pass goes on. All are defined and
/// contiguous. Nothing, with the tape left as it was, if there is nothing to sum.
std::optional<Tensors> differentiate_over_ranks(Tape& tape, const Tensors& sources,
                                                const Tensor& value, const Tensor& gradient);

}  // namespace cornu::internal
