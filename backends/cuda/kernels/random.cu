#include <cornu_launch.h>

#include <cornu/backends/common/random.h>
#include <cornu/backends/cuda/kernels/elements.h>
#include <cornu/backends/cuda/primitives.h>

namespace cornu::internal::cuda {
namespace {

constexpr int kBlockWords = 4;

template <class Stored>
struct Draw {
  CORNU_PORTABLE void operator()(std::int64_t i) const { out[i] = draw<Stored>(kind, key, i); }

  Distribution kind;
  RandomKey key;
  Stored* out;
};

/// A thread makes one block of words, and uses them all.
template <class T>
struct Drop {
  CORNU_PORTABLE void operator()(std::int64_t number) const {
    const philox::Block block = philox::block(key, number);
    CORNU_UNROLL
    for (int word = 0; word < kBlockWords; ++word) {
      const std::int64_t i = number * kBlockWords + word;
      if (i >= count) return;
      out.store(i, uniform_from<float>(block.words + word) >= rate ? x.load<T>(i) * scale : T{0});
    }
  }

  RandomKey key;
  float rate;
  T scale;
  std::int64_t count;
  Elements x, out;
};

}  // namespace

void random(Context& context, Distribution kind, RandomKey key, const View& out) {
  with_floating_type(out.dtype, [&]<class Stored>(Stored) {
    for_each(context.stream(), out.shape.count(), Draw<Stored>{kind, key, out.as<Stored>()});
  });
}

void dropout(Context& context, const View& x, double rate, RandomKey key, const View& out) {
  const std::int64_t count = x.shape.count();
  with_real_type(x.dtype, [&]<class T>(T) {
    for_each(context.stream(), divide_up(count, kBlockWords),
             Drop<T>{key, static_cast<float>(rate), static_cast<T>(1 / (1 - rate)), count, x, out});
  });
}

}  // namespace cornu::internal::cuda
