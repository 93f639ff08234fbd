// The training configuration, and the optimizer's state.

#include <algorithm>
#include <cmath>
#include <map>

#include <cornu/framework/internal/registry.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/models/internal/structure.h>
#include <cornu/models/optimizers/loss_scale_optimizer.h>
#include <cornu/models/saving/internal/keras2/keras2.h>
#include <cornu/models/saving/internal/keras2/rewriting.h>

namespace cornu::internal {

using namespace keras2;

namespace {

bool is_object(const Config& item) { return !value_of(item, "class_name").is_null(); }

Config upgraded_loss(Config loss) {
  Config options = value_of(loss, "config");
  if (!options.is_map()) return loss;
  if (value_of(options, "reduction") == Config("auto"))
    options.set("reduction", "sum_over_batch_size");
  if (!is_tagged(loss, "LossFunctionWrapper")) options.erase("fn");
  if (value_of(options, "name").is_null()) options.erase("name");
  loss.set("config", std::move(options));
  return loss;
}

/// A metric that was asked for by name is saved as a wrapper, with its output's name before its
/// own.
Config upgraded_metric(const Config& metric) {
  const Config& options = value_of(metric, "config");
  const Config &name = value_of(options, "name"), &function = value_of(options, "fn");
  if (!is_tagged(metric, "MeanMetricWrapper") || !name.is_string() || !function.is_string())
    return metric;
  constexpr std::size_t kLongestName = 64;
  const std::string& whole = name.as_string();
  std::string rest = whole.substr(whole.size() - std::min(whole.size(), kLongestName));
  for (;; rest.erase(0, rest.find('_') + 1)) {
    const bool is_guessed = is_one_of(rest, {"accuracy", "acc", "crossentropy", "ce"});
    if (is_guessed || rest == function.as_string() || find_class(Metric::kFamily, rest))
      return rest;
    if (rest.find('_') == std::string::npos) return function;
  }
}

void upgrade_old_rules(const std::string& type, Config& options, const Keras2File& file) {
  // Those of standalone Keras, which tf.keras had too before 1.14.
  const bool is_first_family = options.find("name") == nullptr;
  rename(options, "lr", "learning_rate");
  const Config decay = take(options, "decay");
  if (type == "Nadam") {
    const Config given =
        options.find("schedule_decay") != nullptr ? take(options, "schedule_decay") : decay;
    options.set("cornu_schedule_decay", given.is_null() ? 0.004 : given);
  } else if (decay.is_number() && decay.as_double() > 0) {
    const Config schedule = Config::map({{"initial_learning_rate", take(options, "learning_rate")},
                                         {"decay_steps", 1},
                                         {"decay_rate", decay}});
    options.set("learning_rate", object("InverseTimeDecay", schedule));
  }
  const Config& momentum = value_of(options, "momentum");
  if (type == "Adagrad" || (type == "RMSprop" && (momentum.is_null() || momentum == Config(0))))
    options.set("cornu_old_epsilon", true);
  if (file.standalone) rename(options, "clipnorm", "global_clipnorm");
  if (is_first_family && type == "Adagrad") options.set("initial_accumulator_value", 0.0);
}

Config upgraded_optimizer(const Config& optimizer, Keras2File& file) {
  // Whatever is no optimizer is left for compile to warn of.
  if (!value_of(optimizer, "class_name").is_string() || !value_of(optimizer, "config").is_map())
    return optimizer;
  std::string type = optimizer.at("class_name").as_string();
  Config options = optimizer.at("config");
  // Keras 2 wraps the optimizer of a float16 model itself, and so does compile.
  for (const char* key : {"inner_optimizer", "optimizer"}) {
    if (type.find("LossScaleOptimizer") != std::string::npos && value_of(options, key).is_map())
      return upgraded_optimizer(options.at(key), file);
  }
  const bool is_newest = take(options, "is_legacy_optimizer") == Config(false) ||
                         options.find("jit_compile") != nullptr;
  if (is_newest && type.starts_with("Custom>")) type.erase(0, 7);
  options.erase("jit_compile");
  file.slots_by_kind =
      options.find("decay") != nullptr || options.find("schedule_decay") != nullptr;
  if (file.slots_by_kind) upgrade_old_rules(type, options, file);
  if (value_of(value_of(options, "learning_rate"), "class_name").is_string()) {
    Config schedule = options.at("learning_rate");
    options.set("learning_rate",
                object(schedule.at("class_name").as_string(), take(schedule, "config")));
  }
  return object(type, std::move(options));
}

/// How many kinds of slot Keras 3 stores together for each weight, before any further kinds.
std::size_t interleaved_kinds(std::string_view type) {
  if (type == "Adafactor") return 3;
  return is_one_of(type, {"Adam", "AdamW", "Adamax", "Nadam", "Adadelta", "Ftrl"}) ? 2 : 1;
}

/// Where a slot lies among all of them.
std::size_t place_of(std::size_t kind, std::size_t weight, std::size_t weights,
                     std::size_t interleaved) {
  return kind < interleaved ? weight * interleaved + kind : kind * weights + weight;
}

/// The running product of Nadam's momenta, which Keras 2's newer optimizer does not save.
double momentum_product(double beta_1, std::int64_t steps) {
  double product = 1;
  for (std::int64_t step = 1; step <= steps && product > 1e-300 && step <= 1'000'000; ++step)
    product *= beta_1 * (1 - 0.5 * std::pow(0.96, static_cast<double>(step)));
  return product;
}

/// For each of the model's trainable `weights`, its place among them in the file.
std::vector<std::size_t> stored_places(const std::vector<Weight>& weights, const Model& model,
                                       const Keras2File& file) {
  std::map<const TensorImpl*, std::size_t> positions;
  for (const Weight& weight : weights) positions.emplace(&impl(weight), positions.size());
  std::vector<Weight> stored = weights_as_stored(model, file);
  std::erase_if(stored, [&](const Weight& weight) { return !positions.contains(&impl(weight)); });
  if (file.standalone && file.minor == 0 && file.patch <= 5) {
    std::stable_sort(stored.begin(), stored.end(),
                     [](const Weight& a, const Weight& b) { return a.path() < b.path(); });
  }
  std::vector<std::size_t> places(weights.size());
  for (std::size_t i = 0; i < stored.size(); ++i) places.at(positions.at(&impl(stored[i]))) = i;
  return places;
}

/// How many `values` come before the slots of `count` weights: the number of steps, which some old
/// optimizers lack, and Nadam's product. The first weight may be a scalar too.
std::optional<std::size_t> leading_scalars(const std::vector<Tensor>& values, std::size_t count) {
  std::size_t scalars = 0;
  while (scalars < 2 && scalars < values.size() && values[scalars].rank() == 0) ++scalars;
  for (; (values.size() - scalars) % count != 0; --scalars) {
    if (scalars == 0) return std::nullopt;
  }
  return scalars;
}

/// Empty if `values` cannot be those of `optimizer`.
std::vector<Tensor> todays_state(const std::vector<Tensor>& values, const Optimizer& optimizer,
                                 const Model& model, const Keras2File& file) {
  const std::vector<Weight> weights = model.trainable_weights();
  const std::size_t count = weights.size();
  const std::optional<std::size_t> found =
      count > 0 ? leading_scalars(values, count) : std::nullopt;
  if (!found) return {};
  const std::size_t scalars = *found, stored_kinds = (values.size() - scalars) / count;
  const double counted = scalars > 0 ? values[0].item() : 0;  // The oldest count in float32.
  if (!(counted >= 0 && counted <= INT32_MAX)) return {};
  const auto steps = static_cast<std::int64_t>(counted);
  std::vector<Tensor> result = {Tensor(steps)};
  if (!optimizer.schedule().has_value()) result.emplace_back(optimizer.learning_rate());
  if (stored_kinds == 0 && steps == 0) return result;

  optimizer.build(weights);
  const std::string type = optimizer.class_name();
  const Config options = optimizer.get_config();
  const std::size_t first = result.size(), together = interleaved_kinds(type);
  const std::size_t kinds =
      (optimizer.variables().size() - first - (type == "Nadam" ? 1 : 0)) / count;
  // The averages come before the optimizer's own slots, in both.
  const std::size_t averages = value_of(options, "use_ema") == Config(true) ? 1 : 0;
  // These two also stored a kind that their options leave unused.
  const bool may_have_spare = type == "SGD" || (type == "Adam" && file.slots_by_kind);
  if (stored_kinds != kinds && !(may_have_spare && stored_kinds == kinds + 1)) return {};
  if (kinds > averages && kinds - averages < together) return {};

  const auto place = [&](std::size_t kind, std::size_t weight, std::size_t interleaved) {
    return kind < averages
               ? weight
               : averages * count + place_of(kind - averages, weight, count, interleaved);
  };
  const std::vector<std::size_t> there = stored_places(weights, model, file);
  result.resize(first + kinds * count);
  for (std::size_t weight = 0; weight < count; ++weight) {
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      result.at(first + place(kind, weight, together)) =
          values.at(scalars + place(kind, there[weight], file.slots_by_kind ? 1 : together));
    }
  }
  if (type == "Nadam") {
    const double beta_1 = options.at("beta_1").as_double();
    result.push_back(scalars > 1
                         ? values[1]
                         : Tensor(file.slots_by_kind ? 1.0 : momentum_product(beta_1, steps)));
  }
  return result;
}

}  // namespace

