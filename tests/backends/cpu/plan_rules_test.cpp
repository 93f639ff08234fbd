// What a plan needs of the forward kernels: once they have run, they ask for no more memory.

#include <cstdlib>
#include <functional>
#include <new>
#include <thread>
#include <vector>

#include <cornu/backends/cpu/matmul.h>
#include <cornu/framework/internal/normalizations.h>
#include <cornu/framework/internal/packed_cache.h>
#include <cornu/framework/internal/scratch.h>
#include <cornu/framework/internal/thread_context.h>
#include <cornu/tests/backends/cpu/arrays.h>

namespace {
thread_local int allocations = 0;
}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes > 0 ? bytes : 1);
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (void* data = operator new(bytes, std::nothrow)) return data;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* data) noexcept { std::free(data); }
[[gnu::noinline]] void operator delete(void* data, std::size_t /*bytes*/) noexcept {
  std::free(data);
}

namespace cornu::test {
namespace {

using namespace internal;

/// Runs `work` once here, and again on a new thread, where it must find all that it needs.
void expect_no_more_memory(const char* name, const std::function<void()>& work) {
  Scratch scratch(backend());
  const ThreadContext context{.most_threads = 1, .own_kernels = true, .scratch = &scratch};
  {
    const ContextScope scope(context);
    work();
  }
  backend().release_cached_memory();
  const std::size_t in_use = backend().memory_usage().in_use;
  int count = 0;
  std::thread([&] {
    const ContextScope scope(context);
    work();
    count = allocations;
  }).join();
  EXPECT_EQ(count, 0) << name;
  EXPECT_EQ(backend().memory_usage().in_use, in_use) << name;
  EXPECT_EQ(backend().memory_usage().cached, 0) << name;
}

TEST(CpuPlanRules, HoldForProducts) {
  for (const DType dtype : kFloatingDTypes) {
    for (const Shape& size : {Shape{1, 64, 10}, Shape{9, 40, 2}, Shape{70, 400, 170}}) {
      const std::int64_t m = size[0], k = size[1], n = size[2];
      const Array a = filled({1, m, k}, dtype, -1, 1), b = filled({1, k, n}, dtype, -1, 1);
      const Array bias = filled({n}, dtype, -1, 1), out({1, m, n}, dtype);
      const Array a_turned = a.seen_as(a.shape, {0, 1, m}),
                  b_turned = b.seen_as(b.shape, {0, 1, k});
      PackedCache shared, front(&shared);
      View weights = b;
      weights.cache = &front;
      expect_no_more_memory("matmul", [&] {
        cpu::matmul(a, weights, bias, out, Unary::tanh);
        cpu::matmul(a, b, bias, out);
        cpu::matmul(a, b_turned, {}, out);
        cpu::matmul(a_turned, b, {}, out);
      });
    }
  }
}

TEST(CpuPlanRules, HoldForTheOtherForwardKernels) {
  for (const DType dtype : {DType::float32, DType::float16}) {
    for (const Shape& shape : {Shape{1, 40, 1}, Shape{20, 40, 1}, Shape{3, 200, 40}}) {
      const std::int64_t n = shape[1], rows = shape.count() / n;
      const Array x = filled(shape, dtype, 1, 2), out(shape, dtype), flags(shape, DType::bool_);
      const Array repeated = x.seen_as(shape, {0, 1, 0}), list = out.seen_as({n}, {1});
      const Array matrix = x.seen_as({rows, n}, {n, 1}), out_matrix(matrix.shape, dtype);
      const Array indices = filled(shape, DType::int32, 0, 40), few({rows, 3}, DType::int32);
      const Array all(matrix.shape, DType::int32), total(shape.with(1, 1), dtype);
      const Array place(total.shape, DType::int32), gamma = filled({n}, DType::float32, 1, 2);
      const Array mean({rows + n}, DType::float32), inverse(mean.shape, mean.dtype);
      Backend& cpu = backend();
      expect_no_more_memory("element by element", [&] {
        cpu.copy(repeated, out);
        cpu.fill(2, out);
        cpu.iota(0, 1, list);
        cpu.unary(Unary::sin, x, out);
        cpu.binary(Binary::power, x, repeated, out);
        cpu.compare(Comparison::less, x, repeated, flags);
        cpu.select(flags, x, repeated, out);
      });
      expect_no_more_memory("along an axis", [&] {
        cpu.reduce(Reduction::sum, x, total);
        cpu.reduce(Reduction::argmax, x, place);
        cpu.cumulative_sum(x, out);
        cpu.gather(x, indices, true, out);
        cpu.top_k(matrix, few);
        cpu.top_k(matrix, all);
        cpu.softmax(matrix, false, out_matrix);
      });
      const NormalizationCall batch{NormalizationKind::batch, x, gamma, gamma, 1e-3};
      const NormalizationCall layer{NormalizationKind::layer, x.seen_as({rows, n, 1}, {n, 1, 1}),
                                    gamma, gamma, 1e-3};
      expect_no_more_memory("normalisations", [&] {
        cpu.normalizations()->normalize(batch, {mean, inverse}, out);
        cpu.normalizations()->normalize(layer, {mean, inverse}, out);
        cpu.normalizations()->normalize_with(batch, gamma, gamma, out);
      });
    }
  }
}

}  // namespace
}  // namespace cornu::test
