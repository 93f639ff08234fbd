// The expected values are those of a call on the whole sequence.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include <cornu/framework/ops.h>
#include <cornu/layers/attention/multi_head_attention.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/convolution/conv_lstm.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/flatten.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/input.h>
#include <cornu/layers/merging/dot.h>
#include <cornu/layers/merging/merge.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/simple_rnn.h>
#include <cornu/layers/recurrent/time_distributed.h>
#include <cornu/models/sequential.h>
#include <cornu/models/streaming/stream.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

constexpr std::int64_t kRows = 3, kSteps = 7;

/// Its output is not its state, and its state does not start at zero.
struct ReadoutCell : CellOf<ReadoutCell> {
  Dense mix{4, {.activation = "tanh"}}, read{2};

  std::vector<std::int64_t> state_size() const override { return {4}; }
  std::int64_t output_size() const override { return 2; }
  Tensors get_initial_state(std::int64_t rows) const override { return ones({rows, 4}); }
  CellOutput step(const Tensor& x, const Tensors& states) const override {
    const Tensor h = mix(concatenate({x, states[0]}, -1));
    return {read(h), {h}};
  }
};

struct Twice : LayerOf<Twice> {
  Twice() : LayerOf({.name = "twice"}) {}
  Tensor call(const Tensor& x) const override { return x * 2; }
};

Tensor sequence_input() { return Input({kAnySize, 2}, {.name = "x"}); }
LSTM every_step(const std::string& name = {}) {
  return LSTM(2, {.return_sequences = true, .name = name});
}

/// With padding at the start, in the middle, at the end, and in the whole of the last row.
Tensor padded_data() {
  const Tensor keep({{0, 0, 1, 1, 0, 0, 1}, {1, 1, 1, 0, 0, 0, 0}, {0, 0, 0, 0, 0, 0, 0}});
  return noise({kRows, kSteps, 2}, 1) * expand_dims(keep, -1);
}

Tensor part(const Tensor& x, std::int64_t start, std::int64_t stop) {
  return x[{kAll, Slice{start, stop}}];
}

/// The first `sequences` of `data` arrive in pieces, and results of rank 3 or 5 are sequences.
void expect_streams(const Model& model, const Tensors& data, const StreamOptions& options = {},
                    std::size_t sequences = 1) {
  const auto cut = [&](const std::function<Tensor(const Tensor&)>& piece) {
    Tensors inputs = data;
    for (std::size_t i = 0; i < sequences; ++i) inputs[i] = piece(data[i]);
    return inputs;
  };
  const Tensors want = model.predict_outputs(data);
  const Stream stream(model, options);
  for (const std::int64_t length : {0, 1, 3, 7}) {  // 0 stands for `step`.
    stream.reset_states();
    std::vector<Tensors> pieces(want.size());
    for (std::int64_t t = 0; t < kSteps; t += std::max<std::int64_t>(length, 1)) {
      const Tensors got =
          length == 0
              ? stream.step_outputs(cut([&](const Tensor& x) {
                  return x[{kAll, t}];
                }))
              : stream.chunk_outputs(cut([&](const Tensor& x) { return part(x, t, t + length); }));
      ASSERT_EQ(got.size(), want.size());
      for (std::size_t i = 0; i < got.size(); ++i) pieces[i].push_back(got[i]);
    }
    for (std::size_t i = 0; i < want.size(); ++i) {
      Tensor got = pieces[i].back();
      if (want[i].rank() % 2 == 1)
        got = length == 0 ? stack(pieces[i], 1) : concatenate(pieces[i], 1);
      EXPECT_TRUE(is_close(got, want[i], 1e-5)) << "output " << i << " in chunks of " << length;
    }
  }
}

TEST(Stream, RunsASequentialOfFixedLengthOnIds) {
  const Sequential model{Input({kSteps}, DType::int32),
                         Embedding(5, 3, {.mask_zero = true}),
                         LSTM(4, {.dropout = 0.5, .return_sequences = true}),
                         Dropout(0.5),
                         GRU(3, {.return_sequences = true}),
                         TimeDistributed(Dense(2, {.activation = "softmax"}))};
  expect_streams(model, random::randint({kRows, kSteps}, 0, 3, {.seed = 1}));
}

