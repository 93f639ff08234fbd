// A traced cell gives what its own ops give step by step: values and all gradients.

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <random>
#include <thread>

#include <cornu/framework/device.h>
#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/normalization/sample_normalization.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/tests/layers/cells/designs.h>
#include <cornu/tests/layers/recurrent/fixtures.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

constexpr DType kWide = DType::float64;

Tensor ragged_mask() { return mask_of({"111111", "011010", "000000", "111000"}); }

/// With NaN wherever the mask has padding.
Tensor sequences(const Tensor& mask, DType dtype = kWide) {
  const Tensor x = noise({mask.shape()[0], mask.shape()[1], kFeatures}, 1, dtype);
  return where(expand_dims(mask, -1), x, NAN);
}

Tensors states_for(const Design& design, std::int64_t batch, DType dtype = kWide) {
  Tensors states;
  for (const std::int64_t width : design.states) {
    states.push_back(noise({batch, width}, 10 + static_cast<int>(states.size()), dtype));
  }
  return states;
}

class EveryDesign : public ::testing::TestWithParam<Design> {};
INSTANTIATE_TEST_SUITE_P(Traced, EveryDesign, ::testing::ValuesIn(all_designs()),
                         [](const auto& info) { return info.param.name; });

TEST_P(EveryDesign, AgreesWithAMaskAndInitialStates) {
  const RNN layer = layer_for(GetParam(), {.return_sequences = true, .return_state = true});
  EXPECT_TRUE(paths_agree(
      layer, sequences(ragged_mask()),
      {.initial_state = states_for(GetParam(), 4), .mask = ragged_mask(), .training = true}));
}

TEST_P(EveryDesign, AgreesOnTheLastStepOfOneRow) {
  const RNN layer = layer_for(GetParam(), {.go_backwards = true});
  EXPECT_TRUE(paths_agree(layer, noise({1, 3, kFeatures}, 1, kWide)));
}

