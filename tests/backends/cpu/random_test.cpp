#include <cornu/backends/common/random.h>

#include <algorithm>
#include <cmath>

#include <cornu/backends/cpu/element_types.h>
#include <cornu/backends/cpu/kernels/span.h>
#include <cornu/tests/backends/cpu/arrays.h>

namespace cornu::test {
namespace {

using internal::Distribution;
using internal::RandomKey;

constexpr RandomKey kKey{0xfedcba9876543210, 0x100000007};
constexpr Distribution kDistributions[] = {Distribution::uniform, Distribution::normal,
                                           Distribution::truncated_normal};

Values drawn(Distribution kind, DType dtype, std::int64_t count, RandomKey key = kKey) {
  const Array out({count}, dtype);
  backend().random(kind, key, out);
  return out.values();
}

double normal_share_below(double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; }

TEST(Philox, GivesThePublishedAnswers) {
  const auto words = [](RandomKey key, std::uint64_t index) {
    const auto block = internal::philox::block(key, index);
    return std::vector<std::uint32_t>(block.words, block.words + 4);
  };
  using Words = std::vector<std::uint32_t>;
  constexpr std::uint64_t kOnes = ~std::uint64_t{0};
  EXPECT_EQ(words({0, 0}, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(words({kOnes, kOnes}, kOnes), (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(words({0x299f31d0a4093822, 0x0370734413198a2e}, 0x85a308d3243f6a88),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(CpuRandom, GivesWhatTheScalarFormGivesAtEachPosition) {
  for (const DType dtype : kFloatingDTypes) {
    for (const Distribution kind : kDistributions) {
      Values want(25003);
      internal::cpu::with_stored_type(dtype, [&]<class T>(T) {
        if constexpr (std::is_floating_point_v<T> || internal::kIsHalf<T>) {
          for (std::size_t i = 0; i < want.size(); ++i)
            want[i] = internal::convert<double>(internal::draw<T>(kind, kKey, i));
        }
      });
      const double rtol =
          kind == Distribution::uniform ? 0 : epsilon_of(dtype) * (size_of(dtype) == 2 ? 1 : 16);
      on_every_setup([&] { EXPECT_TRUE(agree(drawn(kind, dtype, 25003), want, rtol)) << dtype; });
    }
  }
}

TEST(CpuRandom, GivesTheSameBitsWhateverTheLengthAndThreads) {
  for (const Distribution kind : kDistributions) {
    set_num_threads(3);
    Values longer = drawn(kind, DType::float32, 40000);
    set_num_threads(1);
    longer.resize(20011);
    EXPECT_TRUE(agree(drawn(kind, DType::float32, 20011), longer));
  }
  set_num_threads(0);
}

TEST(CpuRandom, CarriesPastFourBillionBlocks) {
  const std::int64_t first = (std::int64_t{1} << 34) - 41;
  const internal::cpu::DrawSettings settings{.key = kKey};
  on_every_target([&] {
    float got[100];
    internal::cpu::random_kernel(DType::float32)(
        {.out = got, .count = 100, .position = first, .settings = &settings});
    for (int i = 0; i < 100; ++i)
      ASSERT_EQ(got[i], internal::draw<float>(Distribution::uniform, kKey, first + i));
  });
}

TEST(CpuRandom, FollowsItsDistribution) {
  for (const DType dtype : {DType::float32, DType::float64}) {
    for (const Distribution kind : kDistributions) {
      Values values = drawn(kind, dtype, 40000);
      std::sort(values.begin(), values.end());
      const double cut = kind == Distribution::truncated_normal ? normal_share_below(-2) : 0;
      double distance = 0;
      for (std::size_t i = 0; i < values.size(); ++i) {
        const double share = kind == Distribution::uniform
                                 ? values[i]
                                 : (normal_share_below(values[i]) - cut) / (1 - 2 * cut);
        distance = std::max(distance, std::abs(share - static_cast<double>(i) / 40000));
      }
      EXPECT_LT(distance, 1.95 / 200);  // Kolmogorov's test, at a level of 0.001.
    }
  }
}

TEST(RandomMaps, InvertTheNormalDistributionOutToTheLastValue) {
  for (int bits = 2; bits <= 53; ++bits) {
    const double tail = std::ldexp(1.0, -bits), v = 1 - tail;
    const double z = internal::normal_quantile(v, -std::log(tail * (1 + v)));
    EXPECT_NEAR(2 * normal_share_below(-z) / tail, 1, 1e-7 * (1 + z * z)) << bits;
  }
}

TEST(RandomMaps, KeepTheExtremeWordsInRange) {
  const std::uint32_t ones[] = {~0U, ~0U};
  const auto u = internal::uniform_from<float>(ones);
  EXPECT_LT(internal::uniform_from<double>(ones), 1);
  EXPECT_LT(
      internal::to_float(internal::to_float16(internal::truncate_uniform<internal::Float16>(u))),
      1);
  EXPECT_LT(
      internal::to_float(internal::to_bfloat16(internal::truncate_uniform<internal::BFloat16>(u))),
      1);
  EXPECT_EQ(internal::centred(u, false), -internal::centred(0.0F, false));
  EXPECT_LT(internal::centred(u, false), 1);
  const float v = internal::centred(u, true),
              z = internal::normal_quantile(v, -std::log((1 - v) * (1 + v)));
  EXPECT_LE(z, 2);
  EXPECT_GT(z, 1.9999);
}

TEST(CpuDropout, KeepsWhereTheUniformDrawReachesTheRate) {
  const Values u = drawn(Distribution::uniform, DType::float32, 25003);
  for (const DType dtype : kFloatingDTypes) {
    Values inputs = spread(25003, -5, 5);
    std::fill_n(inputs.begin(), 20, kNaN);
    const Array x = list_of(inputs, dtype);
    Values want = x.values();
    for (std::size_t i = 0; i < want.size(); ++i) want[i] = u[i] >= 0.3F ? want[i] / 0.7 : 0;
    on_every_setup([&] {
      const Array out(x.shape, dtype);
      backend().dropout(x, 0.3, kKey, out);
      EXPECT_TRUE(agree(out.values(), want, 2 * epsilon_of(dtype))) << dtype;
    });
  }
}

}  // namespace
}  // namespace cornu::test
