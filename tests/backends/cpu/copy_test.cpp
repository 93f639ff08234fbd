#include <algorithm>
#include <cmath>
#include <numeric>

#include <cornu/tests/backends/cpu/arrays.h>

namespace cornu::test {
namespace {

Array cast_to(const Array& x, DType dtype) {
  Array out(x.shape, dtype);
  backend().copy(x, out);
  return out;
}

/// The value of each bit pattern of a half type, by the definition of the format.
Values half_values(DType dtype) {
  const int digits = dtype == DType::float16 ? 10 : 7, top = 0x7fff >> digits, bias = top / 2;
  Values values;
  for (int bits = 0; bits < 0x10000; ++bits) {
    const int exponent = bits >> digits & top, fraction = bits & ((1 << digits) - 1);
    double size = std::ldexp(fraction + (exponent > 0 ? 1 << digits : 0),
                             std::max(exponent, 1) - bias - digits);
    if (exponent == top) size = fraction == 0 ? kInf : kNaN;
    values.push_back(bits < 0x8000 ? size : -size);
  }
  return values;
}

TEST(CpuCast, WidensEveryHalfValueExactly) {
  for (const DType half : {DType::float16, DType::bfloat16}) {
    const Array x({0x10000}, half);
    std::iota(x.as<std::uint16_t>(), x.as<std::uint16_t>() + 0x10000, 0);
    const Values want = half_values(half);
    on_every_target([&] {
      EXPECT_TRUE(agree(cast_to(x, DType::float32).values(), want));
      EXPECT_TRUE(agree(cast_to(x, DType::float64).values(), want));
    });
  }
}

TEST(CpuCast, RoundsToTheNearestHalfValueAndTiesToEven) {
  for (const DType half : {DType::float16, DType::bfloat16}) {
    const Values steps = half_values(half);
    for (const DType wide : {DType::float32, DType::float64}) {
      Values x{kNaN, kInf, -kInf, 1e-44, 3.4e38}, want{kNaN, kInf, -kInf, 0, kInf};
      for (std::size_t i = 0; steps[i] != kInf; ++i) {
        const double low = steps[i], high = steps[i + 1];
        const double tie = low + (high == kInf ? low - steps[i - 1] : high - low) / 2;
        const double nudge =
            std::max(tie * epsilon_of(wide), wide == DType::float32 ? 0x1p-149 : 0);
        x.insert(x.end(), {tie - nudge, tie, -tie - nudge});
        want.insert(want.end(), {low, i % 2 == 0 ? low : high, -high});
      }
      const Array source = list_of(x, wide);
      on_every_target([&] {
        EXPECT_TRUE(agree(cast_to(source, half).values(), want)) << wide << " to " << half;
      });
    }
  }
}

TEST(CpuCast, RoundsLongIntegersOnce) {
  const Array x({2}, DType::int64);
  const std::int64_t tie = (std::int64_t{1} << 60) + (std::int64_t{1} << 52);
  x.as<std::int64_t>()[0] = tie + 1;
  x.as<std::int64_t>()[1] = -tie;
  EXPECT_TRUE(agree(cast_to(x, DType::bfloat16).values(), {0x1p60 + 0x1p53, -0x1p60}));
}

TEST(CpuCast, TruncatesAndSaturatesToIntegers) {
  const auto repeated = [](const Values& values) {
    Values many;
    for (int i = 0; i < 19; ++i) many.insert(many.end(), values.begin(), values.end());
    return many;
  };
  on_every_target([&] {
    for (const DType real : {DType::float32, DType::float64, DType::bfloat16}) {
      const Array x =
          list_of(repeated({kNaN, kInf, -kInf, 2.75, -2.75, 256, 0x1p31, -0x1p40, 0.25}), real);
      EXPECT_TRUE(agree(cast_to(x, DType::int32).values(),
                        repeated({0, 0x1p31 - 1, -0x1p31, 2, -2, 256, 0x1p31 - 1, -0x1p31, 0})));
      EXPECT_TRUE(agree(cast_to(x, DType::int64).values(),
                        repeated({0, 0x1p63, -0x1p63, 2, -2, 256, 0x1p31, -0x1p40, 0})));
      EXPECT_TRUE(
          agree(cast_to(x, DType::uint8).values(), repeated({0, 255, 0, 2, 0, 255, 255, 0, 0})));
      EXPECT_TRUE(agree(cast_to(x, DType::bool_).values(), Values(x.shape.count(), 1)));
    }
  });
}

TEST(CpuCast, KeepsSmallWholeNumbersBetweenAllDTypes) {
  Values numbers(131), flags(131, 1);
  std::iota(numbers.begin(), numbers.end(), 0);
  flags[0] = 0;
  on_every_target([&] {
    for (const DType from : kAllDTypes) {
      for (const DType to : kAllDTypes) {
        const bool through_bool = from == DType::bool_ || to == DType::bool_;
        EXPECT_TRUE(
            agree(cast_to(list_of(numbers, from), to).values(), through_bool ? flags : numbers))
            << from << " to " << to;
      }
    }
  });
}

TEST(CpuCopy, TransposesInBothDirections) {
  for (const DType dtype : {DType::float32, DType::int64, DType::float16, DType::uint8}) {
    for (const Shape& shape : {Shape{4, 4}, Shape{3, 50}, Shape{35, 5, 34}, Shape{190, 2, 201}}) {
      const Array rows = filled(shape, dtype, 0, 250);
      const Values want = rows.values();
      on_every_setup([&] {
        const Array columns = Array(shape, dtype).seen_as(shape, column_major(shape));
        backend().copy(rows, columns);
        EXPECT_TRUE(agree(columns.values(), want)) << dtype << shape;
        EXPECT_EQ(*cast_to(columns, dtype).memory, *rows.memory) << dtype << shape;
      });
    }
  }
}

TEST(CpuCopy, CastsIntoAReversedSliceAndLeavesTheRest) {
  const Array whole({2, 4}, DType::int32, Values(8, -1));
  backend().copy(Array({2, 2}, DType::float16, {1, 2, 3, 4}), whole.seen_as({2, 2}, {4, -2}, 3));
  EXPECT_TRUE(agree(whole.values(), {-1, 2, -1, 1, -1, 4, -1, 3}));
}

TEST(CpuFill, WritesOnlyTheView) {
  for (const DType dtype : kAllDTypes) {
    const Array whole({2, 3}, dtype);
    backend().fill(0, whole);
    backend().fill(1.0, whole.seen_as({2, 2}, {3, 1}, 1));
    backend().fill(false, whole.seen_as({}, {}, 5));
    EXPECT_TRUE(agree(whole.values(), {0, 1, 1, 0, 1, 0})) << dtype;
  }
}

TEST(CpuFill, KeepsEveryBitOfTheValue) {
  const Array integers({3}, DType::int64), reals({3}, DType::float32);
  const std::int64_t large = (std::int64_t{1} << 62) + 1;
  backend().fill(large, integers);
  EXPECT_EQ(integers.as<std::int64_t>()[2], large);
  backend().fill(-0.0, reals);
  EXPECT_TRUE(std::signbit(reals.as<float>()[2]));
}

TEST(CpuIota, CountsFromTheStartInSteps) {
  const Array reals({70001}, DType::float32), integers({3}, DType::int64);
  Values want(70001);
  for (std::size_t i = 0; i < want.size(); ++i) want[i] = -3 + 0.25 * static_cast<double>(i);
  backend().iota(-3, 0.25, reals);
  EXPECT_TRUE(agree(reals.values(), want));
  const std::int64_t large = (std::int64_t{1} << 62) + 1;
  backend().iota(large, -3, integers);
  EXPECT_EQ(integers.as<std::int64_t>()[2], large - 6);
}

}  // namespace
}  // namespace cornu::test
