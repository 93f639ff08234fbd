#include <cornu/backends/cpu/matmul.h>

#include <algorithm>
#include <memory>

#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/element_types.h>
#include <cornu/backends/cpu/elementwise.h>
#include <cornu/backends/cpu/kernels/product.h>
#include <cornu/backends/cpu/map.h>
#include <cornu/backends/cpu/onednn_product.h>
#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/weight_cache.h>
#include <cornu/framework/internal/thread_context.h>

namespace cornu::internal::cpu {
namespace {

/// The fewest multiply-adds that are worth a thread.
constexpr std::int64_t kProductGrain = 1 << 18;
/// The fewest for which oneDNN is considered. Its first call takes milliseconds.
constexpr std::int64_t kLibraryWork = 1 << 22;
/// Weights of this size stay in the first cache, and gain nothing from being packed.
constexpr std::int64_t kNearBytes = 16 << 10;

/// The cost in multiply-adds. A product of few rows is bound by reading b, and costs more.
template <class T>
std::int64_t cost_of(const Product<T>& p) {
  return std::max<std::int64_t>(p.m, 4) * p.k * std::max<std::int64_t>(p.n, 4);
}

/// Whether vectors are better laid along k, because the other axis would leave them empty or would
/// need `b` transposed for a single use.
template <class T>
bool suits_dots(const Product<T>& p) {
  if (p.a.column_stride != 1) return false;
  return p.n <= 4 ? p.k >= 8 * p.n : p.m <= 4 && p.b.row_stride == 1 && p.k >= 32;
}

/// How threads share the result: as `down` by `across` rectangles, of whole panels.
struct Grid {
  std::int64_t down = 1, across = 1;
};

/// The grid whose largest rectangle costs least. A thread must fetch the rows of a and pack the
/// columns of b that it uses, which takes about as long as some more columns and rows would.
/// Whole rows are favoured: the ops before and after share their work that way, so that each thread
/// finds its values in its own cache.
Grid grid_for(std::int64_t bands, std::int64_t panels, std::int64_t threads) {
  Grid best;
  std::int64_t least = 0;
  for (std::int64_t down = 1; down <= std::min(threads, bands); ++down) {
    const std::int64_t across = std::min(threads / down, panels);
    const std::int64_t height = (bands + down - 1) / down, width = (panels + across - 1) / across;
    const std::int64_t cost = (height + 2) * (2 * width + 1) * (across > 1 ? 9 : 8);
    if (down == 1 || cost < least) {
      best = {down, across};
      least = cost;
    }
  }
  return best;
}

template <class T>
void run_on_threads(void (*kernel)(const Product<T>&), const Product<T>& p, std::int64_t threads) {
  if (threads == 1) return kernel(p);
  const std::int64_t width = product_kernels<T>().panel_width;
  const std::int64_t bands = (p.m + kProductTileRows - 1) / kProductTileRows;
  const std::int64_t panels = (p.n + width - 1) / width;
  const Grid grid = grid_for(bands, panels, threads);
  parallel_tasks(grid.down * grid.across, [&](std::int64_t task) {
    const auto row = [&](std::int64_t part) { return part_begin(p.m, grid.down, part); };
    const auto column = [&](std::int64_t part) {
      return std::min(part_begin(panels, grid.across, part) * width, p.n);
    };
    const std::int64_t i = task / grid.across, j = task % grid.across;
    kernel(p.part(row(i), row(i + 1) - row(i), column(j), column(j + 1) - column(j)));
  });
}

/// For a weight's gradient over many samples. Each thread takes its own samples, and so reads only
/// its share of both operands.
template <class T>
void share_depth(const Product<T>& p, std::int64_t threads) {
  const std::int64_t size = p.m * p.n, stride = (size + 15) / 16 * 16;
  const Buffer others((threads - 1) * stride * sizeof(T));
  parallel_tasks(threads, [&](std::int64_t part) {
    const std::int64_t first = part_begin(p.k, threads, part);
    T* const sums = part == 0 ? p.out.data : others.as<T>() + (part - 1) * stride;
    product_kernels<T>().multiply({p.m,
                                   part_begin(p.k, threads, part + 1) - first,
                                   p.n,
                                   p.a.from(0, first),
                                   p.b.from(first, 0),
                                   nullptr,
                                   {sums, p.n, 1}});
  });
  const SpanKernel add = binary_kernel(Binary::add, dtype_of<T>());
  parallel_for(size, kLightGrain / threads, [&](std::int64_t begin, std::int64_t end) {
    T* const sums = p.out.data + begin;
    for (std::int64_t part = 1; part < threads; ++part) {
      add({.inputs = {sums, others.as<T>() + (part - 1) * stride + begin},
           .out = sums,
           .count = end - begin});
    }
  });
}

void multiply_by_library(const Product<float>& p, std::int64_t threads) {
  multiply_by_sgemm(p, threads > 1 ? thread_count() : 1);
  if (p.activation == nullptr) return;
  parallel_for(p.m * p.n, kHeavyGrain, [&](std::int64_t begin, std::int64_t end) {
    p.activation({.inputs = {p.out.data + begin}, .out = p.out.data + begin, .count = end - begin});
  });
}

/// For a contiguous `out`.
template <class T>
void multiply(const Product<T>& p, std::int64_t threads) {
  const ProductKernels<T>& kernels = product_kernels<T>();
  if (suits_dots(p)) {
    if (p.b.row_stride == 1) return run_on_threads(kernels.multiply_by_dots, p, threads);
    const Buffer columns(p.k * p.n * sizeof(T));
    transpose(p.b.data, p.b.row_stride, columns.data(), p.k, p.n, p.k, sizeof(T));
    Product<T> turned = p;
    turned.b = {columns.as<T>(), 1, p.k};
    return run_on_threads(kernels.multiply_by_dots, turned, threads);
  }
  if (p.n == 1 && p.a.row_stride == 1 && p.bias == nullptr) {
    // One column is also one row, which fills vectors.
    const Product<T> turned{1,
                            p.k,
                            p.m,
                            {p.b.data, 0, p.b.row_stride},
                            {p.a.data, p.a.column_stride, 1},
                            nullptr,
                            {p.out.data, p.m, 1},
                            p.activation};
    return run_on_threads(kernels.multiply, turned, threads);
  }
  if constexpr (std::is_same_v<T, float>) {
    if (p.m * p.k * p.n >= kLibraryWork && may_use_onednn() && onednn_multiplies_faster())
      return multiply_by_library(p, threads);
  }
  if (threads > 1 && p.a.column_stride != 1 && p.k >= 4 * threads * std::max(p.m, p.n) &&
      p.bias == nullptr && p.activation == nullptr && p.panels == nullptr) {
    return share_depth(p, threads);
  }
  run_on_threads(kernels.multiply, p, threads);
}

template <class T>
Matrix<const T> matrix_of(const View& x, std::int64_t number) {
  const std::int64_t start = x.shape[0] > 1 ? number * x.strides[0] : 0;
  return {x.as<const T>() + start, x.strides[1], x.strides[2]};
}

/// Whether `b` is one matrix that a plan keeps. Elsewhere weights may change with every call, and
/// preparing them a block at a time is faster than keeping a copy.
bool is_constant(const View& b) {
  return b.cache != nullptr && (b.shape[0] == 1 || b.strides[0] == 0) &&
         thread_context().own_kernels;
}

/// The panels of a constant `b`, if they are worth their memory.
template <class T>
std::shared_ptr<const Buffer> kept_panels(const View& b, const Product<T>& p) {
  if (!is_constant(b) || suits_dots(p)) return nullptr;
  const ProductKernels<T>& kernels = product_kernels<T>();
  if (p.b.column_stride == 1 && (p.n & (kernels.panel_width / 2 - 1)) == 0 &&
      p.k * p.b.row_stride * std::int64_t{sizeof(T)} <= kNearBytes) {
    return nullptr;
  }
  return cached_copy(b, WeightForm::product,
                     {kernels.panel_width, p.b.row_stride, p.b.column_stride}, [&] {
                       Buffer panels(kernels.panels_size(p.k, p.n) * sizeof(T));
                       kernels.pack(p.b, p.k, p.n, panels.as<T>());
                       return panels;
                     });
}

template <class T>
void multiply_batch(const View& a, const View& b, const View& bias, const View& out,
                    SpanKernel activation) {
  const std::int64_t batch = out.shape[0], m = out.shape[1], n = out.shape[2];
  Product<T> first{m,
                   a.shape[2],
                   n,
                   matrix_of<T>(a, 0),
                   matrix_of<T>(b, 0),
                   bias.as<const T>(),
                   {out.as<T>(), n, 1},
                   activation};
  const std::shared_ptr<const Buffer> panels = kept_panels(b, first);
  if (panels) first.panels = panels->as<T>();
  const std::int64_t cost = cost_of(first), threads = part_count(cost, kProductGrain);
  if (batch == 1) return multiply(first, threads);

  const auto multiply_range = [&](std::int64_t begin, std::int64_t end, std::int64_t team) {
    Product<T> p = first;
    for (std::int64_t i = begin; i < end; ++i) {
      p.a = matrix_of<T>(a, i);
      p.b = matrix_of<T>(b, i);
      p.out.data = first.out.data + i * m * n;
      multiply(p, team);
    }
  };
  if (threads > batch / 2) return multiply_range(0, batch, threads);
  parallel_for(batch, kProductGrain / cost,
               [&](std::int64_t begin, std::int64_t end) { multiply_range(begin, end, 1); });
}

/// A batch that repeats one matrix, as that matrix alone.
View without_repeats(View x) {
  if (x.strides[0] == 0) x.shape[0] = 1;
  return x;
}

void multiply_halves(const View& a, const View& b, const View& bias, const View& out) {
  const View left = without_repeats(a);
  View right = without_repeats(b);
  std::shared_ptr<const Buffer> kept;
  if (is_constant(b)) {
    View wide{nullptr, DType::float32, right.shape, row_major(right.shape)};
    // No panel is 0 wide, so this key is not one of theirs.
    kept = cached_copy(right, WeightForm::product, {0, b.strides[1], b.strides[2]}, [&] {
      Buffer values(wide.shape.count() * sizeof(float));
      wide.data = values.data();
      copy(right, wide);
      return values;
    });
    wide.data = kept->data();
    right = wide;
  }
  const Widened result = Widened::blank(out);
  multiply_batch<float>(*Widened(left), *Widened(right), *Widened(bias), *result, nullptr);
  result.store();
}

}  // namespace

void matmul(const View& a, const View& b, const View& bias, const View& out,
            std::optional<Epilogue> activation) {
  const SpanKernel kernel = activation ? kernel_in_place(*activation, out.dtype) : nullptr;
  if (is_half(out.dtype)) {
    multiply_halves(a, b, bias, out);
  } else {
    with_real_type(out.dtype, [&]<class T>(T) { multiply_batch<T>(a, b, bias, out, kernel); });
  }
  if (activation && kernel == nullptr) activate(*activation, out, out);
}

}  // namespace cornu::internal::cpu
