#include <cmath>
#include <string>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/ops/convolution.h>
#include <cornu/framework/ops/pooling.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/convolution/conv_lstm.h>
#include <cornu/layers/input.h>
#include <cornu/layers/pooling/pooling.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

constexpr const char* kFirst = "channels_first";

/// The shapes are those that Keras gives.
struct Entry {
  AnyLayer layer;
  Shape input, output;
  std::vector<Shape> weights = {};
};

std::vector<Entry> entries() {
  const Shape line{2, 7, 4}, image{2, 7, 6, 4}, volume{2, 4, 5, 6, 2};
  return {
      {Conv1D(6, 3, {.padding = "causal", .dilation_rate = 2, .groups = 2}),
       line,
       {2, 7, 6},
       {{3, 2, 6}, {6}}},
      {Conv2D(3, {3, 2}, {.strides = 2, .padding = "same", .data_format = kFirst}),
       image,
       {2, 3, 3, 2},
       {{3, 2, 7, 3}, {3}}},
      {Conv3D(3, 2, {.use_bias = false}), volume, {2, 3, 4, 5, 3}, {{2, 2, 2, 2, 3}}},
      {Conv1DTranspose(3, 3, {.strides = 2, .output_padding = 1}),
       line,
       {2, 16, 3},
       {{3, 3, 4}, {3}}},
      {Conv2DTranspose(3, 3, {.strides = {2, 1}, .padding = "same"}),
       image,
       {2, 14, 6, 3},
       {{3, 3, 3, 4}, {3}}},
      {Conv3DTranspose(1, 2, {.data_format = kFirst}),
       volume,
       {2, 1, 6, 7, 3},
       {{2, 2, 2, 1, 4}, {1}}},
      {DepthwiseConv1D(3, {.depth_multiplier = 2}), line, {2, 5, 8}, {{3, 4, 2}, {8}}},
      {DepthwiseConv2D({3, 2}, {.strides = 2}), image, {2, 3, 3, 4}, {{3, 2, 4, 1}, {4}}},
      {SeparableConv1D(5, 2, {.depth_multiplier = 3}),
       line,
       {2, 6, 5},
       {{2, 4, 3}, {1, 12, 5}, {5}}},
      {SeparableConv2D(5, 3, {.padding = "same"}),
       image,
       {2, 7, 6, 5},
       {{3, 3, 4, 1}, {1, 1, 4, 5}, {5}}},
      {ConvLSTM1D(2, 3, {.strides = 2}), image, {2, 2, 2}, {{3, 4, 8}, {3, 2, 8}, {8}}},
      {ConvLSTM2D(2, 2, {.data_format = kFirst, .return_sequences = true}),
       volume,
       {2, 4, 2, 5, 1},
       {{2, 2, 5, 8}, {2, 2, 2, 8}, {8}}},
      {MaxPooling1D(), line, {2, 3, 4}},
      {MaxPool2D(3, {.strides = 2, .padding = "same"}), image, {2, 4, 3, 4}},
      {AveragePooling3D({2, 2, 1}, {.data_format = kFirst}), volume, {2, 4, 2, 3, 2}},
      {GlobalMaxPooling3D(), volume, {2, 2}},
      {GlobalAveragePooling2D({.data_format = kFirst, .keepdims = true}), image, {2, 7, 1, 1}},
      {AdaptiveAveragePooling2D({3, 2}), image, {2, 3, 2, 4}},
      {AdaptiveMaxPooling1D(9), line, {2, 9, 4}},
  };
}

TEST(WindowLayers, HaveTheShapesOfKerasAndSurviveTheirConfig) {
  for (const auto& [layer, input, output, weights] : entries()) {
    SCOPED_TRACE(layer->class_name());
    EXPECT_EQ((*layer)(Input(input.without(0))).shape(), output.with(0, kAnySize));
    std::vector<Shape> shapes;
    for (const Weight& weight : layer->weights()) {
      shapes.push_back(weight.shape());
      weight.assign(noise(weight.shape(), 2));
    }
    EXPECT_EQ(shapes, weights);

    const Tensor x = noise(input, 1);
    const AnyLayer twin = AnyLayer::from_config(layer.to_config());
    EXPECT_EQ((*twin)(x).shape(), output);
    twin->set_weights(layer->get_weights());
    EXPECT_TRUE(is_same((*twin)(x), (*layer)(x)));
  }
}

TEST(WindowLayers, ComputeInTheHalfTypeOfAMixedPolicy) {
  for (const Entry& entry : entries()) {
    Config saved = entry.layer.to_config(), options = saved.at("config");
    options.set("dtype", "mixed_bfloat16");
    saved.set("config", options);
    const AnyLayer layer = AnyLayer::from_config(saved);
    const Tensor x = noise(entry.input, 1);
    EXPECT_EQ((*layer)(x).dtype(), DType::bfloat16) << layer->class_name();
    for (const Tensor& gradient : grad([&] { return (*layer)(x); }, layer->weights())) {
      EXPECT_EQ(gradient.dtype(), DType::float32) << layer->class_name();
    }
  }
}

