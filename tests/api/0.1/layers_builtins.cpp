// Makes and calls every built-in layer.

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <cornu/cornu.h>

using namespace cornu;

namespace {

/// Compiles only if its argument converts to a T.
template <class T>
void keep(const T& /*value*/) {}

/// Calls each of `layers`.
template <class... Layers>
void run(const Tensors& inputs, const Layers&... layers) {
  (keep<Tensor>(layers(inputs)), ...);
}

/// Makes each as loading does.
template <class... Layers>
void make_blank() {
  (keep<Layer>(Layers(Blank{})), ...);
}

Tensor rows() { return ones({2, 4}); }
Tensor steps() { return ones({2, 4, 2}); }
Tensor images() { return ones({2, 4, 4, 2}); }
Tensor volumes() { return ones({2, 4, 4, 4, 2}); }

void use_core() {
  const Dense dense(3, {.activation = "relu"});
  const Activation activation("tanh", {.name = "squash"});
  const Dropout dropout(0.5, {.seed = 1});
  const Masking masking({.mask_value = -1.0});
  run(steps(), dense, Dense(3), activation, Activation("relu"), SiLU(), SiLU({.name = "a"}),
      dropout, Dropout(0.1), masking, Masking(), Flatten(),
      Flatten({.data_format = "channels_first"}));
  keep<std::int64_t>(dense.units());
  keep<ActivationFunction>(dense.activation());
  keep<Weight>(dense.kernel());
  keep<Weight>(dense.bias());
  keep<ActivationFunction>(activation.activation());
  keep<double>(dropout.rate());
  keep<double>(masking.mask_value());

  const Embedding embedding(5, 3, {.mask_zero = true});
  run(ones({2, 4}, DType::int32), embedding, Embedding(5, 3));
  keep<std::int64_t>(embedding.input_dim());
  keep<std::int64_t>(embedding.output_dim());
  keep<Weight>(embedding.embeddings());
  make_blank<Dense, Activation, Dropout, Embedding, InputLayer>();
}

void use_lambda() {
  const LambdaFunction halve = [](const Tensor& x) { return x / 2; };
  keep<bool>(LambdaFunction().has_value());
  keep<Tensors>(halve(rows()));
  register_lambda("halved", halve);
  run(rows(), Lambda(halve), Lambda("halved"), Lambda("halved", {.name = "a"}));
  run({rows(), rows()}, Lambda([](const Tensors& xs) { return xs[0] - xs[1]; }, {.name = "gap"}));
  make_blank<Lambda>();
}

void use_activations() {
  const PReLU prelu({.shared_axes = 1});
  run(steps(), ReLU(), ReLU({.max_value = 6.0}), ThresholdedReLU(),
      ThresholdedReLU(0.5, {.name = "a"}), LeakyReLU(), LeakyReLU(0.1, {.name = "a"}), ELU(),
      ELU(0.5, {.name = "a"}), PReLU(), prelu, Softmax(), Softmax({.axis = {1, 2}}),
      ActivityRegularization(), ActivityRegularization({.l2 = 0.1}));
  keep<Weight>(prelu.alpha());
}

void use_noise() {
  run(steps(), GaussianNoise(0.1), GaussianNoise(0.1, {.seed = 1}), GaussianDropout(0.1),
      GaussianDropout(0.1, {.seed = 1}), AlphaDropout(0.1), AlphaDropout(0.1, {.seed = 1}),
      SpatialDropout1D(0.1), SpatialDropout1D(0.1, {.seed = 1}));
  run(images(), SpatialDropout2D(0.1), SpatialDropout2D(0.1, {.seed = 1}));
  run(volumes(), SpatialDropout3D(0.1), SpatialDropout3D(0.1, {.seed = 1}));
  make_blank<GaussianNoise, GaussianDropout, AlphaDropout, SpatialDropout1D, SpatialDropout2D,
             SpatialDropout3D>();
}

void use_merging() {
  run({steps(), steps()}, Add(), Add({.keras2_rules = true}), Subtract(), Subtract({.name = "a"}),
      Multiply(), Multiply({.name = "a"}), Average(), Average({.name = "a"}), Maximum(),
      Maximum({.name = "a"}), Minimum(), Minimum({.name = "a"}), Concatenate(),
      Concatenate({.axis = 1}), Dot(1), Dot(1, {.normalize = true}), Dot({2, 2}),
      Dot({1, 1}, {.normalize = true}));
  make_blank<Dot>();
}

void use_reshaping() {
  const Shape target = {2, 4}, order = {2, 1};
  run(steps(), Reshape({8}), Reshape({-1, 4}, {.name = "a"}), Reshape(target), Permute({2, 1}),
      Permute(order, {.name = "a"}), Identity(), Identity({.name = "a"}), Cropping1D(),
      Cropping1D({1, 2}), Cropping<1>(1), ZeroPadding1D(), ZeroPadding1D({1, 2}), ZeroPadding<1>(2),
      UpSampling1D(), UpSampling<1>(3));
  run(images(), Cropping2D(1, {.name = "a"}), Cropping2D({{1, 0}, {0, 2}}, {.name = "a"}),
      ZeroPadding2D(1, {.name = "a"}), ZeroPadding2D({1, 2}, {.name = "a"}),
      UpSampling2D(2, {.name = "a"}), UpSampling2D({1, 2}, {.interpolation = "bilinear"}));
  run(volumes(), Cropping3D(), ZeroPadding3D(), UpSampling3D());
  run(rows(), RepeatVector(3), RepeatVector(3, {.name = "a"}));
  make_blank<Reshape, Permute, RepeatVector>();
}

void use_normalization() {
  const BatchNormalization batch({.momentum = 0.9});
  const LayerNormalization layer({.axis = {1, 2}});
  const GroupNormalization group({.groups = 2});
  const RMSNormalization rms({.epsilon = 1e-5});
  run(steps(), batch, layer, group, rms, BatchNormalization(), LayerNormalization(),
      RMSNormalization(), UnitNormalization(), UnitNormalization({.axis = 1}));
  run(ones({2, 32}), GroupNormalization());
  keep<std::vector<Weight>>({batch.gamma(), batch.beta(), batch.moving_mean(),
                             batch.moving_variance(), layer.gamma(), layer.beta(), group.gamma(),
                             group.beta(), rms.scale()});
}

template <class Convolution>
void read_convolution(const Convolution& layer) {
  keep<Shape>(layer.kernel_size());
  keep<Shape>(layer.strides());
  keep<Shape>(layer.dilation_rate());
  keep<std::string>(layer.padding());
  keep<std::string>(layer.data_format());
  keep<ActivationFunction>(layer.activation());
  keep<Weight>(layer.kernel());
  keep<Weight>(layer.bias());
}

void use_convolution() {
  const Conv<1> plain(2, 3, {.padding = "causal"});
  const ConvTranspose<1> transposed(2, 3, {.strides = 2});
  const DepthwiseConv<1> depthwise(3, {.depth_multiplier = 2});
  const SeparableConv<1> separable(2, 3, {.padding = "same"});
  run(steps(), plain, transposed, depthwise, separable, Conv1D(2, 3), Conv1DTranspose(2, 3),
      DepthwiseConv1D(3), SeparableConv1D(2, 3));
  run(images(), Conv2D(2, {3, 1}), Conv2DTranspose(2, {3, 1}), DepthwiseConv2D({3, 1}),
      SeparableConv2D(2, {3, 1}));
  run(volumes(), Conv3D(2, 3), Conv3DTranspose(2, 3));
  read_convolution(plain);
  read_convolution(transposed);
  read_convolution(depthwise);
  read_convolution(separable);
  keep<std::int64_t>(plain.filters() + transposed.filters() + separable.filters());
  keep<Weight>(separable.depthwise_kernel());
  keep<Weight>(separable.pointwise_kernel());
  make_blank<Convolution1D, Convolution2D, Convolution3D, Convolution1DTranspose,
             Convolution2DTranspose, Convolution3DTranspose, DepthwiseConv1D,
             SeparableConvolution1D, SeparableConvolution2D>();
}

// The templates behind the pooling layers have names too.
template <auto kKind, int kRank>
void read_pooling(const Pooling<kKind, kRank>& layer) {
  keep<Shape>(layer.pool_size());
  keep<Shape>(layer.strides());
  keep<std::string>(layer.padding());
  keep<std::string>(layer.data_format());
  keep<Layer>(GlobalPooling<kKind, kRank>());
  keep<Layer>(AdaptivePooling<kKind, kRank>(1));
}

void use_pooling() {
  run(steps(), MaxPooling1D(), AveragePooling1D(2), GlobalMaxPooling1D(),
      GlobalAveragePooling1D({.keepdims = true}), AdaptiveMaxPooling1D(2),
      AdaptiveAveragePooling1D(2, {.name = "a"}));
  run(images(), MaxPooling2D({2, 1}), AveragePooling2D(2, {.strides = 1}), GlobalMaxPooling2D(),
      GlobalAveragePooling2D(), AdaptiveMaxPooling2D({2, 1}), AdaptiveAveragePooling2D(2));
  run(volumes(), MaxPooling3D(), AveragePooling3D(2), GlobalMaxPooling3D(),
      GlobalAveragePooling3D(), AdaptiveMaxPooling3D(2), AdaptiveAveragePooling3D(2));
  read_pooling(MaxPooling2D());
  make_blank<MaxPool1D, MaxPool2D, MaxPool3D, AvgPool1D, AvgPool2D, AvgPool3D,
             AdaptiveMaxPooling1D>();
  static_assert(std::is_same_v<GlobalMaxPool1D, GlobalMaxPooling1D>);
  static_assert(std::is_same_v<GlobalMaxPool2D, GlobalMaxPooling2D>);
  static_assert(std::is_same_v<GlobalMaxPool3D, GlobalMaxPooling3D>);
  static_assert(std::is_same_v<GlobalAvgPool1D, GlobalAveragePooling1D>);
  static_assert(std::is_same_v<GlobalAvgPool2D, GlobalAveragePooling2D>);
  static_assert(std::is_same_v<GlobalAvgPool3D, GlobalAveragePooling3D>);
}

void use_attention() {
  const MultiHeadAttention heads(2, 3, {.value_dim = 2});
  const GroupQueryAttention groups(3, 2, 1, {.use_gate = true});
  run({steps(), steps()}, heads, groups, MultiHeadAttention(2, 3), GroupQueryAttention(3, 2, 2),
      Attention(), Attention({.use_scale = true}), AdditiveAttention(),
      AdditiveAttention({.dropout = 0.1}));
  keep<Tensors>(heads.outputs({steps(), steps(), steps()}, {.return_attention_scores = true}));
  keep<std::vector<EinsumDense>>({heads.query_dense(), heads.key_dense(), heads.value_dense(),
                                  heads.output_dense(), groups.query_dense(), groups.key_dense(),
                                  groups.value_dense(), groups.output_dense()});

  const EinsumDense einsum("abc,cd->abd", {kAnySize, 3}, {.bias_axes = "d"});
  run(steps(), einsum);
  run(rows(), EinsumDense("ab,bc->ac", 3));
  keep<Weight>(einsum.kernel());
  keep<Weight>(einsum.bias());
  make_blank<MultiHeadAttention, GroupQueryAttention, EinsumDense>();
}

template <class BuiltinCell>
void read_cell(const BuiltinCell& cell) {
  keep<Tensors>(cell.outputs(rows()));
  keep<std::int64_t>(cell.units());
  keep<std::int64_t>(cell.output_size());
  keep<std::vector<std::int64_t>>(cell.state_size());
  keep<std::vector<Weight>>({cell.kernel(), cell.recurrent_kernel(), cell.bias()});
  keep<CellOutput>(cell.step(rows(), cell.get_initial_state(2)));
}

void use_cells() {
  read_cell(SimpleRNNCell(3, {.use_bias = true}));
  read_cell(LSTMCell(3, {.unit_forget_bias = false}));
  read_cell(GRUCell(3, {.reset_after = false}));
  const StackedRNNCells stack({LSTMCell(3), GRUCell(2)}, {.name = "stack"});
  keep<std::vector<AnyLayer>>(stack.cells());
  run(steps(), RNN(stack), RNN(SimpleRNNCell(3), {.unroll = true}), RNN({LSTMCell(3), LSTMCell(2)}),
      RNN({GRUCell(3), GRUCell(2)}, {.return_sequences = true}));
  make_blank<SimpleRNNCell, LSTMCell, GRUCell, StackedRNNCells, RNN>();
}

void use_recurrent() {
  const LSTM lstm(3, {.stateful = true});
  const GRU gru(3, {.return_sequences = true});
  const SimpleRNN simple(3, {.go_backwards = true});
  run(steps(), lstm, gru, simple, LSTM(3), GRU(3), SimpleRNN(3));
  keep<Tensor>(gru(steps(), {.initial_state = zeros({2, 3})}));
  keep<std::int64_t>(lstm.units() + gru.units() + simple.units());
  const RNN& rnn = lstm;
  keep<Cell>(rnn.cell());
  keep<std::vector<bool>>(
      {rnn.return_sequences(), rnn.return_state(), rnn.go_backwards(), rnn.stateful()});
  keep<Tensors>(rnn.states());
  rnn.reset_states();

  const Bidirectional both(GRU(3, {.stateful = true}), {.merge_mode = "sum"});
  run(steps(), both, Bidirectional(LSTM(3)));
  keep<Tensors>(Bidirectional(GRU(3), {.merge_mode = std::nullopt}).outputs(steps()));
  keep<RNN>(both.forward_layer());
  keep<RNN>(both.backward_layer());
  keep<Tensors>(both.states());
  both.reset_states();

  const TimeDistributed each(Dense(3), {.name = "each"});
  run(steps(), each, TimeDistributed(Dense(3)));
  keep<AnyLayer>(each.layer());

  const ConvLSTM<1> over_lines(2, 3, {.padding = "same"});
  run(images(), over_lines, ConvLSTM1D(2, 3));
  run(volumes(), ConvLSTM2D(2, {3, 1}));
  run(ones({1, 2, 2, 2, 2, 1}), ConvLSTM3D(1, 1));
  keep<std::int64_t>(over_lines.filters());
  keep<RNN>(over_lines);
  make_blank<SimpleRNN, LSTM, GRU, Bidirectional, TimeDistributed, ConvLSTM1D>();
}

void use_images() {
  run(images(), Rescaling(1.0 / 255), Rescaling(ones({2}), {.offset = -1.0}), Resizing(2, 2),
      Resizing(2, 2, {.interpolation = "nearest"}), CenterCrop(2, 2),
      CenterCrop(2, 2, {.name = "a"}), AutoContrast(), AutoContrast({.value_range = {0, 1}}),
      ContrastLimitedAdaptiveHistogramEqualization(),
      ContrastLimitedAdaptiveHistogramEqualization({.tile_grid_size = {2, 2}}));
  run(images(), RandomFlip(), RandomFlip("horizontal", {.seed = 1}), RandomCrop(2, 2),
      RandomCrop(2, 2, {.seed = 1}), RandomBrightness(0.1),
      RandomBrightness({-0.1, 0.2}, {.seed = 1}), RandomContrast(0.1),
      RandomContrast({0.1, 0.2}, {.seed = 1}), RandomTranslation(0.1, 0.1),
      RandomTranslation({0.0, 0.1}, 0.1, {.seed = 1}), RandomRotation(0.1),
      RandomRotation({0.0, 0.1}, {.seed = 1}), RandomZoom(0.1), RandomZoom(0.1, 0.2),
      RandomZoom({0.0, 0.1}, Interval(0.0, 0.2), {.seed = 1}));
  make_blank<Rescaling, Resizing, CenterCrop, RandomCrop, RandomBrightness, RandomContrast,
             RandomTranslation, RandomRotation, RandomZoom>();
}

void use_numeric_preprocessing() {
  const Tensor values = arange(0, 8, 1, DType::float32), table = reshape(values, {4, 2});
  const AdaptData::Visitor visit = [](const Tensor& batch) { keep<Tensor>(batch); };
  AdaptData(table).for_each(visit);

  const Normalization normalization({.axis = 1});
  normalization.adapt(table);
  normalization.adapt(Dataset::from_tensor_slices(table).batch(2));
  keep<Tensor>(normalization.mean());
  keep<Tensor>(normalization.variance());

  const Discretization bins({.num_bins = 2});
  bins.adapt(values);
  keep<std::vector<double>>(bins.bin_boundaries());
  run(table, normalization, Normalization(), bins);
  run(ones({2, 4}, DType::int32), CategoryEncoding(3),
      CategoryEncoding(3, {.output_mode = "count"}));
  make_blank<Discretization, CategoryEncoding>();
}

/// `layer` has the output mode "int", and `weighted` has "tf_idf".
template <class Lookup, class Token>
void read_lookup(const Lookup& layer, const Lookup& weighted, const Tensor& data,
                 const std::vector<Token>& tokens) {
  layer.adapt(data);
  keep<std::int64_t>(layer.vocabulary_size());
  keep<std::vector<Token>>(layer.get_vocabulary());
  keep<std::vector<Token>>(layer.get_vocabulary(false));
  layer.set_vocabulary(tokens);
  weighted.set_vocabulary(tokens, {0.5, 0.25});
  run(data, layer);
}

void use_lookups() {
  const std::vector<std::string> words = {"a", "b"};
  const std::vector<std::int64_t> numbers = {1, 2};
  read_lookup(StringLookup(), StringLookup({.output_mode = "tf_idf"}), string_tensor(words), words);
  read_lookup(TextVectorization(), TextVectorization({.output_mode = "tf_idf"}),
              string_tensor(words), words);
  read_lookup(IntegerLookup(), IntegerLookup({.output_mode = "tf_idf"}), Tensor(numbers), numbers);
}

}  // namespace

void use_layers_builtins() {
  use_core();
  use_lambda();
  use_activations();
  use_noise();
  use_merging();
  use_reshaping();
  use_normalization();
  use_convolution();
  use_pooling();
  use_attention();
  use_cells();
  use_recurrent();
  use_images();
  use_numeric_preprocessing();
  use_lookups();
}
