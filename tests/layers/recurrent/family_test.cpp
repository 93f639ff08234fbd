// Stacked cells, penalties, and the faults that users of other frameworks report, for every form of
// recurrent layer and on every path.

#include <cmath>
#include <string>
#include <tuple>
#include <vector>

#include <cornu/framework/logging.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/flatten.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/layers/recurrent/internal/stages.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/simple_rnn.h>
#include <cornu/layers/recurrent/stacked_cells.h>
#include <cornu/layers/recurrent/time_distributed.h>
#include <cornu/tests/layers/recurrent/fixtures.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

/// Its output is not its state.
struct LeakyCell : CellOf<LeakyCell> {
  Weight kernel, recurrent_kernel;

  std::vector<std::int64_t> state_size() const override { return {3}; }
  void build(const Shape& input) const override {
    add_weight(kernel, "kernel", {input.back(), 3});
    add_weight(recurrent_kernel, "recurrent_kernel", {3, 3});
  }
  CellOutput step(const Tensor& x, const Tensors& states) const override {
    const Tensor h =
        states[0] * 0.5 + tanh(matmul(x, kernel) + matmul(states[0], recurrent_kernel));
    return {sigmoid(h), {h}};
  }
};

/// A class of its own, so an RNN steps through all its cells at once.
struct SteppedStack : LayerOf<SteppedStack, StackedRNNCells> {
  explicit SteppedStack(const std::vector<AnyLayer>& cells) : LayerOf(cells) {}
};

std::vector<AnyLayer> three_cells() { return {GRUCell(4), LSTMCell(5), SimpleRNNCell(3)}; }

void expect_close(const Tensors& got, const Tensors& want, double tolerance = 1e-5) {
  ASSERT_EQ(got.size(), want.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    EXPECT_TRUE(is_close(got[i], want[i], tolerance, tolerance)) << "result " << i;
  }
}

Tensors noisy_states(const RNN& layer, std::int64_t rows) {
  Tensors states = layer.cell().get_initial_state(rows);
  int seed = 20;
  for (Tensor& state : states) state = noise(state.shape(), ++seed);
  return states;
}

TEST(StackedCells, RunCellAfterCellAsIfSteppedTogether) {
  const Tensor x = noise({4, 5, 2}, 1), mask = mask_of({"11100", "00111", "01010", "00000"});
  for (int flags = 0; flags < 16; ++flags) {
    SCOPED_TRACE(flags);
    const RNNOptions options{.return_sequences = (flags & 1) != 0,
                             .return_state = true,
                             .go_backwards = (flags & 2) != 0,
                             .zero_output_for_mask = (flags & 4) != 0};
    const std::vector<AnyLayer> cells = three_cells();
    const RNN staged(cells, options), stepped(SteppedStack(cells), options);
    build_with_noise(staged, x.shape());
    force(staged, Path::fused);
    force(stepped, Path::unrolled);
    const CallOptions call{.initial_state = (flags & 8) != 0 ? noisy_states(staged, 4) : Tensors(),
                           .mask = mask};
    expect_close(results_and_gradients(staged, x, call), results_and_gradients(stepped, x, call));
    for (const RNN* stage : internal::stages_of(staged)) {
      EXPECT_EQ(internal::RecurrentAccess::state(*stage).tally.batches_on(Path::fused), 1);
    }
  }
}

TEST(StackedCells, NestDropAndCarryStatesAsIfSteppedTogether) {
  const auto cells = [] {
    return std::vector<AnyLayer>{
        StackedRNNCells({LSTMCell(3, {.dropout = 0.3, .seed = 1}), LeakyCell()}),
        GRUCell(2, {.recurrent_dropout = 0.3, .seed = 2})};
  };
  const RNNOptions options{.return_sequences = true, .stateful = true};
  const RNN staged(cells(), options), stepped(SteppedStack(cells()), options);
  for (const RNN* layer : {&staged, &stepped}) build_with_noise(*layer, {3, 4, 2});
  force(stepped, Path::unrolled);
  for (const int seed : {1, 2}) {
    const Tensor x = noise({3, 4, 2}, seed);
    expect_close(staged(x, {.training = true}), stepped(x, {.training = true}));
    expect_close(staged.states(), stepped.states());
  }
}

TEST(StackedCells, HaveKerasConfigAndWeightPaths) {
  const RNN layer({LSTMCell(2), GRUCell(3), LSTMCell(4)}, {.return_state = true});
  const Tensor x = noise({1, 2, 5}, 1);
  EXPECT_EQ(layer.outputs(x).size(), 6U);
  std::vector<std::string> paths;
  for (const Sublayer& cell : layer.cell().sublayers()) paths.push_back(cell.path);
  EXPECT_EQ(paths,
            (std::vector<std::string>{"cells/lstm_cell", "cells/gru_cell", "cells/lstm_cell_1"}));
  EXPECT_EQ(layer.get_config().at("cell").at("class_name"), "StackedRNNCells");
  expect_close(layer.clone().outputs(x), layer.outputs(x), 0);
}

