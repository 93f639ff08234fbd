#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/simple_rnn.h>
#include <cornu/tests/layers/recurrent/fixtures.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

class OnEachPath : public ::testing::TestWithParam<Path> {
 protected:
  template <class L>
  static L on_path(const L& layer) {
    force(layer, GetParam());
    return layer;
  }
};

INSTANTIATE_TEST_SUITE_P(Recurrent, OnEachPath, ::testing::Values(Path::fused, Path::unrolled),
                         [](const auto& test) { return to_string(test.param); });

Tensor wave(const Shape& shape, int phase) {
  return reshape(0.5 * sin(cast(arange(shape.count()), DType::float64) * 0.7 + phase), shape);
}

TEST_P(OnEachPath, GivesKerasValues) {
  // From Keras 3, with these weights, inputs and mask.
  const std::vector<std::pair<AnyLayer, std::vector<double>>> cases = {
      {SimpleRNN(2), {0.2503414, -0.0650889, 0.5219147, 0.1359495}},
      {LSTM(2), {-0.2719088, -0.0521977, -0.2525069, -0.1728783}},
      {RNN(LSTMCell(2)), {-0.2719088, -0.0521977, -0.2525069, -0.1728783}},
      {GRU(2), {-0.3231256, -0.2474728, -0.1746137, -0.2158910}},
      {GRU(2, {.reset_after = false}), {-0.3508715, -0.2408035, -0.2354320, -0.2201967}},
      {LSTM(2, {.activation = "softsign",
                .recurrent_activation = "hard_sigmoid",
                .go_backwards = true}),
       {-0.1679984, -0.0844530, -0.0539069, -0.0682090}},
      {Bidirectional(GRU(1, {.return_sequences = true})),
       {0, 0, -0.2639381, 0.3798434, -0.4104208, 0.2947626, -0.0720596, 0.0739370, 0, 0, -0.1790655,
        0.1483395}},
      {Bidirectional(LSTM(2), {.merge_mode = "mul"}),
       {-0.0423726, -0.0048861, -0.0083811, -0.0219916}},
      {Bidirectional(SimpleRNN(1, {.return_sequences = true, .go_backwards = true}),
                     {.backward_layer = SimpleRNN(1, {.return_sequences = true})}),
       {0.4080637, -0.3880689, 0.2967768, -0.2677130, 0, 0, 0.1829160, -0.0504255, 0, 0, 0.6882905,
        -0.6013044}},
  };
  const Tensor x = 2 * wave({2, 3, 2}, 9);
  for (const auto& [layer, values] : cases) {
    internal::LayerAccess::build(*layer, {x.shape()});
    int phase = 0;
    for (const Weight& weight : layer->weights()) weight.assign(wave(weight.shape(), phase++));
    force(*layer, GetParam());
    const Tensor y = (*layer)(x, {.mask = mask_of({"011", "101"})});
    EXPECT_TRUE(is_close(reshape(y, {-1}), Tensor(values))) << layer->name();
  }
}

/// h' = h + x, for one unit.
SimpleRNN adder(SimpleRNNOptions options) {
  options.activation = "linear";
  options.kernel_initializer = options.recurrent_initializer = "ones";
  return SimpleRNN(1, options);
}

TEST_P(OnEachPath, GivesKerasOutputsAtMaskedSteps) {
  struct Case {
    SimpleRNNOptions options;
    std::string mask;
    std::vector<float> output;
    float state;
  };
  const std::vector<Case> cases = {
      {{.return_sequences = true}, "0110", {0, 102, 106, 106}, 106},
      {{.return_sequences = true, .zero_output_for_mask = true}, "0110", {0, 102, 106, 0}, 106},
      {{.return_sequences = true, .go_backwards = true}, "0110", {0, 104, 106, 106}, 106},
      {{}, "0110", {106}, 106},
      {{.zero_output_for_mask = true}, "0110", {0}, 106},
      {{}, "0000", {0}, 100},
  };
  for (Case row : cases) {
    row.options.return_state = true;
    const CallOptions call{.initial_state = full({1, 1}, 100), .mask = mask_of({row.mask})};
    const auto [y, h] = on_path(adder(row.options))
                            .outputs(Tensor({1.F, 2.F, 4.F, 8.F}, {1, 4, 1}), call)
                            .unpack<2>();
    EXPECT_EQ(y.to_vector(), row.output);
    EXPECT_EQ(h.item(), row.state);
  }
}

