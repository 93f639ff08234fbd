#include <string>
#include <utility>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/windows.h>
#include <cornu/framework/logging.h>
#include <cornu/framework/ops.h>
#include <cornu/tests/framework/windows/samples.h>

namespace cornu::test {
namespace {

/// An op, and the tensors that it reads.
struct Call {
  Tensors sources;
  std::function<Tensor(const Tensors&)> run;
};

Call call_of(const std::string& op, const Sample& s, DType dtype) {
  const Tensor x = s.images(dtype);
  const std::int64_t channels = s.input.back();
  using In = const Tensors&;
  if (op == "conv") {
    return {{x, s.kernel(channels / s.groups, s.filters, dtype)},
            [=](In in) { return conv(in[0], in[1], s.conv_options()); }};
  }
  if (op == "depthwise_conv") {
    return {{x, s.kernel(channels, s.groups, dtype)},
            [=](In in) { return depthwise_conv(in[0], in[1], s.conv_options()); }};
  }
  if (op == "conv_transpose") {
    return {{x, s.kernel(s.filters, channels, dtype)},
            [=](In in) { return conv_transpose(in[0], in[1], s.transpose_options()); }};
  }
  if (op == "max_pool")
    return {x, [=](In in) { return max_pool(in[0], s.size, s.pool_options()); }};
  if (op == "average_pool") {
    return {x, [=](In in) { return average_pool(in[0], s.size, s.pool_options()); }};
  }
  const auto adapt = op == "adaptive_max_pool" ? adaptive_max_pool : adaptive_average_pool;
  return {x, [=](In in) { return adapt(in[0], s.size, s.format); }};
}

/// The result, and then the gradients of a projection of it that half types hold exactly.
Tensors outcome_of(const Call& call, const Tensors& sources) {
  const Tensor y = call.run(sources);
  const Tensor weights = cast(round(noise(y.shape(), 9) * 4) / 4, y.dtype());
  Tensors results = grad([&] { return call.run(sources); }, sources, weights);
  results.insert(results.begin(), y);
  return results;
}

void expect_the_generic_answer(const Call& call, double tolerance) {
  const Tensors fast = outcome_of(call, call.sources);
  const internal::CompositionScope generic;
  Tensors exact_sources;
  for (const Tensor& source : call.sources) exact_sources.push_back(cast(source, DType::float64));
  const Tensors exact = outcome_of(call, exact_sources);
  for (std::size_t i = 0; i < fast.size(); ++i) {
    EXPECT_EQ(fast[i].dtype(), call.sources[0].dtype());
    EXPECT_TRUE(is_close(cast(fast[i], DType::float64), exact[i], tolerance, tolerance)) << i;
  }
}

/// While it lives, it lists the ops that leave the backend's library.
class GenericCalls {
 public:
  GenericCalls() : level_(log_level()) {
    set_log_level(LogLevel::debug);
    set_log_sink([this](LogLevel, std::string_view message) {
      if (message.find("generic path") != std::string_view::npos) messages.emplace_back(message);
    });
  }
  GenericCalls(const GenericCalls&) = delete;
  GenericCalls& operator=(const GenericCalls&) = delete;
  ~GenericCalls() {
    set_log_sink({});
    set_log_level(level_);
  }

  std::vector<std::string> messages;

