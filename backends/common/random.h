#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include <cornu/backends/common/convert.h>
#include <cornu/framework/internal/kernel_kinds.h>

namespace cornu::internal {

// The generator is Philox4x32-10 (Salmon et al., 2011), keyed by the seed. Block b of a draw has
// the counter (b, step), and holds the draw's 32-bit words 4b to 4b + 3. Element i is made from
// word i, or in float64 from words 2i and 2i + 1.

namespace philox {

constexpr int kRounds = 10;
constexpr std::uint32_t kMultiplier0 = 0xD2511F53, kMultiplier1 = 0xCD9E8D57;
constexpr std::uint32_t kKeyStep0 = 0x9E3779B9, kKeyStep1 = 0xBB67AE85;

struct Block {
  std::uint32_t words[4];
};

CORNU_PORTABLE std::uint32_t low(std::uint64_t x) { return static_cast<std::uint32_t>(x); }
CORNU_PORTABLE std::uint32_t high(std::uint64_t x) { return low(x >> 32); }

CORNU_PORTABLE Block block(RandomKey key, std::uint64_t index) {
  Block x{{low(index), high(index), low(key.step), high(key.step)}};
  for (std::uint32_t round = 0; round < kRounds; ++round) {
    const std::uint64_t p = std::uint64_t{kMultiplier0} * x.words[0];
    const std::uint64_t q = std::uint64_t{kMultiplier1} * x.words[2];
    x = {{high(q) ^ x.words[1] ^ (low(key.seed) + round * kKeyStep0), low(q),
          high(p) ^ x.words[3] ^ (high(key.seed) + round * kKeyStep1), low(p)}};
  }
  return x;
}

}  // namespace philox

template <class T>
constexpr int kWordsPerDraw = std::is_same_v<T, double> ? 2 : 1;

/// A float or double in [0, 1), from its words.
template <class T>
CORNU_PORTABLE T uniform_from(const std::uint32_t* words) {
  const auto top = [](std::uint32_t bits) {
    return static_cast<T>(static_cast<std::int32_t>(bits));
  };
  if constexpr (std::is_same_v<T, double>) {
    return top(words[0] >> 5) * 0x1p-27 + top(words[1] >> 6) * 0x1p-53;
  } else {
    return top(words[0] >> 8) * 0x1p-24F;
  }
}

/// A float uniform, cut to the digits that `Half` has, since rounding it could give 1.
template <class Half>
CORNU_PORTABLE float truncate_uniform(float u) {
  constexpr int kDropped = std::is_same_v<Half, Float16> ? 13 : 16;
  return from_bits<float>(from_bits<std::uint32_t>(u) >> kDropped << kDropped);
}

// A normal value is sqrt(2) erfinv(v), for v uniform in (-1, 1) or, if truncated, a part of that.

/// The v for a uniform u.
template <class T>
CORNU_PORTABLE T centred(T u, bool truncated) {
  constexpr T kHalfStep = std::is_same_v<T, double> ? 0x1p-53 : 0x1p-24;
  constexpr auto kWithinTwo = static_cast<T>(0.9544995);  // Just under erf(sqrt(2)).
  return (2 * u - 1 + kHalfStep) * (truncated ? kWithinTwo : 1);
}

/// sqrt(2) erfinv(v) to seven digits, given w = -log(1 - v^2). The fit holds for w up to 36.
template <class T>
CORNU_PORTABLE T normal_quantile(T v, T w) {
  constexpr double kFit[] = {0.2620380384,  1.367121996, 2.741897255, 2.261454644,  0.009554969026,
                             -0.5675903678, 1.309851169, 2.013534741, 0.7712864163, 0.7483084454,
                             1.758342131,   1.446226137, 1.168658946, 1.95725494,   1.953149283,
                             2.245096741,   4.249749153, 4.006434213};
  const T t = (w - 9) / (w + 9);
  T sum = 0;
#pragma GCC unroll 32
  for (const double coefficient : kFit) sum = sum * t + static_cast<T>(coefficient);
  return v * sum;
}

/// Element `index` of a draw. T is float, double, Float16 or BFloat16.
template <class T>
CORNU_PORTABLE T draw(Distribution kind, RandomKey key, std::uint64_t index) {
  using Real = std::conditional_t<kIsHalf<T>, float, T>;
  const std::uint64_t word = index * kWordsPerDraw<T>;
  const philox::Block block = philox::block(key, word / 4);
  Real u = uniform_from<Real>(block.words + word % 4);
  if (kind == Distribution::uniform) {
    if constexpr (kIsHalf<T>) u = truncate_uniform<T>(u);
    return convert<T>(u);
  }
  const Real v = centred(u, kind == Distribution::truncated_normal);
  return convert<T>(normal_quantile(v, -std::log((1 - v) * (1 + v))));
}

}  // namespace cornu::internal