TEST_P(OnEachPath, PassesTheMaskOnWithSequencesOnly) {
  const Tensor mask = mask_of({"110", "011"}), x = noise({2, 3, 2}, 1).with_mask(mask);
  const Tensors results =
      on_path(GRU(2, {.return_sequences = true, .return_state = true})).outputs(x);
  EXPECT_TRUE(is_same(results[0].mask(), mask));
  EXPECT_FALSE(results[1].mask().defined());
  EXPECT_FALSE(on_path(GRU(3))(x).mask().defined());
  const Bidirectional apart(GRU(2, {.return_sequences = true}), {.merge_mode = std::nullopt});
  for (const Tensor& y : on_path(apart).outputs(x).unpack<2>())
    EXPECT_TRUE(is_same(y.mask(), mask));
}

TEST_P(OnEachPath, MergesTheOutputsOfItsTwoLayers) {
  const Tensor x = noise({2, 3, 2}, 1);
  for (const std::string mode : {"concat", "sum", "mul", "ave"}) {
    const auto layer =
        on_path(Bidirectional(LSTM(2, {.return_sequences = true}), {.merge_mode = mode}));
    const Tensor y = layer(x), a = layer.forward_layer()(x), b = flip(layer.backward_layer()(x), 1);
    const Tensor combined = mode == "mul" ? a * b : (a + b) / (mode == "ave" ? 2 : 1);
    EXPECT_TRUE(is_close(y, mode == "concat" ? concatenate({a, b}, -1) : combined)) << mode;
  }
}

TEST_P(OnEachPath, StatefulCallsContinueOneSequence) {
  const LSTM whole(3, {.return_sequences = true, .return_state = true});
  const auto layer = on_path(LSTM(3, {.return_sequences = true, .stateful = true}));
  const Tensor x = noise({2, 6, 2}, 1);
  build_with_noise(whole, x.shape());
  build_with_noise(layer, {2, kAnySize, 2});
  const auto [y, h, c] = whole.outputs(x).unpack<3>();
  const Index head = Slice{0, 4}, tail = Slice{4, 6};

  EXPECT_TRUE(is_same(layer.states()[1], zeros({2, 3})));
  EXPECT_TRUE(is_close(layer(x[{kAll, head}]), y[{kAll, head}]));
  EXPECT_TRUE(is_close(layer(x[{kAll, tail}]), y[{kAll, tail}]));
  EXPECT_TRUE(is_close(layer.states()[0], h));
  EXPECT_TRUE(is_close(layer.states()[1], c));
  EXPECT_TRUE(is_close(layer(x, {.initial_state = {zeros({2, 3}), zeros({2, 3})}}), y));
  LSTM(layer).reset_states();
  EXPECT_TRUE(is_close(layer(x), y));
}

class DoublingCell : public CellOf<DoublingCell> {
 public:
  std::vector<std::int64_t> state_size() const override { return {}; }
  std::int64_t output_size() const override { return 2; }
  CellOutput step(const Tensor& x, const Tensors& /*states*/) const override { return {x * 2, {}}; }
};

TEST(StatefulLayer, TakesACellWithNoState) {
  const RNN layer(DoublingCell(), {.return_sequences = true, .stateful = true, .unroll = true});
  const Tensor x = noise({2, 3, 2}, 1);
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(is_close(layer(x), x * 2));
  EXPECT_TRUE(layer.states().empty());
}

TEST_P(OnEachPath, StatefulCallsPassNoGradientBack) {
  const auto layer = on_path(adder({.stateful = true}));
  const Tensor first = ones({1, 2, 1});
  const auto [value, gradients] = value_and_grad(
      [&] {
        layer(first);
        return layer(ones({1, 2, 1}));
      },
      first);
  EXPECT_EQ(value.item(), 4);
  EXPECT_TRUE(is_same(gradients[0], zeros({1, 2, 1})));
}

TEST_P(OnEachPath, BothDirectionsKeepTheirStates) {
  const auto layer = on_path(Bidirectional(adder({.stateful = true})));
  layer(ones({1, 3, 1}));
  EXPECT_TRUE(is_same(layer(ones({1, 2, 1})), full({1, 2}, 5)));
  EXPECT_TRUE(is_same(concatenate(layer.states(), 1), full({1, 2}, 5)));
  layer.reset_states();
  EXPECT_TRUE(is_same(layer(ones({1, 2, 1})), full({1, 2}, 2)));
}

