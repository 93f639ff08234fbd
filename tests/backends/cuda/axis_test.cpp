#include <algorithm>
#include <cmath>

#include <cornu/tests/backends/cuda/support/mirror.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using internal::Reduction;

using CudaAxis = CudaTest;

/// Short rows, rows for one warp and for several, and columns summed in one to three passes.
std::vector<Shape> boxes() {
  return {{1, 1, 1},    {37, 5, 1}, {3, 17, 1},  {9, 333, 1},
          {2, 4500, 1}, {2, 7, 5},  {2, 300, 3}, {1, 8400, 2}};
}

/// Whole numbers, so that there are many ties. With `odd`, that is put in a few places.
Array whole_numbers(const Shape& shape, DType dtype, double low, double high, double odd = 0) {
  Values values = filled(shape, DType::int32, low, high).values();
  for (std::size_t i = 3; i < values.size() && odd != 0; i += values.size() / 5 + 1)
    values[i] = odd;
  return {shape, dtype, values};
}

Call reduce(Reduction kind) {
  return [=](Backend& b, const Views& v) { b.reduce(kind, v[0], v[1]); };
}
Call gather(bool from_end) {
  return [=](Backend& b, const Views& v) { b.gather(v[0], v[1], from_end, v[2]); };
}
void scatter_add(Backend& b, const Views& v) { b.scatter_add(v[0], v[1], v[2]); }

TEST_F(CudaAxis, SumsAndProductsMatchTheCpu) {
  for (const DType dtype : kAllDTypes) {
    if (size_of(dtype) == 1) continue;
    for (const Shape& shape : boxes()) {
      const bool real = is_floating(dtype);
      const Array terms = filled(shape, dtype, real ? 0.5 : -2e9, real ? 1.5 : 2e9);
      const Array factors =
          real ? filled(shape, dtype, 0.98, 1.02) : whole_numbers(shape, dtype, -1, -2, 12345);
      const Array out(shape.with(1, 1), dtype);
      const Tolerance tolerance = roundings(8 * std::sqrt(shape[1]), dtype);
      EXPECT_TRUE(matches_cpu({terms, out}, reduce(Reduction::sum), tolerance));
      EXPECT_TRUE(matches_cpu({factors, out}, reduce(Reduction::prod), tolerance));
      EXPECT_TRUE(matches_cpu(
          {terms, Array(shape, dtype)},
          [](Backend& b, const Views& v) { b.cumulative_sum(v[0], v[1]); }, tolerance));
    }
  }
}

TEST_F(CudaAxis, NanAndThenTheFirstOfEqualValuesWinsAnExtreme) {
  for (const DType dtype : kAllDTypes) {
    for (const Shape& shape : boxes()) {
      for (const double odd : {0.0, kNaN}) {
        if (odd != 0 && !is_floating(dtype)) continue;
        const Array x = whole_numbers(shape, dtype, -200, 200, odd);
        const Array values(shape.with(1, 1), dtype), positions(values.shape, DType::int32);
        EXPECT_TRUE(matches_cpu({x, values, values, positions, positions},
                                [](Backend& b, const Views& v) {
                                  b.reduce(Reduction::max, v[0], v[1]);
                                  b.reduce(Reduction::min, v[0], v[2]);
                                  b.reduce(Reduction::argmax, v[0], v[3]);
                                  b.reduce(Reduction::argmin, v[0], v[4]);
                                }))
            << dtype << " " << shape;
      }
    }
  }
}

TEST_F(CudaAxis, TopKRanksAsTheCpuDoes) {
  const Call top_k = [](Backend& b, const Views& v) { b.top_k(v[0], v[1]); };
  const Shape cases[] = {{3, 1, 1}, {5, 40, 3}, {4, 9, 9}, {3, 70, 70}, {1, 50, 20}, {2, 4200, 2}};
  for (const DType dtype : kAllDTypes) {
    for (const Shape& sizes : cases) {
      const Array x = whole_numbers(sizes.sub(0, 2), dtype, -20, 20, kNaN);
      EXPECT_TRUE(matches_cpu({x, Array(sizes.without(1), DType::int32)}, top_k)) << dtype;
    }
  }
  const Values edges = {-0.0, 0, -kInf, -0.0, kNaN, kInf, -kNaN, -1e-30, 1e-30, -kInf};
  for (const DType dtype : {DType::float64, DType::int64}) {
    EXPECT_TRUE(matches_cpu({Array({1, 10}, dtype, edges), Array({1, 10}, DType::int32)}, top_k));
  }
}

/// Indices into `n` rows for an array of `shape`: one an element, one a row, and those reversed.
std::vector<Array> index_layouts(const Shape& shape, int n, DType dtype) {
  // A third are alike, as padding is.
  Values values = filled(shape, dtype, -n - 0.9, n).values();
  for (std::size_t i = 0; i < values.size(); i += 3) values[i] = 1;
  const Array all(shape, dtype, values);
  return {all, all.seen_as(shape, {0, 1, 0}), all.seen_as(shape, {shape[1], -1, 0}, shape[1] - 1)};
}

TEST_F(CudaAxis, GathersAndScattersAsTheCpuDoes) {
  constexpr int kRows = 11;
  const Shape shapes[] = {{40, 1, 2}, {1, 9, 1}, {2, 33, 5}, {1, 1100, 3}};
  for (const DType dtype : kAllDTypes) {
    for (const Shape& shape : shapes) {
      const Array table = filled(shape.with(1, kRows), dtype, -9, 9);
      const DType index_dtype = size_of(dtype) == 4 ? DType::int32 : DType::int64;
      for (const Array& indices : index_layouts(shape, kRows, index_dtype)) {
        EXPECT_TRUE(matches_cpu({table, indices, Array(shape, dtype)}, gather(true)));
        if (!is_floating(dtype)) continue;
        // Sums of whole numbers are exact until they are rounded, so one rounding too many shows.
        const Array sums = whole_numbers(table.shape, dtype, -9, 9);
        EXPECT_TRUE(matches_cpu({whole_numbers(shape, dtype, 0, 100), indices, sums}, scatter_add));
      }
    }
  }
}

