#pragma once

#include <cstdint>

#include <cornu/backends/cuda/dnn.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cuda::cudnn {

/// The shapes and lengths of a call, as cuDNN is told them. Sequences are batch-major.
struct Batch {
  Batch(Context& context, const RecurrentCall& call);

  bool full_rows = true;
  /// (B) int32, for cornu's kernels. Null if the rows are full and none has to be mirrored.
  Buffer lengths;
  RnnDataDescriptor x, y;
  TensorDescriptor state;
};

}  // namespace cornu::internal::cuda::cudnn
