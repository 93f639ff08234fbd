#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/layers/recurrent/builtin.h>

namespace cornu {

/// The options of LSTMCell.
struct LSTMCellOptions {
  ActivationFunction activation = "tanh";
  /// For the gates.
  ActivationFunction recurrent_activation = "sigmoid";
  bool use_bias = true;
  AnyInitializer kernel_initializer = "glorot_uniform";
  AnyInitializer recurrent_initializer = "orthogonal";
  AnyInitializer bias_initializer = "zeros";
  /// Starts the forget gate's bias at 1.
  bool unit_forget_bias = true;
  AnyRegularizer kernel_regularizer = {};
  AnyRegularizer recurrent_regularizer = {};
  AnyRegularizer bias_regularizer = {};
  AnyConstraint kernel_constraint = {};
  AnyConstraint recurrent_constraint = {};
  AnyConstraint bias_constraint = {};
  /// The share of the features that training drops, the same ones at every step.
  double dropout = 0.0;
  /// Likewise for the state that the recurrent kernel reads.
  double recurrent_dropout = 0.0;
  /// For the dropout masks.
  std::optional<std::int64_t> seed = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// One step of LSTM. The gates are input, forget, candidate and output; the states are h and c.
///
/// It has `units()`, and the weights `kernel()`, `recurrent_kernel()` and `bias()`.
class LSTMCell : public LayerOf<LSTMCell, detail::BuiltinCell> {
 public:
  explicit LSTMCell(Integer units, const LSTMCellOptions& options = {});
  explicit LSTMCell(Blank blank);

  CellOutput step(const Tensor& x, const Tensors& states) const override;

 private:
  friend internal::RecurrentAccess;
  LSTMCell(const detail::CellSettings& settings, const LayerOptions& options);
};

/// The options of LSTM: those of LSTMCellOptions and of RNNOptions.
struct LSTMOptions {
  ActivationFunction activation = "tanh";
  ActivationFunction recurrent_activation = "sigmoid";
  bool use_bias = true;
  AnyInitializer kernel_initializer = "glorot_uniform";
  AnyInitializer recurrent_initializer = "orthogonal";
  AnyInitializer bias_initializer = "zeros";
  bool unit_forget_bias = true;
  AnyRegularizer kernel_regularizer = {};
  AnyRegularizer recurrent_regularizer = {};
  AnyRegularizer bias_regularizer = {};
  AnyRegularizer activity_regularizer = {};
  AnyConstraint kernel_constraint = {};
  AnyConstraint recurrent_constraint = {};
  AnyConstraint bias_constraint = {};
  double dropout = 0.0;
  double recurrent_dropout = 0.0;
  std::optional<std::int64_t> seed = {};
  bool return_sequences = false;
  bool return_state = false;
  bool go_backwards = false;
  bool stateful = false;
  bool unroll = false;
  std::optional<bool> use_cudnn = {};
  bool zero_output_for_mask = false;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Long short-term memory. Its states are h, which is its output, and c.
///
/// It is an RNN, and has `units()` too.
class LSTM : public LayerOf<LSTM, detail::BuiltinRNN> {
 public:
  explicit LSTM(Integer units, const LSTMOptions& options = {});
  explicit LSTM(Blank blank);

 private:
  friend internal::RecurrentAccess;
  LSTM(const detail::CellSettings& settings, const RNNOptions& options);
};

}  // namespace cornu
