#include <cornu/backends/cuda/dnn.h>

#include <cornu/framework/internal/message.h>

namespace cornu::internal::cuda {
namespace {

struct Cudnn {
  explicit Cudnn(Context& context) {
    check(cudnnCreate(Into(handle)), "cudnnCreate");
    check(cudnnSetStream(handle.get(), context.stream()), "cudnnSetStream");
  }

  Owned<cudnnHandle_t, cudnnDestroy> handle;
};

}  // namespace

cudnnHandle_t Context::cudnn() { return state<Cudnn>().handle.get(); }

void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  char account[1024] = {};
  cudnnGetLastErrorString(account, sizeof account);
  static_cast<void>(cudaGetLastError());
  const std::string message = text("{} failed with {}{}{}", call, cudnnGetErrorString(status),
                                   account[0] == '\0' ? "." : ": ", std::string_view(account));
  if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
      status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
    throw OutOfMemoryError(message);
  }
  throw DeviceError(message);
}

cudnnDataType_t cudnn_type(DType dtype) {
  if (dtype == DType::float64) return CUDNN_DATA_DOUBLE;
  if (dtype == DType::float16) return CUDNN_DATA_HALF;
  return dtype == DType::bfloat16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
}

cudnnMathType_t cudnn_math(const Context& context, DType dtype) {
  if (dtype == DType::float64) return CUDNN_DEFAULT_MATH;
  if (dtype != DType::float32) return CUDNN_TENSOR_OP_MATH;
  return context.tf32_allowed() ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH;
}

TensorDescriptor tensor_descriptor(DType dtype, const Shape& shape) {
  if (shape.count() > kMostCudnnElements) {
    fail<UnsupportedError>(
        "cuDNN takes tensors of at most {} elements, but got the shape {}. Use a smaller batch.",
        kMostCudnnElements, shape);
  }
  int sizes[Shape::kMaxRank], strides[Shape::kMaxRank];
  for (int axis = shape.rank() - 1, stride = 1; axis >= 0; stride *= sizes[axis--]) {
    sizes[axis] = static_cast<int>(shape[axis]);
    strides[axis] = stride;
  }
  TensorDescriptor descriptor;
  check(cudnnCreateTensorDescriptor(Into(descriptor)), "cudnnCreateTensorDescriptor");
  check(
      cudnnSetTensorNdDescriptor(descriptor.get(), cudnn_type(dtype), shape.rank(), sizes, strides),
      "cudnnSetTensorNdDescriptor");
  return descriptor;
}

}  // namespace cornu::internal::cuda
