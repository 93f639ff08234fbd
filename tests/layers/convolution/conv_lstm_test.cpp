#include <cmath>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/convolution/conv_lstm.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/models/sequential.h>
#include <cornu/models/streaming/stream.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

/// Rows padded on the right, on the left, in the middle and all through.
Tensor padding() { return Tensor({{1, 1, 0, 0}, {0, 0, 1, 1}, {1, 0, 1, 0}, {0, 0, 0, 0}}) == 1; }

/// On images of one cell, with kernels of one tap, a ConvLSTM is an LSTM.
void expect_same_on_one_cell(const Layer& convolving, const Layer& plain, std::size_t state_count) {
  const Tensor x = where(expand_dims(padding(), -1), noise({4, 4, 3}, 1), NAN);
  const Tensor images = expand_dims(x, 2);
  Tensors states, image_states, weights;
  for (std::size_t i = 0; i < state_count; ++i) {
    states.push_back(noise({4, 2}, static_cast<int>(i) + 2));
    image_states.push_back(expand_dims(states.back(), 1));
  }
  const auto run = [&] { return convolving.outputs(images, {image_states, padding()}); };
  const auto run_plain = [&] { return plain.outputs(x, {states, padding()}); };
  const Tensors wanted = run_plain();
  run();
  for (const Tensor& w : plain.get_weights()) weights.push_back(w.rank() == 2 ? w[kNewAxis] : w);
  convolving.set_weights(weights);

  const Tensors got = run();
  ASSERT_EQ(got.size(), wanted.size());
  for (std::size_t i = 0; i < got.size(); ++i)
    EXPECT_TRUE(is_close(squeeze(got[i], -2), wanted[i]));
  EXPECT_EQ(got[0].mask().defined(), wanted[0].mask().defined());
  const Tensors slopes = grad([&] { return run()[0]; }, convolving.weights());
  const Tensors wanted_slopes = grad([&] { return run_plain()[0]; }, plain.weights());
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    EXPECT_TRUE(is_close(reshape(slopes[i], wanted_slopes[i].shape()), wanted_slopes[i], 1e-5));
  }
}

TEST(ConvLSTM, TreatsMasksStatesAndDirectionsAsLstmDoes) {
  for (int flags = 0; flags < 8; ++flags) {
    SCOPED_TRACE(flags);
    const bool sequences = (flags & 1) != 0, backwards = (flags & 2) != 0, zero = (flags & 4) != 0;
    const ConvLSTM1D convolving(2, 1,
                                {.return_sequences = sequences,
                                 .return_state = true,
                                 .go_backwards = backwards,
                                 .zero_output_for_mask = zero});
    const LSTM plain(2, {.return_sequences = sequences,
                         .return_state = true,
                         .go_backwards = backwards,
                         .zero_output_for_mask = zero});
    expect_same_on_one_cell(convolving, plain, 2);
    if (flags < 2) expect_same_on_one_cell(Bidirectional(convolving), Bidirectional(plain), 4);
  }
}

TEST(ConvLSTM, HasRightGradients) {
  const ConvLSTM1D layer(1, 2, {.strides = 2, .return_sequences = true, .dtype = "float64"});
  const Tensor x = noise({1, 3, 4, 2}, 1, DType::float64), h = noise({1, 2, 1}, 2, DType::float64);
  layer(x);
  Tensors sources = layer.weights();
  sources.insert(sources.end(), {x, h});
  EXPECT_TRUE(has_right_gradients([&] { return layer(x, {.initial_state = {h, h}}); }, sources));
}

TEST(ConvLSTM, GivesTheSameWithTheChannelsFirst) {
  const ConvLSTM2D last(2, {2, 3}, {.padding = "same", .return_sequences = true});
  const ConvLSTM2D first(
      2, {2, 3}, {.padding = "same", .data_format = "channels_first", .return_sequences = true});
  const Tensor x = noise({2, 3, 4, 5, 3}, 1), y = last(x);
  first(moveaxis(x, -1, 2));
  first.set_weights(last.get_weights());
  EXPECT_TRUE(is_close(first(moveaxis(x, -1, 2)), moveaxis(y, -1, 2)));
}