TEST(Stream, GivesKerasOutputsAtMaskedStepsForEveryCellAndPath) {
  const Tensor x = sequence_input(), masked = Masking()(x);
  Tensors outputs;
  for (int flags = 0; flags < 4; ++flags) {
    const RNNOptions options{.return_sequences = (flags & 1) != 0,
                             .return_state = true,
                             .zero_output_for_mask = (flags & 2) != 0};
    for (const RNN& layer : {RNN(LSTMCell(3), options), RNN(ReadoutCell(), options),
                             RNN({GRUCell(3), SimpleRNNCell(2)}, options)}) {
      for (const Tensor& result : layer.outputs(masked)) outputs.push_back(result);
    }
  }
  const Model model(x, outputs);
  expect_streams(model, padded_data());
  model.set_path(Path::unrolled);
  expect_streams(model, padded_data());
}

TEST(Stream, FollowsResidualBranchesNestedModelsAndSharedLayers) {
  const Tensor inner = sequence_input();
  const Model block(inner, Add()({inner, every_step("lstm")(inner)}), {.name = "block"});
  const Sequential head({GRU(3, {.name = "gru"}), Dense(1)}, {.name = "head"});
  const Tensor x = sequence_input(), y = block(block(Masking()(x)));
  const Model model(x, {y, head(y)});
  expect_streams(model, padded_data());
  EXPECT_EQ(
      Stream(model).states().names(),
      (std::vector<std::string>{"block/lstm/state_h", "block/lstm/state_c", "block/lstm:1/state_h",
                                "block/lstm:1/state_c", "head/gru/state"}));
}

TEST(Stream, SpreadsSideInputsOverTheSteps) {
  const Tensor x = Input({kSteps, 2}), side = Input({kSteps}), code = Dense(2)(side);
  const Tensor h = every_step()(Concatenate()({Multiply()({code, x}), RepeatVector(kSteps)(code)}));
  const Tensor gated = h * sigmoid(expand_dims(code, 1)) + 1;
  const Model model({x, side},
                    {gated[{kEllipsis, Slice{1}}], expand_dims(Dot({2, 1})({h, code}), -1), code});
  expect_streams(model, {noise({kRows, kSteps, 2}, 1), noise({kRows, kSteps}, 2)});
}

TEST(Stream, StretchesOnlyTheRepeatVectorsThatMeetTheSequence) {
  const Tensor x = sequence_input(), side = Input({2}), inner = sequence_input();
  const Tensor gist = GRU(2)(RepeatVector(4)(side));
  const Tensor clock = Model(inner, every_step()(inner))(RepeatVector(kSteps)(gist));
  const Tensor attended = MultiHeadAttention(1, 2)({x, every_step()(RepeatVector(3)(side))});
  expect_streams(Model({x, side}, {Concatenate()({x, clock}), attended, gist}),
                 {noise({kRows, kSteps, 2}, 1), noise({kRows, 2}, 2)});
}

TEST(Stream, TakesAMaskFromAnInputOrFromTheData) {
  const Tensor data = noise({kRows, kSteps, 2}, 2), keep = any(padded_data() != 0, -1);
  const Tensor x = sequence_input(), mask = Input({kAnySize}, DType::bool_);
  const LSTM layer = every_step();
  expect_streams(Model({x, mask}, layer(x, {.mask = mask})), {data, keep}, {}, 2);

  const Stream stream(Model(x, layer(x)));
  stream.chunk(part(data, 0, 4).with_mask(part(keep, 0, 4)));
  EXPECT_TRUE(is_close(stream.step(data[{kAll, 4}].with_mask(keep[{kAll, 4}])),
                       layer(data, {.mask = keep})[{kAll, 4}], 1e-5));
}

TEST(Stream, TakesAMaskWithALastAxisOfOneAsItsLayersDo) {
  const Tensor keep = any(padded_data() != 0, -1), column = expand_dims(keep, -1);
  for (const std::int64_t features : {1, 2}) {
    const Tensor data = noise({kRows, kSteps, features}, 2);
    const LSTM layer = every_step();
    for (const AnyLayer& any_layer : {AnyLayer(layer), AnyLayer(Bidirectional(layer))}) {
      const Tensor got = (*any_layer)(data, {.mask = column});
      EXPECT_TRUE(is_same(got, (*any_layer)(data, {.mask = keep})));
      EXPECT_TRUE(is_same(got.mask(), keep));
    }
    const Tensor x = Input({kAnySize, features}), mask = Input({kAnySize, 1}, DType::bool_);
    expect_streams(Model({x, mask}, layer(x, {.mask = mask})), {data, column}, {}, 2);
  }
}

