#pragma once

#include <string>

#include <cornu/layers/recurrent/rnn.h>

namespace cornu::internal {

/// A cell whose steps and states are images and not vectors. It runs whole sequences itself.
class ImageCell : public Cell {
 public:
  /// The cell of `layer`, if it is one of these.
  static const ImageCell* of(const RNN& layer) {
    return dynamic_cast<const ImageCell*>(&layer.cell());
  }

  /// Refuses an `input` that does not suit it, in the name of `owner`. Gives each state's shape.
  virtual Shape check_sequence(const std::string& owner, const Shape& input) const = 0;
  /// As `run_unrolled` does.
  virtual CellOutput run(const RNNOptions& options, const Tensor& x, const Tensor& mask,
                         Tensors states, bool flip_output) const = 0;

 protected:
  using Cell::Cell;
};

}  // namespace cornu::internal
