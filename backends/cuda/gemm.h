#pragma once

#include <cstdint>
#include <string>

#include <cornu/backends/cuda/context.h>

namespace cornu::internal::cuda {

/// A row-major matrix in device memory, or a batch of them. Strides are in elements.
struct GemmInput {
  const void* data = nullptr;
  std::int64_t row_stride = 0;  ///< Between the rows as they are stored.
  bool transposed = false;      ///< The product reads the transpose of what is stored.
  std::int64_t batch_stride = 0;
};

struct GemmOutput {
  void* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t batch_stride = 0;
};

/// out (m, n) = a (m, k) by b (k, n). Half types are summed in float32 and rounded once.
struct Gemm {
  DType dtype = DType::float32;
  std::int64_t m = 0, n = 0, k = 0;
  GemmInput a{}, b{};
  GemmOutput out{};
  bool accumulate = false;  ///< Adds to `out`.
  bool wide_out = false;    ///< For half types: `out` is float32.
  std::int64_t batch = 1;
};

/// It can be captured once `context.cublas()` has been called.
void gemm(Context& context, const Gemm& product);

/// "13.1.0"
std::string cublas_version();

}  // namespace cornu::internal::cuda
