#include <algorithm>

#include <cornu/framework/internal/lower_case.h>
#include <cornu/framework/internal/message.h>
#include <cornu/models/training/internal/compilation.h>

namespace cornu::internal {

namespace {

/// Keras knows "mse", "MeanSquaredError" and "mean_squared_error", but not "meansquarederror".
/// It ignores case only in the two names that it resolves from shapes.
bool keras_knows(const std::string& name, const std::string& class_name) {
  const std::string lower = lower_case(name);
  const bool is_alias = !name.empty() && lower != lower_case(class_name);
  return is_alias || name == class_name || name == snake_case(class_name) || lower == "accuracy" ||
         lower == "crossentropy";
}

template <class Base>
Config name_or_object(const Handle<Base>& handle) {
  if (handle.has_value() && keras_knows(handle->requested_name(), handle->class_name())) {
    return handle->requested_name();
  }
  return handle.to_config();
}

Config write_metrics(const std::vector<AnyMetric>& metrics) {
  if (metrics.empty()) return {};
  Config list = Config::list();
  for (const AnyMetric& metric : metrics) list.push_back(name_or_object(metric));
  return list;
}

bool has_class(const Config& config, std::string_view name) {
  const Config* found = config.is_map() ? config.find("class_name") : nullptr;
  return found && *found == Config(name);
}

/// Keras writes lists, lists of lists, and maps from the outputs' names. With one output they all
/// come to one flat list.
void flatten(const Config& config, std::vector<Config>& leaves) {
  if (config.is_list()) {
    for (const Config& item : config.as_list()) flatten(item, leaves);
  } else if (has_class(config, "__tuple__")) {
    flatten(config.at("config").at("value"), leaves);
  } else if (config.is_map() && !config.find("class_name")) {
    for (const std::string& key : config.keys()) flatten(config.at(key), leaves);
  } else if (!config.is_null()) {
    leaves.push_back(config);
  }
}

std::vector<Config> entries(const Config& config, std::string_view key) {
  std::vector<Config> leaves;
  if (const Config* found = config.find(key)) flatten(*found, leaves);
  return leaves;
}

Config name_of_function(const Config& entry) {
  return has_class(entry, "function") ? entry.at("config") : entry;
}

/// A function, bare or in a wrapper, stands for the class of its name.
template <class Base>
Handle<Base> read_object(const Config& entry) {
  if (!has_class(entry, "MeanMetricWrapper") && !has_class(entry, "LossFunctionWrapper")) {
    return Handle<Base>::from_config(name_of_function(entry));
  }
  Config options = entry.at("config");
  const Config function = name_of_function(options.at("fn"));
  if (!function.is_string()) {
    fail<UnsupportedError>("{} may wrap a function, but wraps {}. Compile with that by itself.",
                           entry.at("class_name"), function);
  }
  options.erase("fn");
  const std::string class_name = Handle<Base>(function.as_string())->class_name();
  return Handle<Base>::from_config(Config::map({{"class_name", class_name}, {"config", options}}));
}

AnyLoss read_loss(const Config& config) {
  const std::vector<Config> losses = entries(config, "loss");
  if (losses.size() > 1) {
    fail<UnsupportedError>("The model has {} losses, but cornu trains and evaluates with one.",
                           losses.size());
  }
  return losses.empty() ? AnyLoss() : read_object<Loss>(losses.front());
}

}  // namespace

Config compile_config(const Model& model) {
  if (!model.compiled()) return {};
  const CompileOptions options = model.compile_options();
  const std::vector<double>& weights = options.loss_weights;
  return Config::map({{"optimizer", options.optimizer.to_config()},
                      {"loss", name_or_object(options.loss)},
                      {"loss_weights", weights.empty() ? Config() : Config(weights.front())},
                      {"metrics", write_metrics(options.metrics)},
                      {"weighted_metrics", write_metrics(options.weighted_metrics)},
                      {"run_eagerly", false},
                      {"steps_per_execution", 1},
                      {"jit_compile", "auto"}});
}

void compile_from_config(const Model& model, const Config& config, const LeftOut& left_out) {
  if (config.is_null() || config.keys().empty()) return;
  const auto restore = [&](std::string_view part, const auto& read) {
    try {
      read();
    } catch (const DeviceError&) {
      throw;
    } catch (const Error& error) {
      if (!left_out) throw;
      left_out(part, error);
    }
  };
  // Keras's other keys say how it runs a step, which changes no result.
  CompileOptions options;
  restore("its loss", [&] { options.loss = read_loss(config); });
  for (const Config& entry : entries(config, "metrics")) {
    restore("a metric", [&] { options.metrics.push_back(read_object<Metric>(entry)); });
  }
  for (const Config& entry : entries(config, "weighted_metrics")) {
    restore("a metric", [&] { options.weighted_metrics.push_back(read_object<Metric>(entry)); });
  }
  for (const std::string_view key : {"optimizer", "optimizer_config"}) {
    const Config* found = config.find(key);
    if (found == nullptr) continue;
    options.optimizer = AnyOptimizer();  // The default must not stand in for one that cornu lacks.
    restore("its optimizer, with its state",
            [&] { options.optimizer = AnyOptimizer::from_config(*found); });
  }
  restore("its training configuration", [&] {
    for (const Config& weight : entries(config, "loss_weights"))
      options.loss_weights.push_back(weight.as_double());
    model.compile(options);
  });
}

}  // namespace cornu::internal
