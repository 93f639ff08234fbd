#pragma once

#include <cudnn.h>

#include <cornu/backends/cuda/context.h>
#include <cornu/framework/dtype.h>
#include <cornu/framework/shape.h>

namespace cornu::internal::cuda {

// What every use of cuDNN needs.

/// Throws OutOfMemoryError or DeviceError, naming `call` and giving cuDNN's own account.
void check(cudnnStatus_t status, const char* call);
/// Whether cuDNN found the call sound but has no way to run it: the one case for a fall-back.
inline bool is_unsupported(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
}

using TensorDescriptor = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;
using DropoutDescriptor = Owned<cudnnDropoutDescriptor_t, cudnnDestroyDropoutDescriptor>;
using RnnDescriptor = Owned<cudnnRNNDescriptor_t, cudnnDestroyRNNDescriptor>;
using RnnDataDescriptor = Owned<cudnnRNNDataDescriptor_t, cudnnDestroyRNNDataDescriptor>;

/// The most elements that a tensor descriptor can cover.
inline constexpr std::int64_t kMostCudnnElements = 0x7fffffff;

/// For a floating dtype.
cudnnDataType_t cudnn_type(DType dtype);
/// True float32 unless TF32 is allowed, which is not cuDNN's default. Tensor cores for half types.
cudnnMathType_t cudnn_math(const Context& context, DType dtype);
/// Fully packed, and of rank 3 or more.
TensorDescriptor tensor_descriptor(DType dtype, const Shape& shape);

}  // namespace cornu::internal::cuda
