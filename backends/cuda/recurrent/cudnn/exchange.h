#pragma once

#include <cstdint>

#include <cornu/backends/cuda/context.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cuda::cudnn {

/// h and c, or their gradients, as cuDNN has them: (D, B, H) each. Either may be null.
struct States {
  Buffer h, c;
};

/// Moves values between a call's arrays and cuDNN's, and makes up for what cuDNN lacks: it has no
/// lone reversed direction, no output at a masked step, and no empty row. Such a row runs there as
/// one step of zeros, which gets no gradient and whose results are not used.
struct Exchange {
  /// Room for the states of this cell.
  States make_states() const;

  /// Null if the call gives none.
  States initial_states() const;
  /// Writes the final states, and the output of a call that does not return sequences.
  void write_last(const States& last) const;
  /// From cuDNN's (B, T, D * H).
  void write_sequences(const void* y) const;

  /// With the gradients of all outputs that are copies of the final h. Null if there are none.
  States final_gradients(const RecurrentGradients& gradients) const;
  /// For cuDNN's (B, T, D * H).
  Buffer sequence_gradients(const RecurrentGradients& gradients) const;
  void write_initial_gradients(const States& first, const RecurrentGradients& gradients) const;

  Context& context;
  /// Of two directions, the first runs forward and the second in reverse.
  const RecurrentCall& call;
  /// (B), in device memory. Null if every row is full.
  const std::int32_t* lengths;
};

}  // namespace cornu::internal::cuda::cudnn
