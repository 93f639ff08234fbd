#include <cornu/layers/recurrent/internal/recurrent_access.h>

#include <typeinfo>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/activation_kind.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/internal/image_cell.h>
#include <cornu/layers/recurrent/internal/sequence_masks.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/simple_rnn.h>

namespace cornu::internal {

namespace {

template <class... Types>
bool is_exactly(const Layer& layer) {
  return ((typeid(layer) == typeid(Types)) || ...);
}

// A class derived from a built-in cell may step differently, so it does not count.
const detail::BuiltinCell* as_builtin(const Cell& cell) {
  if (!is_exactly<SimpleRNNCell, LSTMCell, GRUCell>(cell)) return nullptr;
  return static_cast<const detail::BuiltinCell*>(&cell);
}

NamedActivation named(const ActivationFunction& activation) {
  return {activation.name(), kind_of(activation)};
}

AnyLayer remake_from_config(const RNN& layer, const std::string& name, bool go_backwards) {
  Config config = layer.get_config();
  config.set("name", name);
  config.set("go_backwards", go_backwards);
  Config entry = AnyLayer(layer).to_config();
  entry.set("config", config);
  return AnyLayer::from_config(entry);
}

}  // namespace

void RecurrentAccess::update_traits(const RNN& layer) {
  RecurrentState& loop = state(layer);
  RecurrentTraits traits{.return_sequences = loop.options.return_sequences,
                         .zero_output_for_mask = loop.options.zero_output_for_mask,
                         .unroll = loop.options.unroll,
                         .use_cudnn = loop.options.use_cudnn,
                         .dtype = layer.cell().compute_dtype()};
  if (const detail::BuiltinCell* cell = as_builtin(layer.cell())) {
    const detail::CellSettings& settings = cell->settings_;
    traits.cell = settings.kind;
    traits.units = settings.units;
    traits.activation = named(settings.activation);
    traits.recurrent_activation = named(settings.recurrent_activation);
    traits.dropout = settings.dropout;
    traits.recurrent_dropout = settings.recurrent_dropout;
    traits.reset_after = settings.reset_after;
  } else {
    traits.custom_cell = layer.cell().class_name();
    traits.convolves = ImageCell::of(layer) != nullptr;
  }
  loop.traits = traits;
}

AnyLayer RecurrentAccess::make_cell(const detail::CellSettings& settings,
                                    const LayerOptions& options) {
  if (settings.kind == CellKind::lstm) return LSTMCell(settings, options);
  if (settings.kind == CellKind::gru) return GRUCell(settings, options);
  return SimpleRNNCell(settings, options);
}

AnyLayer RecurrentAccess::make_layer(const detail::CellSettings& settings,
                                     const RNNOptions& options) {
  if (settings.kind == CellKind::lstm) return LSTM(settings, options);
  if (settings.kind == CellKind::gru) return GRU(settings, options);
  return SimpleRNN(settings, options);
}

AnyLayer RecurrentAccess::remake(const RNN& layer, const std::string& name, bool go_backwards) {
  if (!is_exactly<RNN, SimpleRNN, LSTM, GRU>(layer)) {
    return remake_from_config(layer, name, go_backwards);
  }
  RNNOptions options = state(layer).options;
  options.go_backwards = go_backwards;
  options.name = name;
  options.trainable = layer.trainable();
  options.dtype = layer.dtype_policy();
  options.activity_regularizer = LayerAccess::state(layer).activity_regularizer;

  const Cell& cell = layer.cell();
  const detail::BuiltinCell* builtin = as_builtin(cell);
  if (!is_exactly<RNN>(layer)) return make_layer(builtin->settings_, options);
  const LayerOptions common{
      .name = cell.name(), .trainable = cell.trainable(), .dtype = cell.dtype_policy()};
  const AnyLayer fresh =
      builtin ? make_cell(builtin->settings_, common) : AnyLayer(cell).recreate();
  return RNN(*fresh.get_if<Cell>(), options);
}

void RecurrentAccess::separate_dropout(const RNN& forward, const RNN& backward) {
  constexpr std::int64_t kOtherStream = 0x5851F42D4C957F2D;
  const auto* first = dynamic_cast<const detail::BuiltinCell*>(&forward.cell());
  const auto* second = dynamic_cast<const detail::BuiltinCell*>(&backward.cell());
  if (first == nullptr || second == nullptr) return;
  const std::optional<std::int64_t>& seed = second->settings_.seed;
  if (seed && seed == first->settings_.seed) second->generator_->emplace(*seed ^ kOtherStream);
}

RecurrentOperands RecurrentAccess::weights_of(const Cell& cell) {
  const auto& builtin = static_cast<const detail::BuiltinCell&>(cell);
  return {.kernel = builtin.kernel_,
          .recurrent_kernel = builtin.recurrent_kernel_,
          .bias = builtin.bias_};
}

void RecurrentAccess::draw_dropout(const Cell& cell, std::int64_t batch_size,
                                   RecurrentOperands& operands) {
  SequenceMasks sequence;
  const auto masks = static_cast<const detail::BuiltinCell&>(cell).dropout_masks(batch_size);
  operands.input_dropout = masks.input;
  operands.recurrent_dropout = masks.recurrent;
}

std::string state_names(const Cell& cell, const std::string& prefix) {
  const std::size_t count = cell.state_size().size();
  if (count == 1) return text(", {}state", prefix);
  if (as_builtin(cell) != nullptr) return text(", {0}state_h, {0}state_c", prefix);
  std::string names;
  for (std::size_t i = 0; i < count; ++i) names += text(", {}state_{}", prefix, i);
  return names;
}

}  // namespace cornu::internal