TEST_P(OnEachPath, TakesEmptyBatchesAndSequences) {
  const auto layer =
      on_path(Bidirectional(GRU(3, {.return_sequences = true, .return_state = true})));
  EXPECT_EQ(layer.outputs(zeros({0, 4, 2}))[0].shape(), Shape({0, 4, 6}));
  const Tensors states = {noise({2, 3}, 1), noise({2, 3}, 2)};
  const auto [y, a, b] = layer.outputs(zeros({2, 0, 2}), {.initial_state = states}).unpack<3>();
  EXPECT_EQ(y.shape(), Shape({2, 0, 6}));
  EXPECT_TRUE(is_same(b, states[1]));
  EXPECT_TRUE(is_same(on_path(LSTM(3))(zeros({2, 0, 2})), zeros({2, 3})));
}

TEST_P(OnEachPath, TakesStridedAndIntegerInputs) {
  const auto layer = on_path(GRU(3));
  const Tensor x = transpose(reshape(arange(24) % 5, {2, 4, 3}));
  EXPECT_TRUE(is_same(layer(x), layer(cast(x, DType::float32).clone())));
}

TEST_P(OnEachPath, DropsTheSameFeaturesAtEveryStepAndOthersAtEachCall) {
  const auto layer = on_path(adder({.dropout = 0.25, .seed = 3}));
  const Tensor x = ones({2000, 3, 1}), y = layer(x, {.training = true});
  // Each row has its three steps dropped, or all three scaled by 4/3.
  EXPECT_TRUE(all((y == 0) | (abs(y - 4) < 1e-5)).item<bool>());
  EXPECT_NEAR(mean(cast(y == 0, DType::float32)).item(), 0.25, 0.04);
  EXPECT_FALSE(is_same(layer(x, {.training = true}), y));
  EXPECT_TRUE(is_same(layer(x), full({2000, 1}, 3)));
}

TEST_P(OnEachPath, DirectionsDropDifferentFeaturesEvenWithASeed) {
  const auto layer = on_path(Bidirectional(adder({.dropout = 0.5, .seed = 3})));
  const Tensors halves = split(layer(ones({2000, 1, 1}), {.training = true}), 2, 1);
  EXPECT_NEAR(mean(cast(halves[0] == halves[1], DType::float32)).item(), 0.5, 0.05);
}

TEST_P(OnEachPath, GatesHaveTheirOwnMasksOnlyWithRecurrentDropout) {
  // With one linear unit and one step, h = o * i * g: it is not zero if all three kept the input.
  const auto share_kept = [](double recurrent_dropout) {
    const auto layer = on_path(LSTM(1, {.activation = "linear",
                                        .recurrent_activation = "linear",
                                        .kernel_initializer = "ones",
                                        .dropout = 0.5,
                                        .recurrent_dropout = recurrent_dropout,
                                        .seed = 1}));
    return mean(cast(layer(ones({4000, 1, 1}), {.training = true}) != 0, DType::float32)).item();
  };
  EXPECT_NEAR(share_kept(0), 0.5, 0.03);
  EXPECT_NEAR(share_kept(0.1), 0.125, 0.03);
}

TEST_P(OnEachPath, RecurrentDropoutSparesTheStateThatGruCarries) {
  // With zero kernels, h' = h / 2 whatever the product drops.
  const auto layer = on_path(GRU(
      4,
      {.kernel_initializer = "zeros", .recurrent_initializer = "zeros", .recurrent_dropout = 0.5}));
  const Tensor y = layer(ones({8, 2, 1}), {.initial_state = ones({8, 4}), .training = true});
  EXPECT_TRUE(is_close(y, full({8, 4}, 0.25)));
}

TEST(Initialisation, FollowsKeras) {
  const Bidirectional layer(LSTM(2));
  layer(zeros({1, 1, 3}));
  const std::vector<Weight> weights = layer.weights();
  EXPECT_TRUE(is_same(weights[2], Tensor({0.F, 0.F, 1.F, 1.F, 0.F, 0.F, 0.F, 0.F})));
  EXPECT_TRUE(is_close(matmul(weights[1], transpose(weights[1])), eye(2), 1e-5));
  EXPECT_FALSE(is_close(weights[0], weights[3]));

  const LSTM plain(2, {.unit_forget_bias = false});
  plain(zeros({1, 1, 3}));
  EXPECT_TRUE(is_same(plain.weights()[2], zeros({8})));
}

