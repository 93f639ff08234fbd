#pragma once

#include <initializer_list>

#include <cornu/layers/recurrent/rnn.h>

namespace cornu::internal {

// The errors name `owner`. Shapes may be symbolic.

/// Checks a call of an RNN, which is its own direction, or of a Bidirectional.
void check_sequence_call(const Layer& owner, std::initializer_list<const RNN*> directions,
                         const Tensors& inputs, const CallOptions& options);

/// `x` with `mask`, which for a sequence of vectors may have a last axis of size 1, as in Keras.
Tensor with_step_mask(const Tensor& x, const Tensor& mask);

/// Checks a call of a cell as a layer.
void check_step_call(const Cell& cell, const Tensors& inputs, const CallOptions& options);

/// Refuses states that are not as `state_size` says.
void check_cell_states(const Cell& cell, const Tensors& states, std::int64_t batch);

}  // namespace cornu::internal
