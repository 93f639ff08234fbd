#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <random>
#include <string>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/convolution.h>
#include <cornu/framework/ops/pooling.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

/// A convolution whose geometry follows from a seed. `wide` ones have channels enough to fill a
/// library's vectors.
struct Sample {
  explicit Sample(int number, bool wide = false) : seed(number) {
    std::mt19937 generator(seed);
    const auto pick = [&](int most) { return static_cast<int>(generator() % most); };
    const int rank = 1 + seed % 3;
    padding = std::array{"valid", "same", "same", "causal"}.at(pick(rank == 1 ? 4 : 3));
    format = pick(3) == 0 ? "channels_first" : "channels_last";
    const bool dilates = pick(3) == 0, strides_too = !dilates || pick(3) == 0;
    input = {1 + pick(2)};
    for (int axis = 0; axis < rank; ++axis) {
      size.push_back(1 + pick(rank == 3 ? 3 : 4));
      strides.push_back(strides_too ? 1 + pick(3) : 1);
      dilation.push_back(dilates ? 1 + pick(2) : 1);
      const std::int64_t least = padding == "valid" ? (size.back() - 1) * dilation.back() + 1 : 1;
      input.push_back(least + pick(12 / rank / (wide ? 1 : 2) + 1));
    }
    groups = pick(2) == 0 ? 1 : 1 + pick(3);
    input.push_back(groups * (1 + pick(wide ? 18 / rank : 2)));
    filters = groups * (1 + pick(wide ? 18 / rank : 2));
  }

  Tensor in_format(const Tensor& x) const {
    return format == "channels_first" ? moveaxis(x, -1, 1).clone() : x;
  }
  Tensor images(DType dtype) const { return in_format(noise(input, seed, dtype)); }
  Tensor kernel(std::int64_t rows, std::int64_t columns, DType dtype) const {
    return noise(size.inserted(-1, rows).inserted(-1, columns), seed + 1, dtype);
  }
  ConvOpOptions conv_options() const { return {strides, padding, format, dilation}; }
  std::string even_padding() const { return padding == "causal" ? "same" : padding; }
  PoolOpOptions pool_options() const { return {strides, even_padding(), format}; }
  ConvTransposeOpOptions transpose_options() const {
    Shape extra;
    for (const std::int64_t stride : strides) extra.push_back(seed / 2 % stride);
    const bool chosen = seed % 2 == 0 && padding == "valid";
    return {strides, even_padding(), chosen ? IntegerList(extra) : IntegerList(), format, dilation};
  }
  std::string description() const {
    return internal::text(
        "seed {}: {} to {} filters, size {}, strides {}, dilation {}, {} groups, {}, {}", seed,
        input, filters, size, strides, dilation, groups, padding, format);
  }

  int seed;
  Shape input, size, strides, dilation;
  std::int64_t groups, filters;
  std::string padding, format;
};

}  // namespace cornu::test
