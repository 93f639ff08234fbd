#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <thread>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/recurrent/recurrent.h>
#include <cornu/framework/device.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/scratch.h>
#include <cornu/framework/internal/thread_context.h>
#include <cornu/tests/backends/cpu/recurrent/reference.h>
#include <cornu/tests/support/onednn.h>

namespace cornu::test {
namespace {

using internal::ActivationKind;
using internal::CellKind;
using internal::RecurrentSpec;
using internal::cpu::declines_recurrent;

constexpr double kExact = 0;
constexpr double kFloat64Rounding = 1e-12;
constexpr double kFloat32Rounding = 1e-5;

/// `tolerance` is a share of each array's largest value, or of 1. NaN matches only NaN.
::testing::AssertionResult agree(const Arrays& got, const Arrays& want, double tolerance) {
  if (got.size() != want.size()) return ::testing::AssertionFailure() << "other arrays";
  for (const auto& [name, array] : want) {
    double scale = 1;
    for (const double value : array.values) scale = std::fmax(scale, std::abs(value));
    for (std::size_t i = 0; i < array.values.size(); ++i) {
      const double value = got.at(name).values.at(i);
      if (std::isnan(value) && std::isnan(array.values[i])) continue;
      if (std::abs(value - array.values[i]) <= tolerance * scale) continue;
      return ::testing::AssertionFailure()
             << name << "[" << i << "] is " << value << ", not " << array.values[i];
    }
  }
  return ::testing::AssertionSuccess();
}

void expect_agreement(const Results& got, const Results& want, double tolerance) {
  EXPECT_TRUE(agree(got.outputs, want.outputs, tolerance));
  EXPECT_TRUE(agree(got.gradients, want.gradients, tolerance)) << "in the gradients";
}

/// The fused path's results in float64, checked against the reference and its differences.
Results checked_results(const Problem& problem) {
  Results results = Runner(Path::fused, DType::float64).run(problem);
  EXPECT_TRUE(agree(results.outputs, reference_outputs(problem), kFloat64Rounding));
  for (const auto& [name, source] : problem.sources) {
    const Array direction = random_array(source.shape, 1, 7);
    const std::vector<double>& gradient = results.gradients.at(name).values;
    const double slope =
        std::inner_product(gradient.begin(), gradient.end(), direction.values.begin(), 0.0);
    const double size =
        std::sqrt(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 1.0));
    EXPECT_NEAR(slope, reference_slope(problem, name, direction), 1e-6 * size) << name;
  }
  return results;
}

/// Checks training and inference, as far as `path` offers them.
void expect_results(const Problem& problem, Path path, DType dtype, const Results& want) {
  const double tolerance = dtype == DType::float64 ? kFloat64Rounding : kFloat32Rounding;
  for (const bool differentiates : {true, false}) {
    if (declines_recurrent(path, problem.setup.spec, dtype, differentiates)) continue;
    Runner runner(path, dtype);
    runner.differentiates = differentiates;
    expect_agreement(runner.run(problem), differentiates ? want : Results{want.outputs, {}},
                     tolerance);
  }
}

/// Checks the fused path on every instruction set that this machine has.
void check_fused(const Problem& problem) {
  SCOPED_TRACE(to_string(problem.setup));
  const Results want = checked_results(problem);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    expect_results(problem, Path::fused, DType::float64, want);
    expect_results(problem, Path::fused, DType::float32, want);
    hwy::SetSupportedTargetsForTest(0);
  }
}

void check_onednn(const Problem& problem) {
  SCOPED_TRACE(to_string(problem.setup));
  expect_results(problem, Path::onednn, DType::float32, checked_results(problem));
}

struct NamedCell {
  const char* name;
  CellKind kind;
  bool reset_after;
};

class Cells : public ::testing::TestWithParam<NamedCell> {
 protected:
  void TearDown() override { set_num_threads(0); }

