#include <cornu/layers/activation_function.h>

#include <algorithm>
#include <optional>
#include <vector>

#include <cornu/framework/internal/copy_scope.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops/activations.h>
#include <cornu/framework/ops/composite_activations.h>
#include <cornu/layers/internal/activation_kind.h>
#include <cornu/layers/layer.h>

namespace cornu {
namespace {

using internal::ActivationKind;

/// An activation has either a kind, which the fused kernels know, or a function of its own.
struct Builtin {
  std::string_view name;
  std::optional<ActivationKind> kind;
  std::string_view alias = {};
  Tensor (*function)(const Tensor&) = nullptr;
};

/// Keras 2 means a slope of 0.2 by "hard_sigmoid"; Keras 3 means 1/6.
constexpr std::string_view kOldHardSigmoid = "keras2_hard_sigmoid";

Config keras_layer(std::string_view class_name, const Config& options) {
  return Config::map({{"module", "keras.layers"}, {"class_name", class_name}, {"config", options}});
}

/// Keras 3 has no name for it, but takes a layer wherever it takes an activation.
Config old_hard_sigmoid_as_layer() {
  const Config ramp = keras_layer("Rescaling", Config::map({{"scale", 0.2}, {"offset", 0.5}}));
  const Config limits = keras_layer("ReLU", Config::map({{"max_value", 1.0}}));
  return keras_layer("Pipeline", Config::map({{"name", kOldHardSigmoid},
                                              {"layers", Config::list({ramp, limits})}}));
}

/// Whether `config` has all that `part` has. Keras adds its defaults when it saves a layer again.
bool includes(const Config& config, const Config& part) {
  if (part.is_list()) {
    return config.is_list() && std::equal(config.as_list().begin(), config.as_list().end(),
                                          part.as_list().begin(), part.as_list().end(), includes);
  }
  if (!part.is_map() || !config.is_map()) return config == part;
  return std::all_of(part.keys().begin(), part.keys().end(), [&](const std::string& key) {
    return config.find(key) != nullptr && includes(config.at(key), part.at(key));
  });
}

constexpr Builtin kBuiltins[] = {
    {"linear", ActivationKind::linear},
    {"celu", {}, {}, [](const Tensor& x) { return celu(x); }},
    {"elu", ActivationKind::elu},
    {"exponential", ActivationKind::exponential},
    {"gelu", ActivationKind::gelu},
    {"glu", {}, {}, [](const Tensor& x) { return glu(x); }},
    {"hard_shrink", {}, {}, [](const Tensor& x) { return hard_shrink(x); }},
    {"hard_sigmoid", ActivationKind::hard_sigmoid},
    {"hard_silu", ActivationKind::hard_silu, "hard_swish"},
    {"hard_tanh", ActivationKind::hard_tanh},
    {kOldHardSigmoid, ActivationKind::keras2_hard_sigmoid},
    {"leaky_relu", ActivationKind::leaky_relu},
    {"log_sigmoid", ActivationKind::log_sigmoid},
    {"log_softmax", {}, {}, [](const Tensor& x) { return log_softmax(x); }},
    {"mish", ActivationKind::mish},
    {"relu", ActivationKind::relu},
    {"relu6", ActivationKind::relu6},
    {"selu", ActivationKind::selu},
    {"sigmoid", ActivationKind::sigmoid},
    {"silu", ActivationKind::silu, "swish"},
    {"soft_shrink", {}, {}, [](const Tensor& x) { return soft_shrink(x); }},
    {"softmax", {}, {}, [](const Tensor& x) { return softmax(x); }},
    {"softplus", ActivationKind::softplus},
    {"softsign", ActivationKind::softsign},
    {"sparse_plus", {}, {}, sparse_plus},
    {"sparse_sigmoid", {}, {}, sparse_sigmoid},
    {"sparsemax", {}, {}, [](const Tensor& x) { return sparsemax(x); }},
    {"squareplus", {}, {}, [](const Tensor& x) { return squareplus(x); }},
    {"tanh", ActivationKind::tanh},
    {"tanh_shrink", {}, {}, tanh_shrink},
};

/// A layer that a file gives as an activation, such as LeakyReLU.
struct LayerAsActivation {
  AnyLayer layer;

  Tensor operator()(const Tensor& x) const {
    Tensor result = (*layer)(x);
    if (!layer->weights().empty()) {
      internal::fail<UnsupportedError>(
          "An activation cannot have weights, but this {} does. Make it a layer of the model.",
          layer->class_name());
    }
    return result;
  }
};

const Builtin& builtin_named(std::string_view name) {
  for (const Builtin& builtin : kBuiltins) {
    if (name == builtin.name || (name == builtin.alias && !name.empty())) return builtin;
  }
  std::vector<std::string> known;
  for (const Builtin& builtin : kBuiltins) known.emplace_back(builtin.name);
  if (name == "threshold") {
    internal::fail(
        "The activation \"threshold\" has no defaults. Pass a lambda that calls threshold(x, "
        "threshold, default_value).");
  }
  internal::fail("There is no activation named \"{}\". {}", name,
                 internal::suggestion(name, known));
}

}  // namespace

ActivationFunction::ActivationFunction() : ActivationFunction(std::string_view("linear")) {}

ActivationFunction::ActivationFunction(std::string_view name) {
  const Builtin& builtin = builtin_named(name);
  name_ = builtin.name;
  if (builtin.kind) {
    function_ = [kind = *builtin.kind](const Tensor& x) { return internal::activate(kind, x); };
  } else {
    function_ = builtin.function;
  }
}

Tensor ActivationFunction::operator()(const Tensor& x) const {
  if (name_.empty() && function_.target<LayerAsActivation>() == nullptr) internal::note_user_code();
  return function_(x);
}

Config ActivationFunction::to_config() const {
  if (name_.empty()) {
    if (internal::CopyScope::active()) return internal::CopyScope::refer_to(*this);
    if (const auto* held = function_.target<LayerAsActivation>()) return held->layer.to_config();
    internal::fail<UnsupportedError>(
        "An activation that is a C++ function cannot be saved. Give its Keras name instead, or "
        "save the weights alone with save_weights.");
  }
  return name_ == kOldHardSigmoid ? old_hard_sigmoid_as_layer() : Config(name_);
}

ActivationFunction ActivationFunction::from_config(const Config& config) {
  if (config.is_null()) return {};
  if (!config.is_map()) return config.as_string();
  if (const std::any copied = internal::CopyScope::referent(config); copied.has_value()) {
    return std::any_cast<ActivationFunction>(copied);
  }
  if (includes(config, old_hard_sigmoid_as_layer())) return kOldHardSigmoid;
  // Keras writes an object for a layer, a function of the user's, or one from keras.ops. The last
  // equals the activation of its name, except that keras.ops.gelu is the tanh form.
  const Config* module = config.find("module");
  if (module && *module == Config("keras.ops") && config.at("config") != Config("gelu")) {
    return config.at("config").as_string();
  }
  if (const Config* kind = config.find("class_name"); kind && *kind != Config("function")) {
    return LayerAsActivation{AnyLayer::from_config(config)};
  }
  internal::fail<UnsupportedError>(
      "cornu reads an activation by its name, such as \"relu\", but this one is an object: {}",
      config);
}

std::optional<ActivationKind> internal::kind_of(const ActivationFunction& activation) {
  if (activation.name().empty()) return std::nullopt;
  return builtin_named(activation.name()).kind;
}

}  // namespace cornu
