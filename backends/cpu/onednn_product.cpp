#include <cornu/backends/cpu/onednn_product.h>

#include <algorithm>
#include <array>
#include <list>
#include <utility>

#include <cornu/backends/cpu/onednn.h>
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

dnnl::memory::desc describe_matrix(std::int64_t rows, std::int64_t columns, BlasLayout layout) {
  using Dims = dnnl::memory::dims;
  return {{rows, columns},
          dnnl::memory::data_type::f32,
          layout.transposed == 'N' ? Dims{layout.leading, 1} : Dims{1, layout.leading}};
}

struct CompiledProduct {
  using Key = std::array<std::int64_t, 10>;

  Key key;
  dnnl::memory::desc a, b, bias, out, scratchpad;
  dnnl::matmul primitive;
};

const CompiledProduct& compiled(const Product<float>& p, int threads) {
  constexpr std::size_t kKept = 64;
  thread_local std::list<CompiledProduct> recent;
  const BlasLayout a = blas_layout(p.a, p.m, p.k), b = blas_layout(p.b, p.k, p.n);
  const CompiledProduct::Key key{p.m,
                                 p.k,
                                 p.n,
                                 a.transposed,
                                 a.leading,
                                 b.transposed,
                                 b.leading,
                                 p.out.row_stride,
                                 p.bias != nullptr,
                                 threads};
  const auto found = std::find_if(recent.begin(), recent.end(),
                                  [&](const auto& entry) { return entry.key == key; });
  if (found != recent.end()) {
    recent.splice(recent.begin(), recent, found);
    return recent.front();
  }
  CompiledProduct made{
      key,
      describe_matrix(p.m, p.k, a),
      describe_matrix(p.k, p.n, b),
      p.bias != nullptr ? describe_matrix(1, p.n, {'N', p.n}) : dnnl::memory::desc(),
      describe_matrix(p.m, p.n, {'N', p.out.row_stride}),
      {},
      {}};
  const auto descriptor = onednn::describe<dnnl::matmul>(made.a, made.b, made.bias, made.out);
  made.scratchpad = descriptor.scratchpad_desc();
  made.primitive = dnnl::matmul(descriptor);
  if (recent.size() == kKept) recent.pop_back();
  return recent.emplace_front(std::move(made));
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

void multiply_by_primitive(const Product<float>& p, int threads) {
  const ThreadCap cap(threads);
  try {
    const CompiledProduct& product = compiled(p, threads);
    onednn::Arguments arguments{{DNNL_ARG_SRC, onednn::borrow(product.a, p.a.data)},
                                {DNNL_ARG_WEIGHTS, onednn::borrow(product.b, p.b.data)},
                                {DNNL_ARG_DST, onednn::borrow(product.out, p.out.data)}};
    if (p.bias != nullptr) arguments[DNNL_ARG_BIAS] = onednn::borrow(product.bias, p.bias);
    onednn::execute(product.primitive, product.scratchpad, std::move(arguments));
  } catch (const dnnl::error& error) {
    report_failure(p, error.status);
  }
}

}  // namespace cornu::internal::cpu
