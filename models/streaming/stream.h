#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include <cornu/models/model.h>

namespace cornu {

namespace internal {
struct StreamState;
}

/// Options of Stream.
struct StreamOptions {
  /// The inputs that arrive piece by piece along axis 1. The rest are side inputs, given whole to
  /// each call. By default, those whose axis 1 is open. If there is none, the first of rank 3 or
  /// more, or else of rank 2; and those with as many steps that have such a rank or hold ids.
  std::vector<std::string> sequence_inputs = {};
  /// Layers that cannot say so themselves, such as a Lambda, but treat each step apart.
  std::vector<std::string> step_by_step_layers = {};
};

/// Runs a model on a sequence that arrives in pieces, and gives what a call on all the steps so far
/// would give for the new ones. It shares the model's weights and keeps its own states, so each
/// thread can have its own stream of one model. Copying a stream shares it.
class Stream {
 public:
  /// If the model cannot stream, an UnsupportedError names the layer and says why.
  explicit Stream(const Model& model, const StreamOptions& options = {});

  /// Takes one step: sequences come and go without their time axis. Results are on the CPU.
  Tensor step(const Tensors& inputs) const;
  /// Takes one step or more: sequences are (batch, steps, ...).
  Tensor chunk(const Tensors& inputs) const;
  ///@{
  /// `step` and `chunk`, for a model with several outputs.
  Tensors step_outputs(const Tensors& inputs) const;
  Tensors chunk_outputs(const Tensors& inputs) const;
  ///@}
  ///@{
  /// `step` and `chunk`, writing into `outputs`. See `Model::predict_into`.
  void step_into(const InputBuffers& inputs, const OutputBuffers& outputs) const;
  void chunk_into(const InputBuffers& inputs, const OutputBuffers& outputs) const;
  ///@}

  /// Makes it ready for real time. From then on `step_into`, `chunk_into` and `reset_states` run on
  /// the calling thread, and never allocate, lock or call the system, for batches of up to
  /// `max_batch` and chunks of up to `max_steps`. If the model cannot run so, the error says why.
  void prepare(std::int64_t max_batch, std::int64_t max_steps) const;

  /// The number of rows, which the first call or `set_states` fixes. Until then it is 0.
  std::int64_t batch_size() const;

  /// Copies of the states, on the CPU, with names such as "lstm/state_h".
  Tensors states() const;
  /// The same for `rows` alone.
  Tensors states(const std::vector<std::int64_t>& rows) const;
  /// Takes all the states by position, or some by name. Given all, it may change the batch size.
  /// They take the place of any `initial_state` in the model.
  void set_states(const Tensors& states) const;
  /// The same for `rows` alone, with one row of each state for each of them.
  void set_states(const Tensors& states, const std::vector<std::int64_t>& rows) const;
  /// Starts afresh, at any batch size.
  void reset_states() const;
  ///@{
  /// Starts `rows` afresh, and leaves the others be.
  void reset_states(const std::vector<std::int64_t>& rows) const;
  void reset_states(std::initializer_list<Integer> rows) const;
  ///@}

  /// A stream that goes on from here by itself. Unless it is prepared, this is cheaper than making
  /// a new one.
  Stream clone() const;

 private:
  Shared<internal::StreamState> state_;
};

}  // namespace cornu
