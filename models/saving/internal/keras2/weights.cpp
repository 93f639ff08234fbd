// The order of the weights, and their layouts.

#include <algorithm>
#include <map>
#include <unordered_set>

#include <cornu/framework/internal/parse_count.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/internal/node_order.h>
#include <cornu/models/saving/internal/hdf5_file.h>
#include <cornu/models/saving/internal/keras2/keras2.h>
#include <cornu/models/saving/internal/keras2/rewriting.h>

namespace cornu::internal {

namespace {

void add_weights(const Layer& layer, const Keras2File& file,
                 std::unordered_set<const LayerState*>& seen, std::vector<Weight>& weights) {
  if (!seen.insert(&LayerAccess::state(layer)).second) return;
  const std::vector<Weight> own = LayerAccess::own_weights(layer);
  weights.insert(weights.end(), own.begin(), own.end());
  for (const Sublayer& inner : sublayers_as_stored(layer, file))
    add_weights(*inner.layer, file, seen, weights);
}

/// cuDNN holds each gate's block with its two axes the other way round.
Tensor from_cudnn(const Tensor& kernel, std::int64_t gates) {
  Tensors blocks = split(kernel, gates, 1);
  for (Tensor& block : blocks)
    block = transpose(reshape(block, {block.shape()[1], block.shape()[0]}));
  return concatenate(blocks, 1);
}

constexpr std::string_view kOldLayersGroup = "_layer_checkpoint_dependencies";

/// On Windows, Keras 2 joined them with backslashes.
std::vector<std::string> groups_along(const std::string& path) {
  std::vector<std::string> groups(1);
  for (const char letter : path) {
    letter == '/' || letter == '\\' ? void(groups.emplace_back()) : groups.back().push_back(letter);
  }
  return groups;
}

/// 2 for "dense_2", and 0 for "dense".
int number_in(const std::string& group) {
  const std::size_t mark = group.rfind('_');
  return mark == std::string::npos ? 0 : parse_count(group.substr(mark + 1)).value_or(0);
}

/// Keras 2.13 counts the layers of a class in twos.
bool counts_in_twos(const std::vector<std::string>& arrays, const std::optional<Keras2File>& file) {
  if (file && file->minor != 13 && file->minor != Keras2File::kUnknown) return false;
  return std::none_of(arrays.begin(), arrays.end(), [](const std::string& array) {
    const std::vector<std::string> groups = groups_along(array);
    return std::adjacent_find(groups.begin(), groups.end(),
                              [](const std::string& a, const std::string& b) {
                                return a == kOldLayersGroup && number_in(b) % 2 == 1;
                              }) != groups.end();
  });
}

}  // namespace

void Keras2File::add_order(const std::string& model, const std::vector<std::string>& layers) {
  std::map<std::string, std::size_t> places;
  for (const std::string& name : layers) places.emplace(name, places.size());
  layer_orders.emplace(model, std::move(places));
}

const Keras2File& or_none(const std::optional<Keras2File>& file) {
  static const Keras2File none;
  return file ? *file : none;
}

std::string todays_name(std::string name) {
  std::replace(name.begin(), name.end(), '/', '_');
  return name;
}

bool has_keras2_groups(const std::vector<std::string>& arrays) {
  return std::any_of(arrays.begin(), arrays.end(), [](const std::string& array) {
    return keras2::is_one_of(groups_along(array).front(), {kOldLayersGroup, "metrics"});
  });
}

std::map<std::string, std::string> arrays_by_todays_path(const std::vector<std::string>& arrays,
                                                         const std::optional<Keras2File>& file) {
  const bool in_twos = counts_in_twos(arrays, file);
  std::map<std::string, std::string> paths;
  for (const std::string& array : arrays) {
    std::string path, parent;
    for (const std::string& stored : groups_along(array)) {
      std::string group = stored == kOldLayersGroup ? "layers" : stored;
      if (in_twos && parent == kOldLayersGroup && number_in(stored) > 0)
        group = stored.substr(0, stored.rfind('_') + 1) + std::to_string(number_in(stored) / 2);
      // So had Keras 3, up to 3.0.2. Its GroupQueryAttention still has.
      if (!parent.starts_with("grouped_query_attention") &&
          keras2::is_one_of(stored,
                            {"_query_dense", "_key_dense", "_value_dense", "_output_dense"}))
        group.erase(0, 1);
      path = child_path(path, group);
      parent = stored;
    }
    paths.emplace(path, array);
  }
  return paths;
}

void add_layer_orders(const Model& model, Keras2File& file) {
  // Unlike Keras 3, it has no operations that compute masks, to count towards a layer's depth.
  const auto arguments = [](const Node& node) { return arguments_of(node.inputs, node.options); };
  for_each_layer(model, [&](const Layer& layer) {
    const auto* inner = dynamic_cast<const Model*>(&layer);
    if (inner == nullptr || inner->class_name() != "Functional") return;
    std::vector<std::string> names;
    const DepthOrder order(inner->input_tensors(), inner->output_tensors(), arguments);
    names.reserve(order.layers.size());
    for (const AnyLayer& one : order.layers) names.push_back(one->name());
    file.add_order(inner->name(), names);
  });
}

std::vector<Sublayer> sublayers_as_stored(const Layer& layer, const Keras2File& file) {
  std::vector<Sublayer> inner = layer.sublayers();
  if (layer.class_name() != "Functional") return inner;
  for (auto [order, end] = file.layer_orders.equal_range(layer.name()); order != end; ++order) {
    const std::map<std::string, std::size_t>& places = order->second;
    const auto is_listed = [&](const Sublayer& one) { return places.contains(one.layer->name()); };
    if (!std::all_of(inner.begin(), inner.end(), is_listed)) continue;
    std::sort(inner.begin(), inner.end(), [&](const Sublayer& a, const Sublayer& b) {
      return places.at(a.layer->name()) < places.at(b.layer->name());
    });
    break;
  }
  return inner;
}

std::vector<Weight> weights_as_stored(const Layer& layer, const Keras2File& file) {
  std::unordered_set<const LayerState*> seen;
  std::vector<Weight> weights;
  add_weights(layer, file, seen, weights);
  return weights;
}

bool is_cudnn_bias(const Weight& weight, const Shape& stored) {
  if (weight.name() != "bias" || stored.rank() != 1) return false;
  return stored[0] == (weight.rank() == 1 ? 2 : 1) * weight.size();
}

void upgrade_values(const std::vector<Weight>& weights, Tensors& values, const Keras2File& file) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const Weight& weight = weights[i];
    // Theano convolves where the others correlate.
    if (file.theano && weight.rank() > 2 &&
        (weight.name() == "kernel" || weight.name() == "recurrent_kernel")) {
      for (int axis = 0; axis < weight.rank() - 2; ++axis) values[i] = flip(values[i], axis);
      values[i] = copy(values[i]);
    }
    const bool is_recurrent = i >= 2 && weights[i - 1].name() == "recurrent_kernel" &&
                              weights[i - 1].rank() == 2 && weights[i - 2].rank() == 2;
    if (!is_recurrent || !is_cudnn_bias(weight, values[i].shape())) continue;
    // A GRU whose reset gate comes first has a flat bias too, but is not cuDNN's GRU.
    const std::int64_t gates = weight.rank() == 2 ? 3 : 4;
    if (weights[i - 1].shape()[1] != gates * weights[i - 1].shape()[0]) continue;
    for (const std::size_t kernel : {i - 2, i - 1})
      values[kernel] = from_cudnn(values[kernel], gates);
    const Tensor halves = reshape(values[i], {2, kAnySize});
    values[i] = weight.rank() == 2 ? halves : sum(halves, 0);
  }
}

}  // namespace cornu::internal
