#include <cornu/models/saving/internal/model_config.h>

#include <algorithm>
#include <utility>
#include <vector>

#include <cornu/framework/internal/lower_case.h>
#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/training/internal/compilation.h>

namespace cornu::internal {
namespace {

Config build_config(const Shape& input) {
  return Config::map({{"input_shape", ConfigCodec<Shape>::write(input)}});
}

void drop_new_form(Config& entry) {
  for (const char* key : {"module", "registered_name", "build_config"}) entry.erase(key);
}

/// Adds what Keras needs to build `model` again. In an .h5 file it does so only if the layers are
/// in the old form, with no `module`; but it ignores a `build_config` in that form.
Config completed(Config config, const Model& model, bool for_h5) {
  Config options = config.at("config");
  Config entries = Config::list();
  for (Config entry : options.at("layers").as_list()) {
    const AnyLayer layer = ModelAccess::state(model).stack.at(entries.as_list().size());
    if (const auto* inner = layer.get_if<Model>()) {
      entry = completed(std::move(entry), *inner, for_h5);
    } else if (!model.built() && LayerAccess::built_shapes(*layer).size() == 1) {
      entry.set("build_config", build_config(LayerAccess::built_shapes(*layer).front()));
    } else if (for_h5) {
      drop_new_form(entry);
    }
    entries.push_back(std::move(entry));
  }
  options.set("layers", std::move(entries));
  config.set("config", std::move(options));
  if (model.built()) config.set("build_config", build_config(model.input_tensors()[0].shape()));
  if (for_h5) drop_new_form(config);
  return config;
}

/// A model with no input shape may still hold layers that were built, and so have weights.
void build_as_recorded(const AnyLayer& layer, const Config& entry) {
  if (layer->built()) return;
  const Config* recorded = entry.find("build_config");
  const Config* input = recorded && recorded->is_map() ? recorded->find("input_shape") : nullptr;
  if (input && !input->is_null()) {
    LayerAccess::build(*layer, {ConfigCodec<Shape>::read(*input)});
  } else if (const auto* model = layer.get_if<Model>()) {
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
  constexpr std::string_view kKept[] = {"accuracy", "acc", "crossentropy", "ce"};
  if (!config.is_string()) return config;
  const std::string lower = lower_case(config.as_string());
  if (std::count(std::begin(kKept), std::end(kKept), lower) > 0) return lower;
  return Any(config.as_string()).to_config();
}

}  // namespace

void require_sequential(const Model& model) {
  for_each_layer(model, [](const Layer& layer) {
    const auto* inner = dynamic_cast<const Model*>(&layer);
    if (!inner || ModelAccess::state(*inner).sequential) return;
    fail<UnsupportedError>(
        "\"{}\" is a functional model, and cornu saves and loads only Sequential ones. get_weights "
        "and set_weights work on any model.",
        layer.name());
  });
}

Config archive_model_config(const Model& model) {
  return completed(AnyLayer(model).to_config(), model, /*for_h5=*/false);
}

Config h5_model_config(const Model& model) {
  return completed(AnyLayer(model).to_config(), model, /*for_h5=*/true);
}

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
  const std::string& class_name = config.at("class_name").as_string();
  if (class_name != "Sequential") {
    const bool functional = class_name == "Functional" || class_name == "Model";
    fail<UnsupportedError>(
        "it holds {}, and cornu loads only Sequential models.",
        functional ? "a functional model" : "a model of class " + excerpt(class_name));
  }
  const DeferredWeights deferred;
  const AnyLayer model = AnyLayer::from_config(config);
  build_as_recorded(model, config);
  return model;
}

}  // namespace cornu::internal
