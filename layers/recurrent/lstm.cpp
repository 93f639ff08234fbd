#include <cornu/layers/recurrent/lstm.h>

#include <cornu/framework/ops/arithmetic.h>
#include <cornu/layers/recurrent/internal/settings_from.h>

namespace cornu {

namespace {

constexpr auto kKind = internal::CellKind::lstm;

}  // namespace

CellOutput LSTMCell::step(const Tensor& x, const Tensors& states) const {
  const ActivationFunction& activation = settings().activation;
  const ActivationFunction& gate = settings().recurrent_activation;
  const DropoutMasks masks = dropout_masks(x.shape().front());
  const Tensors p = project(x, masks.input, kernel(), bias());
  const Tensors q = project(states[0], masks.recurrent, recurrent_kernel());
  const Tensor c = gate(p[1] + q[1]) * states[1] + gate(p[0] + q[0]) * activation(p[2] + q[2]);
  const Tensor h = gate(p[3] + q[3]) * activation(c);
  return {h, {h, c}};
}

LSTMCell::LSTMCell(Integer units, const LSTMCellOptions& options)
    : LSTMCell(internal::cell_settings_from(kKind, units, options), LayerOptions::from(options)) {}

LSTMCell::LSTMCell(Blank /*blank*/) : LayerOf({kKind}, {}) {}

LSTMCell::LSTMCell(const detail::CellSettings& settings, const LayerOptions& options)
    : LayerOf(settings, options) {
  check_options();
}

LSTM::LSTM(Integer units, const LSTMOptions& options)
    : LSTM(internal::cell_settings_from(kKind, units, options),
           internal::rnn_options_from(options)) {}

LSTM::LSTM(Blank /*blank*/) : LayerOf({kKind}, {}) {}

LSTM::LSTM(const detail::CellSettings& settings, const RNNOptions& options)
    : LayerOf(settings, options) {
  check_options();
}

}  // namespace cornu
