#include <array>
#include <cstring>
#include <random>
#include <vector>

#include <cornu/backends/cpu/convolution/convolutions.h>
#include <cornu/backends/cpu/elementwise.h>
#include <cornu/framework/internal/generic_windows.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/packed_cache.h>
#include <cornu/framework/internal/windows.h>
#include <cornu/framework/ops.h>
#include <cornu/tests/backends/cpu/arrays.h>

namespace cornu::test {
namespace {

using namespace internal;

Windows windows_of(const Shape& input, const Shape& size, std::int64_t filters,
                   const ConvOpOptions& options = {}, std::int64_t groups = 1) {
  Windows windows = windows_on("conv", input, size, options);
  windows.output[-1] = filters;
  windows.groups = groups;
  return windows;
}

/// Windows that follow from a seed. Those of a pool have no dilation, and keep their channels.
Windows random_windows(int seed, bool pools) {
  std::mt19937 generator(seed);
  const auto pick = [&](int most) { return static_cast<int>(generator() % most); };
  const int rank = 1 + seed % 3;
  const int padding = pick(rank == 1 && !pools ? 4 : 3);
  Shape input{1 + pick(rank == 1 ? 8 : 2)}, size, strides, dilation;
  for (int axis = 0; axis < rank; ++axis) {
    size.push_back(1 + pick(6 - rank));
    strides.push_back(pick(2) == 0 ? 1 : 1 + pick(4));
    dilation.push_back(pools || pick(2) == 0 ? 1 : 1 + pick(5 - rank));
    input.push_back((padding == 0 ? (size.back() - 1) * dilation.back() : 0) + 1 + pick(14 / rank));
  }
  const auto channels = [&] { return std::array{1, 2, 3, 8, 11, 16, 21, 32, 37}.at(pick(9)); };
  const bool depthwise = pick(4) == 0;
  const int groups = depthwise ? channels() : 1 + pick(2) * pick(3);
  input.push_back(depthwise ? groups : groups * channels());
  const std::int64_t filters = groups * (depthwise ? 1 + pick(2) * pick(3) : channels());
  const char* const name = std::array{"valid", "same", "same", "causal"}.at(padding);
  return windows_of(input, size, pools ? input.back() : filters,
                    {.strides = strides, .padding = name, .dilation_rate = dilation}, groups);
}

std::string description_of(const Windows& w) {
  return text("{} to {}, size {}, strides {}, dilation {}, before {}, {} groups", w.input, w.output,
              w.size, w.strides, w.dilation, w.before, w.groups);
}

/// Small whole numbers, whose sums of products are exact in any order.
Tensor whole_numbers(const Shape& shape, int seed) {
  std::minstd_rand generator(seed);
  std::vector<float> values(shape.count());
  for (float& value : values) value = static_cast<int>(generator() % 9) - 4;
  return {values, shape};
}

/// Whether `run` writes `want`, and every value of it.
template <class Function>
bool writes(const Tensor& want, const Function& run, double tolerance = 0) {
  const Tensor got = full(want.shape(), 12345.5);
  run(view_of(got));
  const Tensor close = (got == want) | (abs(got - want) <= tolerance) | (isnan(got) & isnan(want));
  return all(close).item<bool>();
}

void expect_the_generic_products(const Windows& w) {
  SCOPED_TRACE(description_of(w));
  const Tensor x = whole_numbers(w.input, 1), kernel = whole_numbers(w.kernel(), 2);
  const Tensor bias = whole_numbers({w.output.back()}, 3), dy = whole_numbers(w.output, 4);
  const Tensor y = generic::convolve(w, x, kernel, bias), gated = where(y > 0, dy, 0);
  const Tensor dx = generic::input_gradient(w, dy, kernel);
  const Tensor dkernel = generic::kernel_gradient(w, x, dy);
  const Tensor gated_dkernel = generic::kernel_gradient(w, x, gated);
  const Tensor gated_dbias = sum(reshape(gated, {kAnySize, w.output.back()}), 0);
  Convolutions& own = cpu::convolutions();
  on_every_setup([&] {
    EXPECT_TRUE(writes(y, [&](const View& out) {
      own.convolve(w, view_of(x), view_of(kernel), view_of(bias), out);
    }));
    EXPECT_TRUE(writes(
        dx, [&](const View& out) { own.input_gradient(w, view_of(dy), view_of(kernel), out); }));
    EXPECT_TRUE(writes(
        dkernel, [&](const View& out) { own.kernel_gradient(w, view_of(x), view_of(dy), out); }));
    EXPECT_TRUE(writes(gated_dkernel, [&](const View& out) {
      EXPECT_TRUE(writes(gated_dbias, [&](const View& dbias) {
        own.fused()->weight_gradients(w, view_of(x), view_of(dy), view_of(y), out, dbias);
      }));
    }));
  });
}

TEST(Convolution, GivesTheGenericProductsForRandomWindows) {
  for (int seed = 0; seed < 72; ++seed) expect_the_generic_products(random_windows(seed, false));
}

TEST(Convolution, GivesTheGenericProductsWhereWorkIsSplit) {
  const ConvOpOptions same{.padding = "same"};
  for (const Windows& windows : {
           windows_of({41, 9, 9, 12}, {3, 3}, 20, same),      // Cells, a few images at a time.
           windows_of({1, 5, 5, 100}, {3, 3}, 90, same),      // Strips, in blocks.
           windows_of({2, 5, 5, 150}, {3, 3}, 150, same, 3),  // Strips, across groups.
           windows_of({3, 24, 24, 28}, {3, 3}, 28, same, 28),
           windows_of({2, 30, 30, 32}, {3, 3}, 2, same),
       }) {
    expect_the_generic_products(windows);
  }
}

TEST(Convolution, GivesTheGenericProductsForUnusualWindows) {
  Windows beyond = windows_giving({2, 3, 4, 5}, {2, 3}, {.strides = 4, .output_padding = 3});
  beyond.input[-1] = 9;
  for (const Windows& windows : {
           windows_of({1, 5, 130}, {3}, 150, {.dilation_rate = 2}),  // One step of a stream.
           windows_of({2, 5, 70}, {3}, 70, {.dilation_rate = 2}),
           windows_of({1, 150, 2}, {140}, 3, {.padding = "causal"}),
           // Every tap is in the padding, or every tap but one.
           windows_of({2, 3, 3, 2}, {2, 2}, 3, {.padding = "same", .dilation_rate = 1 << 24}),
           windows_of({2, 3, 3, 2}, {3, 3}, 3, {.padding = "same", .dilation_rate = 1 << 24}),
           windows_of({2, 7, 3}, {2}, 4, {.strides = 1 << 24}),
           beyond,
       }) {
    expect_the_generic_products(windows);
  }
}

bool same_bytes(const View& a, const View& b) {
  return std::memcmp(a.data, b.data, a.shape.count() * size_of(a.dtype)) == 0;
}

TEST(Convolution, FusesAnActivationWithTheBitsOfASeparateOne) {
  for (const DType dtype : {DType::float32, DType::float16}) {
    for (const Windows& w :
         {windows_of({2, 9, 5}, {3}, 21), windows_of({1, 9, 19}, {2}, 19, {}, 19),
          windows_of({1, 8, 32}, {4}, 1), windows_of({1, 900, 1}, {2}, 11)}) {
      Values values = spread(w.input.count(), -2, 2);
      values[1] = kNaN;
      const Array x(w.input, dtype, values), kernel = filled(w.kernel(), dtype, -1, 1, 1);
      const Array bias = filled({w.output.back()}, dtype, -1, 1, 2);
      const Array plain(w.output, dtype), apart(w.output, dtype), fused(w.output, dtype);
      on_every_target([&] {
        ASSERT_TRUE(cpu::convolve(w, x, kernel, bias, plain));
        for (const Unary kind : {Unary::relu, Unary::tanh, Unary::silu, Unary::sin}) {
          cpu::unary(kind, plain, apart);
          ASSERT_TRUE(cpu::convolve(w, x, kernel, bias, fused, kind));
          EXPECT_TRUE(same_bytes(fused, apart)) << description_of(w) << static_cast<int>(kind);
        }
      });
    }
  }
}

TEST(Convolution, GivesOneStepTheBitsThatItHasInALongSequence) {
  for (const auto& [filters, groups] : {std::array{150, 1}, {2, 1}, {48, 48}}) {
    const Windows all = windows_of({1, 200, 48}, {3}, filters, {}, groups);
    const Windows one = windows_of({1, 3, 48}, {3}, filters, {}, groups);
    const Array x = filled(all.input, DType::float32, -1, 1);
    Array kernel = filled(all.kernel(), DType::float32, -1, 1, 1);
    const Array whole(all.output, DType::float32), step(one.output, DType::float32);
    PackedCache cache;
    kernel.cache = &cache;
    on_every_setup([&] {
      cpu::convolve(all, x, kernel, {}, whole);
      cpu::convolve(one, x.seen_as(one.input, x.strides), kernel, {}, step);
      EXPECT_TRUE(same_bytes(step, whole)) << description_of(all);
    });
  }
}

void expect_the_generic_pools(const Windows& w) {
  SCOPED_TRACE(description_of(w));
  const Tensor x = whole_numbers(w.input, 1), dy = whole_numbers(w.output, 2);
  // Ties everywhere, and in some channels the values that a maximum can get wrong.
  const Tensor rare = whole_numbers(w.input, 3) == 0, odd = whole_numbers({w.input.back()}, 4) > 1;
  const Tensor wild = where(odd, where(rare & (x > 1), where(x > 2, kNaN, kInf), -kInf), x);
  const Tensor maxima = generic::max_pool(w, wild), averages = generic::average_pool(w, x);
  const Tensor to_winners = generic::send_to_winners(w, wild, maxima, dy);
  const Tensor to_all = generic::average_pool_gradient(w, dy);
  Convolutions& own = cpu::convolutions();
  on_every_setup([&] {
    std::shared_ptr<SavedState> saved;
    for (auto* const place : {&saved, decltype(&saved)()}) {
      EXPECT_TRUE(writes(
          maxima, [&](const View& out) { own.pool(PoolKind::max, w, view_of(wild), out, place); }));
    }
    EXPECT_TRUE(writes(to_winners, [&](const View& out) {
      own.pool_gradient(PoolKind::max, w, {{}, {}, saved.get()}, view_of(dy), out);
    }));
    EXPECT_TRUE(writes(averages, [&](const View& out) {
      own.pool(PoolKind::average, w, view_of(x), out, nullptr);
    }));
    const auto share_out = [&](const View& out) {
      own.pool_gradient(PoolKind::average, w, {}, view_of(dy), out);
    };
    EXPECT_TRUE(writes(to_all, share_out, 1e-5));
  });
}

TEST(Pooling, GivesTheGenericResultsForRandomWindows) {
  for (int seed = 0; seed < 36; ++seed) expect_the_generic_pools(random_windows(seed, true));
}

TEST(Pooling, GivesTheGenericResultsForLargeWindowsAndInputs) {
  expect_the_generic_pools(
      windows_of({14, 14, 15, 85}, {3, 3}, 85, {.strides = 2, .padding = "same"}));
  expect_the_generic_pools(windows_of({1, 300, 85}, {290}, 85, {.strides = 7}));
}

TEST(Pooling, SendsTheGradientToAWinnerFarIntoItsWindow) {
  for (const std::int64_t size : {256, 257}) {
    const Windows w = windows_of({1, size, 19}, {size}, 19);
    const Tensor x = reshape(cast(arange(w.input.count()), DType::float32), w.input);
    const Tensor y = zeros(w.output), dy = ones(w.output);
    on_every_target([&] {
      std::shared_ptr<SavedState> saved;
      cpu::pool_windows(PoolKind::max, w, view_of(x), view_of(y), &saved);
      EXPECT_TRUE(writes(cast(x >= (size - 1) * 19, DType::float32), [&](const View& out) {
        cpu::convolutions().pool_gradient(PoolKind::max, w, {{}, {}, saved.get()}, view_of(dy),
                                          out);
      }));
    });
  }
}

}  // namespace
}  // namespace cornu::test
