#include <cornu/backends/common/random.h>

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/random.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/loops-inl.h>
#include <cornu/backends/cpu/kernels/vector_math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

/// How many values are drawn at a time.
constexpr std::int64_t kChunk = 512;
/// Room for their words, and for those that whole blocks and whole vectors add at either end.
constexpr std::int64_t kChunkWords = 2 * kChunk + 128;

#if HWY_TARGET == HWY_SCALAR

void generate(RandomKey key, std::uint64_t first, std::int64_t blocks, std::uint32_t* words) {
  for (std::int64_t i = 0; i < blocks; ++i) {
    const philox::Block block = philox::block(key, first + i);
    std::memcpy(words + 4 * i, block.words, sizeof block);
  }
}

#else

// A lane holds one word in its low half. The high half is junk, which the multiplication ignores.
using Wide = hn::CappedTag<std::uint64_t, 8>;
using Narrow = hn::Repartition<std::uint32_t, Wide>;
using Word = hn::Vec<Wide>;

HWY_INLINE void philox_round(Word key0, Word key1, Word& x0, Word& x1, Word& x2, Word& x3) {
  const Narrow d;
  const Word p = hn::MulEven(hn::BitCast(d, x0), hn::Set(d, philox::kMultiplier0));
  const Word q = hn::MulEven(hn::BitCast(d, x2), hn::Set(d, philox::kMultiplier1));
  x0 = hn::Xor(hn::ShiftRight<32>(q), hn::Xor(x1, key0));
  x2 = hn::Xor(hn::ShiftRight<32>(p), hn::Xor(x3, key1));
  x1 = q;
  x3 = p;
}

HWY_INLINE Word join(Word low, Word high) {
  const Narrow d;
  return hn::BitCast(Wide(),
                     hn::OddEven(hn::BitCast(d, hn::ShiftLeft<32>(high)), hn::BitCast(d, low)));
}

/// Writes at least `blocks` blocks, from number `first` on.
void generate(RandomKey key, std::uint64_t first, std::int64_t blocks, std::uint32_t* words) {
  const Wide d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  auto* out = reinterpret_cast<std::uint64_t*>(words);
  // Two sets of blocks at once, because each round waits for the one before.
  for (std::int64_t i = 0; i < blocks; i += 2 * lanes) {
    Word a0 = hn::Add(hn::Iota(d, 0), hn::Set(d, first + i)), b0 = hn::Add(a0, hn::Set(d, lanes));
    Word a1 = hn::ShiftRight<32>(a0), b1 = hn::ShiftRight<32>(b0);
    Word a2 = hn::Set(d, key.step), b2 = a2;
    Word a3 = hn::Set(d, key.step >> 32), b3 = a3;
#pragma GCC unroll 10
    for (std::uint64_t round = 0; round < philox::kRounds; ++round) {
      const Word key0 = hn::Set(d, key.seed + round * philox::kKeyStep0);
      const Word key1 = hn::Set(d, (key.seed >> 32) + round * philox::kKeyStep1);
      philox_round(key0, key1, a0, a1, a2, a3);
      philox_round(key0, key1, b0, b1, b2, b3);
    }
    hn::StoreInterleaved2(join(a0, a1), join(a2, a3), d, out + 2 * i);
    hn::StoreInterleaved2(join(b0, b1), join(b2, b3), d, out + 2 * (i + lanes));
  }
}

#endif

/// Calls `use(offset, count, words)` for each chunk of the span, with the words for `Draw` values.
template <class Draw, class Use>
HWY_INLINE void for_each_chunk(const Span& span, RandomKey key, const Use& use) {
  alignas(64) std::uint32_t words[kChunkWords];
  for (std::int64_t offset = 0; offset < span.count; offset += kChunk) {
    const std::int64_t count = std::min(kChunk, span.count - offset);
    const std::int64_t first = (span.position + offset) * kWordsPerDraw<Draw>;
    generate(key, first / 4, (first % 4 + count * kWordsPerDraw<Draw> + 3) / 4, words);
    use(offset, count, words + first % 4);
  }
}

/// Turns uniform values into normal ones. It works on a whole number of the widest vectors, so that
/// no value's rounding depends on where a span ends.
template <class T>
void make_normal(T* values, std::int64_t count, bool truncated) {
  T logs[kChunk];
  const std::int64_t padded = (count + 63) / 64 * 64;
  std::fill(values + count, values + padded, T{0});
  write_elements(values, padded,
                 [=](std::int64_t i) HWY_ATTR { return centred(values[i], truncated); });
  const hn::CappedTag<T, 64> d;
  for (std::int64_t i = 0; i < padded; i += hn::Lanes(d)) {
    const auto v = hn::LoadU(d, values + i), one = Splat(d, 1);
    hn::StoreU(hn::Neg(Log(d, hn::Mul(hn::Sub(one, v), hn::Add(one, v)))), d, logs + i);
  }
  write_elements(values, padded,
                 [&](std::int64_t i) HWY_ATTR { return normal_quantile(values[i], logs[i]); });
}

template <class T>
void random_span(const Span& span) {
  const DrawSettings draw = *static_cast<const DrawSettings*>(span.settings);
  for_each_chunk<T>(
      span, draw.key,
      [&](std::int64_t offset, std::int64_t count, const std::uint32_t* words) HWY_ATTR {
        T values[kChunk];
        write_elements(values, count, [=](std::int64_t i) HWY_ATTR {
          return uniform_from<T>(words + i * kWordsPerDraw<T>);
        });
        if (draw.distribution != Distribution::uniform) {
          make_normal(values, count, draw.distribution == Distribution::truncated_normal);
        } else if (draw.dtype == DType::float16) {
          write_elements(values, count, [&](std::int64_t i) HWY_ATTR {
            return truncate_uniform<Float16>(values[i]);
          });
        } else if (draw.dtype == DType::bfloat16) {
          write_elements(values, count, [&](std::int64_t i) HWY_ATTR {
            return truncate_uniform<BFloat16>(values[i]);
          });
        }
        std::copy_n(values, count, span.output<T>() + offset);
      });
}

template <class T>
void dropout_span(const Span& span) {
  const DrawSettings draw = *static_cast<const DrawSettings*>(span.settings);
  const auto rate = static_cast<float>(draw.rate);
  const auto scale = static_cast<T>(1 / (1 - draw.rate));
  for_each_chunk<float>(
      span, draw.key,
      [&](std::int64_t offset, std::int64_t count, const std::uint32_t* words) HWY_ATTR {
        const T* x = span.input<T>(0) + offset;
        write_elements(span.output<T>() + offset, count, [=](std::int64_t i) HWY_ATTR {
          // A mask of bits, because compilers make a branch of `?:` here, and it cannot be
          // predicted.
          using Bits = hwy::MakeSigned<T>;
          const Bits keep = -static_cast<Bits>(uniform_from<float>(words + i) >= rate);
          return from_bits<T>(from_bits<Bits>(x[i] * scale) & keep);
        });
      });
}

SpanKernel choose_random(DType dtype) {
  return dtype == DType::float64 ? random_span<double> : random_span<float>;
}
SpanKernel choose_dropout(DType dtype) {
  return dtype == DType::float64 ? dropout_span<double> : dropout_span<float>;
}

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(choose_random);
SpanKernel random_kernel(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_random)(dtype); }

HWY_EXPORT(choose_dropout);
SpanKernel dropout_kernel(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_dropout)(dtype); }

}  // namespace cornu::internal::cpu
#endif
