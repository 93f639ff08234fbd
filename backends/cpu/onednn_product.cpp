#include <cornu/backends/cpu/onednn_product.h>

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal::cpu {
namespace {

/// A matrix as BLAS takes it.
struct BlasLayout {
  char transposed;
  std::int64_t leading;
};

BlasLayout blas_layout(Matrix<const float> x, std::int64_t rows, std::int64_t columns) {
  // The stride of an axis of size 1 says nothing.
  if ((x.column_stride == 1 || columns == 1) && (x.row_stride >= columns || rows == 1)) {
    return {'N', std::max(x.row_stride, columns)};
  }
  return {'T', std::max(x.column_stride, rows)};
}

[[noreturn]] void report_failure(const Product<float>& p, dnnl_status_t status) {
  if (status == dnnl_out_of_memory) {
    fail<OutOfMemoryError>(
        "The CPU ran out of memory in a product of ({}, {}) by ({}, {}). Use a smaller batch size "
        "or model.",
        p.m, p.k, p.k, p.n);
  }
  fail<DeviceError>("oneDNN failed to multiply ({}, {}) by ({}, {}), with status {}.", p.m, p.k,
                    p.k, p.n, static_cast<int>(status));
}

}  // namespace

void multiply_by_sgemm(const Product<float>& p, int threads) {
  if (p.bias != nullptr) {
    for (std::int64_t row = 0; row < p.m; ++row) std::copy_n(p.bias, p.n, &p.out.at(row, 0));
  }
  const BlasLayout a = blas_layout(p.a, p.m, p.k), b = blas_layout(p.b, p.k, p.n);
  const ThreadCap cap(threads);
  const dnnl_status_t status =
      dnnl_sgemm(a.transposed, b.transposed, p.m, p.n, p.k, 1, p.a.data, a.leading, p.b.data,
                 b.leading, p.bias != nullptr ? 1 : 0, p.out.data, p.out.row_stride);
  if (status != dnnl_success) report_failure(p, status);
}

}  // namespace cornu::internal::cpu
