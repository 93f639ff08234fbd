#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cornu/layers/recurrent/cell.h>

namespace cornu {

namespace internal {
struct RecurrentState;
struct RecurrentAccess;
}  // namespace internal

namespace detail {
class BuiltinRNN;
class ConvLSTMBase;
}  // namespace detail

/// The options of RNN.
struct RNNOptions {
  /// Whether to return the output of every step, and not of the last alone.
  bool return_sequences = false;
  /// Whether the final states follow the output.
  bool return_state = false;
  /// Reads the steps last to first, and returns a sequence in that order.
  bool go_backwards = false;
  /// Starts each call from the states that the one before it left. The batch size must be fixed.
  bool stateful = false;
  /// Takes the unrolled path, which is the slowest.
  bool unroll = false;
  /// By default cuDNN runs wherever it can, and leaving it on a GPU draws a warning. True makes
  /// that an error, on the CPU too; false leaves it without a word. It is not saved.
  std::optional<bool> use_cudnn = {};
  /// Whether a masked step gives zeros, and not the output before it.
  bool zero_output_for_mask = false;
  AnyRegularizer activity_regularizer = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Runs a cell over inputs of shape (batch, steps, features). A masked step keeps the states.
class RNN : public LayerOf<RNN> {
 public:
  explicit RNN(const Cell& cell, const RNNOptions& options = {});
  /// Over the StackedRNNCells of these: `RNN({LSTMCell(64), LSTMCell(32)})`.
  explicit RNN(const std::vector<AnyLayer>& cells, const RNNOptions& options = {});
  explicit RNN(Blank blank);

  const Cell& cell() const;
  bool return_sequences() const;
  bool return_state() const;
  bool go_backwards() const;
  bool stateful() const;

  /// Copies of the states that the next call starts from. The layer must be stateful and built.
  Tensors states() const;
  /// Makes a stateful layer start afresh. Any other has nothing to forget.
  void reset_states() const;

  std::vector<Sublayer> sublayers() const override;

 protected:
  void describe(Fields& fields) override;
  bool uses_mask() const override { return true; }
  void configured() override;
  void moved() const override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build(const Shape& input) const override;
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;

 private:
  friend internal::RecurrentAccess;
  friend class detail::BuiltinRNN;
  friend class detail::ConvLSTMBase;

  /// For a class that makes its own cell, and calls `set_cell` from `configured`.
  explicit RNN(const RNNOptions& options);
  void set_cell(const AnyLayer& cell);
  /// Lists every option but the cell.
  void describe_loop(Fields& fields);

  Shared<internal::RecurrentState> loop_;
};

}  // namespace cornu