TEST(Stream, CarriesTheHistoryOfCausalConvolutions) {
  const Tensor x = sequence_input();
  const Tensor a =
      Conv1D(2, 3, {.padding = "causal", .activation = "tanh", .bias_initializer = "ones"})(x);
  const Tensor b = Conv1D(2, 2, {.padding = "causal", .dilation_rate = 4, .groups = 2})(a);
  const Model model(x, every_step()(Conv1D(3, 1)(Add()({a, b}))));
  expect_streams(model, noise({kRows, kSteps, 2}, 1));
}

TEST(Stream, CarriesImagesAsStates) {
  const Tensor x = Input({kAnySize, 3, 3, 1}), mask = Input({kAnySize}, DType::bool_);
  const Tensor every = ConvLSTM2D(2, 2, {.return_sequences = true})(x, {.mask = mask});
  expect_streams(Model({x, mask}, {every, ConvLSTM2D(1, 1)(every)}),
                 {noise({kRows, kSteps, 3, 3, 1}, 1), any(padded_data() != 0, -1)}, {}, 2);
}

/// A decoder of "x", which starts from an encoder of "source" and attends to it.
Model encoder_decoder() {
  const Tensor x = sequence_input(), source = Input({kAnySize, 3}, {.name = "source"});
  const Tensor read = Bidirectional(GRU(2, {.return_sequences = true}))(source);
  const auto [last, h, c] =
      LSTM(2, {.return_state = true, .name = "encoder"}).outputs(read).unpack<3>();
  const Tensor y = every_step("decoder")(Masking()(x), {.initial_state = {h, c}});
  return Model({x, source}, {y, MultiHeadAttention(2, 2)({y, read})});
}

TEST(Stream, StartsEachRowFromStatesThatASideInputGives) {
  const Model model = encoder_decoder();
  const StreamOptions options{.sequence_inputs = {"x"}};
  const Tensor x = noise({kRows, kSteps, 2}, 1), first = noise({kRows, 4, 3}, 2),
               second = noise({kRows, 5, 3}, 3);
  expect_streams(model, {padded_data(), first}, options);

  const Stream stream(model, options);
  stream.chunk_outputs({{"source", first}, {"x", part(x, 0, 3)}});
  stream.reset_states({1});
  const Tensor got = stream.chunk_outputs({part(x, 3, 7), second}).front();
  EXPECT_TRUE(is_close(got[0], model.predict_outputs({x, first})[0][{0, Slice{3}}], 1e-5));
  EXPECT_TRUE(is_close(got[1], model.predict_outputs({part(x, 3, 7), second})[0][1], 1e-5));
}

Sequential small_model() {
  return {sequence_input(), Conv1D(2, 2, {.padding = "causal", .use_bias = false, .name = "conv"}),
          Masking(), every_step("lstm")};
}

TEST(Stream, GetsSetsAndResetsStatesByRow) {
  const Model model = small_model();
  const Tensor x = padded_data(), want = model.predict(x);
  const Stream stream(model), other(model);
  EXPECT_EQ(stream.states()["lstm/state_c"].shape(), Shape({0, 2}));
  stream.chunk(part(x, 0, 5));
  const Stream twin = stream.clone();

  // Rows move to a smaller stream, in another order. Their next step is masked.
  other.set_states(stream.states({1, 0}));
  EXPECT_EQ(other.batch_size(), 2);
  const Tensor moved = take(x, Tensor({1, 0}), 0);
  EXPECT_TRUE(
      is_close(other.chunk(part(moved, 5, 7)), part(take(want, Tensor({1, 0}), 0), 5, 7), 1e-5));

  stream.set_states(stream.states({0}), {2});
  stream.reset_states({0});
  const Tensor rest = part(take(x, Tensor({0, 1, 0}), 0), 5, 7), got = stream.chunk(rest);
  EXPECT_TRUE(is_close(got[0], model.predict(rest)[0], 1e-5));
  EXPECT_TRUE(is_close(got[1], part(want, 5, 7)[1], 1e-5));
  EXPECT_TRUE(is_close(got[2], part(want, 5, 7)[0], 1e-5));

  EXPECT_TRUE(is_close(twin.chunk(part(x, 5, 7)), part(want, 5, 7), 1e-5));
  const Tensor h = twin.states()["lstm/state_h"];
  twin.set_states({{"lstm/state_c", ones({kRows, 2})}});
  EXPECT_TRUE(is_same(twin.states()["lstm/state_h"], h));
  EXPECT_TRUE(is_close(twin.states()["lstm/state_c"], ones({kRows, 2})));
}

