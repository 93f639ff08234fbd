#include <cornu/models/metrics/internal/saved_forms.h>

#include <algorithm>
#include <string_view>
#include <type_traits>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/lower_case.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/registry.h>
#include <cornu/models/losses/internal/requested_name.h>
#include <cornu/models/metrics/reduction.h>

namespace cornu::internal {

namespace {

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// Keras knows "mse", "MeanSquaredError" and "mean_squared_error", but not "meansquarederror".
bool is_usual_spelling(const std::string& name, const std::string& class_name) {
  return name == class_name || name == snake_case(class_name) ||
         is_one_of(name,
                   {"bce", "BCE", "mae", "MAE", "mape", "MAPE", "mse", "MSE", "msle", "MSLE"});
}

bool has(const Config& config, std::string_view key, std::string_view value) {
  const Config* found = config.is_map() ? config.find(key) : nullptr;
  return found != nullptr && *found == Config(value);
}

/// The class that computes what the function of this name does.
template <class Base>
std::string class_for(const std::string& function) {
  if (const auto found = find_class(Base::kFamily, function)) return found->names.front();
  fail<UnsupportedError>(
      "The {0} is the function \"{1}\", whose code no file holds. Compile the model again, with "
      "that {0} as a lambda or a class.",
      Base::kFamily.noun, function);
}

Config object_config(const std::string& class_name, const Config& options) {
  return Config::map({{"class_name", class_name}, {"config", options}});
}

/// `options` are those of the wrapper: its name, and the function's keyword arguments.
AnyMetric metric_for(const Config& function, Config options) {
  const std::string& name = (function.is_map() ? function.at("config") : function).as_string();
  if (options.find("name") == nullptr) options.set("name", name);
  // The one name whose loss and metric differ, in sign.
  const bool is_negated = name == "cosine_similarity" && function.is_map();
  const std::string class_name = is_negated ? "MeanMetricWrapper" : class_for<Metric>(name);
  if (class_name == "MeanMetricWrapper") options.set("fn", name);
  return AnyMetric::from_config(object_config(class_name, options));
}

AnyLoss loss_for(const Config& function, const Config& options) {
  const std::string& name = (function.is_map() ? function.at("config") : function).as_string();
  const std::string class_name = class_for<Loss>(name);
  if (options.keys().empty()) return name;
  return AnyLoss::from_config(object_config(class_name, options));
}

}  // namespace

Config name_or_object(const AnyLoss& loss) {
  if (!loss.has_value()) return {};
  const std::string& name = RequestedName::of(*loss);
  const bool known = is_usual_spelling(name, loss->class_name()) ||
                     is_one_of(name, {"kld", "KLD"}) ||
                     is_one_of(lower_case(name), {"crossentropy", "ce"});
  // Keras has this class, but no name for it.
  const bool nameless = loss->class_name() == "CategoricalGeneralizedCrossEntropy";
  return known && !nameless ? Config(name) : loss.to_config();
}

Config name_or_object(const AnyMetric& metric) {
  if (!metric.has_value()) return {};
  const std::string& name = RequestedName::of(*metric);
  const bool known = is_usual_spelling(name, metric->class_name()) ||
                     is_one_of(lower_case(name), {"accuracy", "acc"});
  return known ? Config(name) : metric.to_config();
}

template <class Base>
Handle<Base> read_object(const Config& entry) {
  constexpr bool kIsMetric = std::is_same_v<Base, Metric>;
  constexpr std::uint64_t kOperationsToAnObject = 32;
  spend(Cost::operations, kOperationsToAnObject);
  Config function = entry;
  Config options = Config::map();
  if (has(entry, "class_name", kIsMetric ? "MeanMetricWrapper" : "LossFunctionWrapper")) {
    options = entry.at("config");
    function = options.at("fn");
    options.erase("fn");
    if (function.is_map() && !has(function, "class_name", "function"))
      return Handle<Base>::from_config(entry);
  } else if (!has(entry, "class_name", "function")) {
    if constexpr (kIsMetric) {
      if (has(entry, "module", "keras.losses"))
        return metrics::MeanMetricWrapper(*AnyLoss::from_config(entry));
    }
    return Handle<Base>::from_config(entry);
  }
  if constexpr (kIsMetric) {
    return metric_for(function, options);
  } else {
    return loss_for(function, options);
  }
}

template AnyLoss read_object<Loss>(const Config& entry);
template AnyMetric read_object<Metric>(const Config& entry);

}  // namespace cornu::internal
