// What a model from Keras 2 loses on its way to Keras 3. KerasGraph tells of a graph's calls.

#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/optimizers/loss_scale_optimizer.h>
#include <cornu/models/saving/internal/keras2/keras2.h>
#include <cornu/models/saving/internal/keras2/rewriting.h>

namespace cornu::internal {

namespace {

void add_wrapper_caveats(const Layer& layer, std::vector<std::string>& caveats) {
  if (layer.class_name() != "TimeDistributed") return;
  const Config options = layer.get_config();
  if (options.find("cornu_keras2_rules") == nullptr) return;
  const auto keeps_statistics = [](const Config& item) {
    return keras2::value_of(item, "class_name") == Config("BatchNormalization") &&
           keras2::value_of(keras2::value_of(item, "config"), "trainable") == Config(true);
  };
  const std::string label = LayerAccess::label(layer);
  if (keras2::any_item(options, keras2::makes_mask))
    caveats.push_back(label + " passes on a mask that is made inside it, but Keras 3 will not.");
  if (keras2::any_item(options, keeps_statistics)) {
    caveats.push_back(
        label + " trains on the statistics of all steps, but Keras 3 will take each step's own.");
  }
}

}  // namespace

std::vector<std::string> keras2_caveats(const Model& model) {
  std::vector<std::string> caveats;
  for_each_layer(model, [&](const Layer& layer) { add_wrapper_caveats(layer, caveats); });
  const AnyOptimizer outer = model.compiled() ? model.optimizer() : AnyOptimizer();
  if (!outer.has_value()) return caveats;
  const auto* scaled = outer.get_if<LossScaleOptimizer>();
  const AnyOptimizer optimizer = scaled != nullptr ? scaled->inner_optimizer() : outer;
  const Config options = optimizer->get_config();
  for (const auto& [key, rule] :
       {std::pair("cornu_old_epsilon", "adds epsilon after the square root"),
        {"cornu_schedule_decay", "raises its momentum slowly"}}) {
    if (options.find(key) == nullptr) continue;
    caveats.push_back(text("{} {}, as in Keras 2. Keras 3 will train on with its own rule.",
                           optimizer->class_name(), rule));
  }
  return caveats;
}

}  // namespace cornu::internal