// With as many rows as features, an axis cannot be told by its size.
TEST_P(EveryDesign, AgreesInSinglePrecisionOnEveryInstructionSet) {
  const RNN layer = layer_for(GetParam(), {.return_sequences = true}, DType::float32);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_TRUE(paths_agree(layer, noise({kFeatures, 3, kFeatures}, 2), {}, 1e-4))
        << hwy::TargetName(target);
    if (layer.device() != Device()) break;
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(TracedCell, HonoursEveryOptionOfTheLoop) {
  const Design design = design_named("projected");
  for (int bits = 0; bits < 8; ++bits) {
    const RNN layer = layer_for(design, {.return_sequences = (bits & 1) != 0,
                                         .return_state = true,
                                         .go_backwards = (bits & 2) != 0,
                                         .zero_output_for_mask = (bits & 4) != 0});
    const CallOptions options{.initial_state = states_for(design, 4), .mask = ragged_mask()};
    for (const int used : {-1, bits % 3}) {
      EXPECT_TRUE(paths_agree(layer, sequences(ragged_mask()), options, 1e-10, used)) << bits;
    }
  }
}

TEST(TracedCell, TakesABatchThatIsAllPadding) {
  const Tensor mask = mask_of({"00", "00"});
  const Design design = lstm_design(3);
  EXPECT_TRUE(paths_agree(layer_for(design, {.return_sequences = true, .return_state = true}),
                          sequences(mask), {.initial_state = states_for(design, 2), .mask = mask}));
}

TEST(TracedCell, KeepsPaddingFromACellThatHasNoDerivativeAtZero) {
  const RNN layer = layer_for({"", {3}, 3, {{kFeatures, 3}}, [](auto& x, auto& s, auto& w) {
                                 const Tensor z = matmul(x, w[0]);
                                 const Tensor h = tanh(s[0] + z / (stddev(z, -1, true) + 0.1));
                                 return CellOutput{h, {h}};
                               }});
  for (const Tensor& mask : {ragged_mask(), mask_of({"00", "01"}), mask_of({"00"})}) {
    EXPECT_TRUE(paths_agree(layer, sequences(mask), {.mask = mask}));
  }
}

TEST(TracedCell, AgreesAcrossThreadsBandsAndChunks) {
  const Tensor mask = noise({170, 4}, 3) > -1;
  const RNN layer = layer_for(lstm_design(37), {.return_sequences = true});
  const int threads = num_threads();
  for (const int count : {1, 2}) {
    set_num_threads(count);
    EXPECT_TRUE(paths_agree(layer, sequences(mask), {.mask = mask}));
  }
  set_num_threads(threads);
}

TEST(TracedCell, AgreesOverALongSequence) {
  const RNN layer = layer_for(design_named("gru"), {.return_sequences = true});
  EXPECT_TRUE(paths_agree(layer, noise({7, 43, kFeatures}, 1, kWide)));
}

TEST(TracedCell, ReadsInputsThatAreViews) {
  const RNN layer = layer_for(lstm_design(3), {.return_sequences = true});
  EXPECT_TRUE(paths_agree(layer, swapaxes(noise({4, 2, kFeatures}, 1, kWide), 0, 1)));
  EXPECT_TRUE(paths_agree(layer, flip(noise({4, 2, kFeatures}, 1, kWide))));
}

TEST(TracedCell, WidensHalfTypes) {
  for (const char* policy : {"float16", "mixed_bfloat16"}) {
    const RNN layer = layer_for(design_named("layer_norm_lstm"), {}, policy);
    EXPECT_TRUE(paths_agree(layer, noise({2, 3, kFeatures}, 1), {}, 0.03)) << policy;
  }
}

TEST(TracedCell, GivesTheGradientOfAnyOneSource) {
  const RNN layer = layer_for(design_named("gru"), {.return_sequences = true});
  const Tensor x = noise({2, 3, kFeatures}, 1, kWide), h = noise({2, 11}, 2, kWide);
  force(layer, Path::fused);
  for (const Tensor& source : Tensors{x, h, layer.weights()[1], layer.weights()[6]}) {
    EXPECT_TRUE(has_right_gradients([&] { return layer(x, {.initial_state = h}); }, source));
  }
}

TEST(TracedCell, GivesGradientsToTensorsThatItCaptures) {
  const Tensor context = noise({3, 3}, 4, kWide);
  const RNN layer = layer_for({"", {3}, 3, {{kFeatures, 3}}, [&](auto& x, auto& s, auto& w) {
                                 const Tensor z = matmul(x, w[0]) + matmul(s[0], context);
                                 return CellOutput{s[0] + context, {tanh(z * context)}};
                               }});
  force(layer, Path::fused);
  const Tensor x = noise({3, 4, kFeatures}, 1, kWide);
  EXPECT_TRUE(has_right_gradients([&] { return layer(x); }, context));
}

TEST(TracedCell, CarriesItsStatesFromCallToCall) {
  const RNN stateful = layer_for(lstm_design(4), {.stateful = true});
  const RNN whole = layer_for(lstm_design(4), {.unroll = true});
  force(stateful, Path::fused);
  const Tensor x = noise({3, 5, kFeatures}, 1, kWide);
  stateful(x[{kAll, Slice{0, 2}}]);
  EXPECT_TRUE(is_close(stateful(x[{kAll, Slice{2}}]), whole(x), 1e-12, 1e-12));
}

struct LayeredCell : CellOf<LayeredCell> {
  LayeredCell() : LayerOf(LayerOptions{.dtype = kWide}) {}

  Dense mix{6, {.activation = "selu", .dtype = kWide}};
  LayerNormalization norm{{.dtype = kWide}};
  GRUCell inner{6, {.recurrent_dropout = 0.3, .dtype = kWide}};

  std::vector<std::int64_t> state_size() const override { return {6}; }
  CellOutput step(const Tensor& x, const Tensors& states) const override {
    const Tensor z = norm(mix(concatenate({x, states[0]}, -1)));
    const Tensor h = inner.outputs(z, {.initial_state = states})[0];
    return {h + z, {h}};
  }
};

TEST(TracedCell, BuildsAndTrainsItsSublayers) {
  const Bidirectional layer(RNN(LayeredCell(), {.return_sequences = true, .dtype = kWide}),
                            {.dtype = kWide});
  force(layer, Path::fused);
  layer(noise({2, 2, kFeatures}, 1, kWide));
  ASSERT_EQ(layer.weights().size(), 14);
  EXPECT_GT(max(abs(layer.weights()[0])).item(), 0);
  EXPECT_TRUE(paths_agree(layer, sequences(ragged_mask()), {.mask = ragged_mask()}));
}

TEST(BuiltInCell, IsTracedIfTheKernelsLackItsActivation) {
  const LSTM layer(3, {.activation = "softmax",
                       .recurrent_activation = [](const Tensor& x) { return sin(x); },
                       .return_sequences = true,
                       .dtype = kWide});
  build_with_noise(layer, {4, 6, kFeatures});
  EXPECT_TRUE(paths_agree(layer, sequences(ragged_mask()), {.mask = ragged_mask()}));
}

TEST(TracedCell, ServesManyThreadsAtOnce) {
  const RNN layer = layer_for(design_named("joined_lstm"));
  const RNN reference = layer_for(design_named("joined_lstm"), {.unroll = true});
  force(layer, Path::fused);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int rows = 1; rows <= 4; ++rows) {
    threads.emplace_back([&, rows] {
      const Tensor x = noise({rows, 3, kFeatures}, rows, kWide);
      for (int i = 0; i < 5; ++i) EXPECT_TRUE(is_close(layer(x), reference(x), 1e-12, 1e-12));
    });
  }
}