 private:
  LogLevel level_;
};

class WindowOp : public ::testing::TestWithParam<std::string> {};

TEST_P(WindowOp, GivesWhatTheGenericPathGives) {
  for (int seed = 100; seed < 124; ++seed) {
    const Sample sample(seed, true);
    SCOPED_TRACE(sample.description());
    expect_the_generic_answer(call_of(GetParam(), sample, DType::float32), 1e-4);
  }
}

TEST_P(WindowOp, RoundsHalfTypesOnce) {
  for (int seed = 200; seed < 206; ++seed) {
    const Sample sample(seed);
    SCOPED_TRACE(sample.description());
    // An adaptive average is made of several ops.
    const double roundings = GetParam() == "adaptive_average_pool" ? 6 : 1;
    expect_the_generic_answer(call_of(GetParam(), sample, DType::float16), roundings * 0x1p-11);
    expect_the_generic_answer(call_of(GetParam(), sample, DType::bfloat16), roundings * 0x1p-8);
  }
}

TEST_P(WindowOp, HasRightGradientsOfTheFirstAndSecondOrder) {
  for (const int seed : {300, 303, 307, 308}) {
    const Sample sample(seed);
    SCOPED_TRACE(sample.description());
    const Call call = call_of(GetParam(), sample, DType::float64);
    EXPECT_TRUE(has_right_gradients([&] { return call.run(call.sources); }, call.sources));
    if (sample.size.rank() > 1) continue;
    for (std::size_t i = 0; i < call.sources.size(); ++i) {
      const auto slope = [&] {
        return grad([&] { return sin(call.run(call.sources)); }, call.sources)[i];
      };
      EXPECT_TRUE(has_right_gradients(slope, call.sources));
    }
  }
}

TEST_P(WindowOp, RunsAnEverydayLayerOnTheLibrary) {
  Sample sample(1);
  sample.input = {2, 9, 9, 16};
  sample.size = {3, 3};
  sample.strides = {2, 2};
  sample.dilation = {1, 1};
  sample.groups = 1;
  sample.filters = 8;
  sample.padding = "same";
  const Call call = call_of(GetParam(), sample, DType::float32);
  const GenericCalls generic;
  outcome_of(call, call.sources);
  EXPECT_EQ(generic.messages, std::vector<std::string>());
  const internal::CompositionScope composed;
  call.run(call.sources);
  EXPECT_EQ(generic.messages.size(), 1U);
}

INSTANTIATE_TEST_SUITE_P(Each, WindowOp,
                         ::testing::Values("conv", "depthwise_conv", "conv_transpose", "max_pool",
                                           "average_pool", "adaptive_max_pool",
                                           "adaptive_average_pool"),
                         [](const auto& each) { return each.param; });

/// A convolution with a bias and relu, of the sources (x, kernel, bias).
Call rectified(const Sample& s, DType dtype) {
  const Tensors sources{s.images(dtype), s.kernel(s.input.back() / s.groups, s.filters, dtype),
                        noise({s.filters}, 3, dtype)};
  return {sources, [=](const Tensors& in) {
            return internal::biased_conv(in[0], in[1], in[2], s.conv_options(), true);
          }};
}

TEST(RectifiedConv, GivesWhatTheGenericPathGivesWhicheverGradientsAreWanted) {
  for (int seed = 400; seed < 412; ++seed) {
    const Sample sample(seed, true);
    SCOPED_TRACE(sample.description());
    const Call whole = rectified(sample, DType::float32);
    expect_the_generic_answer(whole, 1e-4);
    // One source at a time, as in a first layer or a frozen one.
    const std::size_t wanted = seed / 3 % 3;
    const auto with_the_rest = [&](const Tensors& in) {
      Tensors all;
      for (const Tensor& source : whole.sources) all.push_back(cast(source, in[0].dtype()));
      all[wanted] = in[0];
      return whole.run(all);
    };
    expect_the_generic_answer({whole.sources[wanted], with_the_rest}, 1e-4);
  }
}

TEST(RectifiedConv, HasGradientsThatCanBeDifferentiatedAgain) {
  const Call whole = rectified(Sample(300), DType::float32);
  const auto slope = [&](const Tensors& in) {
    return grad([&] { return sin(whole.run(in)); }, in)[1];
  };
  expect_the_generic_answer({whole.sources, slope}, 1e-4);
}

TEST(Conv, StridesWithAWindowOfOneTapAndFewChannels) {
  const auto run = [](const Tensors& in) { return conv(in[0], in[1], {.strides = {2, 3}}); };
  expect_the_generic_answer({{noise({2, 10, 6, 2}, 1), noise({1, 1, 2, 7}, 2)}, run}, 1e-4);
}

TEST(Conv, SeesAKernelThatHasChanged) {
  const Tensor x = noise({1, 6, 6, 8}, 1), kernels = noise({2, 3, 3, 8, 8}, 2);
  const Tensor first = conv(x, kernels[0]), second = conv(x, kernels[1]);
  EXPECT_TRUE(is_close(second, conv(x, kernels[1].clone())));
  kernels.assign(kernels * 2);
  EXPECT_TRUE(is_close(conv(x, kernels[0]), first * 2));
}

TEST(Conv, ReadsViewsWhereverTheyStart) {
  const Tensor x = noise({2, 5, 3}, 1)[Slice{1}], kernel = noise({2, 2, 3, 1}, 2)[1];
  EXPECT_TRUE(is_close(conv(x, kernel), conv(x.clone(), kernel.clone())));
  EXPECT_TRUE(is_same(max_pool(x, 2), max_pool(x.clone(), 2)));
  EXPECT_TRUE(is_close(conv(flip(x, 1), flip(kernel, 0)), flip(conv(x, kernel), 1)));
}

}  // namespace
}  // namespace cornu::test
