#include <cmath>

#include <cornu/backends/cuda/kernels/layout.h>
#include <cornu/tests/backends/cuda/support/mirror.h>

namespace cornu::test {
namespace {

using internal::Binary;
using internal::Comparison;
using internal::Distribution;
using internal::Unary;

using CudaElementwise = CudaTest;

Values special_values(DType dtype) {
  if (!is_floating(dtype))
    return {0, 1, -1, 2, -3, 7, 31, 200, 255, -0x1p31, 0x1p31, -0x1p63, kInf};
  return {0, -0.0, 1, -1, 0.5, -1.5, 2.5, 2, -3, 1e-3, 17.25, -30, 300, -2000, kInf, -kInf, kNaN};
}

/// Views of the shape (3, 4, 5) that take each way through the kernels.
std::vector<Array> layouts(DType dtype, int seed) {
  const Array all =
      filled({400}, dtype, is_floating(dtype) ? -4 : 0, is_floating(dtype) ? 4 : 3, seed);
  const Shape shape{3, 4, 5};
  return {all.seen_as(shape, {20, 5, 1}),        all.seen_as(shape, {20, 5, 1}, 1),
          all.seen_as(shape, {1, 3, 12}),        all.seen_as(shape, {80, 10, 2}, 3),
          all.seen_as(shape, {-20, 5, -1}, 100), all.seen_as(shape, {0, 0, 1}),
          all.seen_as(shape, {0, 0, 0}, 7)};
}
constexpr std::size_t kWritableLayouts = 5;

Call unary(Unary kind) {
  return [=](Backend& b, const Views& v) { b.unary(kind, v.front(), v.back()); };
}
Call binary(Binary kind) {
  return [=](Backend& b, const Views& v) { b.binary(kind, v[0], v[1], v[2]); };
}
void copy(Backend& b, const Views& v) { b.copy(v[0], v[1]); }

TEST_F(CudaElementwise, UnaryKindsMatchTheCpu) {
  for (const DType dtype : kAllDTypes) {
    if (dtype == DType::bool_) continue;
    const Array x = list_of(special_values(dtype), dtype);
    const std::int64_t n = x.shape[0];
    for (int kind = 0; kind <= int(is_floating(dtype) ? Unary::silu : Unary::sign); ++kind) {
      for (const Array& input : {x, x.seen_as({n}, {-1}, n - 1)}) {
        EXPECT_TRUE(
            matches_cpu({input, Array({n}, dtype)}, unary(Unary(kind)), roundings(8, dtype)))
            << "kind " << kind;
      }
    }
  }
}

TEST_F(CudaElementwise, BinaryKindsAndComparisonsMatchTheCpuOnEveryPair) {
  for (const DType dtype : kAllDTypes) {
    const Array x = list_of(special_values(dtype), dtype);
    const Shape shape{x.shape[0], x.shape[0]};
    const Array a = x.seen_as(shape, {1, 0}), b = x.seen_as(shape, {0, 1}), out(shape, dtype);
    const Array packed_a(shape, dtype, a.values()), packed_b(shape, dtype, b.values());
    for (int number = 0; number <= int(Binary::silu_gradient); ++number) {
      const auto kind = Binary(number);
      if (!is_floating(dtype) && kind > Binary::power) continue;
      if (dtype == DType::bool_ && kind != Binary::maximum && kind != Binary::minimum) continue;
      const Tolerance tolerance = kind < Binary::power ? Tolerance() : roundings(16, dtype);
      EXPECT_TRUE(matches_cpu({a, b, out}, binary(kind), tolerance)) << "kind " << number;
      EXPECT_TRUE(matches_cpu({packed_a, packed_b, out}, binary(kind), tolerance)) << number;
    }
    for (int kind = 0; kind <= int(Comparison::less_equal); ++kind) {
      EXPECT_TRUE(matches_cpu(
          {a, b, Array(shape, DType::bool_)},
          [=](Backend& on, const Views& v) { on.compare(Comparison(kind), v[0], v[1], v[2]); }))
          << "comparison " << kind << " of " << dtype;
    }
  }
}

TEST_F(CudaElementwise, SiluStopsAtTheEndOfEveryTail) {
  for (const DType dtype : kFloatingDTypes) {
    const Array x = filled({600}, dtype, -9, 9), dy = filled({600}, dtype, -1, 1, 1);
    const Array out({600}, dtype);
    for (const int n : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 515}) {
      const auto part = [n](const Array& whole) { return whole.seen_as({n}, {1}); };
      EXPECT_TRUE(matches_cpu({part(x), part(out)}, unary(Unary::silu), roundings(8, dtype))) << n;
      EXPECT_TRUE(matches_cpu({part(x), part(dy), part(out)}, binary(Binary::silu_gradient),
                              roundings(8, dtype, 1)))
          << n;
    }
  }
}

TEST_F(CudaElementwise, TakesAnyStrides) {
  for (const DType dtype : {DType::float32, DType::bfloat16, DType::int64, DType::uint8}) {
    const std::vector<Array> firsts = layouts(dtype, 1), seconds = layouts(dtype, 2);
    const Array flags({400}, DType::bool_, filled({400}, DType::int32, 0, 2).values());
    const Array out({3, 4, 5}, dtype);
    for (std::size_t i = 0; i < firsts.size(); ++i) {
      for (std::size_t j = 0; j < seconds.size(); ++j) {
        SCOPED_TRACE(::testing::Message() << "layouts " << i << " and " << j);
        const Array &a = firsts[i], &b = seconds[j];
        EXPECT_TRUE(matches_cpu({a, b, out}, binary(Binary::subtract)));
        const Array condition = flags.seen_as(a.shape, firsts[(i + j) % 4].strides);
        EXPECT_TRUE(matches_cpu({condition, a, b, out}, [](Backend& on, const Views& v) {
          on.select(v[0], v[1], v[2], v[3]);
        }));
        if (j >= kWritableLayouts) continue;
        EXPECT_TRUE(matches_cpu({a, b}, copy));
        EXPECT_TRUE(matches_cpu({a, layouts(DType::float16, 4)[j]}, copy));
      }
      if (i >= kWritableLayouts) continue;
      EXPECT_TRUE(matches_cpu({firsts[i]}, unary(is_floating(dtype) ? Unary::relu : Unary::sign)))
          << "in place, layout " << i;
    }
  }
}

TEST_F(CudaElementwise, TakesASingleElementOfRankZero) {
  const Array x({}, DType::float32, {1.5}), out({}, DType::float32);
  EXPECT_TRUE(matches_cpu({x, x, out}, binary(Binary::multiply)));
  EXPECT_TRUE(matches_cpu({x, out}, copy));
}

TEST_F(CudaElementwise, CastsBetweenAllDTypesAsTheCpuDoes) {
  Values values = special_values(DType::float64);
  // The last two round the wrong way if they are rounded twice.
  values.insert(values.end(),
                {255.9, 65520, 0x1p31, -0x1p40, 6e-8, 1 + 0x1p-11 + 0x1p-40, 0x1p40 + 0x1p32 + 1});
  for (const DType from : kAllDTypes) {
    for (const DType to : kAllDTypes) {
      EXPECT_TRUE(matches_cpu({list_of(values, from), Array({values.size()}, to)}, copy)) << from;
    }
  }
}

TEST_F(CudaElementwise, FillsAndCounts) {
  const Scalar values[] = {0, 0.0, -2.75, true, 300, (std::int64_t{1} << 60) + 1, -kInf};
  for (const DType dtype : kAllDTypes) {
    const std::vector<Array> outs = layouts(dtype, 1);
    for (const Scalar value : values) {
      for (const Array& out : {outs[0], outs[4]}) {
        EXPECT_TRUE(matches_cpu({out}, [=](Backend& b, const Views& v) { b.fill(value, v[0]); }));
      }
      for (const Scalar step : {Scalar(-3), Scalar(0.25)}) {
        EXPECT_TRUE(matches_cpu({Array({37}, dtype)},
                                [=](Backend& b, const Views& v) { b.iota(value, step, v[0]); }));
      }
    }
  }
  const Mirror zeros(Array({3}, DType::float32));
  cuda_backend().fill(-0.0, zeros);
  EXPECT_TRUE(std::signbit(zeros.fetch().values()[2]));
}

TEST_F(CudaElementwise, DrawsTheCpusValuesAndMasks) {
  const internal::RandomKey key{0x123456789abcdef, 0x100000007};
  for (const DType dtype : kFloatingDTypes) {
    for (const Distribution kind :
         {Distribution::uniform, Distribution::normal, Distribution::truncated_normal}) {
      EXPECT_TRUE(matches_cpu(
          {Array({1003}, dtype)}, [&](Backend& b, const Views& v) { b.random(kind, key, v[0]); },
          kind == Distribution::uniform ? Tolerance() : roundings(32, dtype)));
    }
    const Array x = filled({1003}, dtype, 1, 2), out({1010}, dtype);
    for (const Array& input : {x, Array({1003}, dtype, Values(1003, kNaN))}) {
      EXPECT_TRUE(matches_cpu({input, out.seen_as({1003}, {1})}, [&](Backend& b, const Views& v) {
        b.dropout(v[0], 0.3, key, v[1]);
      }));
    }
  }
}

TEST_F(CudaElementwise, LibraryDropoutKeepsEachCallsMaskAndRate) {
  constexpr int kCount = 4001;
  const double rates[] = {0.25, 0.75, 0.25};
  for (const DType dtype : kFloatingDTypes) {
    const auto reason = cuda_backend().declines(internal::FusedCall::library_dropout, dtype);
    EXPECT_EQ(reason.has_value(), dtype == DType::bfloat16);
    if (reason) continue;
    const Mirror x(Array({kCount}, dtype, Values(kCount, 3))), out(Array({kCount}, dtype));
    std::vector<std::unique_ptr<internal::SavedState>> masks;
    std::vector<Values> results;
    for (const double rate : rates) {
      masks.push_back(cuda_backend().library_dropout(x, rate, out));
      results.push_back(out.fetch().values());
      Values want = results.back();
      double dropped = 0;
      for (double& value : want) value == 0 ? ++dropped : value = 3 / (1 - rate);
      EXPECT_NEAR(dropped / kCount, rate, 0.05);  // Seven standard deviations.
      EXPECT_TRUE(agree(results.back(), want, std::max(epsilon_of(dtype), 1e-6)));
    }
    EXPECT_NE(results[0], results[2]);
    for (const int call : {0, 1, 2, 1}) {
      cuda_backend().library_dropout_gradient(*masks[call], x, out);
      EXPECT_TRUE(agree(out.fetch().values(), results[call]));
    }
  }
}

TEST_F(CudaElementwise, OptimizerStepsMatchTheCpu) {
  for (const DType dtype : kFloatingDTypes) {
    const std::vector<Array> arrays = {filled({67}, dtype, -1, 1, 1), filled({67}, dtype, -1, 1, 2),
                                       filled({67}, dtype, 1, 2, 3), filled({67}, dtype, 0, 2, 4),
                                       filled({67}, dtype, 0, 0.8, 5)};
    for (const int options : {0, 1, 2, 3}) {
      const bool first = (options & 1) != 0, second = (options & 2) != 0;
      const auto optional = [](bool present, const View& view) { return present ? view : View(); };
      const Call steps[] = {
          [&](Backend& b, const Views& v) {
            b.sgd_step({v[0], v[1], optional(first, v[2]), 0.1, 0.9, second});
          },
          [&](Backend& b, const Views& v) {
            b.rmsprop_step({v[0], v[1], v[2], optional(first, v[3]), optional(second, v[4]), 0.1,
                            0.9, 0.5, 1e-2});
          },
          [&](Backend& b, const Views& v) {
            b.adam_step({v[0], v[1], v[2], v[4], optional(first, v[3]), 0.1, 0.8, 0.95, 1e-2});
          }};
      for (const Call& step : steps) {
        EXPECT_TRUE(matches_cpu(arrays, step, roundings(8, dtype, 1)))
            << "optimizer " << &step - steps << ", options " << options;
      }
    }
  }
}

TEST(CudaLayout, FindsElementsBeyond32Bits) {
  constexpr std::int64_t kRows = 70001, kColumns = 90001;
  const Shape shape{3, kRows, kColumns};
  const View packed{nullptr, DType::uint8, shape, row_major(shape)};
  const View turned{nullptr, DType::uint8, shape, {kRows * kColumns, -1, kRows}};
  const internal::cuda::Layout<2> layout({&packed, &turned});
  for (const std::int64_t slab : {0, 2}) {
    for (const std::int64_t row : {5, 30000, 70000}) {
      const std::int64_t position = (slab * kRows + row) * kColumns + 89999;
      EXPECT_EQ(layout[position].of[0], position);
      EXPECT_EQ(layout[position].of[1], slab * kRows * kColumns - row + 89999 * kRows);
      const auto place = internal::cuda::box_of(packed).place(position);
      EXPECT_EQ(Shape({place.outer, place.row, place.column}), Shape({slab, row, 89999}));
    }
  }
}

}  // namespace
}  // namespace cornu::test
