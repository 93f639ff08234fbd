// Both paths on the device, against the CPU's fused path in float64.

#include <algorithm>
#include <random>

#include <cornu/tests/backends/cuda/recurrent/support/device_call.h>

namespace cornu::test {
namespace {

using internal::ActivationKind;
using internal::CellKind;
using internal::RecurrentSpec;
using internal::View;

constexpr RecurrentSpec kCells[] = {
    {.cell = CellKind::lstm, .units = 3},
    {.cell = CellKind::gru, .units = 3},
    {.cell = CellKind::simple_rnn, .units = 3},
    {.cell = CellKind::simple_rnn, .units = 3, .activation = ActivationKind::relu},
    {.cell = CellKind::gru, .units = 3, .reset_after = false},
};
constexpr int kActivationCount = static_cast<int>(ActivationKind::exponential) + 1;

void expect_agreement(const Problem& problem, Path path,
                      OutputLayout layout = OutputLayout::joint) {
  SCOPED_TRACE(to_string(problem.setup) + ", layout " + std::to_string(static_cast<int>(layout)));
  const Results want = results_on_cpu(problem);
  for (const DType dtype : {DType::float64, DType::float32}) {
    for (const bool differentiates : {true, false}) {
      DeviceCall call(problem, path, dtype, layout);
      call.call.will_differentiate = differentiates;
      call.run();
      ASSERT_TRUE(agrees(call, want)) << to_string(dtype) << ", training " << differentiates;
    }
  }
}

class CudaRecurrent : public OnDevice, public ::testing::WithParamInterface<Path> {
 protected:
  /// Each cell with each kind of mask, as far as the path takes them.
  std::vector<CallSetup> setups() const {
    std::vector<CallSetup> all;
    for (const RecurrentSpec& spec : kCells) {
      for (const MaskKind mask : {MaskKind::none, MaskKind::right, MaskKind::all_masked,
                                  MaskKind::left, MaskKind::holes}) {
        const bool fits_cudnn =
            spec.reset_after && mask != MaskKind::left && mask != MaskKind::holes;
        if (fits_cudnn || GetParam() == Path::fused) {
          all.push_back({.spec = spec, .rows = 4, .steps = 6, .features = 2, .mask = mask});
        }
      }
    }
    return all;
  }
};

INSTANTIATE_TEST_SUITE_P(, CudaRecurrent, ::testing::Values(Path::cudnn, Path::fused),
                         [](const auto& info) { return std::string(to_string(info.param)); });

TEST_P(CudaRecurrent, AgreesForEveryMaskDirectionAndOutputRule) {
  for (CallSetup setup : setups()) {
    for (int bits = 0; bits < 16 && !HasFailure(); ++bits) {
      setup.spec.return_sequences = (bits & 1) != 0;
      setup.spec.zero_output_for_mask = (bits & 2) != 0;
      setup.reverse = (bits & 4) != 0;
      setup.directions = (bits & 8) != 0 ? 2 : 1;
      expect_agreement(Problem(setup), GetParam());
    }
  }
}

TEST_P(CudaRecurrent, AgreesForRandomSizesAndOptions) {
  std::mt19937 random(7);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  for (CallSetup setup : setups()) {
    for (int round = 0; round < 10 && !HasFailure(); ++round) {
      setup.spec.units = 1 + below(5);
      setup.spec.return_sequences = below(3) > 0;
      setup.spec.zero_output_for_mask = below(2) == 0;
      setup.rows = 1 + below(5);
      setup.steps = 1 + below(below(2) == 0 ? 3 : 40);
      setup.features = 1 + below(4);
      setup.directions = 1 + below(2);
      setup.reverse = below(2) == 0;
      setup.bias = below(2) == 0;
      setup.initial_states = below(2) == 0;
      setup.input_dropout_masks = std::array{0, 1, gate_count(setup.spec.cell)}[below(3)];
      setup.recurrent_dropout = GetParam() == Path::fused && below(2) == 0;
      setup.seed = 1 + below(1000);
      expect_agreement(Problem(setup), GetParam(), static_cast<OutputLayout>(below(3)));
    }
  }
}

TEST_P(CudaRecurrent, DirectionsMayDifferInWhatTheyAreGiven) {
  for (CallSetup setup : setups()) {
    setup.directions = 2;
    setup.input_dropout_masks = gate_count(setup.spec.cell);
    setup.recurrent_dropout = GetParam() == Path::fused;
    Problem problem(setup);
    for (const char* name : {"bias0", "initial_h1", "initial_c0"}) problem.sources.erase(name);
    for (const char* name : {"input_dropout0", "recurrent_dropout1"}) problem.dropout.erase(name);
    expect_agreement(problem, GetParam());
  }
}

TEST_P(CudaRecurrent, AnyGradientMayBeAbsentOrUnwanted) {
  using Gradients = internal::RecurrentDirectionGradients;
  using Fields = std::vector<std::pair<std::string, View Gradients::*>>;
  const Fields cases[] = {
      {{"output", &Gradients::output}, {"kernel", &Gradients::kernel}},
      {{"final_h", &Gradients::final_h},
       {"final_c", &Gradients::final_c},
       {"initial_h", &Gradients::initial_h}},
      {{"kernel", &Gradients::kernel},
       {"recurrent_kernel", &Gradients::recurrent_kernel},
       {"bias", &Gradients::bias}},
  };
  for (CallSetup setup : setups()) {
    setup.spec.return_sequences = true;
    for (const Fields& fields : cases) {
      Problem problem(setup);
      DeviceCall call(problem, GetParam(), DType::float64);
      Runner cpu(Path::fused, DType::float64);
      cpu.unwanted_gradients = {"input"};
      call.gradients.input = {};
      for (const auto& [name, field] : fields) {
        call.gradients.directions[0].*field = {};
        cpu.unwanted_gradients.insert(name + "0");
        problem.output_gradients.erase(name + "0");
      }
      call.run();
      EXPECT_TRUE(agrees(call, cpu.run(problem))) << to_string(setup) << ", " << fields[0].first;
    }
  }
}

TEST_P(CudaRecurrent, TwoDirectionsMayRunTheSameWay) {
  for (const bool reverse : {false, true}) {
    const Problem both({.spec = kCells[0], .directions = 2, .mask = MaskKind::right});
    DeviceCall call(both, GetParam(), DType::float64);
    call.call.directions[0].reverse = call.call.directions[1].reverse = reverse;
    // The reverse direction's gradient of the output has NaN only for the empty row.
    call.overwrite(call.gradients.directions[0].output, both.output_gradients.at("output1"));
    call.run();

    Results want;
    want.gradients["input"].values.resize(both.sources.at("input").values.size());
    for (const char d : {'0', '1'}) {
      Problem one({.spec = kCells[0], .reverse = reverse, .mask = MaskKind::right});
      const auto of_d = [&](std::string name) {
        if (name != "input") name.back() = d;
        return name;
      };
      for (auto& [name, array] : one.sources) array = both.sources.at(of_d(name));
      for (auto& [name, array] : one.output_gradients) {
        array = both.output_gradients.at(name == "output0" ? "output1" : of_d(name));
      }
      Results alone = results_on_cpu(one);
      std::vector<double>& sum = want.gradients["input"].values;
      std::transform(sum.begin(), sum.end(), alone.gradients["input"].values.begin(), sum.begin(),
                     std::plus());
      alone.gradients.erase("input");
      for (const auto& [name, array] : alone.outputs) want.outputs[of_d(name)] = array;
      for (const auto& [name, array] : alone.gradients) want.gradients[of_d(name)] = array;
    }
    EXPECT_TRUE(agrees(call, want)) << reverse;
  }
}

TEST_P(CudaRecurrent, LayersOfOneShapeKeepTheirOwnStateUntilTheBackwardPass) {
  CallSetup setup{.spec = kCells[0], .steps = 23, .mask = MaskKind::right};
  const Problem first(setup);
  setup.seed = 2;
  const Problem second(setup);
  DeviceCall a(first, GetParam(), DType::float32), b(second, GetParam(), DType::float32);
  a.forward();
  b.forward();
  device().release_cached_memory();
  a.backward();
  b.backward();
  EXPECT_TRUE(agrees(a, results_on_cpu(first)));
  EXPECT_TRUE(agrees(b, results_on_cpu(second)));
}

TEST_P(CudaRecurrent, ReadsAMaskThatOnlyTheDeviceHas) {
  const Problem problem({.spec = kCells[1], .reverse = true, .mask = MaskKind::right});
  DeviceCall call(problem, GetParam(), DType::float32);
  call.call.mask.host = nullptr;
  call.run();
  EXPECT_TRUE(agrees(call, results_on_cpu(problem)));
}

using CudaFusedLoop = OnDevice;

TEST_F(CudaFusedLoop, HasEveryActivationInEveryPlace) {
  for (int number = 0; number < kActivationCount; ++number) {
    for (const RecurrentSpec& cell : {kCells[0], kCells[1], kCells[2], kCells[4]}) {
      for (const auto place : {&RecurrentSpec::activation, &RecurrentSpec::recurrent_activation}) {
        CallSetup setup{.spec = cell, .steps = 2, .features = 2};
        setup.spec.*place = static_cast<ActivationKind>(number);
        expect_agreement(Problem(setup), Path::fused);
      }
    }
  }
}

TEST_F(CudaFusedLoop, TakesTheSlopesOfTheCpuAtCornersAndFarOut) {
  const std::vector<double> inputs = {-40, -6, -3, -1, 0, 1, 3, 6, 9};
  for (int number = 0; number < kActivationCount; ++number) {
    Problem problem({.spec = {CellKind::simple_rnn, 1, static_cast<ActivationKind>(number)},
                     .rows = std::ssize(inputs),
                     .steps = 1,
                     .features = 1,
                     .bias = false,
                     .initial_states = false});
    problem.sources["input"].values = inputs;
    problem.sources["kernel0"].values = {1};
    expect_agreement(problem, Path::fused);
  }
}

}  // namespace
}  // namespace cornu::test