Config upgrade_training(const Config& training_config, Keras2File& file) {
  if (!training_config.is_map()) return training_config;
  Config config = plain(training_config);
  config.set("loss", map_items(value_of(config, "loss"), is_object, upgraded_loss));
  for (const char* key : {"metrics", "weighted_metrics"}) {
    const auto is_metric = [](const Config& item) { return is_object(item) || item.is_string(); };
    config.set(
        key, map_items(value_of(config, key), is_metric, [&](const Config& metric) {
          // The first Keras 2 chose by the loss, where later ones choose by the shapes.
          const bool by_loss =
              file.standalone && config.at("loss") == Config("binary_crossentropy");
          if (by_loss && metric.is_string() && is_one_of(metric.as_string(), {"accuracy", "acc"}))
            return object("BinaryAccuracy", Config::map({{"name", metric}}));
          return upgraded_metric(metric);
        }));
  }
  for (const char* key : {"optimizer", "optimizer_config"}) {
    if (const Config* optimizer = config.find(key))
      config.set(key, upgraded_optimizer(*optimizer, file));
  }
  return config;
}

std::vector<Tensor> upgrade_optimizer_state(std::vector<Tensor> values, const Model& model,
                                            const Keras2File& file) {
  const AnyOptimizer outer = model.optimizer();
  const auto* scaled = outer.get_if<LossScaleOptimizer>();
  const AnyOptimizer inner = scaled != nullptr ? scaled->inner_optimizer() : outer;
  std::vector<Tensor> state = todays_state(values, *inner, model, file);
  if (state.empty()) return values;
  if (scaled == nullptr) return state;
  // Keras 2 did not save the scale of the loss, which is found anew.
  if (inner->built()) outer->build(model.trainable_weights());
  const std::vector<Weight> all = outer->variables();
  state.insert(state.begin(), all.begin(), all.end() - std::ssize(inner->variables()));
  return state;
}

}  // namespace cornu::internal