TEST(StackedCells, RefuseWhatIsNoStackOfCells) {
  EXPECT_TRUE(
      throws<ValueError>([] { StackedRNNCells(std::vector<AnyLayer>()); }, {"one cell or more"}));
  EXPECT_TRUE(throws<ValueError>([] { RNN({LSTMCell(2), LSTM(2)}); }, {"recurrent cell", "LSTM"}));
  const GRUCell twice(3);
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        RNN({twice, twice})(Input({4, 2}));
      },
      {"built for 2 features"}));
}

struct SumOfSquares : RegularizerOf<SumOfSquares> {
  Tensor operator()(const Tensor& x) const override { return sum(square(x)); }
};

struct Unchanged : ConstraintOf<Unchanged> {
  Tensor operator()(const Tensor& w) const override { return w; }
};

double total_loss(const Layer& layer) { return sum(stack(layer.losses())).item(); }

TEST(RecurrentPenalties, ReachTheWeightThatTheyName) {
  const Tensor x = noise({2, 3, 2}, 1);
  const std::vector<AnyLayer> layers = {
      LSTM(3, {.kernel_regularizer = SumOfSquares(), .kernel_constraint = Unchanged()}),
      GRU(3, {.recurrent_regularizer = SumOfSquares(), .recurrent_constraint = Unchanged()}),
      RNN(SimpleRNNCell(3, {.bias_regularizer = SumOfSquares(), .bias_constraint = Unchanged()}))};
  for (std::size_t i = 0; i < layers.size(); ++i) {
    build_with_noise(*layers[i], x.shape());
    const std::vector<Weight> weights = layers[i]->weights();
    EXPECT_NEAR(total_loss(*layers[i]), sum(square(weights[i])).item(), 1e-5);
    for (std::size_t w = 0; w < 3; ++w) EXPECT_EQ(weights[w].constraint().has_value(), w == i);
  }
}

TEST(RecurrentPenalties, OnActivityCountEachResultOfEachDirection) {
  const Tensor x = noise({2, 3, 2}, 1);
  const LSTM one_way(3, {.activity_regularizer = SumOfSquares(), .return_state = true});
  for (const AnyLayer& layer :
       std::vector<AnyLayer>{one_way, Bidirectional(one_way),
                             Bidirectional(GRU(2), {.activity_regularizer = SumOfSquares()})}) {
    double want = 0;
    for (const Tensor& result : layer->outputs(x)) want += sum(square(result)).item() / 2;
    EXPECT_NEAR(total_loss(*layer), want, 1e-5) << layer->name();
  }
  const Config cell = Config::map({{"units", 1}, {"activity_regularizer", "l2"}});
  EXPECT_TRUE(throws<UnsupportedError>(
      [&] {
        make_layer("RNN", Config::map({{"cell", layer_config("GRUCell", cell)}}));
      },
      {"Give it to the RNN"}));
}

TEST(Wrappers, KeepEveryOptionOfTheirLayer) {
  const Config options = Config::map({{"units", 2},
                                      {"activation", "relu"},
                                      {"recurrent_activation", "hard_sigmoid"},
                                      {"use_bias", false},
                                      {"kernel_initializer", "ones"},
                                      {"kernel_regularizer", "l1"},
                                      {"recurrent_regularizer", "l2"},
                                      {"activity_regularizer", "l2"},
                                      {"recurrent_constraint", "non_neg"},
                                      {"dropout", 0.25},
                                      {"recurrent_dropout", 0.5},
                                      {"seed", 3},
                                      {"unroll", true},
                                      {"reset_after", false},
                                      {"trainable", false},
                                      {"dtype", "float64"}});
  const GRU layer = make_layer("GRU", options);
  const auto reloaded = [](const AnyLayer& wrapper) {
    return AnyLayer::from_config(wrapper.to_config());
  };
  const TimeDistributed over_steps = reloaded(TimeDistributed(layer));
  EXPECT_EQ(over_steps.layer()->get_config(), layer.get_config());
  const Bidirectional both = reloaded(Bidirectional(layer));
  for (const RNN* direction : {&both.forward_layer(), &both.backward_layer()}) {
    Config config = direction->get_config();
    config.set("name", layer.name());
    config.set("go_backwards", false);
    EXPECT_EQ(config, layer.get_config());
  }
}

/// The automatic path is the device's library wherever that can run.
class Faults : public ::testing::TestWithParam<std::tuple<std::string, Path>> {
 protected:
  /// It returns its states too.
  static RNN make(RNNOptions options = {}, std::int64_t rows = 3) {
    const auto& [form, path] = GetParam();
    options.return_state = true;
    const AnyLayer cell = form == "Stacked" ? AnyLayer(StackedRNNCells(three_cells()))
                          : form == "Leaky"
                              ? AnyLayer(LeakyCell())
                              : make_layer(form + "Cell", Config::map({{"units", 3}}));
    RNN layer(*cell.get_if<Cell>(), options);
    build_with_noise(layer, {rows, kAnySize, 2});
    force(layer, path);
    return layer;
  }
};