  static int gates() { return gate_count(GetParam().kind); }

  static CallSetup sized(std::int64_t rows, std::int64_t steps, std::int64_t features,
                         std::int64_t units) {
    return {.spec = {.cell = GetParam().kind,
                     .units = units,
                     .reset_after = GetParam().reset_after,
                     .return_sequences = true},
            .rows = rows,
            .steps = steps,
            .features = features};
  }

  /// Small sizes, and the options that both paths take, drawn at random.
  static CallSetup drawn(int seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
    CallSetup options = sized(1, 1, 1, 1);
    options.rows = up_to(14);
    options.steps = up_to(5);
    options.features = up_to(19);
    options.spec.units = up_to(19);
    options.spec.return_sequences = up_to(2) == 1;
    options.directions = up_to(2);
    options.reverse = up_to(2) == 1;
    options.bias = up_to(3) > 1;
    options.initial_states = up_to(2) == 1;
    options.input_dropout_masks = up_to(2) - 1;
    options.seed = seed;
    return options;
  }

  /// Enough work for several threads.
  static CallSetup large() { return sized(20, 96 / gates(), 40, 53); }

  static CallSetup with_mask_and_dropout(CallSetup options) {
    options.mask = MaskKind::holes;
    options.input_dropout_masks = gates();
    options.recurrent_dropout = true;
    return options;
  }

  /// The paths that can train this cell in this build.
  static std::vector<Path> paths() {
    if (declines_recurrent(Path::onednn, large().spec, DType::float32, true)) return {Path::fused};
    return {Path::fused, Path::onednn};
  }
};

INSTANTIATE_TEST_SUITE_P(Cpu, Cells,
                         ::testing::Values(NamedCell{"SimpleRNN", CellKind::simple_rnn, true},
                                           NamedCell{"LSTM", CellKind::lstm, true},
                                           NamedCell{"GRU", CellKind::gru, true},
                                           NamedCell{"GRUResetBefore", CellKind::gru, false}),
                         [](const auto& test) { return test.param.name; });

TEST_P(Cells, FusedFollowsKerasForEveryMaskAndOption) {
  int seed = 0;
  for (const MaskKind mask :
       {MaskKind::none, MaskKind::right, MaskKind::left, MaskKind::holes, MaskKind::all_masked}) {
    for (int bits = 0; bits < 16; ++bits) {
      CallSetup options = drawn(++seed);
      options.mask = mask;
      options.spec.return_sequences = (bits & 1) != 0;
      options.spec.zero_output_for_mask = (bits & 2) != 0;
      options.recurrent_dropout = (bits & 4) != 0;
      if ((bits & 8) != 0) options.input_dropout_masks = gates();
      check_fused(Problem(options));
    }
  }
}

TEST_P(Cells, FusedTakesEveryActivation) {
  for (int kind = 0; kind <= static_cast<int>(ActivationKind::exponential); ++kind) {
    for (const auto role : {&RecurrentSpec::activation, &RecurrentSpec::recurrent_activation}) {
      CallSetup options = sized(3, 2, 4, 9);
      options.spec.*role = static_cast<ActivationKind>(kind);
      Problem problem(options);
      // One cell is driven past the corners at 3 and 6.
      if (gates() == 1 && options.spec.activation != ActivationKind::exponential) {
        for (double& value : problem.sources["input"].values) value *= 8;
      }
      check_fused(problem);
    }
  }
}

TEST_P(Cells, FusedTakesSizesBeyondEveryBlock) {
  for (const CallSetup& options : {sized(1, 80, 3, 70), sized(2, 3, 1100, 37), sized(150, 3, 2, 3),
                                   sized(7, 2, 2, 200), sized(7, 45, 17, 16)}) {
    check_fused(Problem(options));
  }
  check_fused(Problem(with_mask_and_dropout(sized(170, 4, 5, 7))));
}

