#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/layers/recurrent/builtin.h>

namespace cornu {

/// The options of GRUCell.
struct GRUCellOptions {
  ActivationFunction activation = "tanh";
  /// For the gates.
  ActivationFunction recurrent_activation = "sigmoid";
  bool use_bias = true;
  AnyInitializer kernel_initializer = "glorot_uniform";
  AnyInitializer recurrent_initializer = "orthogonal";
  AnyInitializer bias_initializer = "zeros";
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
  /// Whether the reset gate acts after the recurrent product, and not before it.
  bool reset_after = true;
  /// For the dropout masks.
  std::optional<std::int64_t> seed = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// One step of GRU. The gates are update, reset and candidate.
///
/// It has `units()`, and the weights `kernel()`, `recurrent_kernel()` and `bias()`.
class GRUCell : public LayerOf<GRUCell, detail::BuiltinCell> {
 public:
  explicit GRUCell(Integer units, const GRUCellOptions& options = {});
  explicit GRUCell(Blank blank);

  CellOutput step(const Tensor& x, const Tensors& states) const override;

 private:
  friend internal::RecurrentAccess;
  GRUCell(const detail::CellSettings& settings, const LayerOptions& options);
};

/// The options of GRU: those of GRUCellOptions and of RNNOptions.
struct GRUOptions {
  ActivationFunction activation = "tanh";
  ActivationFunction recurrent_activation = "sigmoid";
  bool use_bias = true;
  AnyInitializer kernel_initializer = "glorot_uniform";
  AnyInitializer recurrent_initializer = "orthogonal";
  AnyInitializer bias_initializer = "zeros";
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
  bool reset_after = true;
  std::optional<bool> use_cudnn = {};
  bool zero_output_for_mask = false;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Gated recurrent unit, whose one state is its output.
///
/// It is an RNN, and has `units()` too.
class GRU : public LayerOf<GRU, detail::BuiltinRNN> {
 public:
  explicit GRU(Integer units, const GRUOptions& options = {});
  explicit GRU(Blank blank);

 private:
  friend internal::RecurrentAccess;
  GRU(const detail::CellSettings& settings, const RNNOptions& options);
};

}  // namespace cornu
