#pragma once

// All that cornu knows of Keras 2's files. Their configs are rewritten as Keras 3 would write a
// model that gives the same numbers, and their arrays are put in its order.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/models/model.h>

namespace cornu::internal {

/// What is left of a file's origin once its configs are rewritten.
struct Keras2File {
  static constexpr int kUnknown = 99;

  /// Of the version 2.minor.patch.
  int minor = kUnknown, patch = 0;
  /// The Keras that came before tf.keras.
  bool standalone = false;
  bool theano = false;
  /// By the name of a functional model, the place of each layer. Keras 3 may order them otherwise.
  std::multimap<std::string, std::map<std::string, std::size_t>> layer_orders = {};
  /// Whether no config tells which weights were frozen.
  bool order_unknown = false;
  /// Whether its optimizer stores all of one kind of slot, and then all of the next.
  bool slots_by_kind = false;
  /// Whether the model was trained on a loss given to add_loss, or had a metric from add_metric.
  bool added_loss = false, added_metric = false;
  /// The layers that no output depends on, which are left out.
  std::set<std::string> dropped_layers = {};

  /// For a model of one name, the first order that has all its layers counts.
  void add_order(const std::string& model, const std::vector<std::string>& layers);
};

/// For a file of Keras 3, one that leaves every order as it is.
const Keras2File& or_none(const std::optional<Keras2File>& file);

/// Keras 3 allows no slash in a layer's name. Its own applications have an underscore there.
std::string todays_name(std::string name);

/// Nothing for Keras 3, and an error for Keras 1. With no `version`, it goes by `model_config`.
std::optional<Keras2File> keras2_origin(std::string_view version, std::string_view backend,
                                        const Config& model_config);

Config upgrade_model(const Config& model_config, Keras2File& file);
Config upgrade_training(const Config& training_config, Keras2File& file);

/// Notes the order in which Keras 2 would store the layers of `model`, which no file describes.
void add_layer_orders(const Model& model, Keras2File& file);
/// As `Layer::sublayers` and `Layer::weights`, in the file's order.
std::vector<Sublayer> sublayers_as_stored(const Layer& layer, const Keras2File& file);
std::vector<Weight> weights_as_stored(const Layer& layer, const Keras2File& file);

/// Whether a `.weights.h5` file with these arrays is Keras 2's. It does not say so itself.
bool has_keras2_groups(const std::vector<std::string>& arrays);
/// For the layout that numbers its layers: each of `arrays`, under the path that it has today.
std::map<std::string, std::string> arrays_by_todays_path(const std::vector<std::string>& arrays,
                                                         const std::optional<Keras2File>& file);

/// Whether `weight` may have been stored in this other shape, which `upgrade_values` mends.
bool is_cudnn_bias(const Weight& weight, const Shape& stored);
/// Puts the stored `values` of one layer's `weights` in today's layout.
void upgrade_values(const std::vector<Weight>& weights, Tensors& values, const Keras2File& file);

/// The stored variables of the optimizer of the compiled `model`, as Keras 3 would have them. If
/// they cannot be its, they are returned as they are.
std::vector<Tensor> upgrade_optimizer_state(std::vector<Tensor> values, const Model& model,
                                            const Keras2File& file);

/// Sentences on the rules of Keras 2's that `model` keeps, and that Keras 3 has no way to follow.
std::vector<std::string> keras2_caveats(const Model& model);

}  // namespace cornu::internal
