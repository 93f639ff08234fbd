#include <cornu/backends/cuda/gemm.h>

#include <cublas_v2.h>

#include <limits>

#include <cornu/backends/cuda/factor.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal::cuda {
namespace {

/// What NVIDIA recommends for the H100. With none, cuBLAS would allocate inside captured graphs.
constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  static_cast<void>(cudaGetLastError());
  const std::string message = text("{} failed: {}.", call, cublasGetStatusString(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemoryError(message);
  throw DeviceError(message);
}

struct Cublas {
  explicit Cublas(Context& context) : workspace(context.pool().set_aside(kWorkspaceBytes)) {
    check(cublasCreate(Into(handle)), "cublasCreate");
    // In this order, because setting the stream discards the workspace.
    check(cublasSetStream(handle.get(), context.stream()), "cublasSetStream");
    check(cublasSetWorkspace(handle.get(), workspace.get(), kWorkspaceBytes), "cublasSetWorkspace");
    check(cublasSetMathMode(handle.get(), CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
          "cublasSetMathMode");
  }

  DeviceMemory workspace;
  Owned<cublasHandle_t, cublasDestroy> handle;
};

cudaDataType_t cublas_type(DType dtype) {
  if (dtype == DType::float64) return CUDA_R_64F;
  if (dtype == DType::float16) return CUDA_R_16F;
  return dtype == DType::bfloat16 ? CUDA_R_16BF : CUDA_R_32F;
}

cublasComputeType_t compute_type(const Context& context, DType dtype) {
  if (dtype == DType::float64) return CUBLAS_COMPUTE_64F;
  return dtype == DType::float32 && context.tf32_allowed() ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                           : CUBLAS_COMPUTE_32F;
}

cublasOperation_t operation(const GemmInput& x) { return x.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

int as_int(std::int64_t size) {
  if (size > std::numeric_limits<int>::max()) {
    fail<UnsupportedError>(
        "On a GPU, the sizes and row strides of a matrix product must be below 2^31, but one is "
        "{}. Multiply the matrices in parts.",
        size);
  }
  return static_cast<int>(size);
}

}  // namespace

cublasHandle_t Context::cublas() { return state<Cublas>().handle.get(); }

// cuBLAS is column-major, so it is asked for the transpose: b' by a'.
void gemm(Context& context, const Gemm& product) {
  const void* alpha = factor(product.dtype, true);
  const void* beta = factor(product.dtype, product.accumulate);
  const GemmInput &a = product.a, &b = product.b;
  const GemmOutput& out = product.out;
  const int m = as_int(product.m), n = as_int(product.n), k = as_int(product.k);
  const int lda = as_int(a.row_stride), ldb = as_int(b.row_stride), ldc = as_int(out.row_stride);
  const cudaDataType_t type = cublas_type(product.dtype);
  const cudaDataType_t out_type = product.wide_out && type != CUDA_R_64F ? CUDA_R_32F : type;
  const cublasComputeType_t compute = compute_type(context, product.dtype);
  if (product.batch == 1) {
    return check(cublasGemmEx(context.cublas(), operation(b), operation(a), n, m, k, alpha, b.data,
                              type, ldb, a.data, type, lda, beta, out.data, out_type, ldc, compute,
                              CUBLAS_GEMM_DEFAULT),
                 "cublasGemmEx");
  }
  check(cublasGemmStridedBatchedEx(context.cublas(), operation(b), operation(a), n, m, k, alpha,
                                   b.data, type, ldb, b.batch_stride, a.data, type, lda,
                                   a.batch_stride, beta, out.data, out_type, ldc, out.batch_stride,
                                   as_int(product.batch), compute, CUBLAS_GEMM_DEFAULT),
        "cublasGemmStridedBatchedEx");
}

std::string cublas_version() {
  const auto part = [](libraryPropertyType property) {
    int value = 0;
    check(cublasGetProperty(property, &value), "cublasGetProperty");
    return value;
  };
  return text("{}.{}.{}", part(MAJOR_VERSION), part(MINOR_VERSION), part(PATCH_LEVEL));
}

}  // namespace cornu::internal::cuda
