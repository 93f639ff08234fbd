#pragma once

#include <functional>
#include <string>
#include <vector>

#include <cornu/layers/layer.h>

namespace cornu::internal {

/// What models and files need of a layer, and programs do not.
struct LayerAccess : private detail::ObjectAccess {
  using ObjectAccess::label;

  /// Its own weights, less those of its sublayers: the trainable ones, then the rest.
  static std::vector<Weight> own_weights(const Layer& layer);
  static Backend& backend(const Layer& layer);
  /// Builds `layer` for inputs of these shapes, unless it is built.
  static void build(const Layer& layer, const std::vector<Shape>& inputs);
  /// The shapes that it was built for.
  static const std::vector<Shape>& built_shapes(const Layer& layer);
  /// Lists the options that every layer has, for an override of `describe_family`.
  static void describe_common(Layer& layer, Fields& fields) {
    layer.Layer::describe_family(fields);
  }
  static AnyLayer clone(const Layer& layer) { return layer.clone_layer(); }
  static bool supports_masking(const Layer& layer) { return layer.supports_masking(); }
  static bool uses_mask(const Layer& layer) { return layer.uses_mask(); }
  static bool works_step_by_step(const Layer& layer, int rank) {
    return layer.works_step_by_step(rank);
  }
  static std::vector<Asset> save_assets(const Layer& layer) { return layer.save_assets(); }
  static void load_assets(const Layer& layer, const std::vector<Asset>& assets) {
    layer.load_assets(assets);
  }
  static LayerState& state(const Layer& layer) { return *layer.state_; }
};

/// Visits `layer` and all the layers inside it, parents first, and a shared one once.
void for_each_layer(const Layer& layer, const std::function<void(const Layer&)>& visit);

/// Whether its class is one of cornu's own. A subclass of one is not.
bool is_builtin(const Layer& layer);

/// The layer that made a symbolic tensor, for messages. Empty for any other tensor.
AnyLayer producer_of(const Tensor& tensor);

struct WeightAccess {
  /// Puts `value` in the slot, sharing its storage. It may be a placeholder.
  static void set(const Weight& slot, const Tensor& value);
  /// Puts the values on `device`, if they lie elsewhere.
  static void move(const Weight& slot, const Device& device);
  static void describe(const Weight& slot, std::string name, std::string path, bool trainable);
  /// Takes the regularizer and the constraint.
  static void set_rules(const Weight& slot, const WeightOptions& options);
};

/// While it lives, `add_weight` on this thread makes placeholders: it allocates nothing and runs no
/// initializer. Whoever opens one must fill each weight with `WeightAccess::set`.
class DeferredWeights {
 public:
  DeferredWeights();
  DeferredWeights(const DeferredWeights&) = delete;
  DeferredWeights& operator=(const DeferredWeights&) = delete;
  ~DeferredWeights();

  static bool active();
};

}  // namespace cornu::internal
