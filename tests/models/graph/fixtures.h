#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/logging.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/input.h>
#include <cornu/layers/merging/merge.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

/// Collects the warnings that are logged while it lives, except those about a GPU's paths.
class Warnings {
 public:
  Warnings() {
    set_log_sink([this](LogLevel level, std::string_view message) {
      if (level == LogLevel::warning && message.find("cuDNN") == std::string_view::npos)
        messages.emplace_back(message);
    });
  }
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings() { set_log_sink({}); }

  std::vector<std::string> messages;
};

inline Model reloaded(const Model& model, std::string_view file = "model.keras") {
  const ScratchFolder folder;
  model.save(folder / file);
  return load_model(folder / file);
}

inline std::vector<std::string> layer_names(const Model& model) {
  std::vector<std::string> names;
  for (const AnyLayer& layer : model.layers()) names.push_back(layer->name());
  return names;
}

/// Rows with padding on the right, in the middle and on the left.
inline Tensor padded_ids() { return Tensor({{1, 2, 0, 0}, {3, 0, 4, 5}, {0, 0, 6, 1}}); }

inline Tensor ids_input(const std::string& name) {
  return Input({kAnySize}, {.dtype = DType::int32, .name = name});
}

/// The model's config, after `edit` has changed each entry of its "layers".
inline Config edited_config(const Model& model, const std::function<void(Config&)>& edit) {
  Config saved = AnyLayer(model).to_config(), options = saved.at("config");
  std::vector<Config> entries = options.at("layers").as_list();
  for (Config& entry : entries) edit(entry);
  options.set("layers", Config::list(entries));
  saved.set("config", options);
  return saved;
}

/// The first of the `inbound_nodes` that the model saves for a layer.
inline Config saved_call(const Model& model, const std::string& layer) {
  Config call;
  edited_config(model, [&](const Config& entry) {
    if (entry.at("name") == Config(layer)) call = entry.at("inbound_nodes").as_list().at(0);
  });
  return call;
}

/// The layer or operation that a saved tensor comes from.
inline std::string source_of(const Config& tensor) {
  return tensor.at("config").at("keras_history").as_list().at(0).as_string();
}

}  // namespace cornu::test
