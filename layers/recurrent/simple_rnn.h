#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/layers/recurrent/builtin.h>

namespace cornu {

/// The options of SimpleRNNCell.
struct SimpleRNNCellOptions {
  ActivationFunction activation = "tanh";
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
  /// For the dropout masks.
  std::optional<std::int64_t> seed = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// One step of SimpleRNN: h = activation(x * kernel + h * recurrent_kernel + bias).
///
/// It has `units()`, and the weights `kernel()`, `recurrent_kernel()` and `bias()`.
class SimpleRNNCell : public LayerOf<SimpleRNNCell, detail::BuiltinCell> {
 public:
  explicit SimpleRNNCell(Integer units, const SimpleRNNCellOptions& options = {});
  explicit SimpleRNNCell(Blank blank);

  CellOutput step(const Tensor& x, const Tensors& states) const override;

 private:
  friend internal::RecurrentAccess;
  SimpleRNNCell(const detail::CellSettings& settings, const LayerOptions& options);
};

/// The options of SimpleRNN: those of SimpleRNNCellOptions and of RNNOptions.
struct SimpleRNNOptions {
  ActivationFunction activation = "tanh";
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
  bool return_sequences = false;
  bool return_state = false;
  bool go_backwards = false;
  bool stateful = false;
  bool unroll = false;
  std::optional<std::int64_t> seed = {};
  std::optional<bool> use_cudnn = {};
  bool zero_output_for_mask = false;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The plain recurrent layer, whose one state is its output.
///
/// It is an RNN, and has `units()` too.
class SimpleRNN : public LayerOf<SimpleRNN, detail::BuiltinRNN> {
 public:
  explicit SimpleRNN(Integer units, const SimpleRNNOptions& options = {});
  explicit SimpleRNN(Blank blank);

 private:
  friend internal::RecurrentAccess;
  SimpleRNN(const detail::CellSettings& settings, const RNNOptions& options);
};

}  // namespace cornu
