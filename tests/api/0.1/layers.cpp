// Uses Layer, Weight and their kin, and derives from each base in layers/.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/cornu.h>
#include <cornu/layers/activation_function.h>
#include <cornu/layers/activations/activation_layers.h>
#include <cornu/layers/attention/attention.h>
#include <cornu/layers/attention/einsum_dense.h>
#include <cornu/layers/attention/multi_head_attention.h>
#include <cornu/layers/call_options.h>
#include <cornu/layers/constraints/constraint.h>
#include <cornu/layers/constraints/limits.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/convolution/conv_lstm.h>
#include <cornu/layers/convolution/conv_options.h>
#include <cornu/layers/convolution/window_layer.h>
#include <cornu/layers/core/activation.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/flatten.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/dtype_policy.h>
#include <cornu/layers/image/augmentation.h>
#include <cornu/layers/image/geometry.h>
#include <cornu/layers/image/image_layer.h>
#include <cornu/layers/image/intensity.h>
#include <cornu/layers/initializers/constant_initializers.h>
#include <cornu/layers/initializers/initializer.h>
#include <cornu/layers/initializers/random_initializers.h>
#include <cornu/layers/initializers/stft.h>
#include <cornu/layers/initializers/variance_scaling.h>
#include <cornu/layers/input.h>
#include <cornu/layers/layer.h>
#include <cornu/layers/merging/dot.h>
#include <cornu/layers/merging/merge.h>
#include <cornu/layers/noise/noise.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/normalization/sample_normalization.h>
#include <cornu/layers/one_or_more.h>
#include <cornu/layers/pooling/pooling.h>
#include <cornu/layers/preprocessing/adapt_data.h>
#include <cornu/layers/preprocessing/categories.h>
#include <cornu/layers/preprocessing/lookup.h>
#include <cornu/layers/preprocessing/normalization.h>
#include <cornu/layers/preprocessing/text_vectorization.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/builtin.h>
#include <cornu/layers/recurrent/cell.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/rnn.h>
#include <cornu/layers/recurrent/simple_rnn.h>
#include <cornu/layers/recurrent/stacked_cells.h>
#include <cornu/layers/recurrent/time_distributed.h>
#include <cornu/layers/regularizers/penalties.h>
#include <cornu/layers/regularizers/regularizer.h>
#include <cornu/layers/reshaping/reshape.h>
#include <cornu/layers/reshaping/spatial.h>
#include <cornu/layers/weight.h>

using namespace cornu;

void use_layers_builtins();
void use_layers_options();
void use_layers_sequence_options();

namespace {

/// Compiles only if its argument converts to a T.
template <class T>
void keep(const T& /*value*/) {}

struct GainOptions {
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

struct Gain : LayerOf<Gain> {
  explicit Gain(const GainOptions& options = {}) : LayerOf(LayerOptions::from(options)) {
    check_options();
  }

  void describe(Fields& fields) override { fields.option("limit", limit); }
  void configured() override {}
  void check_inputs(const Tensors& /*inputs*/, const CallOptions& /*options*/) const override {}
  void build(const Shape& input) const override {
    add_weight(gain, "gain", {input.back()}, {.initializer = "ones"});
    add_weight(shift, "shift", {});
    add_layer(inner, "inner");
  }
  Tensor call(const Tensor& x) const override {
    if (training()) add_loss(square(gain));
    return inner(x * gain + shift) * limit;
  }
  bool supports_masking() const override { return true; }
  bool uses_mask() const override { return false; }
  bool works_step_by_step(int rank) const override { return rank > 2; }
  bool casts_inputs() const override { return true; }
  void moved() const override {}
  std::vector<Asset> save_assets() const override {
    return {Asset{.name = "note.txt", .content = *note}};
  }
  void load_assets(const std::vector<Asset>& assets) const override {
    if (!assets.empty()) *note = assets.front().content;
  }
  std::vector<Sublayer> sublayers() const override { return Layer::sublayers(); }
  std::string label() const override { return Layer::label(); }
  AnyLayer clone_layer() const override { return Layer::clone_layer(); }

