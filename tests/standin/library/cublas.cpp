// cuBLAS, whose matrices are column-major. Parameters are named as in its header.

#include <cublas_v2.h>

#include <algorithm>

#include <cornu/tests/standin/library/reals.h>

using namespace cornu::standin;

namespace {

struct Blas {
  int device = 0;
  cudaStream_t stream = nullptr;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
  bool has_workspace = false;
};

using BlasHandles = Handles<cublasHandle_t, Blas>;

template <class Body>
cublasStatus_t call(const char* name, const Body& body) {
  return guarded(name, CUBLAS_STATUS_INVALID_VALUE, [&](Machine& machine) {
    body(machine);
    return CUBLAS_STATUS_SUCCESS;
  });
}

Real real_of(cudaDataType type) {
  if (type == CUDA_R_32F) return Real::float32;
  if (type == CUDA_R_64F) return Real::float64;
  require(type == CUDA_R_16F || type == CUDA_R_16BF,
          "the stand-in models only real floating types");
  return type == CUDA_R_16F ? Real::float16 : Real::bfloat16;
}

/// A batch of matrices, as the product reads or writes them.
struct Matrices {
  Reals values;
  bool transposed;
  std::int64_t rows, columns, leading, stride;

  std::int64_t at(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return batch * stride + (transposed ? column + row * leading : row + column * leading);
  }
  void check(std::int64_t batches, const char* name) const {
    require(leading >= std::max<std::int64_t>(1, transposed ? columns : rows),
            "a leading dimension is less than its matrix's rows");
    require(stride >= 0, "a batch stride is negative");
    if (rows * columns * batches > 0)
      values.require_on_device(at(batches - 1, rows - 1, columns - 1) + 1, name);
  }
  std::vector<double> read(std::int64_t batch, bool tf32) const {
    std::vector<double> dense(rows * columns);
    for (std::int64_t column = 0; column < columns; ++column) {
      for (std::int64_t row = 0; row < rows; ++row) {
        const double value = values.get(at(batch, row, column));
        dense[column * rows + row] = tf32 ? as_tf32(value) : value;
      }
    }
    return dense;
  }
};

struct Product {
  Matrices a, b, c;
  std::int64_t batches;
  double alpha = 0, beta = 0;
  bool tf32 = false;

  void check() const {
    a.check(batches, "A");
    b.check(batches, "B");
    c.check(batches, "C");
  }

  void operator()() const {
    check();  // Again, as memory may have been freed since it was queued.
    const std::int64_t m = c.rows, k = a.columns;
    std::vector<double> sums(m);
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      const std::vector<double> left = a.read(batch, tf32), right = b.read(batch, tf32);
      for (std::int64_t column = 0; column < c.columns; ++column) {
        std::fill(sums.begin(), sums.end(), 0.0);
        for (std::int64_t i = 0; i < k; ++i) {
          const double factor = right[column * k + i];
          for (std::int64_t row = 0; row < m; ++row) sums[row] += left[i * m + row] * factor;
        }
        for (std::int64_t row = 0; row < m; ++row) {
          const std::int64_t at = c.at(batch, row, column);
          c.values.set(at, alpha * sums[row] + (beta == 0 ? 0 : beta * c.values.get(at)));
        }
      }
    }
  }
};

void check_types(Real a, Real b, Real c, cublasComputeType_t compute) {
  require(a == b, "A and B differ in type");
  require(c == a || (size_of(a) == 2 && c == Real::float32), "C's type does not go with A's");
  const bool valid = a == Real::float64
                         ? compute == CUBLAS_COMPUTE_64F
                         : compute == CUBLAS_COMPUTE_32F ||
                               compute == CUBLAS_COMPUTE_32F_PEDANTIC ||
                               (a == Real::float32 && compute == CUBLAS_COMPUTE_32F_FAST_TF32);
  require(valid, "the compute type does not go with the data's");
}

}  // namespace

const char* cublasGetStatusString(cublasStatus_t /*status*/) {
  return "the stand-in refused a call";
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
  *value = type == MAJOR_VERSION ? CUBLAS_VER_MAJOR
                                 : (type == MINOR_VERSION ? CUBLAS_VER_MINOR : CUBLAS_VER_PATCH);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return call(__func__, [&](Machine& machine) {
    machine.require_no_capture(false);
    *handle = BlasHandles::make({current_device()});
  });
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return call(__func__, [&](Machine&) { BlasHandles::destroy(handle); });
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t streamId) {
  return call(__func__, [&](Machine&) {
    BlasHandles::at(handle).stream = streamId;
    BlasHandles::at(handle).has_workspace = false;
  });
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace,
                                     size_t workspaceSizeInBytes) {
  return call(__func__, [&](Machine& machine) {
    require(reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0,
            "the workspace is not aligned to 256 bytes");
    machine.require_device_range(workspace, workspaceSizeInBytes, "the workspace");
    BlasHandles::at(handle).has_workspace = true;
    DeviceMemory::discard(workspace, workspaceSizeInBytes);
  });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return call(__func__, [&](Machine&) { BlasHandles::at(handle).math = mode; });
}

cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k,
    const void* alpha, const void* A, cudaDataType Atype, int lda, long long strideA, const void* B,
    cudaDataType Btype, int ldb, long long strideB, const void* beta, void* C, cudaDataType Ctype,
    int ldc, long long strideC, int batchCount, cublasComputeType_t computeType,
    cublasGemmAlgo_t /*algo*/) {
  return call("a cuBLAS product", [&](Machine& machine) {
    const Blas& blas = BlasHandles::at(handle);
    require(blas.device == current_device(), "the handle belongs to another device");
    require(blas.has_workspace || !machine.stream(blas.stream).capture,
            "a captured product needs a workspace, set after the stream");
    require(std::min({m, n, k, batchCount}) >= 0, "a size is negative");
    require(!machine.memory.is_device_address(alpha) && !machine.memory.is_device_address(beta),
            "alpha and beta must be on the host");
    require(C != A && C != B, "C is also an operand");
    // Side by side in each column, or one after another.
    require(batchCount <= 1 || (strideC >= m && strideC * (batchCount - 1) + m <= ldc) ||
                strideC >= std::int64_t{ldc} * (n - 1) + m,
            "the batch's results overlap");
    check_types(real_of(Atype), real_of(Btype), real_of(Ctype), computeType);

    Product product{{{A, real_of(Atype)}, transa != CUBLAS_OP_N, m, k, lda, strideA},
                    {{B, real_of(Btype)}, transb != CUBLAS_OP_N, k, n, ldb, strideB},
                    {{C, real_of(Ctype)}, false, m, n, ldc, strideC},
                    batchCount};
    const Real scale = Atype == CUDA_R_64F ? Real::float64 : Real::float32;
    product.alpha = Reals(alpha, scale).get(0);
    product.beta = Reals(beta, scale).get(0);
    const bool mode_allows =
        (blas.math & 0xf) == CUBLAS_TF32_TENSOR_OP_MATH && computeType == CUBLAS_COMPUTE_32F;
    product.tf32 =
        Atype == CUDA_R_32F && (computeType == CUBLAS_COMPUTE_32F_FAST_TF32 || mode_allows);
    product.check();
    machine.enqueue(blas.stream, product);
    ++machine.counters.cublas_calls;
    machine.counters.tf32_calls += product.tf32 ? 1 : 0;
  });
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void* alpha,
                            const void* A, cudaDataType Atype, int lda, const void* B,
                            cudaDataType Btype, int ldb, const void* beta, void* C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo) {
  return cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B,
                                    Btype, ldb, 0, beta, C, Ctype, ldc, 0, 1, computeType, algo);
}