TEST_P(Cells, FusedGivesTheSameAnswerOnAnyNumberOfThreads) {
  CallSetup both_ways = with_mask_and_dropout(large());
  both_ways.directions = 2;
  // The last has too few steps for each thread to sum weight gradients of its own.
  for (const CallSetup& options : {large(), both_ways, sized(5, 24 / gates(), 200, 130)}) {
    const Problem problem(options);
    set_num_threads(1);
    const Results want = checked_results(problem);
    for (const int threads : {2, 3, 4}) {
      SCOPED_TRACE(to_string(options) + ", threads " + std::to_string(threads));
      set_num_threads(threads);
      expect_results(problem, Path::fused, DType::float64, want);
      expect_results(problem, Path::fused, DType::float32, want);
    }
  }
}

TEST_P(Cells, FusedKeepsItsBitsWhenThreadsShareColumns) {
  for (const int rows : {1, 3}) {
    CallSetup options = sized(rows, 4, 9, gates() == 1 ? 601 : 331);
    options.recurrent_dropout = rows > 1;
    const Problem problem(options);
    set_num_threads(1);
    const Results want = Runner(Path::fused, DType::float32).run(problem);
    set_num_threads(4);
    const Results got = Runner(Path::fused, DType::float32).run(problem);
    expect_agreement(got, want, kFloat32Rounding);
    EXPECT_TRUE(agree(got.outputs, want.outputs, kExact));
  }
}

TEST_P(Cells, InfersWithTheBitsOfTraining) {
  for (int seed = 1; seed <= 48; ++seed) {
    CallSetup options = drawn(seed);
    options.input_dropout_masks = 0;
    if (seed <= 24) options.rows = 1;
    if (seed % 8 == 0) (seed <= 24 ? options.steps : options.rows) = 150;
    if (seed > 36) options.mask = MaskKind::holes;
    SCOPED_TRACE(to_string(options));
    Problem problem(options);
    // It must come out even of a product with a state of zeros.
    if (seed % 3 == 0) problem.sources["recurrent_kernel0"].values.back() = INFINITY;
    internal::PackedCache cache;
    Runner runner(Path::fused, DType::float32);
    runner.cache = &cache;
    const Arrays want = runner.run(problem).outputs;
    runner.differentiates = false;
    EXPECT_TRUE(agree(runner.run(problem).outputs, want, kExact));
  }
}

TEST_P(Cells, AsksForTheSameScratchWhateverTheMask) {
  set_num_threads(2);
  internal::Scratch scratch(internal::host_backend());
  const internal::ContextScope scope(&internal::ThreadContext::scratch, &scratch);
  std::set<std::size_t> sizes;
  for (const MaskKind mask : {MaskKind::all_masked, MaskKind::right, MaskKind::holes}) {
    CallSetup options = large();
    options.mask = mask;
    Runner runner(Path::fused, DType::float32);
    runner.differentiates = false;
    runner.run(Problem(options));
    sizes.insert(scratch.bytes());
  }
  EXPECT_EQ(sizes.size(), 1);
  EXPECT_GT(scratch.bytes(), 0);
}

bool keeps_subnormals() {
  const volatile float factor = 0x1p-70F;
  return factor * factor > 0;
}

// It is long enough to be fetched ahead, too.
TEST_P(Cells, LetsGradientsVanishWithoutSubnormalsAndLeavesTheModeAlone) {
  set_num_threads(2);
  CallSetup options = sized(16, 600, 16, 16);
  options.spec.return_sequences = false;
  const Problem problem(options);
  const auto subnormals = [&](DType dtype) {
    std::int64_t count = 0;
    for (const auto& [name, array] : Runner(Path::fused, dtype).run(problem).gradients) {
      for (const double value : array.values) {
        count += std::abs(value) > 0x1p-149 && std::abs(value) < 0x1p-126 ? 1 : 0;
      }
    }
    return count;
  };
  EXPECT_GT(subnormals(DType::float64), 0);
  EXPECT_EQ(subnormals(DType::float32), 0);
  internal::cpu::parallel_tasks(2, [](std::int64_t) { EXPECT_TRUE(keeps_subnormals()); });

  const internal::cpu::FlushSubnormals callers_own;
  Runner(Path::fused, DType::float32).run(Problem(sized(1, 2, 3, 4)));
  EXPECT_FALSE(keeps_subnormals());
}

