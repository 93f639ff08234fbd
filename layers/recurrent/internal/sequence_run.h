#pragma once

#include <span>

#include <cornu/layers/recurrent/rnn.h>

namespace cornu::internal {

/// One pass over a sequence.
struct Direction {
  const RNN& layer;
  /// Whether a returned sequence runs from the input's last step to its first.
  bool flip_output = false;
  /// Empty for the layer's own.
  std::span<const Tensor> initial_state = {};
};

struct SequenceResult {
  /// One for each direction, or a single one if they were written side by side.
  Tensors outputs;
  /// The final ones, direction after direction.
  Tensors states;
};

/// Runs the one or two built directions of `owner` over `x` and its mask, each on the path that
/// suits it, and as one call if they match. The results are in the dtype of `owner`.
SequenceResult run_sequence(const Layer& owner, std::span<const Direction> directions,
                            const Tensor& x);

}  // namespace cornu::internal
