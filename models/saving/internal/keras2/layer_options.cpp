// The options of single layers.

#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/registry.h>
#include <cornu/layers/initializers/initializer.h>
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

bool is_known_initializer(const Config& initializer) {
  const Config& name = initializer.is_map() ? value_of(initializer, "class_name") : initializer;
  return name.is_string() && find_class(Initializer::kFamily, name.as_string()).has_value();
}

void upgrade_common(Config& options) {
  for (const std::string& key : std::vector(options.keys())) {
    if (key.ends_with("activation") && options.at(key) == Config("hard_sigmoid")) {
      options.set(key, "keras2_hard_sigmoid");
    } else if (key.ends_with("_initializer")) {
      options.set(key, upgraded_initializer(options.at(key)));
      // The file has the weights, so an initializer of its author's own will never run.
      if (!is_known_initializer(options.at(key))) options.erase(key);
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
  const std::string type = entry.at("class_name").as_string();
  Config options = entry.at("config");
  entry.erase("build_config");
  if (type == "InputLayer") {
    upgrade_input(options);
    entry.set("config", std::move(options));
    return;
  }
  // A class of the user's own is given its options as they are, less the input's shape.
  const std::optional<RegisteredClass> known = find_class(Family{"layer", {}}, type);
  if (known && !known->builtin) {
    options.erase("batch_input_shape");
    entry.set("config", std::move(options));
    return;
  }
  upgrade_common(options);

  for (const char* key : {"layer", "backward_layer", "cell"}) {
    if (value_of(options, key).is_map()) options.set(key, upgrade_inner(options.at(key)));
  }
  if (value_of(options, "cells").is_list()) {
    Config cells = Config::list();
    for (const Config& cell : options.at("cells").as_list()) cells.push_back(upgrade_inner(cell));
    options.set("cells", std::move(cells));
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
