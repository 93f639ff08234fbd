#include <cornu/layers/layer.h>

#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plain_text.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_call.h>
#include <cornu/layers/internal/layer_rules.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/node.h>

namespace cornu {

using namespace internal;

Layer::Layer() : Layer(LayerOptions{}) {}

Layer::Layer(const LayerOptions& options) {
  static std::atomic<std::uint64_t> layers_made = 0;
  spend(Cost::layers);
  state_->id = ++layers_made;
  state_->activity_regularizer = options.activity_regularizer;
  state_->name = options.name;
  state_->trainable = options.trainable;
  state_->dtype = options.dtype;
  state_->backend = &current_backend();
}

const std::string& Layer::name() const {
  // Not in the constructor, which cannot know the class.
  std::call_once(state_->named, [this] {
    if (state_->name.empty()) state_->name = unique_name(snake_case(class_name()));
  });
  return state_->name;
}

std::string Layer::label() const { return text("{} \"{}\"", class_name(), plain_text(name())); }

void Layer::describe_family(Fields& fields) {
  describe_name(*this, fields);
  fields.option("trainable", state_->trainable);
  fields.option("dtype", state_->dtype);
  if (fields.loading() || state_->activity_regularizer.has_value())
    fields.option("activity_regularizer", state_->activity_regularizer);
  fields.fixed("autocast", true);
}

bool Layer::trainable() const { return state_->trainable; }
const DTypePolicy& Layer::dtype_policy() const { return state_->dtype; }
const Backend* Layer::backend() const { return state_->backend; }
Device Layer::device() const { return state_->backend->device(); }
bool Layer::built() const { return state_->built; }
bool Layer::training() { return LayerCall::training(); }
std::vector<Sublayer> Layer::sublayers() const { return state_->sublayers; }

Tensors Layer::outputs(const Tensors& inputs, const CallOptions& options) const {
  spend(Cost::operations, inputs.size());
  try {
    return LayerCall(*this, options.training).run(inputs, options);
  } catch (Error& error) {
    blame(*this, error);
    throw;
  }
}

Tensor Layer::operator()(const Tensors& inputs, const CallOptions& options) const {
  Tensors results = outputs(inputs, options);
  if (results.size() != 1) {
    fail("{} has {} results. Call outputs(...).unpack<{}>() to get them.", label(), results.size(),
         results.size());
  }
  return std::move(results.front());
}

Tensor Layer::call(const Tensor& /*x*/) const {
  fail<StateError>("{} must override call or call_all.", label());
}

void Layer::build_all(const std::vector<Shape>& inputs) const { build(inputs.at(0)); }

Tensors Layer::call_all(const Tensors& inputs, const CallOptions& options) const {
  if (inputs.size() != 1) fail("{} takes one input, but got {}.", label(), inputs.size());
  refuse_initial_state(*this, options);
  return call(inputs.front());
}

void Layer::add_layer(const Layer& layer, const std::string& path) const {
  for (Sublayer& known : state_->sublayers) {
    if (known.layer->is(layer)) {
      known.path = path;
      return;
    }
    if (!path.empty() && known.path == path)
      fail("{} has a sublayer under \"{}\" already.", label(), path);
  }
  state_->sublayers.push_back({path, layer});
}

AnyLayer Layer::clone_layer() const {
  const BackendScope beside(*state_->backend);
  AnyLayer twin = AnyLayer(*this).recreate();
  if (!built()) return twin;
  {
    const DeferredWeights deferred;
    twin->state_->input_names = state_->input_names;
    LayerAccess::build(*twin, state_->built_shapes);
    // Its sublayers are built, and found, by a call.
    if (state_->called) twin->outputs(symbols_for({twin, {}, {}, state_->first_inputs}));
  }
  if (const std::vector<Asset> assets = save_assets(); !assets.empty()) twin->load_assets(assets);
  const std::vector<Weight> sources = weights(), targets = twin->weights();
  for (std::size_t i = 0; i < sources.size() || i < targets.size(); ++i) {
    if (sources.size() != targets.size() || sources[i].shape() != targets[i].shape() ||
        sources[i].is(targets[i])) {
      fail<StateError>(
          "{} cannot be cloned, as a new one has other weights. List all its options in describe.",
          label());
    }
    WeightAccess::set(targets[i], stop_gradient(sources[i]).clone());
    targets[i].set_trainable(sources[i].trainable());
  }
  return twin;
}

Backend& LayerAccess::backend(const Layer& layer) { return *layer.state_->backend; }

const std::vector<Shape>& LayerAccess::built_shapes(const Layer& layer) {
  return layer.state_->built_shapes;
}

void LayerAccess::build(const Layer& layer, const std::vector<Shape>& inputs) {
  try {
    LayerCall(layer, std::nullopt).build(inputs);
  } catch (Error& error) {
    blame(layer, error);
    throw;
  }
}

}  // namespace cornu
