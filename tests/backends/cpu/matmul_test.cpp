#include <cmath>
#include <thread>

#include <cornu/tests/backends/cpu/arrays.h>

namespace cornu::test {
namespace {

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

TEST(CpuMatmul, TellsApartCompiledProductsThatDifferInOneRespect) {
  for (const int a_layout : {0, 1, 2, 3}) {
    for (const int b_layout : {0, 2}) {
      expect_product({1, 64, 64, 257}, DType::float32, a_layout, b_layout, a_layout % 2 == 0);
    }
  }
  expect_product({1, 64, 64, 257}, DType::float32, 0, 0, false);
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
