#include <cornu/layers/recurrent/gru.h>

#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/recurrent/internal/settings_from.h>

namespace cornu {

namespace {

constexpr auto kKind = internal::CellKind::gru;

Tensor part(const Tensor& optional, const Index& index) {
  return optional.defined() ? optional[index] : Tensor();
}

}  // namespace

CellOutput GRUCell::step(const Tensor& x, const Tensors& states) const {
  const ActivationFunction& gate = settings().recurrent_activation;
  const DropoutMasks masks = dropout_masks(x.shape().front());
  const Tensor& previous = states[0];
  Tensors p, q;
  if (settings().reset_after) {
    p = project(x, masks.input, kernel(), part(bias(), 0));
    q = project(previous, masks.recurrent, recurrent_kernel(), part(bias(), 1));
    q[2] = gate(p[1] + q[1]) * q[2];
  } else {
    const Tensors kernels = split(recurrent_kernel(), std::vector{2 * units()}, -1);
    p = project(x, masks.input, kernel(), bias());
    q = project(previous, part(masks.recurrent, Slice{0, 2}), kernels[0]);
    const Tensor reset = gate(p[1] + q[1]) * previous;
    q.push_back(project(reset, part(masks.recurrent, Slice{2, 3}), kernels[1])[0]);
  }
  const Tensor z = gate(p[0] + q[0]);
  const Tensor h = z * previous + (1 - z) * settings().activation(p[2] + q[2]);
  return {h, {h}};
}

GRUCell::GRUCell(Integer units, const GRUCellOptions& options)
    : GRUCell(internal::cell_settings_from(kKind, units, options), LayerOptions::from(options)) {}

GRUCell::GRUCell(Blank /*blank*/) : LayerOf({kKind}, {}) {}

GRUCell::GRUCell(const detail::CellSettings& settings, const LayerOptions& options)
    : LayerOf(settings, options) {
  check_options();
}

GRU::GRU(Integer units, const GRUOptions& options)
    : GRU(internal::cell_settings_from(kKind, units, options),
          internal::rnn_options_from(options)) {}

GRU::GRU(Blank /*blank*/) : LayerOf({kKind}, {}) {}

GRU::GRU(const detail::CellSettings& settings, const RNNOptions& options)
    : LayerOf(settings, options) {
  check_options();
}

}  // namespace cornu