/// Makes the same step of random ops each time that it is given the same seed.
class RandomStep {
 public:
  RandomStep(int seed, const Tensor& x, const Tensors& states, const Tensors& weights)
      : random_(seed), weights_(weights), values_(states) {
    values_.push_back(x);
    for (int i = 0; i < 14; ++i) values_.push_back(next());
  }

  /// One of the later values, or now and then of any.
  Tensor result(std::int64_t width) { return softsign(fitted(any(below(4) == 0 ? 99 : 4), width)); }

  static constexpr std::int64_t kWidest = 40;

 private:
  std::int64_t below(std::int64_t end) { return random_() % end; }
  Tensor any(std::int64_t last = 6) {
    return values_[values_.size() - 1 - below(std::min(last, std::ssize(values_)))];
  }
  Tensor product(const Tensor& x, std::int64_t width) {
    const std::int64_t which = below(2), first = below(3);
    return matmul(x, weights_[which][{Slice{0, x.shape()[1]}, Slice{first, first + width}}]);
  }
  Tensor fitted(const Tensor& x, std::int64_t width) {
    if (x.shape()[1] < width || below(4) == 0) return product(x, width);
    const std::int64_t first = below(x.shape()[1] - width + 1);
    return x[{kAll, Slice{first, first + width}}];
  }
  Tensor partner(std::int64_t width) {
    const std::int64_t kind = below(6);
    if (kind == 0) return weights_[2][Slice{0, width}];
    if (kind == 1) return fitted(any(99), 1);
    if (kind == 2) return DesignedCell::sequence_dropout(ones({3, width}, kWide), 0.5);
    return fitted(any(99), width);
  }

  Tensor next() {
    const Tensor a = any();
    const std::int64_t width = a.shape()[1], other = 1 + below(kWidest);
    const Tensor b = partner(width);
    // clang-format off
    switch (below(16)) {
      case 0: return tanh(a);
      case 1: return sigmoid(a) * b;
      case 2: return a * b + a;
      case 3: return b - a;
      case 4: return a / (1 + square(b));
      case 5: return maximum(a, b + 0.1);
      case 6: return where(a > 0.01, b, a * 0.5);
      case 7: return a - mean(a, 1, true);
      case 8: return max(a, 1, true);
      case 9: return softmax(a + b);
      case 10: return flip(a, 1) + stop_gradient(b);
      case 11: return fitted(a, other);
      case 12: return product(a, width) + b + a;
      default: break;
    }
    // clang-format on
    const Tensor joined = concatenate({a, any(99), broadcast_to(b, a.shape())}, 1);
    return joined[{kAll, Slice{-kWidest}}];
  }

  std::mt19937 random_;
  const Tensors& weights_;
  Tensors values_;
};

class RandomSteps : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Traced, RandomSteps, ::testing::Range(0, 8));

TEST_P(RandomSteps, Agree) {
  constexpr int kEach = 12;
  constexpr std::int64_t kSide = RandomStep::kWidest + 2;
  const Tensor mask = mask_of({"111", "101", "010"});
  for (int seed = GetParam() * kEach; seed < (GetParam() + 1) * kEach; ++seed) {
    Design design{
        "", {1 + seed % 18, 16}, 1 + seed % 7, {{kSide, kSide}, {kSide, kSide}, {kSide}}, {}};
    design.step = [seed, width = design.output](auto& x, auto& states, auto& weights) {
      RandomStep step(seed, x, states, weights);
      CellOutput next{step.result(width), {}};
      for (const Tensor& state : states) next.states.push_back(step.result(state.shape()[1]));
      return next;
    };
    const RNN layer = layer_for(design, {.return_sequences = seed % 3 != 0, .return_state = true});
    EXPECT_TRUE(
        paths_agree(layer, sequences(mask),
                    {.initial_state = states_for(design, 3), .mask = mask, .training = true}))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace cornu::test