TEST_F(CudaAxis, SumsRepeatBitForBit) {
  const Shape shape{1, 5000, 8};
  const Mirror x(filled(shape, DType::float32, -1, 1));
  const Mirror indices(index_layouts(shape, 7, DType::int32)[1]);
  const auto sums = [&] {
    const Mirror table(filled({1, 7, 8}, DType::float32, 0, 0));
    const Mirror columns(Array({1, 1, 8}, DType::float32));
    cuda_backend().scatter_add(x, indices, table);
    cuda_backend().reduce(Reduction::sum, x, columns);
    return std::pair(table.fetch().values(), columns.fetch().values());
  };
  EXPECT_EQ(sums(), sums());
}

TEST_F(CudaAxis, RefusesIndicesAndLabelsOutOfRange) {
  const Mirror table(filled({1, 4, 2}, DType::float32, 0, 1));
  const Mirror out(Array({1, 3, 2}, DType::float32));
  const Mirror logits(filled({3, 4}, DType::float32, 0, 1)), loss(Array({3}, DType::float32));
  for (const bool known_on_host : {false, true}) {
    for (const DType dtype : {DType::int32, DType::int64}) {
      const auto take = [&](const Values& values, bool from_end) {
        const Array backwards = list_of(values, dtype).seen_as(out.shape, {0, -2, 0}, 4);
        cuda_backend().gather(table, Mirror(backwards, known_on_host), from_end, out);
      };
      EXPECT_NO_THROW(take({3, 99, -4, 99, 0}, true));
      EXPECT_TRUE(throws<IndexError>([&] { take({4, 0, 0, 0, 0}, true); }, {"Index 4", "[-4, 4)"}));
      EXPECT_TRUE(throws<IndexError>([&] { take({0, 0, -1, 0, 0}, false); }, {"-1", "[0, 4)"}));
      const Mirror labels(list_of({0, 3, 4}, dtype), known_on_host);
      EXPECT_TRUE(throws<IndexError>([&] { cuda_backend().softmax_loss(logits, labels, loss); },
                                     {"[0, 4)", "got 4"}));
    }
  }
}

TEST_F(CudaAxis, SoftmaxAndItsLossMatchTheCpu) {
  for (const DType dtype : kFloatingDTypes) {
    for (const int n : {1, 3, 33, 700}) {
      // The rows: plain, far from 0, masked but for one, and holding NaN.
      Values values = spread(4 * n, -5, 5);
      for (int i = 0; i < n; ++i) values[n + i] += 1000;
      std::fill_n(values.begin() + 2 * n, n - 1, -kInf);
      values.back() = kNaN;
      const Array x({4, n}, dtype, values), out(x.shape, dtype);
      const Array labels = list_of({0, std::floor(n / 2.0), n - 1.0, 0}, DType::int32);
      EXPECT_TRUE(matches_cpu(
          {x, labels, filled({4}, dtype, -2, 2), out, out, Array({4}, dtype), out},
          [](Backend& b, const Views& v) {
            b.softmax(v[0], false, v[3]);
            b.softmax(v[0], true, v[4]);
            b.softmax_loss(v[0], v[1], v[5]);
            b.softmax_loss_gradient(v[0], v[1], v[2], v[6]);
          },
          roundings(16, dtype, 0.25)));
    }
  }
}

/// A batch of matrices: packed, transposed, in wider rows, and repeated.
std::vector<Array> matrix_layouts(const Shape& shape, DType dtype, int seed) {
  const std::int64_t rows = shape[1], columns = shape[2], size = (rows + 2) * (columns + 3);
  const Array all = filled({shape[0] * size + 1}, dtype, -1, 1, seed);
  return {all.seen_as(shape, row_major(shape)), all.seen_as(shape, {size, 1, rows}),
          all.seen_as(shape, {size, columns + 3, 1}, 1), all.seen_as(shape, {0, 1, rows + 2})};
}

TEST_F(CudaAxis, ProductsMatchTheCpu) {
  const Shape cases[] = {{1, 5, 7, 3}, {3, 4, 9, 6}, {2, 1, 5, 4}, {1, 4, 1, 3}, {2, 3, 5, 1}};
  for (const DType dtype : kFloatingDTypes) {
    for (const Shape& sizes : cases) {
      const Array bias = filled({sizes[3]}, dtype, -2, 2), out(sizes.without(2), dtype);
      for (const Array& a : matrix_layouts(sizes.without(3), dtype, 1)) {
        for (const Array& b : matrix_layouts(sizes.without(1), dtype, 2)) {
          EXPECT_TRUE(matches_cpu(
              {a, b, bias, out, out},
              [](Backend& on, const Views& v) {
                on.matmul(v[0], v[1], {}, v[3]);
                on.matmul(v[0], v[1], v[2], v[4]);
              },
              roundings(8, dtype, 1)))
              << "strides " << a.strides << " and " << b.strides;
        }
      }
    }
  }
}

TEST_F(CudaAxis, RefusesAProductThatCublasCannotIndex) {
  const Mirror x(filled({1, 2, 2}, DType::float32, 0, 1));
  View far_apart = x;
  far_apart.strides[1] = std::int64_t{1} << 31;
  EXPECT_TRUE(throws<UnsupportedError>([&] { cuda_backend().matmul(far_apart, x, {}, x); },
                                       {"2^31", "2147483648"}));
}

}  // namespace
}  // namespace cornu::test
