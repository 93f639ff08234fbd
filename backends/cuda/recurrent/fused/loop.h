#pragma once

#include <array>
#include <cstdint>

#include <cornu/backends/cuda/context.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cuda::fused {

/// The kinds of step. A GRU resets its state after the recurrent product or before it.
enum class Form : std::uint8_t { simple, lstm, gru_after, gru_before };

inline Form form_of(const RecurrentSpec& spec) {
  if (spec.cell == CellKind::gru) return spec.reset_after ? Form::gru_after : Form::gru_before;
  return spec.cell == CellKind::lstm ? Form::lstm : Form::simple;
}

/// One direction's arrays over all steps. Only `gates` exists if no gradient will be asked for.
struct Tape {
  /// (B, T, G * H). The input's product; then the derivative of the step's result by each gate's
  /// sum; and after the backward loop, the gradient of that sum.
  Buffer gates;
  /// (2, B, T, H): the further derivatives of an LSTM or a GRU. In the first half, the backward
  /// loop of `gru_after` leaves the gradient of the candidate's recurrent product.
  Buffer extras;
  /// (1, B, T, H), or (G, B, T, H) if the gates differ in it: what the recurrent products read.
  Buffer history;
  bool history_per_gate = false;
};

using Tapes = std::array<Tape, 2>;

/// Writes the outputs and the final states.
void loop_forward(Context& context, const RecurrentCall& call, const Tapes& tapes);
/// Writes the gradients of the initial states.
void loop_backward(Context& context, const RecurrentCall& call, const Tapes& tapes,
                   const RecurrentGradients& gradients);

}  // namespace cornu::internal::cuda::fused
