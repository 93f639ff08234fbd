#pragma once

#include <array>
#include <cstdint>

#include <cornu/framework/internal/kernel_kinds.h>
#include <cornu/framework/internal/view.h>
#include <cornu/framework/path.h>

namespace cornu::internal {

// A whole-sequence recurrent call, for B rows, T steps, I features, H units and G gates.
// Weights are in Keras's layout. Every view but the mask has the input's floating dtype, and is
// contiguous unless it says otherwise. B, T, I and H are at least 1.

enum class CellKind : std::uint8_t { simple_rnn, lstm, gru };

constexpr int gate_count(CellKind cell) {
  return cell == CellKind::lstm ? 4 : (cell == CellKind::gru ? 3 : 1);
}

/// What the directions of one call have in common.
struct RecurrentSpec {
  CellKind cell = CellKind::lstm;
  std::int64_t units = 0;
  ActivationKind activation = ActivationKind::tanh;
  ActivationKind recurrent_activation = ActivationKind::sigmoid;
  bool reset_after = true;  ///< For GRU.
  bool return_sequences = false;
  /// A masked step always keeps the states. Its output is zero if this is set; otherwise it is the
  /// output of the step read before it, and zero if no real step has been read yet.
  bool zero_output_for_mask = false;
};

struct RecurrentDirection {
  bool reverse = false;   ///< Reads the steps from T - 1 down to 0.
  View kernel;            ///< (I, G * H)
  View recurrent_kernel;  ///< (H, G * H)
  View bias;              ///< (G * H), or (2, G * H) for a GRU with reset_after. Optional.
  View initial_h;         ///< (B, H). Absent means zeros.
  View initial_c;         ///< (B, H), for LSTM. Absent means zeros.
  /// Factors for the input at every step: (1, B, I), or one set a gate, (G, B, I). Optional.
  View input_dropout;
  /// (G, B, H): factors for the h that each gate's recurrent product reads. Optional.
  View recurrent_dropout;

  /// (B, T, H), indexed by the input's step whichever way it is read; or, without
  /// return_sequences, (B, H), the output of the step read last. The last axis is contiguous; the
  /// others may have any stride, so that directions can write into one tensor.
  View output;
  View final_h;  ///< (B, H)
  View final_c;  ///< (B, H), for LSTM.
};

struct RecurrentCall {
  Path path = Path::fused;
  RecurrentSpec spec;
  View input;  ///< (B, T, I). Masked steps may hold anything, even NaN.
  View mask;   ///< (B, T) bool, true meaning keep. Optional.
  int direction_count = 1;
  std::array<RecurrentDirection, 2> directions;
  bool will_differentiate = false;  ///< Whether to save state for the backward pass.
};

struct RecurrentDirectionGradients {
  // Read. Each is shaped as what it is the gradient of, and absent means zeros.
  View output;  ///< The last axis is contiguous; the others may have any stride.
  View final_h, final_c;
  // Overwritten. An absent one is not wanted.
  View kernel, recurrent_kernel, bias, initial_h, initial_c;
};

struct RecurrentGradients {
  View input;  ///< Overwritten with the sum over directions, zero at masked steps. Optional.
  std::array<RecurrentDirectionGradients, 2> directions;
};

}  // namespace cornu::internal
