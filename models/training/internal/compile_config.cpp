#include <algorithm>

#include <cornu/framework/internal/message.h>
#include <cornu/models/metrics/internal/saved_forms.h>
#include <cornu/models/training/internal/compilation.h>

namespace cornu::internal {

namespace {

Config write_group(const Metrics& metrics) {
  if (metrics.empty()) return {};
  Config list = Config::list();
  for (const AnyMetric& metric : metrics) list.push_back(name_or_object(metric));
  return list;
}

/// A map if the values have names, and else a list; but one value stands alone.
template <class T, class Write>
Config write_each(const PerOutput<T>& values, const Write& write) {
  const bool named = !values.names().empty();
  if (!named && values.size() < 2) return values.empty() ? Config() : Config(write(values.front()));
  Config config = named ? Config::map() : Config::list();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (named) {
      config.set(values.names().at(i), write(values[i]));
    } else {
      config.push_back(write(values[i]));
    }
  }
  return config;
}

/// The options with an entry for every output, and all in one form: Keras takes no mixture.
CompileOptions in_full(const Compilation& compilation, bool by_name) {
  CompileOptions options{.optimizer = compilation.options.optimizer};
  const auto add = [&](auto& values, const std::string& name, const auto& value) {
    if (by_name) {
      values.add(name, value);
    } else {
      values.push_back(value);
    }
  };
  const auto add_metrics = [&](PerOutput<Metrics>& groups, bool weighted) {
    std::vector<Metrics> found(compilation.outputs.size());
    bool any = false;
    for (const Compilation::LoggedMetric& logged : compilation.metrics) {
      if (logged.weighted != weighted) continue;
      found[logged.output].push_back(logged.metric);
      any = true;
    }
    for (std::size_t i = 0; any && i < found.size(); ++i) {
      add(groups, compilation.outputs[i].name, found[i]);
    }
  };
  for (const Compilation::Output& output : compilation.outputs) {
    if (!compilation.options.loss.empty()) add(options.loss, output.name, output.loss);
    if (!compilation.options.loss_weights.empty()) {
      add(options.loss_weights, output.name, output.loss_weight);
    }
  }
  add_metrics(options.metrics, false);
  add_metrics(options.weighted_metrics, true);
  return options;
}

bool has_class(const Config& config, std::string_view name) {
  const Config* found = config.is_map() ? config.find("class_name") : nullptr;
  return found && *found == Config(name);
}

bool is_dictionary(const Config& config) { return config.is_map() && !config.find("class_name"); }

const Config& without_tuple(const Config& config) {
  return has_class(config, "__tuple__") ? config.at("config").at("value") : config;
}

/// The leaves of nested lists, tuples and dictionaries, nulls too, in the order of Keras's outputs.
void flatten(const Config& nest, std::vector<Config>& leaves) {
  const Config& config = without_tuple(nest);
  if (config.is_list()) {
    for (const Config& item : config.as_list()) flatten(item, leaves);
  } else if (is_dictionary(config)) {
    std::vector<std::string> keys = config.keys();
    std::sort(keys.begin(), keys.end());
    for (const std::string& key : keys) flatten(config.at(key), leaves);
  } else {
    leaves.push_back(config);
  }
}

std::vector<Config> leaves_of(const Config& config) {
  std::vector<Config> leaves;
  flatten(config, leaves);
  return leaves;
}

/// Whether `config` gives one entry for each of some outputs, by name. With one output, Keras takes
/// no notice of the name.
bool is_by_name(const Config& config, std::size_t outputs, bool of_leaves) {
  if (outputs == 1 || !is_dictionary(config)) return false;
  return !of_leaves || leaves_of(config).size() == config.keys().size();
}

/// Losses or their weights. `outputs` is 0 if their number is not known yet.
template <class T, class Read>
PerOutput<T> read_each(const Config* config, std::size_t outputs, const Read& read) {
  PerOutput<T> values;
  if (config == nullptr || config->is_null()) return values;
  if (is_by_name(*config, outputs, true)) {
    for (const std::string& key : config->keys())
      values.add(key, read(leaves_of(config->at(key)).at(0)));
  } else {
    for (const Config& leaf : leaves_of(*config)) values.push_back(read(leaf));
  }
  return values;
}

template <class ReadGroup>
PerOutput<Metrics> read_metrics(const Config* nest, std::size_t outputs, const ReadGroup& read) {
  PerOutput<Metrics> groups;
  if (nest == nullptr || leaves_of(*nest).empty() || nest->is_null()) return groups;
  const Config& config = without_tuple(*nest);
  if (is_by_name(config, outputs, false)) {
    for (const std::string& key : config.keys()) groups.add(key, read(config.at(key)));
  } else if (config.is_list() && (outputs == 0 || config.as_list().size() == outputs)) {
    for (const Config& entry : config.as_list()) groups.push_back(read(entry));
  } else {
    // Before Keras 3, one list could serve every output.
    do groups.push_back(read(config));
    while (groups.size() < outputs);
  }
  return groups;
}

}  // namespace

Config compile_config(const Model& model) {
  if (!model.compiled()) return {};
  const Compilation& compilation = compilation_of(model, "saving");
  const std::vector<Compilation::Output>& outputs = compilation.outputs;
  // Keras matches a list with a dictionary of outputs in the order of its sorted keys.
  const bool by_name = outputs.size() > 1 && !outputs.front().name.empty() &&
                       (model.output_tensors().empty() || !model.output_tensors().names().empty());
  const CompileOptions options =
      outputs.empty() ? compilation.options : in_full(compilation, by_name);
  return Config::map(
      {{"optimizer", options.optimizer.to_config()},
       {"loss", write_each(options.loss, [](const AnyLoss& loss) { return name_or_object(loss); })},
       {"loss_weights", write_each(options.loss_weights, [](double x) { return x; })},
       {"metrics", write_each(options.metrics, write_group)},
       {"weighted_metrics", write_each(options.weighted_metrics, write_group)},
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
  const std::size_t outputs = model.output_tensors().size();
  std::string lost_loss;
  restore("its loss", [&] {
    try {
      options.loss = read_each<AnyLoss>(config.find("loss"), outputs, read_object<Loss>);
    } catch (const Error& error) {
      lost_loss = error.what();
      throw;
    }
  });
  const auto read_group = [&](const Config& group) {
    Metrics metrics;
    for (const Config& entry : leaves_of(group)) {
      if (entry.is_null()) continue;
      restore("a metric", [&] { metrics.push_back(read_object<Metric>(entry)); });
    }
    return metrics;
  };
  restore("its metrics", [&] {
    options.metrics = read_metrics(config.find("metrics"), outputs, read_group);
    options.weighted_metrics = read_metrics(config.find("weighted_metrics"), outputs, read_group);
  });
  for (const std::string_view key : {"optimizer", "optimizer_config"}) {
    const Config* found = config.find(key);
    if (found == nullptr) continue;
    options.optimizer = AnyOptimizer();  // The default must not stand in for one that cornu lacks.
    restore("its optimizer, with its state",
            [&] { options.optimizer = AnyOptimizer::from_config(*found); });
  }
  restore("its training configuration", [&] {
    options.loss_weights = read_each<double>(
        config.find("loss_weights"), outputs,
        [](const Config& weight) { return weight.is_null() ? 1.0 : weight.as_double(); });
    model.compile(options);
    compilation_of(model, "loading").lost_loss = lost_loss;
  });
}

}  // namespace cornu::internal
