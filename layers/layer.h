#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <cornu/framework/object.h>
#include <cornu/framework/tensors.h>
#include <cornu/layers/call_options.h>
#include <cornu/layers/dtype_policy.h>
#include <cornu/layers/initializers/initializer.h>
#include <cornu/layers/weight.h>

namespace cornu {

namespace internal {
struct LayerState;
class LayerCall;
struct LayerAccess;
}  // namespace internal

/// What every layer has. Most layers' own options end with the last three of these.
struct LayerOptions {
  /// A penalty on each result, divided by the batch size.
  AnyRegularizer activity_regularizer = {};
  /// By default the class name in snake case, numbered if it is taken.
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};

  /// Picks these fields out of a layer's own options, which may lack `activity_regularizer`.
  template <class Options>
  static LayerOptions from(const Options& options) {
    LayerOptions common{
        .name = options.name, .trainable = options.trainable, .dtype = options.dtype};
    if constexpr (requires { options.activity_regularizer; })
      common.activity_regularizer = options.activity_regularizer;
    return common;
  }
};

/// The options of `Layer::add_weight`.
struct WeightOptions {
  AnyInitializer initializer = "glorot_uniform";
  /// By default the layer's.
  std::optional<DType> dtype = {};
  bool trainable = true;
  /// Under a mixed policy, whether ops take it in the layer's `compute_dtype`.
  bool autocast = true;
  AnyRegularizer regularizer = {};
  AnyConstraint constraint = {};
};

/// A file that a layer keeps beside its weights, such as a vocabulary.
struct Asset {
  std::string name;
  std::string content;
};

class Layer;
/// Any layer. It converts, with a check, to the layer's own class.
using AnyLayer = Handle<Layer>;

/// A layer inside another.
struct Sublayer {
  /// Its group in a weights file, such as "cell". Empty means "layers/" and its class.
  std::string path;
  AnyLayer layer;
};

/// The base of all layers; derive from `LayerOf<YourLayer>`. Copying a layer shares it.
class Layer : public Object {
 public:
  static constexpr Family kFamily{"layer", "keras.layers"};

  /// Builds the layer if need be, and calls it. On symbolic tensors it adds a node to their graph.
  Tensor operator()(const Tensors& inputs, const CallOptions& options = {}) const;
  /// The same, for a layer with several results.
  Tensors outputs(const Tensors& inputs, const CallOptions& options = {}) const;

  const std::string& name() const;
  bool trainable() const;
  /// Also sets it on the layer's weights and sublayers.
  void set_trainable(bool trainable) const;
  const DTypePolicy& dtype_policy() const;
  DType compute_dtype() const { return dtype_policy().compute_dtype(); }
  /// What this layer computes on.
  const Backend* backend() const;
  Device device() const;
  /// Moves it, with its sublayers and all their weights. If that fails, nothing has moved.
  void to(const Device& device) const;
  /// Whether its weights are made, which its first call does.
  bool built() const;
  /// Whether both are one layer.
  bool is(const Layer& other) const { return &*state_ == &*other.state_; }

  ///@{
  /// In Keras's order: its own, then those of its sublayers.
  std::vector<Weight> weights() const;
  std::vector<Weight> trainable_weights() const;
  std::vector<Weight> non_trainable_weights() const;
  ///@}
  /// How many numbers its weights hold.
  std::int64_t count_params() const;
  /// Copies of the values of `weights`.
  Tensors get_weights() const;
  /// Changes nothing unless all of them fit.
  void set_weights(const Tensors& values) const;

  /// The scalars that training adds to the loss: those from `add_loss` and activity regularizers in
  /// this thread's latest call, and the penalties on the trainable weights. Sublayers count too.
  Tensors losses() const;

  /// By default those given to `add_layer`, and those that the first call used.
  virtual std::vector<Sublayer> sublayers() const;

 protected:
  Layer();
  explicit Layer(const LayerOptions& options);

