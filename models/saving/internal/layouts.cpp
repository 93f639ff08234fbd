#include <cornu/models/saving/internal/layouts.h>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu::internal {

std::vector<AnyLayer> layers_with_weights(const Model& model,
                                          const std::optional<Keras2File>& keras2) {
  std::vector<AnyLayer> layers;
  for (const Sublayer& inner : sublayers_as_stored(model, or_none(keras2))) {
    if (!inner.layer->weights().empty()) layers.push_back(inner.layer);
  }
  return layers;
}

void read_layer(const Hdf5Reader& file, const std::vector<std::string>& arrays, const Layer& layer,
                const std::vector<Weight>& weights, const std::optional<Keras2File>& keras2,
                std::vector<StoredWeight>& results) {
  constexpr std::string_view kAdvice = "The file is for a model with other layers or options.";
  const std::string label = detail::ObjectAccess::label(layer);
  if (arrays.size() != weights.size()) {
    fail<WeightsMismatch>("{} has {} weights, but the file holds {} for it. {}", label,
                          weights.size(), arrays.size(), kAdvice);
  }
  const auto require_shape = [&](std::size_t index, const Shape& stored) {
    const Weight& weight = weights[index];
    if (stored == weight.shape()) return;
    fail<WeightsMismatch>("{} has a {} of shape {}, but the file's {} has shape {}. {}", label,
                          weight.name(), weight.shape(), excerpt(arrays[index]), stored, kAdvice);
  };
  Tensors values;
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    const Shape stored = file.shape(arrays[index]);
    if (!keras2 || !is_cudnn_bias(weights[index], stored)) require_shape(index, stored);
    values.push_back(file.read(arrays[index]));
  }
  if (keras2) upgrade_values(weights, values, *keras2);
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    require_shape(index, values[index].shape());
    results.push_back(
        {weights[index], cast(values[index], weights[index].dtype()).to(layer.device())});
  }
}

}  // namespace cornu::internal