TEST(ConvLSTM, CarriesItsStateFromCallToCall) {
  const ConvLSTM3D layer(2, 2, {.stateful = true});
  const Tensor x = noise({2, 4, 3, 2, 3, 1}, 1), whole = layer(x);
  EXPECT_TRUE(is_same(layer.states()[0], whole));
  layer.reset_states();
  EXPECT_TRUE(is_same(layer.states()[1], zeros_like(whole)));
  layer(x[{kAll, Slice{0, 1}}]);
  EXPECT_TRUE(is_close(layer(x[{kAll, Slice{1}}]), whole));
  EXPECT_TRUE(throws<ShapeError>([&] { layer(x[Slice{1}]); }, {"stateful", "batch_size = 2"}));
}

TEST(ConvLSTM, StreamsWithAMaskForEachCell) {
  const Sequential model{Input({kAnySize, 3, 2}), Masking(),
                         ConvLSTM1D(2, 2, {.padding = "same", .return_sequences = true})};
  const Tensor x = noise({2, 4, 3, 2}, 1);
  x[{0, 2}].assign(0);
  x[{1, 2, 1}].assign(0);
  const Tensor whole = model(x);
  EXPECT_TRUE(is_same(whole[{1, 2, 1}], whole[{1, 1, 1}]));
  const Stream stream(model);
  const Tensor first = stream.chunk(x[{kAll, Slice{0, 2}}]),
               second = stream.chunk(x[{kAll, Slice{2}}]);
  EXPECT_TRUE(is_close(concatenate({first, second}, 1), whole));
}

TEST(ConvLSTM, DropsTheSameInputsAtEveryStepAndOthersForEachGate) {
  const auto gradients = [](bool training) {
    const ConvLSTM1D layer(1, 1, {.dropout = 0.5, .seed = 3, .return_sequences = true});
    const Tensor x = noise({1, 3, 1, 200}, 1) / 10;
    layer(x);
    return grad([&] { return layer(x, {.training = training}); }, {x, layer.weights()[0]});
  };
  EXPECT_FALSE(any(gradients(false)[1] == 0).item<bool>());
  const auto [of_input, of_kernel] = gradients(true).unpack<2>();
  const Tensor dropped = of_kernel[0] == 0;  // (channels, gates)
  EXPECT_NEAR(mean(dropped).item(), 0.5, 0.08);
  EXPECT_NEAR(mean(all(dropped, 1)).item(), 1 / 16.0, 0.06);
  EXPECT_TRUE(is_same(of_input[{0, 2, 0}] == 0, all(dropped, 1)));
}

TEST(ConvLSTM, DropsOnlyTheStateThatTheRecurrentKernelReads) {
  const ConvLSTM1D layer(8, 2, {.recurrent_dropout = 0.5, .return_sequences = true});
  const Tensor x = noise({2, 2, 4, 2}, 1), calm = layer(x), noisy = layer(x, {.training = true});
  EXPECT_TRUE(is_close(noisy[{kAll, 0}], calm[{kAll, 0}]));
  EXPECT_FALSE(is_close(noisy[{kAll, 1}], calm[{kAll, 1}]));
}

TEST(ConvLSTM, SaysWhyItRunsStepByStep) {
  const Sequential model{Input({kAnySize, 4, 2}), ConvLSTM1D(2, 2)};
  const Explanation::Row row = model.explain().rows.at(0);
  EXPECT_EQ(row.path, Path::unrolled);
  EXPECT_TRUE(mentions(row.reasons.at(0), {"convolution"}));
  EXPECT_EQ(model(zeros({3, 0, 4, 2})).shape(), Shape({3, 3, 2}));
}

TEST(ConvLSTM, RefusesWhatDoesNotFit) {
  const ConvLSTM1D layer(2, 2);
  const Tensor x = zeros({1, 3, 4, 2}), h = zeros({1, 4, 2});
  EXPECT_TRUE(
      throws<ShapeError>([&] { layer(h); }, {"ConvLSTM1D", "(batch, steps, length, channels)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { layer(Input({3, kAnySize, 2})); }, {"fixed size"}));
  EXPECT_TRUE(throws<ShapeError>([&] { layer(x, {.initial_state = {h, h}}); }, {"(1, 3, 2)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { layer(x, {.mask = zeros({1, 3, 4})}); }, {"the mask"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        layer(zeros({1, 3, 5, 2}));
      },
      {"built for steps of (4, 2)"}));
}

}  // namespace
}  // namespace cornu::test
