#pragma once

#include <span>

#include <cornu/framework/internal/recurrent_call.h>
#include <cornu/framework/tensors.h>

namespace cornu::internal {

/// One direction of `recurrent`. The tensors are those of RecurrentDirection, all of one dtype.
struct RecurrentOperands {
  bool reverse = false;
  /// Whether a returned sequence runs from the input's last step to its first.
  bool flip_output = false;
  Tensor kernel = {}, recurrent_kernel = {}, bias = {};
  Tensor initial_h = {}, initial_c = {};
  Tensor input_dropout = {}, recurrent_dropout = {};
};

/// The dtype in which kernels run a layer that computes in `dtype`.
DType recurrent_kernel_dtype(DType dtype);

/// Runs one direction or two over `x`, which is (batch, steps, features) and not empty, in one call
/// of the backend. Returns the outputs of the directions side by side in one tensor, and then the
/// final states of each. Its gradient cannot be differentiated again.
Tensors recurrent(Path path, const RecurrentSpec& spec, const Tensor& x, const Tensor& mask,
                  std::span<const RecurrentOperands> directions);

}  // namespace cornu::internal
