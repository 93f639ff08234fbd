#include <cornu/models/saving/internal/model_config.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/lower_case.h>
#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/models/internal/keras_graph.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/internal/structure.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/keras2/keras2.h>
#include <cornu/models/training/internal/compilation.h>

namespace cornu::internal {
namespace {

Config build_config(const Shape& input) {
  return Config::map({{"input_shape", ConfigCodec<Shape>::write(input)}});
}

void drop_new_form(Config& entry) {
  for (const char* key : {"module", "registered_name", "build_config"}) entry.erase(key);
}

/// A model with no graph is built by a call, on tensors like those of its first.
Config first_call_config(const LayerState& state) {
  Config shapes = Config::list(), dtypes = Config::list();
  for (const auto& [shape, dtype] : state.first_inputs) {
    shapes.push_back(ConfigCodec<Shape>::write(shape));
    dtypes.push_back(to_string(dtype));
  }
  const auto names = ConfigCodec<std::vector<std::string>>::write(state.input_names);
  return Config::map({{"input_shape", shapes.as_list().size() == 1 ? shapes.as_list()[0] : shapes},
                      {"input_dtypes", dtypes},
                      {"input_names", names}});
}

void repeat_first_call(const Model& model, const Config& recorded) {
  const auto is_shape = [](const Config& item) {
    return item.is_list() && (item.as_list().empty() || !item.as_list().front().is_list());
  };
  std::vector<Spec> specs;
  const Config structure =
      map_items(without_tuples(recorded.at("input_shape")), is_shape, [&](const Config& shape) {
        specs.push_back({ConfigCodec<Shape>::read(shape), DType::float32});
        return leaf(specs.size() - 1);
      });
  if (const Config* dtypes = recorded.find("input_dtypes")) {
    const auto listed = ConfigCodec<std::vector<DType>>::read(*dtypes);
    for (std::size_t i = 0; i < specs.size() && i < listed.size(); ++i) specs[i].dtype = listed[i];
  }
  if (specs.empty()) fail("its input_shape holds no shape.");
  Tensors inputs = symbols_for({model, {}, {}, std::move(specs)});
  const Config* names = recorded.find("input_names");
  inputs.set_names(names != nullptr ? ConfigCodec<std::vector<std::string>>::read(*names)
                                    : leaf_names(structure));
  model.outputs(inputs);
}

/// Adds what Keras needs to build `model` again. In an .h5 file it builds a Sequential only if the
/// layers are in the old form, with no `module`; but it ignores a `build_config` in that form.
Config completed(Config config, const Model& model, bool for_h5) {
  const ModelState& state = ModelAccess::state(model);
  if (state.subclassed && !state.graph) {
    const LayerState& common = LayerAccess::state(model);
    if (common.called) config.set("build_config", first_call_config(common));
    return config;
  }
  Config options = config.at("config");
  Config entries = Config::list();
  const std::vector<AnyLayer>& layers = state.keras ? state.keras->layers() : state.stack;
  for (Config entry : options.at("layers").as_list()) {
    const AnyLayer& layer = layers.at(entries.as_list().size());
    if (const auto* inner = layer.get_if<Model>()) {
      entry = completed(std::move(entry), *inner, for_h5);
    } else if (!model.built() && LayerAccess::built_shapes(*layer).size() == 1) {
      entry.set("build_config", build_config(LayerAccess::built_shapes(*layer).front()));
    } else if (for_h5 && state.sequential) {
      drop_new_form(entry);
    }
    entries.push_back(std::move(entry));
  }
  options.set("layers", std::move(entries));
  config.set("config", std::move(options));
  if (state.sequential && model.built())
    config.set("build_config", build_config(model.input_tensors()[0].shape()));
  if (for_h5 && !state.subclassed) drop_new_form(config);
  return config;
}

/// Keras numbers a layer's calls within each graph when it saves, but across them when it loads.
void warn_of_layers_in_two_graphs(const Model& model) {
  std::map<const LayerState*, const ModelState*> owners;
  for_each_layer(model, [&](const Layer& layer) {
    const auto* inner = dynamic_cast<const Model*>(&layer);
    if (inner == nullptr) return;
    const ModelState* state = &ModelAccess::state(*inner);
    for (const AnyLayer& member : state->stack) {
      const ModelState* first = owners.emplace(&LayerAccess::state(*member), state).first->second;
      if (first == state || (!first->keras && !state->keras)) continue;
      log_at(LogLevel::warning,
             "Saving \"{}\": {} is in two of its models. Keras 3.15 may fail to load such a file, "
             "as it does its own.",
             model.name(), LayerAccess::label(*member));
    }
  });
}

Config config_for_file(const Model& model, bool for_h5) {
  Config config = completed(AnyLayer(model).to_config(), model, for_h5);
  warn_of_layers_in_two_graphs(model);
  for_each_layer(model, [](const Layer& layer) {
    const auto* inner = dynamic_cast<const Model*>(&layer);
    if (inner == nullptr || !ModelAccess::state(*inner).keras) return;
    for (const std::string& caveat : ModelAccess::state(*inner).keras->caveats())
      log_at(LogLevel::warning, "Saving \"{}\": {}", layer.name(), caveat);
  });
  for (const std::string& caveat : keras2_caveats(model))
    log_at(LogLevel::warning, "Saving \"{}\": {}", model.name(), caveat);
  return config;
}

/// A model with no input shape may still hold layers that were built, and so have weights.
void build_as_recorded(const AnyLayer& layer, const Config& entry) {
  if (layer->built()) return;
  const Config* recorded = entry.find("build_config");
  const Config* input = recorded && recorded->is_map() ? recorded->find("input_shape") : nullptr;
  const auto* model = layer.get_if<Model>();
  const bool has_own_call = model != nullptr && ModelAccess::state(*model).subclassed;
  if (input && !input->is_null()) {
    if (has_own_call) return repeat_first_call(*model, *recorded);
    LayerAccess::build(*layer, {ConfigCodec<Shape>::read(*input)});
  } else if (model != nullptr && !has_own_call) {
    int index = 0;
    for (const Config& inner : entry.at("config").at("layers").as_list()) {
      build_as_recorded(model->get_layer(index++), inner);
    }
  }
}

/// In an .h5 file Keras resolves a loss or a metric by name only if that is the function's own,
/// which "mse" is not. Objects always load. The names that depend on the output must stay names.
template <class Any>
Config spelled_out(const Config& config) {
  if (config.is_list()) {
    Config items = Config::list();
    for (const Config& item : config.as_list()) items.push_back(spelled_out<Any>(item));
    return items;
  }
  if (config.is_map() && !config.find("class_name")) {
    Config entries = Config::map();
    for (const std::string& key : config.keys()) entries.set(key, spelled_out<Any>(config.at(key)));
    return entries;
  }
  constexpr std::string_view kKept[] = {"accuracy", "acc", "crossentropy", "ce"};
  if (!config.is_string()) return config;
  const std::string lower = lower_case(config.as_string());
  if (std::count(std::begin(kKept), std::end(kKept), lower) > 0) return lower;
  return Any(config.as_string()).to_config();
}

}  // namespace

Config archive_model_config(const Model& model) { return config_for_file(model, /*for_h5=*/false); }

Config h5_model_config(const Model& model) { return config_for_file(model, /*for_h5=*/true); }

Config h5_training_config(const Model& model) {
  Config config = compile_config(model);
  config.set("optimizer_config", Config(config.at("optimizer")));
  config.erase("optimizer");
  config.set("loss", spelled_out<AnyLoss>(config.at("loss")));
  for (const char* key : {"metrics", "weighted_metrics"}) {
    config.set(key, spelled_out<AnyMetric>(config.at(key)));
  }
  return config;
}

Model model_without_values(const Config& config) {
  const DeferredWeights deferred;
  return model_from_config(config);
}

Model model_from_config(const Config& config) {
  const AnyLayer model = AnyLayer::from_config(config);
  if (model.get_if<Model>() == nullptr)
    fail("it holds a layer of class {}, and no model.", excerpt(model->class_name()));
  build_as_recorded(model, config);
  return model;
}

}  // namespace cornu::internal
