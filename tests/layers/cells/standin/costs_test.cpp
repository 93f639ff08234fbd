// What a traced cell asks of CUDA, as the stand-in counts it.

#include <gtest/gtest.h>

#include <cornu/framework/device.h>
#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/tests/layers/cells/designs.h>
#include <cornu/tests/standin/standin.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

class TracedOnCuda : public ::testing::Test {
 protected:
  void SetUp() override { set_default_device("cuda"); }
  void TearDown() override { EXPECT_EQ(standin::take_violations(), std::vector<std::string>()); }

  /// Of a forward and a backward pass, with padding on the left.
  static standin::Counters costs(const RNN& layer, std::int64_t steps) {
    const Tensor x = noise({3, steps, kFeatures}, 1, DType::float64).to("cuda");
    const Tensor mask = (arange(steps) >= reshape(arange(3), {3, 1})).to("cpu");
    synchronize();
    standin::reset_counters();
    grad([&] { return layer(x, {.mask = mask, .training = true}); }, layer.weights());
    return standin::counters();
  }
};

TEST_F(TracedOnCuda, ReplaysTheSameGraphsAtEveryLengthAndNeverWaits) {
  const RNN layer = layer_for(design_named("layer_norm_lstm"), {.return_sequences = true});
  costs(layer, 21);
  const standin::Counters shorter = costs(layer, 20), longer = costs(layer, 52);
  EXPECT_EQ(longer.graph_instantiations, 0);
  EXPECT_EQ(longer.graph_launches, 2 * (3 + 1));
  EXPECT_EQ(longer.kernel_launches, shorter.kernel_launches);
  EXPECT_EQ(longer.cublas_calls, shorter.cublas_calls);
  EXPECT_EQ(longer.synchronizations, 0);
  EXPECT_EQ(longer.bytes_to_host, 0);
}

// So few steps are queued one by one.
TEST_F(TracedOnCuda, QueuesOneProductAndAFewKernelsForAStepOfAnLstm) {
  const RNN layer = layer_for(design_named("joined_lstm"), {.return_sequences = true});
  costs(layer, 2);
  const standin::Counters two = costs(layer, 2), three = costs(layer, 3);
  EXPECT_EQ(three.cublas_calls - two.cublas_calls, 2);
  EXPECT_LE(three.kernel_launches - two.kernel_launches, 2 * 4);
}

TEST_F(TracedOnCuda, AgreesWhenTwoLayersTakeTurnsWithTheWorkspace) {
  const RNN small = layer_for(lstm_design(2)), large = layer_for(design_named("minimal_gated"));
  for (const RNN* layer : {&small, &large, &small}) {
    EXPECT_TRUE(paths_agree(*layer, noise({2, 21, kFeatures}, 1, DType::float64)));
  }
}

}  // namespace
}  // namespace cornu::test
