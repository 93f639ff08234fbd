#include <cmath>
#include <cstring>
#include <optional>
#include <thread>

#include <cornu/backends/cpu/matmul.h>
#include <cornu/framework/internal/packed_cache.h>
#include <cornu/framework/internal/thread_context.h>
#include <cornu/tests/backends/cpu/arrays.h>

namespace cornu::test {
namespace {

using internal::Unary;

struct Sizes {
  std::int64_t batch, m, k, n;
};

/// Layout 0 is row-major, 1 transposed, and 2 and 3 the same with padding and a repeated matrix.
Array operand(std::int64_t batch, std::int64_t rows, std::int64_t columns, DType dtype,
              int layout) {
  const bool transposed = layout % 2 == 1, padded = layout >= 2;
  const std::int64_t leading = (transposed ? rows : columns) + (padded ? 3 : 0);
  const std::int64_t size = leading * (transposed ? columns : rows);
  return filled({batch * size}, dtype, -1, 1, layout + static_cast<int>(rows))
      .seen_as({batch, rows, columns},
               {padded ? 0 : size, transposed ? 1 : leading, transposed ? leading : 1});
}

Values plain_product(const Array& a, const Array& b, const Values& bias) {
  const Values left = a.values(), right = b.values();
  const std::int64_t m = a.shape[1], k = a.shape[2], n = b.shape[2];
  Values result;
  for (std::int64_t row = 0; row < a.shape[0] * m; ++row) {
    for (std::int64_t column = 0; column < n; ++column) {
      const double *x = &left[row * k], *y = &right[row / m * k * n + column];
      double sum = bias.empty() ? 0 : bias[column];
      for (std::int64_t i = 0; i < k; ++i) sum += x[i] * y[i * n];
      result.push_back(sum);
    }
  }
  return result;
}

void expect_product(Sizes s, DType dtype, int a_layout, int b_layout, bool with_bias) {
  SCOPED_TRACE(to_string(dtype) + to_string(Shape{s.batch, s.m, s.k, s.n, a_layout, b_layout}));
  const Array a = operand(s.batch, s.m, s.k, dtype, a_layout),
              b = operand(s.batch, s.k, s.n, dtype, b_layout);
  const Array bias = filled({s.n}, dtype, -1, 1);
  const Values want = plain_product(a, b, with_bias ? bias.values() : Values{});
  const double summing_error =
      epsilon_of(dtype == DType::float64 ? dtype : DType::float32) * (2 + s.k);
  on_every_setup([&] {
    const Array out({s.batch, s.m, s.n}, dtype, Values(want.size(), kNaN));
    backend().matmul(a, b, with_bias ? View(bias) : View(), out);
    EXPECT_TRUE(agree(out.values(), want, epsilon_of(dtype), summing_error));
  });
}

TEST(CpuMatmul, AgreesWithThePlainSumInEveryLayout) {
  const Sizes all[] = {{1, 1, 1, 1},     {3, 5, 7, 3},    {1, 1, 300, 130}, {1, 300, 130, 1},
                       {1, 190, 1, 200}, {1, 4, 270, 70}, {1, 200, 19, 33}, {7, 20, 33, 40}};
  for (const DType dtype : {DType::float32, DType::float64, DType::float16}) {
    for (const Sizes& sizes : all) {
      for (int layout = 0; layout < 4; ++layout) {
        expect_product(sizes, dtype, layout, layout, layout < 2);
        expect_product(sizes, dtype, layout, 3 - layout, layout % 2 == 0);
      }
    }
  }
}

TEST(CpuMatmul, SharesLargeProductsAmongThreads) {
  const Sizes all[] = {
      {1, 210, 300, 101}, {2, 32, 270, 250}, {1, 2, 500, 530}, {9, 50, 50, 50}, {1, 65, 1500, 64}};
  for (const DType dtype : {DType::float32, DType::float64}) {
    for (int layout = 0; layout < 3; ++layout) {
      for (const Sizes& sizes : all)
        expect_product(sizes, dtype, layout % 2, layout == 2 ? 1 : 0, layout == 0);
    }
  }
}

TEST(CpuMatmul, FillsTilesOfEveryHeightAndWidth) {
  for (std::int64_t m = 1; m <= 7; ++m) {
    for (const std::int64_t n : {2, 4, 5, 8, 13, 16, 24, 32, 61, 120, 255})
      expect_product({1, m, 35, n}, DType::float32, 0, m % 3 == 0 ? 1 : 0, n % 2 == 0);
  }
}

TEST(CpuMatmul, CrossesBlocksOfDepthAndWidth) {
  expect_product({1, 13, 800, 430}, DType::float32, 1, 0, true);
  expect_product({1, 2, 390, 300}, DType::float64, 0, 2, true);
  expect_product({1, 101, 390, 35}, DType::float32, 3, 2, false);
}

TEST(CpuMatmul, ReadsLargeWeightsOnceForAFewRows) {
  expect_product({1, 2, 403, 701}, DType::float32, 0, 0, true);
  expect_product({1, 9, 200, 190}, DType::float32, 0, 1, false);
}

/// The product's bytes, computed as a plan does.
std::vector<std::byte> planned_product(const View& a, const View& b, const View& bias,
                                       std::optional<Unary> activation = {}) {
  const internal::ContextScope scope(&internal::ThreadContext::own_kernels, true);
  const Array out({a.shape[0], a.shape[1], b.shape[2]}, a.dtype);
  internal::cpu::matmul(a, b, bias, out, activation);
  return *out.memory;
}

TEST(CpuMatmul, FusesAnActivationWithoutChangingABit) {
  const Sizes all[] = {
      {1, 1, 20, 10}, {2, 9, 400, 37}, {1, 9, 40, 1}, {1, 70, 130, 70}, {1, 2, 403, 330}};
  for (const DType dtype : {DType::float32, DType::float64, DType::float16}) {
    for (const Sizes& s : all) {
      const Array a = operand(s.batch, s.m, s.k, dtype, 0),
                  b = operand(s.batch, s.k, s.n, dtype, 2);
      const Array bias = filled({s.n}, dtype, -1, 1), want({s.batch, s.m, s.n}, dtype);
      on_every_setup([&] {
        for (const Unary kind : {Unary::relu, Unary::tanh, Unary::silu, Unary::sin}) {
          backend().matmul(a, b, bias, want);
          backend().unary(kind, want, want);
          EXPECT_EQ(planned_product(a, b, bias, kind), *want.memory);
        }
      });
    }
  }
}

TEST(CpuMatmul, KeepsPackedWeightsUntilTheirVersionChanges) {
  for (const int layout : {0, 1, 2, 3}) {
    const DType dtype = layout < 3 ? DType::float32 : DType::bfloat16;
    const Array a = operand(1, 20, 400, dtype, 0), b = operand(1, 400, 77, dtype, layout);
    internal::PackedCache cache;
    View cached = b;
    cached.cache = &cache;
    on_every_setup([&] { EXPECT_EQ(planned_product(a, cached, {}), planned_product(a, b, {})); });
    const std::vector<std::byte> before = planned_product(a, cached, {});
    backend().fill(1, b);
    EXPECT_EQ(planned_product(a, cached, {}), before);
    ++cached.version;
    EXPECT_EQ(planned_product(a, cached, {}), planned_product(a, b, {}));
  }
}

TEST(CpuMatmul, GivesARowTheSameBitsInAnyBatch) {
  for (const std::int64_t n : {1, 3, 10, 90, 600}) {
    const Array a = operand(1, 23, 500, DType::float32, 0),
                b = operand(1, 500, n, DType::float32, 0);
    on_every_setup([&] {
      const std::vector<std::byte> all = planned_product(a, b, {});
      const std::vector<std::byte> row = planned_product(a.seen_as({1, 1, 500}, a.strides), b, {});
      EXPECT_EQ(std::memcmp(row.data(), all.data(), n * sizeof(float)), 0);
    });
  }
}

TEST(CpuMatmul, GivesTheSameBitsOnSeveralThreadsAtOnce) {
  const Array a = operand(1, 64, 200, DType::float32, 0),
              b = operand(1, 200, 256, DType::float32, 0);
  const Array first({1, 64, 256}, DType::float32), second(first.shape, first.dtype),
      third(first.shape, first.dtype);
  backend().matmul(a, b, {}, first);
  const auto repeat = [&](const Array& out) {
    for (int i = 0; i < 5; ++i) backend().matmul(a, b, {}, out);
  };
  std::thread other(repeat, second);
  repeat(third);
  other.join();
  EXPECT_EQ(*second.memory, *first.memory);
  EXPECT_EQ(*third.memory, *first.memory);
}

}  // namespace
}  // namespace cornu::test
