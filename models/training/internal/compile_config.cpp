#include <algorithm>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/internal/structure.h>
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

/// An entry for each output, nested as the outputs are: the one form that Keras always takes.
Config nested(const std::vector<Config>& entries, const Model& model) {
  if (entries.size() == 1) return entries.front();
  if (!model.output_tensors().empty()) {
    return map_items(ModelAccess::state(model).output_structure, is_leaf,
                     [&](const Config& item) { return entries.at(position_of(item)); });
  }
  const std::vector<Compilation::Output>& outputs = compilation_of(model, "saving").outputs;
  if (outputs.front().name.empty()) return Config::list(entries);
  Config map = Config::map();
  for (std::size_t i = 0; i < entries.size(); ++i) map.set(outputs[i].name, entries[i]);
  return map;
}

/// Replaces what was written as `compile` got it, now that the outputs are known.
void write_by_output(Config& config, const Model& model) {
  const Compilation& compilation = compilation_of(model, "saving");
  const auto replace = [&](std::string_view key, const auto& entry_for) {
    if (config.at(key).is_null()) return;
    std::vector<Config> entries;
    entries.reserve(compilation.outputs.size());
    for (std::size_t i = 0; i < compilation.outputs.size(); ++i) entries.push_back(entry_for(i));
    config.set(key, nested(entries, model));
  };
  replace("loss", [&](std::size_t i) { return name_or_object(compilation.outputs[i].loss); });
  replace("loss_weights",
          [&](std::size_t i) { return Config(compilation.outputs[i].loss_weight); });
  for (const bool weighted : {false, true}) {
    replace(weighted ? "weighted_metrics" : "metrics", [&](std::size_t i) {
      Metrics group;
      for (const Compilation::LoggedMetric& logged : compilation.metrics) {
        if (logged.output == i && logged.weighted == weighted) group.push_back(logged.metric);
      }
      return write_group(group);
    });
  }
}

bool is_dictionary(const Config& config) { return config.is_map() && !config.find("class_name"); }

/// The leaves of nested lists and dictionaries, nulls too, in the order of Keras's outputs.
std::vector<Config> leaves_of(const Config& config) {
  std::vector<Config> leaves;
  map_items(
      config, [](const Config& item) { return !item.is_list() && !is_dictionary(item); },
      [&](const Config& item) { return leaves.emplace_back(item); });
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

/// Adds what `config` holds for each leaf of `structure`. False if it is nested in another way.
bool align(const Config& config, const Config& structure, std::vector<Config>& entries) {
  if (is_leaf(structure)) {
    entries.at(position_of(structure)) = config;
    return true;
  }
  if (config.is_null()) return true;
  if (structure.is_map()) {
    return is_dictionary(config) &&
           std::all_of(config.keys().begin(), config.keys().end(), [&](const std::string& key) {
             return structure.find(key) && align(config.at(key), structure.at(key), entries);
           });
  }
  if (!config.is_list() || config.as_list().size() != structure.as_list().size()) return false;
  for (std::size_t i = 0; i < config.as_list().size(); ++i) {
    if (!align(config.as_list()[i], structure.as_list()[i], entries)) return false;
  }
  return true;
}

template <class ReadGroup>
PerOutput<Metrics> read_metrics(const Config* config, const Model& model, const ReadGroup& read) {
  PerOutput<Metrics> groups;
  if (config == nullptr || config->is_null() || leaves_of(*config).empty()) return groups;
  const std::size_t outputs = model.output_tensors().size();
  std::vector<Config> entries(outputs);
  if (outputs < 2 || !align(*config, ModelAccess::state(model).output_structure, entries)) {
    if (is_by_name(*config, outputs, false)) {
      for (const std::string& key : config->keys()) groups.add(key, read(config->at(key)));
      return groups;
    }
    // Before Keras 3, one list could serve every output.
    const bool one_each =
        config->is_list() && (outputs == 0 || config->as_list().size() == outputs);
    if (!one_each) spend(Cost::operations, outputs, leaves_of(*config).size());
    entries =
        one_each ? config->as_list() : std::vector(std::max<std::size_t>(outputs, 1), *config);
  }
  for (const Config& entry : entries) groups.push_back(read(entry));
  return groups;
}

/// A functional model's file does not say its policy, so its layers' must tell.
bool computes_in_float16(const Model& model) {
  bool found = false;
  const DTypePolicy mixed("mixed_float16");
  for_each_layer(model,
                 [&](const Layer& layer) { found = found || layer.dtype_policy() == mixed; });
  return found;
}

}  // namespace

Config compile_config(const Model& model) {
  if (!model.compiled()) return {};
  const Compilation& compilation = compilation_of(model, "saving");
  const CompileOptions& options = compilation.options;
  Config config = Config::map(
      {{"optimizer", options.optimizer.to_config()},
       {"loss", write_each(options.loss, [](const AnyLoss& loss) { return name_or_object(loss); })},
       {"loss_weights", write_each(options.loss_weights, [](double x) { return x; })},
       {"metrics", write_each(options.metrics, write_group)},
       {"weighted_metrics", write_each(options.weighted_metrics, write_group)},
       {"run_eagerly", false},
       {"steps_per_execution", 1},
       {"jit_compile", "auto"}});
  if (computes_in_float16(model) && !is_tagged(config.at("optimizer"), "LossScaleOptimizer")) {
    config.set("auto_scale_loss", false);
  }
  if (!compilation.outputs.empty()) write_by_output(config, model);
  return config;
}

void compile_from_config(const Model& model, const Config& saved, const LeftOut& left_out) {
  if (saved.is_null() || saved.keys().empty()) return;
  const Config config = without_tuples(saved);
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
    options.metrics = read_metrics(config.find("metrics"), model, read_group);
    options.weighted_metrics = read_metrics(config.find("weighted_metrics"), model, read_group);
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
    // Keras saves the optimizer that it was given, beside the state of the one that it made of it.
    if (const Config* scales = config.find("auto_scale_loss"))
      options.auto_scale_loss = scales->as_bool();
    if (options.auto_scale_loss && computes_in_float16(model)) {
      options.optimizer = with_loss_scaling(options.optimizer);
    }
    model.compile(options);
    compilation_of(model, "loading").lost_loss = lost_loss;
  });
}

}  // namespace cornu::internal