TEST_P(Cells, RepeatsItsBits) {
  set_num_threads(2);
  const Problem problem(large());
  for (const Path path : paths()) {
    expect_agreement(Runner(path, DType::float32).run(problem),
                     Runner(path, DType::float32).run(problem), kExact);
  }
}

TEST_P(Cells, FusedGivesARowTheSameBitsWhateverElseIsInTheBatch) {
  CallSetup options = sized(13, 5, 7, 21);
  options.mask = MaskKind::right;
  const Problem crowded(options);
  Problem alone = crowded;
  std::fill(alone.mask.begin() + options.steps, alone.mask.end(), 0);
  const auto first_row = [&](const Problem& problem) {
    std::vector<double> output =
        Runner(Path::fused, DType::float32).run(problem).outputs["output0"].values;
    output.resize(options.steps * options.spec.units);
    return output;
  };
  EXPECT_EQ(first_row(alone), first_row(crowded));
}

TEST_P(Cells, WritesAnyOneGradientWithoutTheOthers) {
  CallSetup options = sized(4, 3, 5, 9);
  options.directions = 2;
  const Problem problem(options);
  const Results all = checked_results(problem);
  for (const Path path : paths()) {
    for (const auto& [wanted, gradient] : all.gradients) {
      Runner runner(path, DType::float32);
      for (const auto& [name, source] : problem.sources) runner.unwanted_gradients.insert(name);
      runner.unwanted_gradients.erase(wanted);
      EXPECT_TRUE(agree(runner.run(problem).gradients, {{wanted, gradient}}, kFloat32Rounding));
    }
  }
}

TEST_P(Cells, TakesAnAbsentOutputGradientAsZeros) {
  const Problem whole(sized(4, 3, 5, 9));
  for (const auto& [name, gradient] : whole.output_gradients) {
    Problem problem = whole;
    problem.output_gradients = {{name, gradient}};
    check_fused(problem);
    check_onednn(problem);
  }
}

TEST_P(Cells, KeepsPackedKernelsUntilTheirVersionChanges) {
  const Problem before(sized(4, 3, 9, 9));
  Problem after = before;
  for (const char* name : {"kernel0", "recurrent_kernel0"}) {
    for (double& value : after.sources[name].values) value /= 2;
  }
  for (const Path path : paths()) {
    Runner runner(path, DType::float32);
    runner.run(before);
    expect_agreement(runner.run(after), checked_results(after), kFloat32Rounding);

    internal::PackedCache cache;
    runner.cache = &cache;
    const Results first = runner.run(before);
    expect_agreement(runner.run(after), first, kExact);
    ++runner.version;
    expect_agreement(runner.run(after), checked_results(after), kFloat32Rounding);
  }
}

TEST_P(Cells, CarriesNanInALiveStepThroughItsRowAlone) {
  for (const ActivationKind activation :
       {ActivationKind::tanh, ActivationKind::sigmoid, ActivationKind::relu}) {
    CallSetup options = sized(3, 4, 5, 19);
    options.spec.activation = activation;
    SCOPED_TRACE(to_string(options));
    Problem problem(options);
    problem.sources["input"].values[options.features] = NAN;
    const Results want{reference_outputs(problem),
                       Runner(Path::fused, DType::float64).run(problem).gradients};
    expect_results(problem, Path::fused, DType::float32, want);
    expect_results(problem, Path::onednn, DType::float32, want);
  }
}

