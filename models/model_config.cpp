#include <map>
#include <optional>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/sequential.h>

namespace cornu {

using namespace internal;

namespace {

constexpr std::string_view kSharedId = "shared_object_id";

/// Knows the layers that a model uses more than once, at any depth, while it is written or read.
/// Keras writes such a layer in full each time, under one id. The outermost model's is the one
/// used.
class SharedLayers {
 public:
  SharedLayers() : outer_(current()) {
    if (outer_ == nullptr) current() = this;
  }
  SharedLayers(const SharedLayers&) = delete;
  SharedLayers& operator=(const SharedLayers&) = delete;
  ~SharedLayers() { current() = outer_; }

  void count_uses(const Model& model) const {
    if (outer_ != nullptr) return;
    for_each_layer(model, [](const Layer& layer) {
      for (const Sublayer& inner : layer.sublayers())
        ++current()->uses_[&LayerAccess::state(*inner.layer)];
    });
  }

  static Config write(const AnyLayer& layer) {
    Config config = layer.to_config();
    const LayerState* state = &LayerAccess::state(*layer);
    if (current()->uses_[state] > 1) {
      auto& ids = current()->ids_;
      config.set(kSharedId, ids.emplace(state, std::ssize(ids) + 1).first->second);
    }
    return config;
  }

  static AnyLayer read(const Config& config) {
    const Config* id = config.find(kSharedId);
    if (id == nullptr) return AnyLayer::from_config(config);
    AnyLayer& layer = current()->loaded_[to_string(*id)];
    if (!layer.has_value()) layer = AnyLayer::from_config(config);
    return layer;
  }

 private:
  static SharedLayers*& current() {
    thread_local SharedLayers* outermost = nullptr;
    return outermost;
  }

  SharedLayers* outer_;
  std::map<const LayerState*, int> uses_;
  std::map<const LayerState*, std::int64_t> ids_;
  std::map<std::string, AnyLayer> loaded_;
};

}  // namespace

void Model::describe(Fields& fields) {
  if (!model_->sequential) {
    if (model_->graph)
      fail<UnsupportedError>("cornu cannot save or describe a functional model. Use a Sequential.");
    return;
  }
  const SharedLayers shared;
  shared.count_uses(*this);
  std::vector<Config> layers;
  for (const AnyLayer& layer : model_->stack) layers.push_back(SharedLayers::write(layer));
  fields.required("layers", layers);

  std::optional<Shape> input_shape;
  if (model_->graph) input_shape = input_tensors().front().shape();
  if (input_shape || fields.loading()) fields.option("build_input_shape", input_shape);
  if (!fields.loading()) return;

  const Sequential self = Sequential::from(*this);
  for (const Config& layer : layers) self.add(SharedLayers::read(layer));
  if (input_shape && !built()) LayerAccess::build(*this, {*input_shape});
}

}  // namespace cornu