TEST(Stream, SharesNoMemoryWithItsCaller) {
  const Tensor x = sequence_input(), data = noise({1, 2, 2}, 1);
  const Model model(
      x, LSTM(2, {.return_state = true}).outputs(Conv1D(2, 2, {.padding = "causal"})(x)));
  const Stream stream(model);
  const Tensor buffer = data[{kAll, 0}].clone();
  for (const Tensor& result : stream.step_outputs(buffer)) result.assign(9);
  for (const Tensor& state : stream.states()) state.assign(9);
  buffer.assign(data[{kAll, 1}]);
  EXPECT_TRUE(is_close(stream.step_outputs(buffer)[0], model.predict_outputs(data)[0], 1e-5));
}

TEST(Stream, LeavesAStatefulLayerAloneAndSeesNewWeights) {
  const GRU layer(3, {.return_sequences = true, .stateful = true});
  const Sequential model{Input({kSteps, 2}, {.batch_size = kRows}), layer};
  const Stream stream(model);
  layer.weights().back().assign(0.5);
  const Tensor x = noise({kRows, kSteps, 2}, 1), want = model(x), kept = layer.states().front();
  EXPECT_TRUE(is_close(stream.chunk(x[Slice{0, 2}]), want[Slice{0, 2}], 1e-5));
  EXPECT_TRUE(is_same(layer.states().front(), kept));
}

TEST(Stream, IsOneOfManyOnAModelAcrossThreads) {
  const Model model = small_model();
  const Stream first(model);
  const Tensor x = noise({4, 40, 2}, 1).to(Device());
  std::vector<Tensors> results(4);
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int row = 0; row < 4; ++row) {
    threads.emplace_back([&, row] {
      const Stream stream = row % 2 == 0 ? first.clone() : Stream(model);
      for (int t = 0; t < 40; ++t) results[row].push_back(stream.step(x[{Slice{row, row + 1}, t}]));
    });
  }
  for (std::thread& thread : threads) thread.join();
  const Tensor want = model.predict(x);
  for (int row = 0; row < 4; ++row)
    EXPECT_TRUE(is_close(concatenate(results[row]), want[row], 1e-5));
}

TEST(Stream, NamesTheLayerThatCannotStreamAndWhy) {
  const Tensor x = Input({kSteps, 2}), table = Input({1, 2});
  const auto refuses = [&](const Tensor& y, std::initializer_list<std::string_view> fragments) {
    return throws<UnsupportedError>([&] { Stream(Model({x, table}, y)); }, fragments);
  };
  EXPECT_TRUE(refuses(Bidirectional(GRU(2), {.name = "both"})(x),
                      {"Bidirectional \"both\" cannot stream", "end of the sequence"}));
  EXPECT_TRUE(refuses(GRU(2, {.go_backwards = true})(x), {"GRU", "go_backwards"}));
  EXPECT_TRUE(refuses(Conv1D(2, 3, {.padding = "same"})(x), {"Conv1D", "\"same\"", "causal"}));
  EXPECT_TRUE(refuses(Conv1D(2, 3, {.strides = 2, .padding = "causal"})(x), {"strides of 2"}));
  EXPECT_TRUE(refuses(Flatten()(x), {"Flatten", "other steps"}));
  EXPECT_TRUE(refuses(x - mean(x, 1, true), {"Mean", "other steps"}));
  EXPECT_TRUE(refuses(Concatenate({.axis = 1})({x, table}), {"Concatenate", "other steps"}));
  EXPECT_TRUE(refuses(MultiHeadAttention(1, 2)({x, x}), {"MultiHeadAttention", "other steps"}));
  EXPECT_TRUE(refuses(MultiHeadAttention(1, 2, {.sliding_window = 2})({x, table}),
                      {"MultiHeadAttention", "sliding_window", "its place"}));
  EXPECT_TRUE(refuses(MultiHeadAttention(1, 2)({x, table}, {.use_causal_mask = true}),
                      {"use_causal_mask", "its place"}));
  EXPECT_TRUE(refuses(Dot(2)({x, x}), {"Dot", "axis 1"}));
  EXPECT_TRUE(refuses(Add()({x, tile(table, {1, kSteps, 1})}), {"Add", "number of steps"}));
  EXPECT_TRUE(refuses(Add()({x, GRU(2, {.name = "gist"})(x)}), {"Add", "\"gist\"", "end of the"}));
  EXPECT_TRUE(throws<UnsupportedError>([] { Stream{encoder_decoder()}; }, {"Bidirectional"}));

  const Tensor source = Input({kSteps, 2});
  const Tensor y = GRU(2, {.name = "decoder"})(x, {.initial_state = GRU(2)(source)});
  EXPECT_TRUE(throws<UnsupportedError>(
      [&] {
        Stream(Model({x, source}, y));
      },
      {"\"decoder\"", "sequence_inputs"}));
  EXPECT_TRUE(throws<StateError>([] { Stream(Sequential{GRU(2)}); }, {"not built"}));
}

