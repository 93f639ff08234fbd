#include <cornu/layers/convolution/conv_lstm.h>

#include <utility>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/windows.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/convolution/internal/weight_fields.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/layers/internal/padded_rank.h>
#include <cornu/layers/recurrent/internal/image_cell.h>
#include <cornu/layers/recurrent/internal/unit_forget_bias.h>

namespace cornu {

using namespace internal;

namespace {

/// Input, forget, candidate and output.
constexpr std::int64_t kGates = 4;

/// Inside it, the channels come last.
class ConvLSTMCell : public LayerOf<ConvLSTMCell, ImageCell> {
 public:
  ConvLSTMCell(detail::ConvLSTMSettings settings, const LayerOptions& options)
      : LayerOf(options), settings_(std::move(settings)), generator_(settings_.seed) {}

  std::vector<std::int64_t> state_size() const override {
    return {settings_.filters, settings_.filters};
  }

  Tensors get_initial_state(std::int64_t batch_size) const override {
    if (!built()) fail<StateError>("{} has no states until it is built. Call it first.", label());
    const Shape shape = state_shape(built_step().with(0, batch_size));
    return {zeros(shape, compute_dtype()), zeros(shape, compute_dtype())};
  }

  CellOutput step(const Tensor& x, const Tensors& states) const override {
    return run({}, expand_dims(x, 1), {}, states, false);
  }

  Shape check_sequence(const std::string& owner, const Shape& input) const override {
    format().check(owner, input, 2);
    const Shape frame = input.sub(2, input.rank());
    if (frame.count() < 1) {
      fail<ShapeError>(
          "{} needs steps of a fixed size, but got {}.\n"
          "Only the batch and the steps may be left open in the model's Input.",
          owner, input);
    }
    if (built() && frame != built_step().without(0)) {
      fail<ShapeError>(
          "{} was built for steps of {}, but got an input of shape {}.\n"
          "Give it that size, or make another layer for this input.",
          owner, built_step().without(0), input);
    }
    return state_shape(input.without(1));
  }

  CellOutput run(const RNNOptions& options, const Tensor& x, const Tensor& mask, Tensors states,
                 bool flip_output) const override {
    const std::int64_t steps = x.shape()[1];
    const Shape shape = state_shape(x.shape().without(1));
    const Shape returned = options.return_sequences ? shape.inserted(1, steps) : shape;
    if (is_placeholder(x)) {
      const Tensor state = placeholder(shape, x.dtype());
      return {placeholder(returned, x.dtype()), {state, placeholder(shape, x.dtype())}};
    }
    if (states.empty()) states = get_initial_state(shape.front());
    if (x.size() == 0) return {zeros(returned, x.dtype()), states};

    const Tensor keep = mask.defined() ? spread(mask, shape.inserted(1, steps)) : Tensor();
    const Tensors keeps = mask.defined() ? unstack(keep, 1) : Tensors();
    // Padding is zeroed first, as a zero gradient times NaN is still NaN.
    const Tensors inputs = project(mask.defined() && mask.rank() == 2 ? where(keep, x, 0) : x);
    const Tensor kernel = cast(recurrent_kernel_, x.dtype());
    Tensor h = to_last(states[0]), c = to_last(states[1]), output;
    const Tensor factors = dropout_factors(h, settings_.recurrent_dropout);

    Tensors outputs;
    if (options.return_sequences) outputs.resize(steps);
    for (std::int64_t i = 0; i < steps; ++i) {
      const std::int64_t t = options.go_backwards ? steps - 1 - i : i;
      const Tensor sums = inputs[t] + conv(for_each_gate(h, factors), kernel, {.padding = "same"});
      const auto [next_h, next_c] = gated(split(sums, kGates, -1), c);
      if (mask.defined()) {
        const bool repeats = output.defined() && !options.zero_output_for_mask;
        output = where(keeps[t], next_h, repeats ? Operand(output) : Operand(0));
      } else {
        output = next_h;
      }
      h = mask.defined() ? where(keeps[t], next_h, h) : next_h;
      c = mask.defined() ? where(keeps[t], next_c, c) : next_c;
      if (options.return_sequences) outputs[flip_output ? steps - 1 - t : t] = from_last(output);
    }
    return {options.return_sequences ? stack(outputs, 1) : from_last(output),
            {from_last(h), from_last(c)}};
  }

 protected:
  void build(const Shape& input) const override {
    const auto kernel_shape = [&](std::int64_t channels) {
      return Shape(settings_.window.size)
          .inserted(-1, channels)
          .inserted(-1, kGates * settings_.filters);
    };
    add_weight(kernel_, "kernel", kernel_shape(format().channels(input)), settings_.kernel);
    add_weight(recurrent_kernel_, "recurrent_kernel", kernel_shape(settings_.filters),
               settings_.recurrent);
    if (!settings_.use_bias) return;
    WeightOptions bias = settings_.bias;
    if (settings_.unit_forget_bias) bias.initializer = UnitForgetBias(bias.initializer);
    add_weight(bias_, "bias", {kGates * settings_.filters}, bias);
  }

 private:
  const detail::ImageFormat& format() const { return settings_.window.format; }
  const Shape& built_step() const { return LayerAccess::built_shapes(*this).front(); }
  Tensor to_last(const Tensor& x) const { return channels_last("conv", x, format().data_format); }
  Tensor from_last(const Tensor& x) const { return in_format(x, format().data_format); }

