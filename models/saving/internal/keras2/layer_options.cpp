// The options of single layers.

#include <algorithm>
#include <cctype>

#include <cornu/framework/internal/registry.h>
#include <cornu/layers/initializers/initializer.h>
#include <cornu/layers/layer.h>
#include <cornu/models/internal/structure.h>
#include <cornu/models/saving/internal/keras2/rewriting.h>

namespace cornu::internal::keras2 {

namespace {

Config upgraded_initializer(Config initializer) {
  if (!initializer.is_map()) return initializer;
  Config options = value_of(initializer, "config");
  if (!options.is_map()) return initializer;
  options.erase("dtype");
  if (value_of(options, "distribution") == Config("normal"))
    options.set("distribution", "truncated_normal");
  initializer.set("config", std::move(options));
  return initializer;
}

bool is_usable_initializer(const Config& initializer) {
  try {
    return AnyInitializer::from_config(initializer).has_value();
  } catch (const Error&) {
    return false;
  }
}

Config upgraded_activation(const Config& activation) {
  if (activation == Config("hard_sigmoid")) return "keras2_hard_sigmoid";
  // What tf.nn.softmax and its logarithm were saved as.
  if (activation == Config("softmax_v2")) return "softmax";
  if (activation == Config("log_softmax_v2")) return "log_softmax";
  return activation;
}

bool is_layer(const Config& item) {
  return value_of(item, "class_name").is_string() && value_of(item, "config").is_map();
}

/// Whether it is a class of its author's own, under a name that one of Keras's has. Only a `.keras`
/// file says where a class comes from; but many wrote these before Keras did, with other options.
bool is_namesake(const std::string& type, const Config& options, bool has_package) {
  const std::optional<RegisteredClass> known = find_class(Layer::kFamily, type);
  if (!known || !known->builtin) return false;
  if (has_package || std::count(known->names.begin(), known->names.end(), type) == 0) return true;
  const std::string_view telling = is_one_of(type, {"Attention", "AdditiveAttention"}) ? "use_scale"
                                   : type == "MultiHeadAttention"                      ? "key_dim"
                                   : type == "LayerNormalization"                      ? "axis"
                                                                                       : "";
  return !telling.empty() && options.find(telling) == nullptr;
}

/// Gives the entry a class name that a C++ class can be registered under.
void settle_class(Config& entry) {
  if (entry.find("module") != nullptr) return;
  std::string type = entry.at("class_name").as_string();
  const std::size_t mark = type.rfind('>');
  if (mark != std::string::npos) {
    entry.set("registered_name", type);
    type.erase(0, mark + 1);
  }
  if (is_namesake(type, entry.at("config"), mark != std::string::npos)) {
    type[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(type[0])));
    type.insert(0, "Custom");
  }
  entry.set("class_name", type);
}

void upgrade_common(Config& options, const std::function<Config(const Config&)>& upgrade_inner) {
  for (const std::string& key : std::vector(options.keys())) {
    const Config& value = options.at(key);
    const bool is_activation = key.ends_with("activation");
    if (is_layer(value) && (is_activation || is_one_of(key, {"layer", "backward_layer", "cell"}))) {
      options.set(key, upgrade_inner(value));
    } else if (is_activation) {
      options.set(key, upgraded_activation(value));
    } else if (key == "cells" && value.is_list()) {
      options.set(key, map_items(value, is_layer, upgrade_inner));
    } else if (key.ends_with("_initializer")) {
      options.set(key, upgraded_initializer(value));
      // The file has the weights, so an initializer that cornu lacks would never run.
      if (!is_usable_initializer(options.at(key))) options.erase(key);
    }
  }
  options.erase("batch_input_shape");
  // On a first layer this is the dtype of its input.
  const Config& dtype = value_of(options, "dtype");
  if (dtype.is_string() && dtype.as_string().find("float") == std::string::npos)
    options.erase("dtype");
}

void upgrade_recurrent(Config& entry, Config& options) {
  std::string type = entry.at("class_name").as_string();
  if (type.starts_with("CuDNN")) {
    type.erase(0, 5);
    entry.set("class_name", type);
    if (type == "GRU") options.set("reset_after", true);
  }
  if (type.starts_with("GRU") && options.find("reset_after") == nullptr)
    options.set("reset_after", false);
  // It chooses between ways to compute the same thing.
  options.erase("implementation");
  options.erase("enable_caching_device");
  if (value_of(options, "time_major") == Config(false)) options.erase("time_major");
  const Config& constants = value_of(options, "num_constants");
  if (constants.is_null() || constants == Config(0)) options.erase("num_constants");
}

void upgrade_input(Config& options) {
  rename(options, "batch_input_shape", "batch_shape");
  for (const char* key : {"input_dtype", "trainable", "optional"}) options.erase(key);
  if (value_of(options, "dtype").is_null()) options.erase("dtype");
}

}  // namespace

bool is_recurrent(std::string_view class_name) {
  return class_name.starts_with("ConvLSTM") ||
         is_one_of(class_name,
                   {"LSTM", "GRU", "SimpleRNN", "RNN", "CuDNNLSTM", "CuDNNGRU", "Bidirectional"});
}

void upgrade_options(Config& entry, const std::function<Config(const Config&)>& upgrade_inner) {
  settle_class(entry);
  const std::string type = entry.at("class_name").as_string();
  Config options = entry.at("config");
  entry.erase("build_config");
  if (type == "InputLayer") {
    upgrade_input(options);
    entry.set("config", std::move(options));
    return;
  }
  upgrade_common(options, upgrade_inner);
  const Config& registered = value_of(entry, "registered_name");
  if (registered.is_string() && registered.as_string().find('>') != std::string::npos) {
    entry.set("config", std::move(options));
    return;
  }

  if (is_recurrent(type) || is_one_of(type, {"LSTMCell", "GRUCell", "SimpleRNNCell"})) {
    upgrade_recurrent(entry, options);
  } else if (is_one_of(type, {"Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum",
                              "Concatenate", "Dot", "TimeDistributed"})) {
    options.set("cornu_keras2_rules", true);
  } else if (type == "LeakyReLU") {
    rename(options, "alpha", "negative_slope");
  } else if (is_one_of(type, {"BatchNormalization", "BatchNormalizationV1", "BatchNormalizationV2",
                              "SyncBatchNormalization"})) {
    entry.set("class_name", "BatchNormalization");
    options.erase("fused");
  } else if (type == "Attention" || type == "AdditiveAttention") {
    options.erase("causal");  // The model's rewriting has moved it to each call.
  }
  entry.set("config", std::move(options));
}

}  // namespace cornu::internal::keras2
