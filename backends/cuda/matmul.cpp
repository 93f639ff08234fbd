#include <cornu/backends/cuda/gemm.h>
#include <cornu/backends/cuda/primitives.h>

namespace cornu::internal::cuda {
namespace {

GemmInput input_of(const View& x) {
  const std::int64_t rows = x.shape[1], columns = x.shape[2];
  // An axis of size 1 may have any stride, but cuBLAS checks it all the same.
  const std::int64_t row_stride = rows == 1 ? columns : x.strides[1];
  const bool as_stored = (columns == 1 || x.strides[2] == 1) && row_stride >= columns;
  const std::int64_t column_stride = columns == 1 ? rows : x.strides[2];
  return {x.data, as_stored ? row_stride : column_stride, !as_stored, x.strides[0]};
}

}  // namespace

void matmul(Context& context, const View& a, const View& b, const View& bias, const View& out) {
  // Adding the product to the bias rounds the sum once.
  if (bias.present()) copy(context, {bias.data, bias.dtype, out.shape, {0, 0, 1}}, out);
  const std::int64_t m = out.shape[1], n = out.shape[2];
  gemm(context, {.dtype = out.dtype,
                 .m = m,
                 .n = n,
                 .k = a.shape[2],
                 .a = input_of(a),
                 .b = input_of(b),
                 .out = {out.data, n, m * n},
                 .accumulate = bias.present(),
                 .batch = out.shape[0]});
}

}  // namespace cornu::internal::cuda
