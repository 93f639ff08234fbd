#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/shared_objects.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/models/internal/graph_config.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/internal/structure.h>
#include <cornu/models/sequential.h>

namespace cornu {

using namespace internal;

namespace {

/// An option that is worked out only if it is really written, and not when options are checked.
struct Lazy {
  std::function<Config()> write;
  Config loaded = {};

  Config to_config() const { return write(); }
  static Lazy from_config(const Config& config) { return {{}, config}; }
};

/// Numbers the layers that `model` holds in more than one place, at any depth.
SharedObjects::Identify shared_layers_of(const Model& model) {
  std::map<const LayerState*, int> uses;
  std::map<const LayerState*, std::int64_t> ids;
  for_each_layer(model, [&](const Layer& layer) {
    for (const Sublayer& inner : layer.sublayers()) {
      const LayerState* state = &LayerAccess::state(*inner.layer);
      if (++uses[state] == 2) ids.emplace(state, std::ssize(ids) + 1);
    }
  });
  return [ids = std::move(ids)](const Object& object) -> std::int64_t {
    const auto* layer = dynamic_cast<const Layer*>(&object);
    const auto found = layer != nullptr ? ids.find(&LayerAccess::state(*layer)) : ids.end();
    return found != ids.end() ? found->second : 0;
  };
}

/// Its Input comes last if it can, so that the graph is made once and not for each layer.
void add_all(const Sequential& model, const std::vector<AnyLayer>& layers) {
  const auto is_input = [](const AnyLayer& layer) { return layer.get_if<InputLayer>() != nullptr; };
  const bool input_waits = ModelAccess::state(model).stack.empty() && !layers.empty() &&
                           is_input(layers.front()) &&
                           std::none_of(layers.begin() + 1, layers.end(), is_input);
  for (std::size_t i = input_waits ? 1 : 0; i < layers.size(); ++i) {
    spend(Cost::glances, i);
    model.add(layers[i]);
  }
  if (input_waits) start_stack(model, layers.front().get_if<InputLayer>()->symbol());
}

void describe_stack(const Model& model, Fields& fields) {
  Lazy layers{[&] {
    const SharedObjects shared(shared_layers_of(model));
    return ConfigCodec<std::vector<AnyLayer>>::write(ModelAccess::state(model).stack);
  }};
  fields.required("layers", layers);
  std::optional<Shape> input_shape;
  if (model.built()) input_shape = model.input_tensors().front().shape();
  if (input_shape || fields.loading()) fields.option("build_input_shape", input_shape);
  if (!fields.loading()) return;

  const SharedObjects shared;
  const Sequential self = Sequential::from(model);
  add_all(self, read_layers(layers.loaded.as_list()));
  if (input_shape && !model.built()) LayerAccess::build(model, {*input_shape});
}

/// The layers inside `model`, at any depth.
std::vector<AnyLayer> contents_of(const Model& model) {
  std::vector<AnyLayer> layers;
  for_each_layer(model, [&](const Layer& layer) {
    if (!layer.is(model)) layers.emplace_back(layer);
  });
  return layers;
}

/// What two layers made by the same code have in common.
Config essence_of(const Config& config) {
  const auto is_map = [](const Config& item) { return item.is_map(); };
  return map_items(config, is_map, [](const Config& map) {
    Config kept = Config::map();
    for (const std::string& key : map.keys()) {
      const bool varies = key == "name" || key == "trainable" || key == "keras_history" ||
                          key == "input_layers" || key == "output_layers";
      if (!varies) kept.set(key, essence_of(map.at(key)));
    }
    return kept;
  });
}

/// A subclass whose constructor made a graph keeps it, as its members may refer to those layers.
void match_own_graph(const Model& model, const Config& saved) {
  const Model loaded(Blank{});
  read_graph(loaded, saved);
  const std::vector<AnyLayer> own = contents_of(model), others = contents_of(loaded);
  if (own.size() < others.size() ||
      essence_of(write_graph(model)) != essence_of(write_graph(loaded))) {
    fail(
        "its constructor makes other layers than the saved ones. To take those instead, give the "
        "class a constructor from Blank that passes it on to ModelOf.");
  }
  for (std::size_t i = 0; i < others.size(); ++i) {
    LayerAccess::state(*own[i]).name = others[i]->name();
    own[i]->set_trainable(others[i]->trainable());
  }
  LayerState& state = LayerAccess::state(model);
  state.input_names = loaded.input_names();
  state.output_names = loaded.output_names();
}

void describe_graph(const Model& model, Fields& fields) {
  const ModelState& state = ModelAccess::state(model);
  if (!fields.loading() && !state.graph) return;
  Config written, loaded = Config::map();
  for (const char* key : {"layers", "input_layers", "output_layers"}) {
    Lazy part{[&] {
      const SharedObjects shared(shared_layers_of(model));
      if (written.is_null()) written = write_graph(model);
      return written.at(key);
    }};
    state.subclassed ? fields.option(key, part) : fields.required(key, part);
    if (!part.loaded.is_null()) loaded.set(key, std::move(part.loaded));
  }
  if (!fields.loading() || (state.subclassed && loaded.keys().empty())) return;
  const SharedObjects shared;
  state.graph ? match_own_graph(model, loaded) : read_graph(model, loaded);
}

}  // namespace

// Here rather than in `describe`, which is left to subclasses.
void Model::describe_family(Fields& fields) {
  internal::LayerAccess::describe_common(*this, fields);
  model_->sequential ? describe_stack(*this, fields) : describe_graph(*this, fields);
}

}  // namespace cornu