  /// Makes the weights, before the first call. Sizes that may vary are `kAnySize`.
  virtual void build(const Shape& /*input*/) const {}
  /// The result for one input, written with ops. While a model is put together it runs on tensors
  /// that have no values, so it must not read any.
  virtual Tensor call(const Tensor& x) const;

  /// Override these two instead for several inputs or results, or to take `initial_state`.
  virtual void build_all(const std::vector<Shape>& inputs) const;
  virtual Tensors call_all(const Tensors& inputs, const CallOptions& options) const;

  /// Runs before `build` and before every call, to refuse inputs. They may be symbolic.
  virtual void check_inputs(const Tensors& /*inputs*/, const CallOptions& /*options*/) const {}
  /// Whether results take on the mask of the first input, unless `call` gave them one.
  virtual bool supports_masking() const { return false; }
  /// Whether `call` honours a mask that it does not pass on. If a layer does neither, and has no
  /// sublayers, a warning says that the mask is lost.
  virtual bool uses_mask() const { return false; }
  /// Whether `call_all` honours this one of the attention layers' keywords in CallOptions. Later
  /// versions may have more of them, so answer true by name.
  virtual bool takes_keyword(std::string_view /*keyword*/) const { return false; }
  /// Whether, at inference and for inputs of this rank, each step (axis 1) of the results depends
  /// on that step of the inputs alone. A Stream can then run the layer on part of a sequence.
  /// A subclass of a concrete layer does not inherit the answer, but may ask its base for it.
  virtual bool works_step_by_step(int /*rank*/) const { return false; }
  /// Whether floating inputs are cast to `compute_dtype` and moved to `device` before the call.
  virtual bool casts_inputs() const { return true; }
  /// Runs after `to`, for state other than weights.
  virtual void moved() const {}
  /// What a `.keras` file is to keep for this layer besides options and weights.
  virtual std::vector<Asset> save_assets() const { return {}; }
  /// Takes back what `save_assets` gave.
  virtual void load_assets(const std::vector<Asset>& /*assets*/) const {}

  /// Inside `build`: makes a weight, and puts it in `slot`.
  void add_weight(const Weight& slot, const std::string& name, const Shape& shape,
                  const WeightOptions& options = {}) const;
  /// Makes `layer` a sublayer, saved under `path`.
  void add_layer(const Layer& layer, const std::string& path) const;
  /// Inside `call`: adds the sum of `loss` to what training minimises.
  void add_loss(const Tensor& loss) const;
  /// Inside `call`: whether this is a training pass.
  static bool training();

  /// How messages name it: `Dense "dense_1"`.
  std::string label() const override;
  /// A layer like this one, built if this one is, with copies of its weights.
  virtual AnyLayer clone_layer() const;

 private:
  friend internal::LayerCall;
  friend internal::LayerAccess;

  void describe_family(Fields& fields) override;

  Shared<internal::LayerState> state_;
};

namespace detail {

/// Stands between a concrete layer and its subclass, whose `call` may mix the steps.
template <class Base>
class Subclassed : public Base {
 protected:
  using Base::Base;

  bool works_step_by_step(int /*rank*/) const override { return false; }
};

template <class Base>
using LayerBase = std::conditional_t<std::is_abstract_v<Base>, Base, Subclassed<Base>>;

}  // namespace detail

/// The base of a concrete layer. It supplies sharing, and refuses slicing. `Base` may be another
/// concrete layer, as in `LayerOf<YourDense, Dense>`, whose constructors it then offers.
template <class Derived, class Base = Layer>
class LayerOf : public Implements<Derived, detail::LayerBase<Base>> {
 public:
  /// A layer with the same options and its own copy of the weights.
  Derived clone() const { return *this->clone_layer().template get_if<Derived>(); }

 protected:
  using Implements<Derived, detail::LayerBase<Base>>::Implements;
};

}  // namespace cornu
