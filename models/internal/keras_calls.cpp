#include <cornu/models/internal/keras_calls.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cornu/framework/internal/registry.h>
#include <cornu/layers/merging/merge.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/stacked_cells.h>
#include <cornu/models/internal/model_state.h>

namespace cornu::internal {

namespace {

/// Moves the states of `cell` from `flat`, where they begin at `next`, to the end of `nested`.
void nest_states(const Cell& cell, const Config& flat, std::size_t& next, Config& nested) {
  const auto* stack = dynamic_cast<const StackedRNNCells*>(&cell);
  if (stack == nullptr) {
    for (std::size_t i = 0; i < cell.state_size().size(); ++i)
      nested.push_back(flat.as_list().at(next++));
    return;
  }
  for (const AnyLayer& inner : stack->cells()) {
    Config own = Config::list();
    nest_states(*inner.get_if<Cell>(), flat, next, own);
    nested.push_back(std::move(own));
  }
}

}  // namespace

Config nested_states(const AnyLayer& layer, const Config& states) {
  std::vector<const RNN*> directions = {layer.get_if<RNN>()};
  if (const auto* pair = layer.get_if<Bidirectional>())
    directions = {&pair->forward_layer(), &pair->backward_layer()};
  Config nested = Config::list();
  std::size_t next = 0;
  if (const auto* cell = layer.get_if<Cell>()) {
    nest_states(*cell, states, next, nested);
    return nested;
  }
  if (directions.front() == nullptr) return states;
  for (const RNN* direction : directions) nest_states(direction->cell(), states, next, nested);
  return nested;
}

CallStyle call_style(const AnyLayer& layer) {
  if (const auto* model = layer.get_if<Model>(); model && ModelAccess::state(*model).keras)
    return CallStyle::functional;
  if (layer.get_if<RNN>() != nullptr) return CallStyle::masked;
  if (layer.get_if<detail::Merge>() != nullptr) return CallStyle::merge;
  const Layer& object = *layer;
  const auto entry = find_class(typeid(object));
  if (!entry || !entry->builtin) return CallStyle::custom;

  const std::string name = detail::ObjectAccess::saved_class_name(object);
  const auto is_among = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  if (is_among({"Attention", "AdditiveAttention"})) return CallStyle::attention;
  if (is_among({"MultiHeadAttention", "GroupQueryAttention"})) return CallStyle::multi_head;
  const bool takes_mask =
      is_among({"BatchNormalization", "Bidirectional", "ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D",
                "GlobalAveragePooling1D", "Lambda", "Sequential", "Softmax", "TimeDistributed"});
  return takes_mask ? CallStyle::masked : CallStyle::plain;
}

bool erases_masks_in_keras(const Layer& layer) {
  return layer.class_name() == "MultiHeadAttention";
}

}  // namespace cornu::internal
