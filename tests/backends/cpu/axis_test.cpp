#include <algorithm>
#include <cmath>
#include <numeric>

#include <cornu/tests/backends/cpu/arrays.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using internal::Reduction;

Values reduced(Reduction kind, const Array& x) {
  const Array out(x.shape.with(1, 1), kind >= Reduction::argmax ? DType::int32 : x.dtype);
  backend().reduce(kind, x, out);
  return out.values();
}

Values reduced_plainly(Reduction kind, const Array& x) {
  const Values values = x.values();
  const std::int64_t n = x.shape[1], inner = x.shape[2];
  const double sign = kind == Reduction::max || kind == Reduction::argmax ? 1 : -1;
  Values results;
  for (std::int64_t lane = 0; lane < x.shape[0] * inner; ++lane) {
    const double* line = &values[lane / inner * n * inner + lane % inner];
    long double sum = 0, product = 1;
    std::int64_t best = 0;
    for (std::int64_t j = 0; j < n; ++j) {
      const double value = line[j * inner], leader = line[best * inner];
      if (kind == Reduction::sum) sum += value;
      if (kind == Reduction::prod) product *= value;
      if (!std::isnan(leader) && !(sign * value <= sign * leader)) best = j;
    }
    if (kind >= Reduction::max) {
      results.push_back(kind >= Reduction::argmax ? static_cast<double>(best) : line[best * inner]);
    } else {
      results.push_back(static_cast<double>(kind == Reduction::sum ? sum : product));
    }
  }
  return results;
}

std::vector<Shape> shapes() {
  return {{1, 1, 1},   {900, 7, 1},   {5, 97, 1},   {3, 1031, 1},   {1, 100003, 1}, {2, 1, 5},
          {3, 515, 3}, {1, 3001, 37}, {2, 9, 1100}, {1, 101, 1030}, {3, 20, 1},     {49, 96, 1}};
}

TEST(CpuReduce, SumsAndMultipliesAlongAnyAxis) {
  for (const DType dtype :
       {DType::float32, DType::float64, DType::bfloat16, DType::int32, DType::int64}) {
    for (const Shape& shape : shapes()) {
      const bool real = is_floating(dtype);
      const Array terms = filled(shape, dtype, 0, 100);
      Values near_one = spread(shape.count(), 0.999, 1.001);
      for (double& value : near_one) value = real ? value : (value < 1 ? -1 : 1);
      const Array factors(shape, dtype, near_one);
      const Values sums = reduced_plainly(Reduction::sum, terms),
                   products = reduced_plainly(Reduction::prod, factors);
      const double rtol = real ? epsilon_of(dtype) * (dtype == DType::float64 ? 32 : 2) : 0;
      on_every_setup([&] {
        EXPECT_TRUE(agree(reduced(Reduction::sum, terms), sums, rtol)) << dtype << shape;
        EXPECT_TRUE(agree(reduced(Reduction::prod, factors), products,
                          dtype == DType::float64 ? rtol * std::sqrt(shape[1]) : rtol))
            << dtype << shape;
      });
    }
  }
}

TEST(CpuReduce, FindsTheFirstExtremeAndLetsNaNWin) {
  for (const DType dtype :
       {DType::float32, DType::float64, DType::float16, DType::int64, DType::uint8, DType::bool_}) {
    for (const Shape& shape : shapes()) {
      Values values = spread(shape.count(), 0, 200);
      for (double& value : values) value = std::floor(value);
      if (shape[0] > 1) values[values.size() / 3] = values[values.size() / 3 + 1] = kNaN;
      const Array x(shape, dtype, values);
      for (const Reduction kind :
           {Reduction::max, Reduction::min, Reduction::argmax, Reduction::argmin}) {
        const Values want = reduced_plainly(kind, x);
        on_every_setup([&] {
          EXPECT_TRUE(agree(reduced(kind, x), want)) << dtype << shape << static_cast<int>(kind);
        });
      }
    }
  }
}

TEST(CpuReduce, LosesNoDigitsOverMillionsOfFloats) {
  const Array x({1, 6000000, 1}, DType::float32);
  std::fill_n(x.as<float>(), 6000000, 0.1F);
  on_every_setup([&] {
    EXPECT_TRUE(agree(reduced(Reduction::sum, x), {6e6 * 0.1F}, 1e-7));
    EXPECT_TRUE(agree(reduced(Reduction::sum, x.seen_as({1, 3000000, 2}, {0, 2, 1})),
                      Values(2, 3e6 * 0.1F), 1e-7));
  });
}