INSTANTIATE_TEST_SUITE_P(
    Recurrent, Faults,
    ::testing::Combine(::testing::Values("SimpleRNN", "LSTM", "GRU", "Stacked", "Leaky"),
                       ::testing::Values(Path::automatic, Path::fused, Path::unrolled)),
    [](const auto& entry) {
      return std::get<0>(entry.param) + "_" + std::string(to_string(std::get<1>(entry.param)));
    });

TEST_P(Faults, ARowDependsNeitherOnItsPaddingNorOnOtherRows) {
  const Tensor bare = noise({1, 3, 2}, 1);
  for (const bool go_backwards : {false, true}) {
    const RNN layer = make({.go_backwards = go_backwards});
    const Tensors want = layer.outputs(bare);
    for (const std::string row : {"111", "1110", "111000000", "000111", "0101010"}) {
      const Tensor mask = mask_of({std::string(row.size(), '1'), row});
      const Tensor places = maximum(cumsum(cast(mask[1], DType::int32)) - 1, 0);
      const Tensor padded = where(expand_dims(mask[1], -1), take(bare[0], places, 0), NAN);
      Tensors got = layer.outputs(stack({noise(padded.shape(), 2), padded}), {.mask = mask});
      for (Tensor& result : got) result = result[Slice{1}];
      expect_close(got, want);
    }
  }
}

TEST_P(Faults, GoingBackwardsIsReadingTheFlippedRowsAndMask) {
  const Tensor x = noise({3, 4, 2}, 1), mask = mask_of({"1100", "0111", "1010"});
  expect_close(make({.return_sequences = true, .go_backwards = true}).outputs(x, {.mask = mask}),
               make({.return_sequences = true}).outputs(flip(x, 1), {.mask = flip(mask, 1)}));
}

TEST_P(Faults, ARowOfPaddingKeepsItsStateAndAddsNoGradient) {
  const RNN layer = make({.return_sequences = true});
  const Tensors states = noisy_states(layer, 2);
  const Tensor x = concatenate({noise({1, 3, 2}, 1), full({1, 3, 2}, NAN)});
  const Tensors got =
      results_and_gradients(layer, x, {.initial_state = states, .mask = mask_of({"110", "000"})});
  EXPECT_TRUE(is_same(got[0][1], zeros({3, 3})));
  for (std::size_t i = 0; i < states.size(); ++i) EXPECT_TRUE(is_same(got[i + 1][1], states[i][1]));

  // The projection gives the first row the same factors in both calls.
  Tensors first_states = states;
  for (Tensor& state : first_states) state = state[Slice{0, 1}];
  const Tensors alone = results_and_gradients(
      layer, x[Slice{0, 1}], {.initial_state = first_states, .mask = mask_of({"110"})});
  for (std::size_t i = got.size() - layer.weights().size(); i < got.size(); ++i) {
    EXPECT_TRUE(is_close(got[i], alone[i], 1e-5)) << i;
  }
}

TEST_P(Faults, ADecoderHonoursTheMaskOfItsInput) {
  const RNN layer = make();
  const Tensor x = noise({1, 4, 2}, 1);
  const CallOptions call{.initial_state = noisy_states(layer, 1)};
  expect_close(layer.outputs(x.with_mask(mask_of({"1100"})), call),
               layer.outputs(x[{kAll, Slice{0, 2}}], call));
}

TEST_P(Faults, TheLayerThatDropsTheMaskSaysSoOnce) {
  const RNN layer = make({.return_sequences = true, .use_cudnn = false});
  const Flatten flatten({.name = "flat"});
  std::vector<std::string> said;
  set_log_sink([&](LogLevel /*level*/, std::string_view message) { said.emplace_back(message); });
  for (int call = 0; call < 3; ++call) {
    flatten(layer.outputs(noise({1, 3, 2}, call), {.mask = mask_of({"110"})}).front());
  }
  set_log_sink({});
  ASSERT_EQ(said.size(), 1U);
  EXPECT_TRUE(mentions(said[0], {"Flatten \"flat\"", "mask", "padding counts as data"}));
}

TEST_P(Faults, AStatefulLayerNamesItsBatchSizeAndKeepsItsStates) {
  const RNN layer = make({.stateful = true}, 4);
  layer.outputs(noise({4, 2, 2}, 1));
  const Tensors before = layer.states();
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        layer.outputs(noise({3, 2, 2}, 1));
      },
      {"stateful", "4 rows", "batch of 3", "Use batch_size = 4"}));
  expect_close(layer.states(), before, 0);
}

}  // namespace
}  // namespace cornu::test
