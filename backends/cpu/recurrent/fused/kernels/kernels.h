#pragma once

#include <cstdint>

#include <cornu/framework/internal/kernel_kinds.h>

namespace cornu::internal::cpu::fused {

// The vector code of the fused loop. Everything above these kernels is the same on every CPU.

class Lookahead;

/// Rows that lie `pitch` elements apart.
template <class T>
struct Matrix {
  T* data = nullptr;
  std::int64_t pitch = 0;

  T* row(std::int64_t index) const { return data + index * pitch; }
  /// The part whose first element is this one's (first_row, first_column).
  Matrix from(std::int64_t first_row, std::int64_t first_column = 0) const {
    return {row(first_row) + first_column, pitch};
  }
  operator Matrix<const T>() const { return {data, pitch}; }
};

/// A matrix cut into strips one vector wide. A strip is contiguous, and is one `row` here, so a
/// product reads it front to back and can take as many strips at once as it has registers for.
template <class T>
using Strips = Matrix<T>;

/// out = left * right + addend, where `right` and `out` are `strips` vectors wide.
template <class T>
struct Product {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t strips = 0;
  Matrix<const T> left;
  std::int64_t left_depth_stride = 1;  ///< With a pitch of 1, this transposes `left`.
  Strips<const T> right;
  Matrix<const T> addend = {};  ///< Optional. It may be `out`; a pitch of 0 repeats one row.
  Matrix<T> out;
  /// Takes the last strips first. Products that alternate find the end of `right` still in cache.
  bool from_end = false;
  Lookahead* lookahead = nullptr;  ///< Optional.
};

/// What follows a recurrent product. A GRU without reset_after needs two products a step.
enum class Equations : std::uint8_t { none, simple_rnn, lstm, gru, gru_reset, gru_blend };

// One step of one row has a record: blocks as wide as the units, rounded up to whole vectors. The
// first blocks are the gates in Keras's order. They hold the gates' inputs before the step, what
// the backward pass needs after it, and the gradients of those inputs after the backward pass.
// The blocks named here follow them, and the last block is the h that the step began with.

/// GRU: the candidate's recurrent product (reset_after), or r * h, which that product reads.
inline constexpr int kGruResetBlock = 3;
inline constexpr int kLstmPreviousCBlock = 4;

/// One step of several rows.
template <class T>
struct CellStep {
  Equations equations = Equations::none;
  ActivationKind activation = ActivationKind::tanh;
  ActivationKind recurrent_activation = ActivationKind::sigmoid;
  std::int64_t rows = 0;
  std::int64_t units = 0;
  std::int64_t block_width = 0;
  std::int64_t previous_h_block = 0;
  Matrix<T> records;
  /// The states, updated in place; in the backward pass, their gradients. There, a GRU without
  /// reset_after has the gradient of r * h in `c`.
  Matrix<T> h, c;
};

template <class T>
struct Kernels {
  std::int64_t lanes;
  void (*multiply)(const Product<T>& product);
  /// Cuts (rows, columns) into strips, and fills the last one up with zeros.
  void (*pack)(Matrix<const T> source, std::int64_t rows, std::int64_t columns, Strips<T> out);
  void (*step)(const CellStep<T>& step);
  /// Leaves in `h` only what does not come through a recurrent product.
  void (*step_back)(const CellStep<T>& step);
  /// out = x * factors, or x where `factors` is null.
  void (*assign)(const T* x, const T* factors, std::int64_t count, T* out);
  /// out += x * factors, or x where `factors` is null.
  void (*add)(const T* x, const T* factors, std::int64_t count, T* out);
};

/// The kernels for the best instruction set that this CPU has.
template <class T>
const Kernels<T>& best_kernels();
template <>
const Kernels<float>& best_kernels();
template <>
const Kernels<double>& best_kernels();

}  // namespace cornu::internal::cpu::fused