TEST(Activation, MayBeAFunctionInBothDirections) {
  const Bidirectional named(GRU(2));
  const Bidirectional function(GRU(2, {.activation = [](const Tensor& x) { return tanh(x); }}));
  const Tensor x = noise({2, 3, 2}, 1);
  build_with_noise(named, x.shape());
  build_with_noise(function, x.shape());
  EXPECT_TRUE(is_close(function(x), named(x)));
}

/// SimpleRNNCell again, as a user would write it.
struct MinimalCell : CellOf<MinimalCell> {
  Dense input{3, {.use_bias = false}};
  Weight recurrent_kernel;

  std::vector<std::int64_t> state_size() const override { return {3}; }
  void build(const Shape& /*input*/) const override {
    add_weight(recurrent_kernel, "recurrent_kernel", {3, 3});
  }
  CellOutput step(const Tensor& x, const Tensors& states) const override {
    Tensor h = tanh(input(x) + matmul(states[0], recurrent_kernel));
    return {h, {h}};
  }
};

TEST(CustomCell, RunsAndTrainsLikeTheBuiltInOne) {
  const Tensor x = noise({2, 4, 2}, 1).with_mask(mask_of({"0111", "1010"}));
  const Bidirectional custom(RNN(MinimalCell(), {.return_sequences = true}));
  const Bidirectional builtin(SimpleRNN(3, {.use_bias = false, .return_sequences = true}));
  custom(x);
  builtin(x);
  const Tensors w = custom.get_weights();
  ASSERT_EQ(w.size(), 4);
  builtin.set_weights({w[1], w[0], w[3], w[2]});
  const Tensors got = results_and_gradients(custom, x, {});
  const Tensors want = results_and_gradients(builtin, x, {});
  const std::vector<int> counterpart = {0, 1, 3, 2, 5, 4};
  for (int i = 0; i < 6; ++i) EXPECT_TRUE(is_close(got[i], want[counterpart[i]], 1e-5)) << i;
}

struct DroppingCell : CellOf<DroppingCell> {
  std::vector<std::int64_t> state_size() const override { return {64}; }
  CellOutput step(const Tensor& x, const Tensors& states) const override {
    return {sequence_dropout(x, 0.5) - sequence_dropout(x, 0.5), states};
  }
};

TEST(CustomCell, HasDropoutMasksThatLastASequence) {
  const RNN layer(DroppingCell(), {.return_sequences = true});
  const Tensor x = ones({1, 2, 64}), y = layer(x, {.training = true});
  EXPECT_TRUE(is_same(y[{0, 0}], y[{0, 1}]));
  EXPECT_GT(max(y).item(), 0);
  EXPECT_FALSE(is_same(layer(x, {.training = true}), y));
  EXPECT_TRUE(is_same(layer(x), zeros_like(x)));
}

struct NegatedCell : LayerOf<NegatedCell, GRUCell> {
  NegatedCell() : LayerOf(2) {}
  CellOutput step(const Tensor& x, const Tensors& states) const override {
    const CellOutput next = GRUCell::step(x, states);
    return {-next.output, next.states};
  }
};

TEST(CustomCell, DerivedFromABuiltInOneKeepsItsOwnStep) {
  const auto [y, h] =
      RNN(NegatedCell(), {.return_state = true}).outputs(noise({2, 3, 2}, 1)).unpack<2>();
  EXPECT_GT(max(abs(h)).item(), 0);
  EXPECT_TRUE(is_same(y, -h));
}

TEST(Cell, CalledByHandMatchesItsLayer) {
  const LSTM layer(3);
  const Tensor x = noise({2, 2, 2}, 1), y = layer(x);
  const auto [first, h, c] = layer.cell().outputs(x[{kAll, 0}]).unpack<3>();
  EXPECT_TRUE(is_close(layer.cell().outputs(x[{kAll, 1}], {.initial_state = {h, c}})[0], y));
}

}  // namespace
}  // namespace cornu::test