TEST(CpuCumulativeSum, AddsUpAlongAnyAxis) {
  for (const DType dtype : {DType::float32, DType::float16, DType::int64}) {
    for (const Shape& shape : {Shape{3, 1031, 1}, Shape{3, 515, 3}, Shape{4, 20, 1100}}) {
      const Array x = filled(shape, dtype, 0, 9), out(shape, dtype);
      Values want = x.values();
      const std::int64_t n = shape[1], inner = shape[2];
      for (std::int64_t i = 0; i < std::ssize(want); ++i)
        want[i] += i / inner % n > 0 ? want[i - inner] : 0;
      backend().cumulative_sum(x, out);
      EXPECT_TRUE(agree(out.values(), want, epsilon_of(dtype))) << dtype << shape;
    }
  }
}

TEST(CpuTopK, PutsNaNFirstAndKeepsEqualValuesInOrder) {
  for (const DType dtype : {DType::float32, DType::bfloat16, DType::float64}) {
    const Array positions({2, 4}, DType::int32);
    backend().top_k(Array({2, 5}, dtype, {1, kNaN, kInf, 1, kNaN, -kInf, 2, 3, 2, 2}), positions);
    EXPECT_TRUE(agree(positions.values(), {1, 4, 2, 0, 2, 1, 3, 4}));
  }
}

TEST(CpuTopK, AgreesWithAStableSort) {
  for (const DType dtype : {DType::uint8, DType::float32, DType::int64}) {
    Values values = list_of(spread(1000, 0, 250), DType::uint8).values();
    values[700] = values[300] = dtype == DType::float32 ? kNaN : 251;
    const Array x({1, 1000}, dtype, values);
    values[700] = values[300] = kInf;
    Values order(1000);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return values[a] > values[b]; });
    for (const int k : {1, 20, 40, 500, 1000}) {
      const Array positions({1, k}, DType::int32);
      on_every_target([&] {
        backend().top_k(x, positions);
        EXPECT_TRUE(agree(positions.values(), Values(order.begin(), order.begin() + k)));
      });
    }
  }
}

TEST(CpuGather, PicksByIndexAndScatterAddIsItsTranspose) {
  const std::int64_t n = 13;
  for (const DType dtype : {DType::float32, DType::float64, DType::float16}) {
    for (const Shape& shape : {Shape{3, 5, 1}, Shape{2, 9, 3}, Shape{6, 300, 70}}) {
      const std::int64_t count = shape[1], inner = shape[2];
      for (const Shape& steps : {row_major(shape), Shape{0, 1, 0}, Shape{count, 1, 0}}) {
        const Array indices =
            filled(shape, inner == 3 ? DType::int64 : DType::int32, -n, n).seen_as(shape, steps);
        const Array x = filled(shape.with(1, n), dtype, 0, 9),
                    terms = filled(shape, dtype, 0, 9, 1);
        const Values table = x.values(), added = terms.values();
        Values picked = indices.values(), sums = table;
        for (std::int64_t i = 0; i < std::ssize(picked); ++i) {
          const std::int64_t place =
              (i / (count * inner) * n + (std::lround(picked[i]) + n) % n) * inner + i % inner;
          picked[i] = table[place];
          sums[place] += added[i];
        }
        const Array out(shape, dtype);
        set_num_threads(3);
        backend().gather(x, indices, true, out);
        backend().scatter_add(terms, indices, x);
        set_num_threads(0);
        EXPECT_TRUE(agree(out.values(), picked)) << dtype << shape << steps;
        EXPECT_TRUE(agree(x.values(), sums, epsilon_of(dtype) * (dtype == DType::float16 ? 1 : 8)))
            << dtype << shape << steps;
      }
    }
  }
}

TEST(CpuGather, NamesAnIndexOutOfRangeFromAnyThread) {
  const Array x = filled({1, 10, 64}, DType::float32, 0, 1), out({1, 2000, 64}, DType::float32);
  const auto gather_with = [&](double last, bool from_end) {
    Values indices(2000, 0);
    indices.back() = last;
    backend().gather(x, list_of(indices, DType::int64).seen_as(out.shape, {0, 1, 0}), from_end,
                     out);
  };
  set_num_threads(3);
  EXPECT_TRUE(throws<IndexError>([&] { gather_with(10, true); }, {"Index 10", "[-10, 10)"}));
  EXPECT_TRUE(throws<IndexError>([&] { gather_with(-11, true); }, {"Index -11", "[-10, 10)"}));
  EXPECT_TRUE(throws<IndexError>([&] { gather_with(-1, false); }, {"Index -1", "[0, 10)"}));
  set_num_threads(0);
}

}  // namespace
}  // namespace cornu::test