  double limit = 2.0;
  Weight gain, shift;
  Dense inner{2};
  Shared<std::string> note;
};

struct SumAndGap : LayerOf<SumAndGap> {
  void build_all(const std::vector<Shape>& /*inputs*/) const override {}
  Tensors call_all(const Tensors& inputs, const CallOptions& /*options*/) const override {
    return {inputs[0] + inputs[1], inputs[0] - inputs[1]};
  }
  bool takes_keyword(std::string_view keyword) const override {
    return keyword == "use_causal_mask";
  }
};

struct DoubledDense : LayerOf<DoubledDense, Dense> {
  DoubledDense() : LayerOf(2, {.activation = "relu"}) {}

  void describe(Fields& fields) override { Dense::describe(fields); }
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override {
    Dense::check_inputs(inputs, options);
  }
  void build(const Shape& input) const override { Dense::build(input); }
  Tensor call(const Tensor& x) const override { return Dense::call(x) * 2; }
  bool works_step_by_step(int rank) const override { return rank > 2; }
};

struct LeakyCell : CellOf<LeakyCell> {
  LeakyCell() = default;
  explicit LeakyCell(const LayerOptions& options) : LayerOf(options) {}

  std::vector<std::int64_t> state_size() const override { return {2}; }
  std::int64_t output_size() const override { return Cell::output_size(); }
  Tensors get_initial_state(std::int64_t batch_size) const override {
    return Cell::get_initial_state(batch_size);
  }
  void build(const Shape& input) const override { add_weight(kernel, "kernel", {input.back(), 2}); }
  CellOutput step(const Tensor& x, const Tensors& states) const override {
    const Tensor h =
        tanh(matmul(sequence_dropout(x, 0.1), kernel) + sequence_dropout(states[0], 0.1, 7));
    return CellOutput{.output = h, .states = {h}};
  }

  Weight kernel;
};

struct NegatedCell : LayerOf<NegatedCell, GRUCell> {
  NegatedCell() : LayerOf(2) {}

