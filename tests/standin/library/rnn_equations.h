#pragma once

#include <cstdint>
#include <vector>

#include <cornu/tests/standin/library/descriptors.h>

namespace cornu::standin {

// One layer of cuDNN's RNN, from the equations in its guide, in double precision.

/// A weight space that is unlike the real one, so that only asking for offsets can work: backwards,
/// with each bias before its matrix, and with gaps.
struct WeightLayout {
  explicit WeightLayout(const RnnSettings& settings) : rnn(settings) {}

  // `id` is cuDNN's linLayerID: the input's matrices, then the recurrent ones. Offsets are in
  // elements.
  int columns(int id) const { return id < rnn.gates() ? rnn.inputs : rnn.units; }
  bool has_bias(int id) const;
  std::int64_t bias(int direction, int id) const;
  std::int64_t matrix(int direction, int id) const;
  std::int64_t count() const { return bias(0, -1); }

  RnnSettings rnn;
};

using Vector = std::vector<double>;

/// One step of one row in one direction.
struct RnnStep {
  Vector x, h_before, c_before, c;
  /// W x + b and R h + b, gate after gate. The backward pass turns them into their gradients.
  Vector from_input, from_state;
};

/// Null states mean zeros, or that they are not wanted.
struct RnnStates {
  Reals h, c;
};

class RnnPass {
 public:
  RnnPass(const RnnSettings& rnn, SequenceSettings x, SequenceSettings y)
      : layout_(rnn), x_(std::move(x)), y_(std::move(y)) {}

  void forward(Reals weights, Reals x, RnnStates first, Reals y, RnnStates last);
  void backward_data(Reals dy, RnnStates d_last, Reals dx, RnnStates d_first);
  /// Adds to `gradient`.
  void backward_weights(Reals gradient) const;

 private:
  /// In the order in which they ran.
  std::vector<RnnStep>& steps_of(int direction, int row) {
    return steps_[direction * x_.rows + row];
  }
  int time_of(int direction, int row, int step) const {
    return direction == 0 ? step : x_.lengths[row] - 1 - step;
  }
  Vector affine(int direction, int first_id, const Vector& v) const;
  Vector transposed_product(int direction, int first_id, const Vector& v) const;
  void advance(RnnStep& step, Vector& h, Vector& c) const;
  void retreat(RnnStep& step, Vector& dh, Vector& dc) const;
  Vector read_state(Reals states, int direction, int row) const;
  void write_state(Reals states, int direction, int row, const Vector& values) const;
  bool padding_holds_nan(const SequenceSettings& sequence, Reals values) const;

  WeightLayout layout_;
  SequenceSettings x_, y_;
  Vector weights_;
  std::vector<std::vector<RnnStep>> steps_;
  /// Nothing promises that padding is left unread, so a NaN in it spoils the weights' gradient.
  bool spoiled_ = false;
};

}  // namespace cornu::standin
