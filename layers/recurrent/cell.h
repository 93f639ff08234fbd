#pragma once

#include <cstdint>
#include <vector>

#include <cornu/framework/random.h>
#include <cornu/layers/layer.h>

namespace cornu {

/// What one step of a cell gives.
struct CellOutput {
  Tensor output;
  Tensors states;
};

/// One step of a recurrent layer, which `RNN` repeats. Derive from `CellOf<YourCell>`; `build` gets
/// the shape of one step, (batch, features). Called as a layer, a cell takes its states as
/// `initial_state`, and returns its output and then the new states.
class Cell : public Layer {
 public:
  /// The width of each state.
  virtual std::vector<std::int64_t> state_size() const = 0;
  /// The width of the output: by default, that of the first state.
  virtual std::int64_t output_size() const;
  /// The states before the first step: by default, zeros.
  virtual Tensors get_initial_state(std::int64_t batch_size) const;
  /// `x` is (batch, features), and each state is (batch, its width).
  virtual CellOutput step(const Tensor& x, const Tensors& states) const = 0;

 protected:
  Cell() = default;
  explicit Cell(const LayerOptions& options) : Layer(options) {}

  /// Inside `step`: dropout whose mask lasts for the whole sequence. The identity at inference.
  /// Every step must make the same such calls, in the same order.
  static Tensor sequence_dropout(const Tensor& x, double rate, const Seed& seed = {});

  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;
};

/// The base of a cell of your own.
template <class Derived>
using CellOf = LayerOf<Derived, Cell>;

}  // namespace cornu