  CellOutput step(const Tensor& x, const Tensors& states) const override {
    return GRUCell::step(-x, states);
  }
};

struct LeakyRNN : LayerOf<LeakyRNN, RNN> {
  LeakyRNN() : LayerOf(LeakyCell(), RNNOptions{.return_sequences = true}) {}

  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override {
    return RNN::call_all(inputs, options);
  }
};

struct Halves : InitializerOf<Halves> {
  Tensor operator()(const Shape& shape, DType dtype) const override {
    return ones(shape, dtype) / 2;
  }
};

struct Wide : Implements<Wide, initializers::VarianceScaling> {
  Wide() : Implements(3.0, "fan_out", "uniform", initializers::FanOptions{}) {}
};

struct Total : RegularizerOf<Total> {
  Tensor operator()(const Tensor& x) const override { return sum(x); }
};

struct Positive : ConstraintOf<Positive> {
  Tensor operator()(const Tensor& w) const override { return abs(w); }
};

void use_layer() {
  const Gain gain({.name = "gain"});
  const Layer& layer = gain;
  const Tensor x = ones({2, 3});
  keep<Tensor>(layer(x));
  keep<Tensor>(layer(x, {.training = true}));
  keep<Tensors>(layer.outputs(x));
  keep<Tensors>(layer.losses());
  keep<std::string>(layer.name());
  layer.set_trainable(layer.trainable());
  keep<DTypePolicy>(layer.dtype_policy());
  keep<DType>(layer.compute_dtype());
  keep<const Backend*>(layer.backend());
  keep<Device>(layer.device());
  layer.to(layer.device());
  keep<bool>(layer.built());
  keep<bool>(layer.is(gain));
  keep<std::vector<Weight>>(layer.weights());
  keep<std::vector<Weight>>(layer.trainable_weights());
  keep<std::vector<Weight>>(layer.non_trainable_weights());
  keep<std::int64_t>(layer.count_params());
  keep<Tensors>(layer.get_weights());
  layer.set_weights(layer.get_weights());
  keep<std::vector<Sublayer>>(layer.sublayers());
  keep<Sublayer>({.path = "inner", .layer = gain.inner});
  keep<Gain>(gain.clone());
  keep<Family>(Layer::kFamily);

  const AnyLayer any = gain;
  const Gain same = any;
  keep<bool>(same.is(*any));
}

void use_subclasses() {
  const Tensor x = ones({2, 3}), steps = ones({2, 4, 3});
  keep<Tensors>(SumAndGap().outputs({x, x}, {.use_causal_mask = true}));
  keep<Tensor>(DoubledDense()(x));
  keep<Tensor>(RNN(LeakyCell(LayerOptions{.name = "leaky"}))(steps));
  keep<Tensor>(RNN(NegatedCell())(steps));
  keep<Tensor>(LeakyRNN()(steps));
  keep<Tensor>(Dense(2, {.kernel_initializer = Wide(),
                         .bias_initializer = Halves(),
                         .kernel_regularizer = Total(),
                         .kernel_constraint = Positive()})(x));
}

void use_weight() {
  keep<Tensor>(Weight());
  const Weight w(ones({2}), "w"), frozen(ones({2}), "frozen", false);
  keep<std::string>(w.name());
  keep<std::string>(w.path());
  w.set_trainable(w.trainable());
  keep<AnyRegularizer>(w.regularizer());
  keep<AnyConstraint>(w.constraint());
  w.assign(frozen);
  w.assign(2.0);
  keep<Weight>(w += 1);
  keep<Weight>(w -= frozen);
  keep<Weight>(w *= 0.5);
  keep<Weight>(w /= 2);
  keep<bool>(w.is(frozen));
}

void use_input() {
  keep<Tensor>(Input({3}));
  keep<Tensor>(Input({kAnySize}, DType::int32));
  keep<Tensor>(Input({3}, {.batch_size = 2}));
  const InputLayer layer({3, 2}, {.name = "x"});
  keep<Shape>(layer.batch_shape());
  keep<DType>(layer.dtype());
  keep<Tensor>(layer.symbol());
}

void use_option_types() {
  const DTypePolicy policy;
  keep<DTypePolicy>(DType::float64);
  keep<DTypePolicy>("mixed_float16");
  keep<DTypePolicy>(std::string("float16"));
  keep<DTypePolicy>(std::string_view("bfloat16"));
  keep<DType>(policy.compute_dtype());
  keep<DType>(policy.variable_dtype());
  keep<std::string>(policy.name());
  keep<bool>(policy == DTypePolicy::from_config(policy.to_config()));
  keep<bool>(policy != DTypePolicy(DType::float64));
  set_dtype_policy(policy);

  const ActivationFunction linear;
  keep<ActivationFunction>("relu");
  keep<ActivationFunction>(std::string("tanh"));
  keep<ActivationFunction>(std::string_view("silu"));
  keep<ActivationFunction>([](const Tensor& x) { return x * 2; });
  keep<Tensor>(linear(ones({2})));
  keep<std::string>(linear.name());
  keep<ActivationFunction>(ActivationFunction::from_config(linear.to_config()));

  keep<OneOrMore<int>>({});
  keep<OneOrMore<int>>(1);
  keep<OneOrMore<int>>(std::vector<int>{0, 1});
  const OneOrMore<double> values = {0.25, 0.5};
  keep<std::vector<double>>(OneOrMore<double>::from_config(values.to_config()));

  const Interval interval(0.1, 0.2);
  keep<Interval>(0.5);
  keep<double>(interval.low + interval.high);
  keep<Interval>(Interval::from_config(interval.to_config()));

  const Margins margins = {{1, 0}, {2, 2}};
  keep<Margins>(1);
  keep<Config>(margins.to_config());

  const NGrams ngrams = {1, 3};
  keep<NGrams>(2);
  keep<std::optional<int>>(NGrams().widest);
  keep<std::vector<int>>(NGrams::from_config(ngrams.to_config()).widths);

  const RenormClipping clipping{.rmax = 3.0, .rmin = 0.3, .dmax = 5.0};
  keep<RenormClipping>(RenormClipping::from_config(clipping.to_config()));
}

void use_initializers() {
  using namespace initializers;
  const Initializer::Function function = [](const Shape& shape, DType dtype) {
    return ones(shape, dtype);
  };
  const std::vector<AnyInitializer> all = {"he_normal",
                                           function,
                                           Initializer::from_function(function),
                                           Zeros(),
                                           Ones(),
                                           Constant(),
                                           Constant(0.5),
                                           Constant(ones({3})),
                                           initializers::Identity(),
                                           initializers::Identity({.gain = 2.0}),
                                           RandomUniform(),
                                           RandomUniform({.seed = 1}),
                                           RandomNormal(),
                                           RandomNormal({.seed = 1}),
                                           TruncatedNormal(),
                                           TruncatedNormal({.seed = 1}),
                                           Orthogonal(),
                                           Orthogonal({.gain = 2.0}),
                                           VarianceScaling(),
                                           VarianceScaling({.scale = 2.0}),
                                           GlorotUniform(),
                                           GlorotUniform({.seed = 1}),
                                           GlorotNormal(),
                                           GlorotNormal({.seed = 1}),
                                           HeUniform(),
                                           HeUniform({.seed = 1}),
                                           HeNormal(),
                                           HeNormal({.seed = 1}),
                                           LecunUniform(),
                                           LecunUniform({.seed = 1}),
                                           LecunNormal(),
                                           LecunNormal({.seed = 1})};
  for (const AnyInitializer& initializer : all)
    keep<Tensor>((*initializer)({2, 3}, DType::float32));
  keep<Tensor>(STFT()({4, 1, 3}, DType::float32));
  keep<Tensor>(STFT({.side = "imag"})({4, 1, 3}, DType::float32));
  keep<Family>(Initializer::kFamily);
}

void use_regularizers() {
  using namespace regularizers;
  const Regularizer::Function function = [](const Tensor& x) { return sum(x); };
  const std::vector<AnyRegularizer> all = {"l2",
                                           function,
                                           Regularizer::from_function(function),
                                           L1(),
                                           L1(0.1),
                                           L2(),
                                           L2(0.1),
                                           L1L2(),
                                           L1L2(0.1, 0.2),
                                           OrthogonalRegularizer(),
                                           OrthogonalRegularizer({.mode = "columns"})};
  for (const AnyRegularizer& regularizer : all) keep<Tensor>((*regularizer)(ones({2, 3})));
  keep<Family>(Regularizer::kFamily);
}

void use_constraints() {
  using namespace constraints;
  const Constraint::Function function = [](const Tensor& w) { return abs(w); };
  const std::vector<AnyConstraint> all = {"non_neg",
                                          function,
                                          Constraint::from_function(function),
                                          NonNeg(),
                                          MaxNorm(),
                                          MaxNorm(3.0, {.axis = {0, 1}}),
                                          UnitNorm(),
                                          UnitNorm({.axis = 1}),
                                          MinMaxNorm(),
                                          MinMaxNorm({.max_value = 2.0})};
  for (const AnyConstraint& constraint : all) keep<Tensor>((*constraint)(ones({2, 3})));
  keep<Family>(Constraint::kFamily);
}

}  // namespace

void use_layers() {
  use_layer();
  use_subclasses();
  use_weight();
  use_input();
  use_option_types();
  use_initializers();
  use_regularizers();
  use_constraints();
  use_layers_builtins();
  use_layers_options();
  use_layers_sequence_options();
}
