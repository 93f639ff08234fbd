#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/tests/backends/cpu/recurrent/problem.h>

namespace cornu::test {
namespace {

using internal::ActivationKind;
using internal::CellKind;

/// h = activation(x * weight), once.
Problem one_unit(ActivationKind activation, double x, double weight) {
  Problem problem({.spec = {.cell = CellKind::simple_rnn, .units = 1, .activation = activation},
                   .rows = 1,
                   .steps = 1,
                   .features = 1,
                   .bias = false,
                   .initial_states = false});
  problem.sources["input"].values = {x};
  problem.sources["kernel0"].values = {weight};
  problem.output_gradients = {{"final_h0", {{1, 1}, {1}}}};
  return problem;
}

TEST(CpuRecurrent, FusedTakesTheSlopesOfTheOpsAtCorners) {
  for (int index = 0; index <= static_cast<int>(ActivationKind::exponential); ++index) {
    const auto kind = static_cast<ActivationKind>(index);
    for (const double corner : {-3, -1, 0, 1, 3, 6}) {
      const Tensor x = full({}, corner, DType::float64);
      const Tensor slope = grad([&] { return internal::activate(kind, x); }, x)[0];
      const Results results = Runner(Path::fused, DType::float64).run(one_unit(kind, corner, 1));
      EXPECT_NEAR(results.gradients.at("input").values[0], slope.item<double>(), 1e-12)
          << "activation " << index << " at " << corner;
    }
  }
}

TEST(CpuRecurrent, FusedFlushesSubnormalsInsideTheLoopAlone) {
  const Problem problem = one_unit(ActivationKind::linear, 0x1p-70, 0x1p-70);
  EXPECT_EQ(Runner(Path::fused, DType::float32).run(problem).outputs["output0"].values[0], 0);
  const volatile float factor = 0x1p-70F;
  EXPECT_GT(factor * factor, 0);
}

TEST(CpuRecurrent, GatesAreGoodToAFewUlpOnEveryTarget) {
  for (const ActivationKind kind : {ActivationKind::tanh, ActivationKind::sigmoid}) {
    Problem problem = one_unit(kind, 0, 1);
    Array& x = problem.sources["input"] = random_array({4000, 1, 1}, 1, 1);
    problem.setup.rows = x.shape[0];
    for (int i = 0; i < x.shape[0]; ++i) x.values[i] = std::ldexp(x.values[i], 3 - i % 20);
    Runner runner(Path::fused, DType::float32);
    runner.differentiates = false;
    problem.output_gradients.clear();
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      const std::vector<double> y = runner.run(problem).outputs["output0"].values;
      hwy::SetSupportedTargetsForTest(0);
      double worst = 0;
      for (int i = 0; i < x.shape[0]; ++i) {
        const double want = kind == ActivationKind::tanh ? std::tanh(x.values[i])
                                                         : 1 / (1 + std::exp(-x.values[i]));
        worst = std::fmax(worst, std::abs(y.at(i) / want - 1));
      }
      EXPECT_LT(worst, 5 * 0x1p-23) << hwy::TargetName(target);
    }
  }
}

}  // namespace
}  // namespace cornu::test
