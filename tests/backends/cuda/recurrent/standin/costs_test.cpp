// What the recurrent paths ask of the device, as the stand-in counts it.

#include <cudnn.h>

#include <cornu/framework/error.h>
#include <cornu/tests/backends/cuda/recurrent/support/device_call.h>
#include <cornu/tests/standin/standin.h>

namespace cornu::test {
namespace {

using internal::CellKind;
using standin::counters;
using ByAlgorithm = std::array<std::int64_t, 4>;

constexpr ByAlgorithm kOneStandard = {1, 0, 0, 0}, kOnePersistent = {0, 0, 0, 1};
static_assert(CUDNN_RNN_ALGO_STANDARD == 0 && CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H == 3);

class RecurrentCosts : public OnDevice {
 protected:
  void TearDown() override {
    if (IsSkipped()) return;
    standin::set_persistent_limit(0);
    standin::set_memory_limit(0);
    set_tf32_allowed(false);
    device().synchronize();
    EXPECT_EQ(standin::take_violations(), std::vector<std::string>());
  }
};

standin::Counters cost_of(DeviceCall& call) {
  device().synchronize();
  standin::reset_counters();
  call.run();
  const std::int64_t waits = counters().synchronizations + counters().event_waits;
  device().synchronize();
  standin::Counters cost = counters();
  cost.synchronizations = waits;
  return cost;
}

/// It also checks the results.
standin::Counters cost_of(const CallSetup& setup, Path path, DType dtype = DType::float32) {
  const Problem problem(setup);
  DeviceCall call(problem, path, dtype);
  const standin::Counters cost = cost_of(call);
  EXPECT_TRUE(agrees(call, results_on_cpu(problem))) << to_string(setup);
  return cost;
}

TEST_F(RecurrentCosts, TwoDirectionsAreOneCudnnCallEvenWithDropout) {
  for (const bool reverse : {false, true}) {
    for (const int masks : {0, 1, 4}) {
      const CallSetup setup{.spec = {.units = 3},
                            .directions = 2,
                            .reverse = reverse,
                            .mask = MaskKind::right,
                            .input_dropout_masks = masks};
      EXPECT_EQ(cost_of(setup, Path::cudnn).rnn_forward_calls, kOneStandard);
    }
  }
}

TEST_F(RecurrentCosts, APlainBatchIsNotCopied) {
  DeviceCall call(Problem({.spec = {.units = 4, .return_sequences = true},
                           .directions = 2,
                           .initial_states = false}),
                  Path::cudnn, DType::float32);
  for (auto& given : call.gradients.directions) given.final_h = given.final_c = {};
  call.run();
  const standin::Counters cost = cost_of(call);
  EXPECT_EQ(cost.kernel_launches, 2) << "one for the final states, one for the weights' gradients";
  EXPECT_EQ(cost.bytes_to_device, 0);
}

TEST_F(RecurrentCosts, WeightsArePackedAgainOnlyWhenOneOfThemChanges) {
  using Direction = internal::RecurrentDirection;
  Problem problem({.spec = {CellKind::gru, 3}, .directions = 2});
  DeviceCall call(problem, Path::cudnn, DType::float32);
  const std::int64_t with_packing = cost_of(call).kernel_launches;
  int seed = 0;
  for (const int d : {0, 1}) {
    for (const auto& [name, field] : {std::pair("kernel", &Direction::kernel),
                                      {"recurrent_kernel", &Direction::recurrent_kernel},
                                      {"bias", &Direction::bias}}) {
      EXPECT_EQ(cost_of(call).kernel_launches, with_packing - 1);
      internal::View& weight = call.call.directions[d].*field;
      call.overwrite(weight, problem.sources[name + std::to_string(d)] =
                                 random_array(weight.shape, 1, ++seed));
      ++weight.version;
      EXPECT_EQ(cost_of(call).kernel_launches, with_packing);
      EXPECT_TRUE(agrees(call, results_on_cpu(problem))) << name << d;
    }
  }

  // Another storage, at the address and with the version of the last.
  internal::PackedCache other;
  internal::View& bias = call.call.directions[1].bias;
  bias.cache = &other;
  EXPECT_EQ(cost_of(call).kernel_launches, with_packing);
  bias.cache = nullptr;
  for (int i = 0; i < 2; ++i) EXPECT_EQ(cost_of(call).kernel_launches, with_packing);
}

TEST_F(RecurrentCosts, SmallFullBatchesOfFloatsTakeThePersistentAlgorithm) {
  const auto algorithm = [](CellKind cell, int units, bool trains, MaskKind mask = MaskKind::none,
                            DType dtype = DType::float32) {
    DeviceCall call(Problem({.spec = {cell, units}, .rows = 2, .steps = 2, .mask = mask}),
                    Path::cudnn, dtype);
    call.call.will_differentiate = trains;
    return cost_of(call).rnn_forward_calls;
  };
  EXPECT_EQ(algorithm(CellKind::lstm, 128, true), kOnePersistent);
  EXPECT_EQ(algorithm(CellKind::lstm, 129, true), kOneStandard);
  EXPECT_EQ(algorithm(CellKind::gru, 192, false), kOnePersistent);
  EXPECT_EQ(algorithm(CellKind::gru, 193, false), kOneStandard);
  EXPECT_EQ(algorithm(CellKind::simple_rnn, 256, true), kOnePersistent);
  EXPECT_EQ(algorithm(CellKind::simple_rnn, 257, true), kOneStandard);
  EXPECT_EQ(algorithm(CellKind::lstm, 4, true, MaskKind::right), kOneStandard);
  EXPECT_EQ(algorithm(CellKind::lstm, 4, true, MaskKind::none, DType::float64), kOneStandard);
}

TEST_F(RecurrentCosts, ADeclinedAlgorithmIsReplacedAndNotTriedAgain) {
  const CallSetup setup{.spec = {.units = 11}};
  standin::set_persistent_limit(10);
  EXPECT_EQ(cost_of(setup, Path::cudnn).rnn_forward_calls, kOneStandard);
  standin::set_persistent_limit(0);
  EXPECT_EQ(cost_of(setup, Path::cudnn).rnn_forward_calls, kOneStandard);
}

TEST_F(RecurrentCosts, AStepIsRedoneIfItsBackwardPassIsDeclined) {
  const Problem problem({.spec = {.units = 12, .return_sequences = true}, .directions = 2});
  DeviceCall call(problem, Path::cudnn, DType::float32);
  standin::reset_counters();
  call.forward();
  standin::set_persistent_limit(10);
  call.backward();
  EXPECT_TRUE(agrees(call, results_on_cpu(problem)));
  EXPECT_EQ(counters().rnn_forward_calls, (ByAlgorithm{1, 0, 0, 1}));
  EXPECT_EQ(cost_of(call).rnn_forward_calls, kOneStandard);
}

TEST_F(RecurrentCosts, Tf32IsUsedOnlyWhileItIsAllowed) {
  for (const Path path : {Path::cudnn, Path::fused}) {
    const Problem problem({.spec = {.units = 3}, .steps = 22});
    DeviceCall call(problem, path, DType::float32);
    set_tf32_allowed(true);
    EXPECT_GT(cost_of(call).tf32_calls, 0);
    set_tf32_allowed(false);
    const standin::Counters cost = cost_of(call);
    EXPECT_EQ(cost.tf32_calls, 0);
    EXPECT_EQ(cost.graph_instantiations, path == Path::fused ? 4 : 0);
    EXPECT_TRUE(agrees(call, results_on_cpu(problem)));
  }
}

TEST_F(RecurrentCosts, ChangingBatchesNeedNoWaitNoNewGraphAndNoMoreMemory) {
  for (const Path path : {Path::cudnn, Path::fused}) {
    const bool fused = path == Path::fused;
    CallSetup setup{.spec = {.cell = CellKind::gru, .units = 2, .reset_after = !fused},
                    .steps = 22,
                    .features = 1,
                    .directions = 2,
                    .mask = fused ? MaskKind::holes : MaskKind::right};
    cost_of(setup, path);
    const std::size_t in_use = device().memory_usage().in_use;
    for (int batch = 0; batch < 80 && !HasFailure(); ++batch) {
      setup.steps = 1 + batch * 7 % 40;
      setup.seed = 1 + batch % 40;
      setup.recurrent_dropout = fused && batch % 2 == 0;
      const standin::Counters cost = cost_of(setup, path);
      EXPECT_EQ(cost.synchronizations, 0);
      EXPECT_EQ(cost.bytes_to_host, 0);
      EXPECT_EQ(cost.graph_instantiations, 0);
      EXPECT_EQ(cost.graph_launches, fused ? 2 * (setup.steps / 16 + setup.steps % 16 / 4) : 0);
      EXPECT_EQ(device().memory_usage().in_use, in_use);
      EXPECT_TRUE(batch < 40 || cost.device_allocations == 0) << "every length has been seen";
    }
  }
}

TEST_F(RecurrentCosts, TheGraphsAreBoundedAndGoWithTheCachedMemory) {
  device().release_cached_memory();
  const std::size_t in_use = device().memory_usage().in_use;
  const auto instantiations = [](int rows) {
    const CallSetup setup{.spec = {CellKind::simple_rnn, 1}, .rows = rows, .steps = 5};
    return cost_of(setup, Path::fused).graph_instantiations;
  };
  for (int rows = 40; rows > 0; --rows) EXPECT_EQ(instantiations(rows), 2);
  EXPECT_EQ(instantiations(20), 0);
  EXPECT_EQ(instantiations(40), 2);
  device().release_cached_memory();
  EXPECT_EQ(device().memory_usage().in_use, in_use);
  EXPECT_EQ(instantiations(40), 2);
}

TEST_F(RecurrentCosts, ACallThatRunsOutOfMemoryCanBeMadeAgain) {
  for (const Path path : {Path::cudnn, Path::fused}) {
    const Problem problem({.spec = {.units = 3}, .steps = 9, .mask = MaskKind::right});
    DeviceCall call(problem, path, DType::float32);
    device().release_cached_memory();
    standin::set_memory_limit(1);
    EXPECT_THROW(call.run(), OutOfMemoryError);
    standin::set_memory_limit(0);
    call.run();
    EXPECT_TRUE(agrees(call, results_on_cpu(problem)));
  }
}

}  // namespace
}  // namespace cornu::test
