#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cornu/layers/recurrent/rnn.h>

namespace cornu {

/// The options of Bidirectional.
struct BidirectionalOptions {
  /// "concat", "sum", "mul" or "ave". With `std::nullopt`, each direction is a result of its own.
  std::optional<std::string> merge_mode = "concat";
  /// A recurrent layer that reads the other way. By default, one like the forward layer.
  AnyLayer backward_layer = {};
  /// On the merged result. One that the wrapped layer has acts on each direction.
  AnyRegularizer activity_regularizer = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Reads a sequence both ways, and merges the outputs. States, given or returned, are those of the
/// forward layer and then those of the backward layer.
class Bidirectional : public LayerOf<Bidirectional> {
 public:
  /// As in Keras, only the options of `layer` are used: each direction has new weights.
  explicit Bidirectional(const RNN& layer, const BidirectionalOptions& options = {});
  explicit Bidirectional(Blank /*unused*/) {}

  const RNN& forward_layer() const;
  const RNN& backward_layer() const;

  /// Copies of the states that the next call starts from. The layer must be stateful and built.
  Tensors states() const;
  /// Makes a stateful layer start afresh. Any other has nothing to forget.
  void reset_states() const;

  std::vector<Sublayer> sublayers() const override;

 protected:
  void describe(Fields& fields) override;
  bool uses_mask() const override { return true; }
  void configured() override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build(const Shape& input) const override;
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;

 private:
  void check_directions() const;

  std::optional<std::string> merge_mode_ = "concat";
  AnyLayer forward_, backward_;
  Shared<std::string> description_;
};

}  // namespace cornu
