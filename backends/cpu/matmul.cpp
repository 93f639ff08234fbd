#include <cornu/backends/cpu/matmul.h>

#include <algorithm>

#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/element_types.h>
#include <cornu/backends/cpu/elementwise.h>
#include <cornu/backends/cpu/kernels/matrix.h>
#include <cornu/backends/cpu/onednn_product.h>
#include <cornu/backends/cpu/parallel.h>

namespace cornu::internal::cpu {
namespace {

/// The fewest multiply-adds that are worth a thread.
constexpr std::int64_t kProductGrain = 1 << 18;
/// Threads split rows and columns at multiples of this, which suits every tile size.
constexpr std::int64_t kSplitUnit = 48;

/// The cost in multiply-adds. A product of few rows is bound by reading b, and costs more.
template <class T>
std::int64_t cost_of(const Product<T>& p) {
  return std::max<std::int64_t>(p.m, 4) * p.k * std::max<std::int64_t>(p.n, 8);
}

enum class Method : std::uint8_t { own_kernel, sgemm, primitive };

/// The fastest way, as measured on AVX2. It depends on the shape alone, never on what has been
/// compiled already, so that a product always gives the same bits.
Method method_for(const Product<float>& p) {
  const std::int64_t work = p.m * p.k * p.n;
  if (p.m == 1 || p.n == 1) return Method::sgemm;
  if (work < 1 << 18) return Method::own_kernel;
  // The size that changes from call to call. In a weight's gradient, `a` is transposed.
  const std::int64_t samples = p.a.column_stride == 1 ? p.m : p.k;
  if (samples > 256 || p.n < 16 || p.b.column_stride != 1) return Method::sgemm;
  // Here sgemm is up to twice as slow. Only round batch sizes are compiled for, which bounds the
  // number of primitives however the batches vary.
  return samples % 16 == 0 && work >= 1 << 20 ? Method::primitive : Method::own_kernel;
}

template <class T>
void multiply_on_threads(const Product<T>& p, std::int64_t threads) {
  if constexpr (std::is_same_v<T, float>) {
    const int team = threads > 1 ? thread_count() : 1;
    const Method method = method_for(p);
    if (method == Method::sgemm) return multiply_by_sgemm(p, team);
    if (method == Method::primitive) return multiply_by_primitive(p, team);
  }
  const bool by_rows = p.m >= p.n;
  const std::int64_t length = by_rows ? p.m : p.n, units = (length + kSplitUnit - 1) / kSplitUnit;
  const std::int64_t parts = std::min(threads, units);
  parallel_tasks(parts, [&](std::int64_t part) {
    const std::int64_t begin = part_begin(units, parts, part) * kSplitUnit;
    const std::int64_t size =
        std::min(part_begin(units, parts, part + 1) * kSplitUnit, length) - begin;
    if (by_rows)
      return multiply(
          Product<T>{size, p.k, p.n, p.a.from(begin, 0), p.b, p.bias, p.out.from(begin, 0)});
    multiply(Product<T>{p.m, p.k, size, p.a, p.b.from(0, begin),
                        p.bias != nullptr ? p.bias + begin : nullptr, p.out.from(0, begin)});
  });
}

template <class T>
void multiply_batch(const View& a, const View& b, const View& bias, const View& out) {
  const std::int64_t batch = out.shape[0], m = out.shape[1], k = a.shape[2], n = out.shape[2];
  const auto matrix_of = [](const View& x, std::int64_t number) {
    const std::int64_t start = x.shape[0] > 1 ? number * x.strides[0] : 0;
    return Matrix<const T>{x.as<const T>() + start, x.strides[1], x.strides[2]};
  };
  const auto product = [&](std::int64_t number) {
    return Product<T>{m,
                      k,
                      n,
                      matrix_of(a, number),
                      matrix_of(b, number),
                      bias.as<const T>(),
                      {out.as<T>() + number * m * n, n, 1}};
  };
  const std::int64_t cost = cost_of(product(0)), threads = part_count(cost, kProductGrain);
  if (threads > batch / 2 && threads > 1) {
    for (std::int64_t i = 0; i < batch; ++i) multiply_on_threads(product(i), threads);
    return;
  }
  parallel_for(batch, kProductGrain / cost, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) multiply_on_threads(product(i), 1);
  });
}

/// A batch that repeats one matrix, as that matrix alone.
View without_repeats(View x) {
  if (x.strides[0] == 0) x.shape[0] = 1;
  return x;
}

}  // namespace

void matmul(const View& a, const View& b, const View& bias, const View& out,
            std::optional<Unary> activation) {
  const View left = without_repeats(a), right = without_repeats(b);
  const Widened result = Widened::blank(out);
  with_real_type(out.dtype, [&]<class T>(T) {
    multiply_batch<T>(*Widened(left), *Widened(right), *Widened(bias), *result);
  });
  result.store();
  if (activation) unary(*activation, out, out);
}

}  // namespace cornu::internal::cpu
