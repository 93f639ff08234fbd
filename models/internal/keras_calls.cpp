#include <cornu/models/internal/keras_calls.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include <cornu/framework/internal/registry.h>
#include <cornu/layers/merging/merge.h>
#include <cornu/layers/recurrent/rnn.h>
#include <cornu/models/internal/model_state.h>

namespace cornu::internal {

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
