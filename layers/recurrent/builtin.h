#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <cornu/layers/activation_function.h>
#include <cornu/layers/recurrent/rnn.h>

// What SimpleRNN, LSTM and GRU have in common, and likewise their cells.

namespace cornu::internal {
enum class CellKind : std::uint8_t;
}

namespace cornu::detail {

/// The options of any of the three cells.
struct CellSettings {
  internal::CellKind kind;
  std::int64_t units = 0;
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
  AnyConstraint kernel_constraint = {};
  AnyConstraint recurrent_constraint = {};
  AnyConstraint bias_constraint = {};
  double dropout = 0.0;
  double recurrent_dropout = 0.0;
  bool reset_after = true;
  std::optional<std::int64_t> seed = {};

  void describe(Fields& fields);
};

class BuiltinCell : public Cell {
 public:
  std::int64_t units() const { return settings_.units; }
  /// (features, gates * units). The gates are blocks of columns, in Keras's order.
  const Weight& kernel() const { return kernel_; }
  /// (units, gates * units)
  const Weight& recurrent_kernel() const { return recurrent_kernel_; }
  /// Undefined without `use_bias`.
  const Weight& bias() const { return bias_; }
  std::vector<std::int64_t> state_size() const override;

 protected:
  /// Factors of shape (1 or gates, batch, width). Undefined where nothing is dropped.
  struct DropoutMasks {
    Tensor input;
    Tensor recurrent;
  };

  BuiltinCell(CellSettings settings, const LayerOptions& options);

  const CellSettings& settings() const { return settings_; }
  /// The masks of the running sequence.
  DropoutMasks dropout_masks(std::int64_t batch_size) const;
  /// x * masks times `kernel`, plus an optional `bias`, cut into its gates.
  Tensors project(const Tensor& x, const Tensor& masks, const Tensor& kernel,
                  const Tensor& bias = {}) const;

  void describe(Fields& fields) override;
  void configured() override;
  void build(const Shape& input) const override;

 private:
  friend internal::RecurrentAccess;

  CellSettings settings_;
  Weight kernel_, recurrent_kernel_, bias_;
  Shared<std::optional<SeedGenerator>> generator_;
};

class BuiltinRNN : public RNN {
 public:
  std::int64_t units() const { return settings_.units; }

 protected:
  BuiltinRNN(CellSettings settings, const RNNOptions& options);

  void describe(Fields& fields) override;
  void configured() override;

 private:
  CellSettings settings_;
};

}  // namespace cornu::detail
