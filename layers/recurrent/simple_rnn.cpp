#include <cornu/layers/recurrent/simple_rnn.h>

#include <cornu/framework/ops/arithmetic.h>
#include <cornu/layers/recurrent/internal/settings_from.h>

namespace cornu {

namespace {

constexpr auto kKind = internal::CellKind::simple_rnn;

}  // namespace

CellOutput SimpleRNNCell::step(const Tensor& x, const Tensors& states) const {
  const DropoutMasks masks = dropout_masks(x.shape().front());
  const Tensor p = project(x, masks.input, kernel(), bias())[0];
  const Tensor q = project(states[0], masks.recurrent, recurrent_kernel())[0];
  const Tensor h = settings().activation(p + q);
  return {h, {h}};
}

SimpleRNNCell::SimpleRNNCell(Integer units, const SimpleRNNCellOptions& options)
    : SimpleRNNCell(internal::cell_settings_from(kKind, units, options),
                    LayerOptions::from(options)) {}

SimpleRNNCell::SimpleRNNCell(Blank /*blank*/) : LayerOf({kKind}, {}) {}

SimpleRNNCell::SimpleRNNCell(const detail::CellSettings& settings, const LayerOptions& options)
    : LayerOf(settings, options) {
  check_options();
}

SimpleRNN::SimpleRNN(Integer units, const SimpleRNNOptions& options)
    : SimpleRNN(internal::cell_settings_from(kKind, units, options),
                internal::rnn_options_from(options)) {}

SimpleRNN::SimpleRNN(Blank /*blank*/) : LayerOf({kKind}, {}) {}

SimpleRNN::SimpleRNN(const detail::CellSettings& settings, const RNNOptions& options)
    : LayerOf(settings, options) {
  check_options();
}

}  // namespace cornu
