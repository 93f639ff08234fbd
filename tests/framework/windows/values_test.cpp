#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/tests/framework/windows/samples.h>

namespace cornu::test {
namespace {

constexpr DType kDouble = DType::float64;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

Tensor line(std::initializer_list<float> values) { return Tensor(values, {1, values.size(), 1}); }
Tensor taps(std::initializer_list<float> values) { return Tensor(values, {values.size(), 1, 1}); }

/// The position in `shape` of its element number `flat`.
Shape position_of(std::int64_t flat, const Shape& shape) {
  Shape position = shape;
  for (int axis = shape.rank() - 1; axis >= 0; flat /= shape[axis--]) {
    position[axis] = flat % shape[axis];
  }
  return position;
}

/// The textbook sum, with Keras's rules for padding.
Tensor summed_by_hand(const Sample& s, const Tensor& kernel) {
  Shape shape = s.input.with(-1, s.filters), before;
  for (int axis = 0; axis < s.size.rank(); ++axis) {
    const std::int64_t n = s.input[axis + 1], reach = (s.size[axis] - 1) * s.dilation[axis];
    shape[axis + 1] = (n - 1 - (s.padding == "valid" ? reach : 0)) / s.strides[axis] + 1;
    const std::int64_t lacking = (shape[axis + 1] - 1) * s.strides[axis] + reach + 1 - n;
    before.push_back(s.padding == "causal" ? reach : std::max<std::int64_t>(lacking, 0) / 2);
  }
  const auto x = noise(s.input, s.seed, kDouble).to_vector<double>(),
             w = kernel.to_vector<double>();
  const std::int64_t depth = kernel.shape()[-2];
  std::vector<double> y(shape.count());
  for (std::int64_t i = 0; i < shape.count(); ++i) {
    const Shape out = position_of(i, shape);
    for (std::int64_t k = out.back(); k < kernel.size(); k += s.filters) {
      const Shape tap = position_of(k, kernel.shape());
      std::int64_t cell = out[0];
      for (int axis = 0; axis < s.size.rank() && cell >= 0; ++axis) {
        const std::int64_t at =
            out[axis + 1] * s.strides[axis] + tap[axis] * s.dilation[axis] - before[axis];
        cell = at >= 0 && at < s.input[axis + 1] ? cell * s.input[axis + 1] + at : -1;
      }
      const std::int64_t channel = out.back() / (s.filters / s.groups) * depth + tap[-2];
      if (cell >= 0) y[i] += x[cell * s.input.back() + channel] * w[k];
    }
  }
  return s.in_format(Tensor(y, shape));
}

TEST(Conv, IsTheTextbookSum) {
  for (int seed = 0; seed < 45; ++seed) {
    const Sample s(seed);
    const Tensor kernel = s.kernel(s.input.back() / s.groups, s.filters, kDouble);
    EXPECT_TRUE(is_close(conv(s.images(kDouble), kernel, s.conv_options()),
                         summed_by_hand(s, kernel), 1e-12))
        << s.description();
  }
}

TEST(Conv, PutsTheOddCellOfPaddingLastAndCausalPaddingFirst) {
  const Tensor x = line({1, 2, 3}), kernel = taps({10, 1});
  EXPECT_TRUE(is_same(conv(x, kernel, {.padding = "same"}), line({12, 23, 30})));
  EXPECT_TRUE(is_same(conv(x, kernel, {.padding = "causal"}), line({1, 12, 23})));
  EXPECT_TRUE(is_same(conv(cast(x, DType::int32), kernel), line({12, 23})));
}

TEST(DepthwiseConv, KeepsEachChannelsResultsTogether) {
  const Tensor x({1.F, 10.F}, {1, 1, 2}), kernel({1.F, 2.F, 3.F, 4.F}, {1, 2, 2});
  EXPECT_TRUE(is_same(depthwise_conv(x, kernel), Tensor({1.F, 2.F, 30.F, 40.F}, {1, 1, 4})));
  EXPECT_TRUE(is_same(separable_conv(x, kernel, ones({1, 4, 1})), line({73})));
}

TEST(ConvTranspose, CropsAndExtendsAsKerasDoes) {
  const auto run = [](const ConvTransposeOpOptions& options) {
    return conv_transpose(line({1, 10}), taps({1, 2, 3}), options);
  };
  EXPECT_TRUE(is_same(run({.strides = 2}), line({1, 2, 13, 20, 30})));
  EXPECT_TRUE(is_same(run({.strides = 2, .output_padding = 1}), line({1, 2, 13, 20, 30, 0})));
  EXPECT_TRUE(is_same(run({.strides = 2, .padding = "same"}), line({1, 2, 13, 20})));
  EXPECT_TRUE(is_same(run({2, "same", 0}), line({2, 13, 20})));
  EXPECT_TRUE(is_same(run({2, "same", 1}), line({1, 2, 13, 20})));
  EXPECT_TRUE(is_same(run({.strides = 4}), line({1, 2, 3, 0, 10, 20, 30, 0})));
  EXPECT_TRUE(is_same(run({.dilation_rate = 2}), line({1, 10, 2, 20, 3, 30})));
}

TEST(Pool, LeavesPaddingOut) {
  EXPECT_TRUE(is_close(average_pool(line({1, 2, 4, 8, 16}), 4, {1, "same"}),
                       line({7 / 3.F, 3.75, 7.5, 28 / 3.F, 12})));
  EXPECT_TRUE(is_same(max_pool(line({-3, -2, -5}), 2, {.padding = "same"}), line({-2, -5})));
  EXPECT_TRUE(is_same(max_pool(line({1, 2, 3, 4, 5}), 2), line({2, 4})));
}

TEST(MaxPool, PassesOnWhatIsNotFinite) {
  EXPECT_TRUE(is_close(max_pool(line({1, NAN, NAN, 1, 2, 3}), 2), line({NAN, NAN, 3})));
  EXPECT_TRUE(is_same(max_pool(line({-kInfinity, -kInfinity, 1, kInfinity}), 2),
                      line({-kInfinity, kInfinity})));
}

TEST(MaxPool, GivesTheGradientToTheFirstOfEqualValues) {
  for (const DType dtype : {DType::float32, kDouble}) {
    const Tensor x = cast(line({0, 0, 0, 2, 2}), dtype);
    EXPECT_TRUE(is_same(grad(
                            [&] {
                              return max_pool(x, 3, {1, "same"});
                            },
                            x)[0],
                        cast(line({2, 0, 0, 3, 0}), dtype)));
  }
}

TEST(AdaptivePool, UsesWindowsThatOverlapWhereTheSizesDoNotDivide) {
  const Tensor x = line({1, 2, 4, 8, 16});
  EXPECT_TRUE(is_close(adaptive_average_pool(x, 3), line({1.5, 14 / 3.F, 12})));
  EXPECT_TRUE(is_same(adaptive_max_pool(x, 3), line({2, 8, 16})));
  EXPECT_TRUE(is_close(adaptive_average_pool(line({1, 3}), 3), line({1, 2, 3})));
  const Tensor image = noise({2, 3, 6, 5}, 1);
  EXPECT_TRUE(is_close(adaptive_average_pool(image, {2, 1}, "channels_first"),
                       average_pool(image, {3, 5}, {.data_format = "channels_first"})));
}

TEST(Conv, TakesAnEmptyBatch) {
  const Tensor x = zeros({0, 5, 2}), kernel = ones({2, 2, 3});
  const auto [y, gradients] = value_and_grad([&] { return max_pool(conv(x, kernel), 2); }, kernel);
  EXPECT_EQ(y.shape(), Shape({0, 2, 3}));
  EXPECT_TRUE(is_same(gradients[0], zeros_like(kernel)));
}

TEST(Conv, RefusesWhatDoesNotFit) {
  const Tensor x = zeros({1, 4, 4, 6}), kernel = zeros({3, 3, 6, 2});
  const auto refuses = [&](const ConvOpOptions& options, std::string_view words) {
    return throws<ValueError>([&] { conv(x, kernel, options); }, {words});
  };
  EXPECT_TRUE(refuses({.strides = 0}, "strides must be at least 1"));
  EXPECT_TRUE(refuses({.strides = {1, 1, 1}}, "a list of 2"));
  EXPECT_TRUE(refuses({.padding = "causal"}, "along one axis"));
  EXPECT_TRUE(refuses({.data_format = "NHWC"}, "NHWC"));
  EXPECT_TRUE(refuses({.dilation_rate = std::int64_t{1} << 62}, "at most 2^24"));
  EXPECT_TRUE(
      throws<ShapeError>([&] { conv(x, kernel, {.dilation_rate = 2}); }, {"spans 5", "has 4"}));
  EXPECT_TRUE(throws<ShapeError>([&] { conv(x, zeros({3, 3, 4, 2})); }, {"6 channels"}));
  EXPECT_TRUE(throws<ShapeError>([&] { conv(x, zeros({3, 3, 2, 2})); }, {"groups divides"}));
  EXPECT_TRUE(throws<ShapeError>([&] { conv(x, zeros({3, 6, 2})); }, {"rank 4"}));
  EXPECT_TRUE(throws<ShapeError>([&] { depthwise_conv(x, zeros({3, 3, 3, 2})); }, {"6 channels"}));
  EXPECT_TRUE(throws<ShapeError>([&] { conv_transpose(x, kernel); }, {"6 channels"}));
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        conv_transpose(x, zeros({3, 3, 2, 6}), {2, "same", 2});
      },
      {"less than strides"}));
  EXPECT_TRUE(throws<ShapeError>([&] { max_pool(zeros({4, 4}), 2); }, {"max_pool", "(4, 4)"}));
}

}  // namespace
}  // namespace cornu::test