TEST(Conv, AddsItsBiasToEachChannelAndThenActivates) {
  const Tensor x = noise({2, 3, 4, 5}, 1, DType::float64);
  const Conv2D plain(2, 2,
                     {.data_format = kFirst,
                      .activation = "tanh",
                      .bias_initializer = "random_normal",
                      .dtype = "float64"});
  const Tensor y = plain(x), bias = reshape(plain.bias(), {2, 1, 1});
  EXPECT_TRUE(is_close(y, tanh(conv(x, plain.kernel(), {.data_format = kFirst}) + bias)));
  EXPECT_TRUE(has_right_gradients([&] { return plain(x); }, plain.bias()));

  const SeparableConv2D separable(2, 2, {.bias_initializer = "random_normal"});
  const Tensor images = noise({2, 3, 4, 5}, 1), z = separable(images);
  EXPECT_TRUE(is_close(
      z, separable_conv(images, separable.depthwise_kernel(), separable.pointwise_kernel()) +
             separable.bias()));
}

TEST(WindowLayers, LeaveOpenSizesOpenHoweverLargeTheWindow) {
  const Tensor sound = Input({kAnySize, 1}), image = Input({kAnySize, kAnySize, 1});
  EXPECT_EQ(Conv1D(2, 4000, {.strides = 160})(sound).shape(), Shape({kAnySize, kAnySize, 2}));
  EXPECT_EQ(MaxPooling2D(10)(image).shape(), Shape({kAnySize, kAnySize, kAnySize, 1}));
  const Sequential nested{MaxPooling1D(4), MaxPooling1D(4), MaxPooling1D(4)};
  EXPECT_EQ(nested(sound).shape(), Shape({kAnySize, kAnySize, 1}));
}

TEST(WindowOps, BecomeNodesOfAGraph) {
  const Tensor kernel = noise({2, 3, 3}, 2);
  const auto net = [&](const Tensor& x) {
    const Tensor h = conv_transpose(conv(x, kernel, {.strides = 2}), kernel, {2, "same", 1});
    const Tensor mixed = separable_conv(h, kernel, noise({1, 9, 3}, 3), {.padding = "same"});
    const Tensor pooled = average_pool(max_pool(depthwise_conv(mixed, kernel), 2), 2, {1});
    return adaptive_max_pool(adaptive_average_pool(pooled, 3), 2);
  };
  const Tensor input = Input({12, 3}), x = noise({2, 12, 3}, 1);
  EXPECT_TRUE(is_close(Model(input, net(input))(x), net(x)));
}

TEST(GlobalPooling, TheAverageLeavesMaskedStepsOut) {
  const Tensor x = Tensor({1.F, NAN, 5.F, 2.F, 2.F, 2.F}, {2, 3, 1});
  const Tensor mask({true, false, true, false, false, false}, {2, 3});
  const Tensor y = GlobalAveragePooling1D()(x, {.mask = mask});
  EXPECT_TRUE(is_close(y, Tensor({3.F, NAN}, {2, 1})));
  EXPECT_FALSE(y.mask().defined());
  EXPECT_EQ(GlobalAveragePooling1D({.keepdims = true})(x, {.mask = mask}).shape(),
            Shape({2, 1, 1}));
}

TEST(WindowLayers, RefuseBadOptions) {
  EXPECT_TRUE(throws<ValueError>([] { Conv2D(0, 3); }, {"Conv2D", "filters"}));
  EXPECT_TRUE(throws<ValueError>([] { Conv2D(2, {3, 3, 3}); }, {"kernel_size", "a list of 2"}));
  EXPECT_TRUE(throws<ValueError>([] { Conv2D(2, 3, {.padding = "causal"}); }, {"Conv1D"}));
  EXPECT_TRUE(throws<ValueError>([] { Conv1D(3, 3, {.strides = {}}); }, {"strides"}));
  EXPECT_TRUE(throws<ValueError>([] { Conv1D(3, 3, {.groups = 2}); }, {"groups", "3 filters"}));
  EXPECT_TRUE(throws<ValueError>([] { Conv1D(3, 3, {.strides = 2, .dilation_rate = 2}); },
                                 {"dilation_rate", "strides"}));
  EXPECT_TRUE(
      throws<ValueError>([] { Conv1DTranspose(3, 3, {.output_padding = 1}); }, {"output_padding"}));
  EXPECT_TRUE(throws<ValueError>([] { DepthwiseConv1D(3, {.depth_multiplier = 0}); },
                                 {"depth_multiplier"}));
  EXPECT_TRUE(
      throws<ValueError>([] { MaxPooling1D(2, {.strides = 0}); }, {"MaxPooling1D", "strides"}));
  EXPECT_TRUE(
      throws<ValueError>([] { GlobalMaxPool1D({.data_format = "last"}); }, {"data_format"}));
  EXPECT_TRUE(throws<ValueError>([] { AdaptiveMaxPooling1D(-1); }, {"output_size"}));
}

TEST(WindowLayers, RefuseInputsThatDoNotFit) {
  const Conv2D layer(4, 3, {.groups = 2});
  const auto refuses = [&](const Tensor& x, std::string_view words) {
    return throws<ShapeError>([&] { layer(x); }, {"Conv2D", words});
  };
  EXPECT_TRUE(refuses(zeros({1, 5, 5}), "(batch, height, width, channels)"));
  EXPECT_TRUE(refuses(zeros({1, 5, 5, 3}), "groups = 2"));
  EXPECT_TRUE(refuses(Input({5, 5, kAnySize}), "fixed number of channels"));
  EXPECT_TRUE(refuses(zeros({1, 5, 2, 2}), "spatial axis 1 of its input has 2"));
  EXPECT_TRUE(refuses(zeros({1, 5, 5, 4}), "built for 2 channels"));
}

}  // namespace
}  // namespace cornu::test
