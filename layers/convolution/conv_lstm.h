#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/layers/activation_function.h>
#include <cornu/layers/convolution/window_layer.h>
#include <cornu/layers/recurrent/rnn.h>

namespace cornu {

/// The options of ConvLSTM1D, ConvLSTM2D and ConvLSTM3D. The first four are for the convolution of
/// the input. That of the state keeps its size.
struct ConvLSTMOptions {
  IntegerList strides = 1;
  std::string padding = "valid";
  std::string data_format = "channels_last";
  IntegerList dilation_rate = 1;
  ActivationFunction activation = "tanh";
  ActivationFunction recurrent_activation = "sigmoid";
  bool use_bias = true;
  AnyInitializer kernel_initializer = "glorot_uniform";
  AnyInitializer recurrent_initializer = "orthogonal";
  AnyInitializer bias_initializer = "zeros";
  bool unit_forget_bias = true;
  AnyRegularizer kernel_regularizer = {};
  AnyRegularizer recurrent_regularizer = {};
  AnyRegularizer bias_regularizer = {};
  AnyRegularizer activity_regularizer = {};
  AnyConstraint kernel_constraint = {};
  AnyConstraint recurrent_constraint = {};
  AnyConstraint bias_constraint = {};
  /// Each gate has masks of its own, the same at every step.
  double dropout = 0.0;
  double recurrent_dropout = 0.0;
  std::optional<std::int64_t> seed = {};
  bool return_sequences = false;
  bool return_state = false;
  bool go_backwards = false;
  bool stateful = false;
  /// It makes no difference, as the steps always run one by one.
  bool unroll = false;
  bool zero_output_for_mask = false;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

namespace detail {

/// The options of the cell.
struct ConvLSTMSettings {
  std::int64_t filters = 0;
  WindowSettings window;
  ActivationFunction activation, recurrent_activation;
  bool use_bias = true, unit_forget_bias = true;
  WeightOptions kernel, recurrent, bias;
  double dropout = 0.0, recurrent_dropout = 0.0;
  std::optional<std::int64_t> seed;
};

class ConvLSTMBase : public RNN {
 public:
  std::int64_t filters() const { return settings_.filters; }

 protected:
  ConvLSTMBase(int rank, std::int64_t filters, const IntegerList& size,
               const ConvLSTMOptions& options);
  void describe(Fields& fields) override;
  void configured() override;

 private:
  ConvLSTMSettings settings_;
};

}  // namespace detail

/// An LSTM with convolutions for products, over inputs of (batch, steps, spatial..., channels). Its
/// states, h and c, have the shape of one step's output. It is an RNN, and has `filters()` too.
template <int kRank>
class ConvLSTM : public LayerOf<ConvLSTM<kRank>, detail::ConvLSTMBase> {
  static_assert(kRank >= 1 && kRank <= 3);

 public:
  ConvLSTM(Integer filters, const IntegerList& kernel_size, const ConvLSTMOptions& options = {})
      : ConvLSTM::LayerOf(kRank, filters, kernel_size, options) {
    this->check_options();
  }
  explicit ConvLSTM(Blank /*unused*/) : ConvLSTM::LayerOf(kRank, 0, {}, {}) {}
};

using ConvLSTM1D = ConvLSTM<1>;
using ConvLSTM2D = ConvLSTM<2>;
using ConvLSTM3D = ConvLSTM<3>;

}  // namespace cornu