TEST(Stream, TakesTheUsersWordForALayer) {
  const Sequential model{sequence_input(), Twice(), every_step()};
  EXPECT_TRUE(throws<UnsupportedError>([&] { Stream{model}; }, {"twice", "step_by_step_layers"}));
  expect_streams(model, padded_data(), {.step_by_step_layers = {"twice"}});
  EXPECT_TRUE(throws<ValueError>([&] { Stream(model, {.step_by_step_layers = {"twise"}}); },
                                 {"\"twice\""}));
  EXPECT_TRUE(throws<ValueError>([&] { Stream(model, {.sequence_inputs = {"y"}}); }, {"no input"}));
}

TEST(Stream, DoesNotTakeASubclassForTheLayerThatItDerivesFrom) {
  struct Doubled : LayerOf<Doubled, Conv1D> {
    explicit Doubled(int size) : LayerOf(2, size, {.padding = "causal", .name = "doubled"}) {}
    Tensor call(const Tensor& x) const override { return Conv1D::call(x) * 2; }
  };
  const Sequential wide{sequence_input(), Doubled(3)}, narrow{sequence_input(), Doubled(1)};
  EXPECT_TRUE(throws<UnsupportedError>([&] { Stream{wide}; }, {"doubled", "a way of its own"}));
  EXPECT_TRUE(throws<UnsupportedError>([&] { Stream{narrow}; }, {"step_by_step_layers"}));
  expect_streams(narrow, padded_data(), {.step_by_step_layers = {"doubled"}});
}

TEST(Stream, RefusesBadCallsAndStaysAsItWas) {
  const Sequential model{Input({kAnySize}, DType::int32), Embedding(4, 2), GRU(2, {.name = "gru"})};
  const Stream stream(model);
  EXPECT_TRUE(throws<IndexError>([&] { stream.states({0}); }, {"0 rows", "first call"}));
  stream.step(Tensor({1, 2}));
  const Tensor before = stream.states().front();
  EXPECT_TRUE(throws<ShapeError>([&] { stream.step(Tensor({1})); }, {"2 rows", "reset_states"}));
  EXPECT_TRUE(throws<ShapeError>([&] { stream.step(Tensor({{1}, {2}})); }, {"(None,)", "chunk"}));
  EXPECT_TRUE(throws<ShapeError>([&] { stream.chunk(zeros({2, 0})); }, {"no size of 0"}));
  EXPECT_TRUE(throws<IndexError>([&] { stream.step(Tensor({1, 9})); }, {"Embedding"}));
  EXPECT_TRUE(throws<ValueError>([&] { stream.step({before, before}); }, {"1 input", "got 2"}));
  EXPECT_TRUE(throws<IndexError>([&] { stream.reset_states({0, 2}); }, {"no row 2"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        stream.set_states(ones({2, 3}));
      },
      {"gru/state", "(2, 2)"}));
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        stream.set_states({{"gru/stat", before}});
      },
      {"gru/state"}));
  EXPECT_TRUE(is_same(stream.states().front(), before));
  EXPECT_TRUE(throws<ValueError>(
      [] {
        Stream(encoder_decoder(), {.sequence_inputs = {"x"}}).step(ones({1, 2}));
      },
      {"step_outputs"}));
}

}  // namespace
}  // namespace cornu::test
