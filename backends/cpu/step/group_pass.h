#pragma once

#include <cstdint>

#include <cornu/backends/cpu/recurrent/fused/packing.h>
#include <cornu/backends/cpu/recurrent/fused/schedule.h>
#include <cornu/framework/internal/step/engine.h>

namespace cornu::internal::cpu::traced {

/// What all threads of one pass read.
template <class T>
struct Walk {
  const step::PassCall& call;
  const fused::Schedule& schedule;
  fused::Matrix<T> tape;
  bool is_backward;
  /// By operand. A forward pass has its matrices as they are, and a backward pass transposed.
  ScratchVector<fused::PackedWeights<T>> matrices = {};
};

/// By operand: what one group of rows adds to the gradients of the matrices.
template <class T>
using MatrixSums = ScratchVector<fused::OwnedMatrix<T>>;

/// Takes one group of rows through the whole sequence, on the calling thread.
template <class T>
MatrixSums<T> run_group(const Walk<T>& walk, const fused::RowGroup& group);

}  // namespace cornu::internal::cpu::traced