TEST_P(Cells, SaturatesOnHugeInputs) {
  Problem problem(sized(3, 4, 5, 19));
  for (double& value : problem.sources["input"].values) value *= 0x1p40;
  for (const Path path : paths()) {
    EXPECT_TRUE(agree(Runner(path, DType::float32).run(problem).outputs, reference_outputs(problem),
                      kFloat32Rounding))
        << to_string(path);
  }
}

TEST_P(Cells, OneDnnFollowsKerasForEveryOption) {
  SKIP_WITHOUT_ONEDNN();
  const bool must_train = GetParam().reset_after;
  ASSERT_FALSE(declines_recurrent(Path::onednn, large().spec, DType::float32, must_train));
  for (int seed = 1; seed <= 16; ++seed) {
    CallSetup options = drawn(seed);
    if (gates() == 1 && seed % 2 == 0) options.spec.activation = ActivationKind::sigmoid;
    check_onednn(Problem(options));
  }
  for (const int threads : {1, 2}) {
    set_num_threads(threads);
    check_onednn(Problem(large()));
  }
}

// Given no initial state, oneDNN pairs each step's gradient with the wrong step's state.
TEST_P(Cells, OneDnnGetsTheRecurrentGradientRightWithoutInitialStates) {
  SKIP_WITHOUT_ONEDNN();
  CallSetup options = sized(3, 4, 5, 6);
  options.initial_states = false;
  check_onednn(Problem(options));
}

// Without reset_after, oneDNN 3's GRU writes far past its scratchpad on the way back.
TEST_P(Cells, OneDnnSurvivesOrDeclinesFarMoreFeaturesThanUnits) {
  SKIP_WITHOUT_ONEDNN();
  check_onednn(Problem(sized(64, 2, 2000, 1)));
}

// With oneDNN's own scratchpad, a primitive crashes on any thread but the one that made it.
TEST_P(Cells, RunsOnOtherThreadsThanTheFirstAndOnSeveralAtOnce) {
  const Problem problem(sized(5, 6, 7, 18));
  for (const Path path : paths()) {
    internal::PackedCache cache;
    const auto run = [&](Results& results) {
      Runner runner(path, DType::float32);
      runner.cache = &cache;
      for (int round = 0; round < 3; ++round) results = runner.run(problem);
    };
    Results first, second, third;
    std::thread(run, std::ref(first)).join();
    std::thread other(run, std::ref(second));
    run(third);
    other.join();
    expect_agreement(second, first, kExact);
    expect_agreement(third, first, kExact);
  }
}

TEST(CpuRecurrent, SaysWhyItDeclines) {
  const auto names = [](Path path, const RecurrentSpec& spec, DType dtype, const char* word) {
    return declines_recurrent(path, spec, dtype, true).value_or("").find(word) != std::string::npos;
  };
  EXPECT_FALSE(declines_recurrent(Path::fused, {}, DType::float32, true));
  EXPECT_FALSE(declines_recurrent(Path::fused, {}, DType::float64, true));
  EXPECT_TRUE(names(Path::fused, {}, DType::float16, "float16"));
  EXPECT_TRUE(names(Path::fused, {}, DType::bfloat16, "bfloat16"));
  EXPECT_TRUE(names(Path::cudnn, {}, DType::float32, "cudnn"));
  SKIP_WITHOUT_ONEDNN();
  EXPECT_TRUE(names(Path::onednn, {}, DType::float64, "float64"));
  EXPECT_TRUE(
      names(Path::onednn, {.activation = ActivationKind::elu}, DType::float32, "activation"));
  EXPECT_TRUE(names(Path::onednn, {.recurrent_activation = ActivationKind::hard_sigmoid},
                    DType::float32, "recurrent_activation"));
  const internal::ContextScope in_a_plan(&internal::ThreadContext::own_kernels, true);
  EXPECT_TRUE(names(Path::onednn, {}, DType::float32, "oneDNN"));
}

}  // namespace
}  // namespace cornu::test
