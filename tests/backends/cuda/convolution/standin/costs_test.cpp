#include <string>
#include <vector>

#include <cornu/backends/cuda/convolution/recent_plans.h>
#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/ops/convolution.h>
#include <cornu/framework/ops/pooling.h>
#include <cornu/tests/standin/standin.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

Tensor on_device(const Shape& shape, int seed) { return noise(shape, seed).to("cuda"); }

class CudnnConvolution : public ::testing::Test {
 protected:
  void TearDown() override {
    set_tf32_allowed(false);
    EXPECT_EQ(standin::take_violations(), std::vector<std::string>());
  }
};

TEST_F(CudnnConvolution, AWarmStepNeitherWaitsNorAsksForAlgorithms) {
  const Tensor x = on_device({2, 8, 8, 3}, 1), kernel = on_device({3, 3, 3, 4}, 2);
  const auto step = [&] {
    const auto net = [&] {
      return average_pool(max_pool(conv(x, kernel, {2, "same"}), 3, {2, "same"}), 2);
    };
    grad(net, {x, kernel});
  };
  step();
  standin::reset_counters();
  step();
  const standin::Counters costs = standin::counters();
  EXPECT_EQ(costs.convolution_calls, 3);
  EXPECT_EQ(costs.pooling_calls, 4);
  EXPECT_EQ(costs.convolution_rankings + costs.synchronizations + costs.bytes_to_host, 0);
  EXPECT_EQ(costs.tf32_calls, 0);
}

TEST_F(CudnnConvolution, RearrangesAKernelOnlyWhenItHasChanged) {
  const Tensor x = on_device({1, 5, 2}, 1), kernel = on_device({3, 2, 4}, 2);
  const auto launches = [&] {
    standin::reset_counters();
    conv(x, kernel);
    return standin::counters().kernel_launches;
  };
  EXPECT_EQ(launches(), 1);
  EXPECT_EQ(launches(), 0);
  kernel.assign(0);
  EXPECT_EQ(launches(), 1);
}

TEST_F(CudnnConvolution, UsesTf32OnlyWhileItIsAllowed) {
  const Tensor x = on_device({1, 5, 2}, 1), kernel = on_device({3, 2, 4}, 2);
  for (const bool allowed : {false, true, false}) {
    set_tf32_allowed(allowed);
    standin::reset_counters();
    conv(x, kernel);
    EXPECT_EQ(standin::counters().tf32_calls, allowed ? 1 : 0);
  }
}

TEST_F(CudnnConvolution, LeavesCudnnWhereItHasNoDeterministicAlgorithm) {
  const auto gradients = [](const Device& device) {
    const Tensor x = noise({1, 4, 4, 4, 2}, 1).to(device), w = noise({2, 2, 2, 2, 3}, 2).to(device);
    return grad([&] { return conv(x, w, {.dilation_rate = 2}); }, {x, w});
  };
  standin::reset_counters();
  const Tensors got = gradients("cuda"), wanted = gradients("cpu");
  EXPECT_EQ(standin::counters().convolution_calls, 1);
  EXPECT_TRUE(is_close(got[0], wanted[0], 1e-5));
  EXPECT_TRUE(is_close(got[1], wanted[1], 1e-5));
}

TEST(RecentPlans, DropsThePlanThatWasUsedLongestAgo) {
  internal::cuda::RecentPlans<int> plans;
  int made = 0;
  const auto get = [&](std::int64_t key) { return plans.get({key}, [&] { return ++made; }); };
  for (std::int64_t key = 1; key <= 600; ++key) {
    get(0);
    get(key);
  }
  EXPECT_EQ(plans.size(), plans.kMostPlans);
  EXPECT_EQ(get(0), 1);
  EXPECT_EQ(get(1), 602);
}

}  // namespace
}  // namespace cornu::test
