#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <cornu/models/streaming/internal/stream_plan.h>

namespace cornu::internal {

/// The tensors of all the memories in turn: the states of each, and then its output.
Tensors flattened(const std::vector<Memory>& memories);
/// Gives `memories` these tensors in place of their own.
void unflatten(std::span<const Tensor> tensors, std::vector<Memory>& memories);

/// A stream's memories in buffers that stay where they are, for plans to read and write. There are
/// three generations, so that a call of several plans leaves the current one whole until it ends.
class StateBank {
 public:
  StateBank(const StreamPlan& plan, std::int64_t capacity);

  /// In rows.
  std::int64_t capacity() const { return capacity_; }
  /// Of the flattened tensors.
  std::size_t size() const { return states_.size(); }
  void* at(std::size_t index, int generation, std::int64_t row) const {
    return states_[index].data[generation] + row * states_[index].row_bytes;
  }
  int current() const { return current_; }
  /// The one for a plan to write, if it reads `generation`.
  int after(int generation) const {
    return generation == current_ ? (current_ + 1) % 3 : 3 - current_ - generation;
  }
  /// Ends a call, after which no row waits for an initial state.
  void commit(int generation);

  /// One list of flags for each call that takes an initial state.
  std::size_t waiting_lists() const { return waiting_.size(); }
  bool* waiting(std::size_t list, std::int64_t row) const { return waiting_[list].flags + row; }
  bool any_waits(std::int64_t first_row, std::int64_t rows) const;

  /// Allocates nothing.
  void load(const std::vector<Memory>& memories, std::int64_t batch);
  std::vector<Memory> saved(std::int64_t batch) const;

 private:
  struct State {
    Tensor generations;  ///< (3 * capacity, ...)
    std::array<std::byte*, 3> data;
    std::int64_t row_bytes;
  };
  struct Waiting {
    std::size_t call;
    Tensor owner;
    bool* flags;
  };

  std::int64_t capacity_;
  std::vector<Memory> skeleton_;
  std::vector<State> states_;
  std::vector<Waiting> waiting_;
  int current_ = 0;
};

}  // namespace cornu::internal
