#pragma once

// All that cornu knows of Keras 2's files. Their configs are rewritten as Keras 3 would write a
// model that gives the same numbers, and their arrays are put in its order.

#include <map>
#include <optional>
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
  /// For each functional model, the names of its layers. Keras 3 may order them otherwise.
  std::vector<std::vector<std::string>> layer_orders = {};
  /// Whether no config tells which weights were frozen.
  bool order_unknown = false;
  /// Whether its optimizer stores all of one kind of slot, and then all of the next.
  bool slots_by_kind = false;
  /// What the model was trained on and cornu cannot keep, if anything.
  std::string lost_objective = {};
};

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

}  // namespace cornu::internal