  ConvOpOptions input_options() const {
    const detail::WindowSettings& window = settings_.window;
    return {window.strides, window.padding, "channels_last", window.dilation_rate};
  }

  /// For one step of the input.
  Shape state_shape(const Shape& input) const {
    const int axis = format().channels_first() ? 1 : -1;
    const Windows windows = windows_on("conv", input.without(axis).inserted(-1, 1),
                                       settings_.window.size, input_options());
    return windows.output.without(-1).inserted(axis, settings_.filters);
  }

  /// `mask`, with the rank of the sequence of outputs. Masking gives one value for each cell.
  Tensor spread(const Tensor& mask, const Shape& outputs) const {
    if (mask.rank() != 2 && (format().channels_first() || mask.shape() != outputs.without(-1))) {
      fail<ShapeError>(
          "the mask must be (batch, steps), or have one value for each cell of the outputs, which "
          "are {}, but is {}.",
          outputs, mask.shape());
    }
    return padded_rank(mask, outputs.rank());
  }

  /// The dropout masks of the four gates for an array like `x`, side by side. Often undefined.
  Tensor dropout_factors(const Tensor& x, double rate) const {
    if (!training() || rate == 0.0) return {};
    const Shape shape = x.shape().with(-1, kGates * x.shape().back());
    return random::dropout(ones(shape, x.dtype()), rate, {.seed = generator_});
  }

  /// With dropout each gate reads a copy of its own, which makes the convolution a grouped one.
  static Tensor for_each_gate(const Tensor& x, const Tensor& factors) {
    return factors.defined() ? concatenate({x, x, x, x}, -1) * factors : x;
  }

  /// The input's share in the gates at each step, from one convolution of them all.
  Tensors project(const Tensor& sequence) const {
    const std::int64_t batch = sequence.shape()[0], steps = sequence.shape()[1];
    // With the steps first, each step's result lies in one piece.
    Tensor x = swapaxes(format().channels_first() ? moveaxis(sequence, 2, -1) : sequence, 0, 1);
    x = for_each_gate(x, dropout_factors(x[0], settings_.dropout));
    const Tensor sums = biased_conv(reshape(x, x.shape().without(0).with(0, steps * batch)),
                                    cast(kernel_, x.dtype()), bias_, input_options());
    return split(sums, steps, 0);
  }

  /// The next h and c.
  std::pair<Tensor, Tensor> gated(const Tensors& sums, const Tensor& c) const {
    // An activation such as softmax must see the axes in the user's order.
    const auto in_order = [&](const ActivationFunction& function, const Tensor& x) {
      return to_last(function(from_last(x)));
    };
    const auto gate = [&](int i) { return in_order(settings_.recurrent_activation, sums[i]); };
    const Tensor next = gate(1) * c + gate(0) * in_order(settings_.activation, sums[2]);
    return {gate(3) * in_order(settings_.activation, next), next};
  }

  detail::ConvLSTMSettings settings_;
  SeedGenerator generator_;
  Weight kernel_, recurrent_kernel_, bias_;
};

}  // namespace

namespace detail {

ConvLSTMBase::ConvLSTMBase(int rank, std::int64_t filters, const IntegerList& size,
                           const ConvLSTMOptions& options)
    : RNN(RNNOptions{.return_sequences = options.return_sequences,
                     .return_state = options.return_state,
                     .go_backwards = options.go_backwards,
                     .stateful = options.stateful,
                     .unroll = options.unroll,
                     .zero_output_for_mask = options.zero_output_for_mask,
                     .activity_regularizer = options.activity_regularizer,
                     .name = options.name,
                     .trainable = options.trainable,
                     .dtype = options.dtype}),
      settings_{
          filters,
          {{rank, options.data_format},
           size,
           options.strides,
           options.padding,
           options.dilation_rate},
          options.activation,
          options.recurrent_activation,
          options.use_bias,
          options.unit_forget_bias,
          weight_rules(options.kernel_initializer, options.kernel_regularizer,
                       options.kernel_constraint),
          weight_rules(options.recurrent_initializer, options.recurrent_regularizer,
                       options.recurrent_constraint),
          weight_rules(options.bias_initializer, options.bias_regularizer, options.bias_constraint),
          options.dropout,
          options.recurrent_dropout,
          options.seed} {}

void ConvLSTMBase::describe(Fields& fields) {
  describe_loop(fields);
  fields.required("filters", settings_.filters);
  check_count(fields, "filters", settings_.filters);
  settings_.window.describe(fields, "kernel_size", false);
  settings_.window.describe_dilation(fields, false);
  fields.option("activation", settings_.activation);
  fields.option("recurrent_activation", settings_.recurrent_activation);
  fields.option("use_bias", settings_.use_bias);
  fields.option("unit_forget_bias", settings_.unit_forget_bias);
  describe_weight_rules(fields, "kernel", settings_.kernel);
  describe_weight_rules(fields, "recurrent", settings_.recurrent);
  describe_weight_rules(fields, "bias", settings_.bias);
  describe_rate(fields, "dropout", settings_.dropout);
  describe_rate(fields, "recurrent_dropout", settings_.recurrent_dropout);
  fields.option("seed", settings_.seed);
}

void ConvLSTMBase::configured() {
  set_cell(ConvLSTMCell(
      settings_, {.name = "conv_lstm_cell", .trainable = trainable(), .dtype = dtype_policy()}));
}

}  // namespace detail

}  // namespace cornu
