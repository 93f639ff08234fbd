#include <unordered_set>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>

namespace cornu {

using namespace internal;

namespace {

void visit_once(const Layer& layer, const std::function<void(const Layer&)>& visit,
                std::unordered_set<const LayerState*>& seen) {
  spend(Cost::glances, 8);
  if (!seen.insert(&LayerAccess::state(layer)).second) return;
  visit(layer);
  for (const Sublayer& inner : layer.sublayers()) visit_once(*inner.layer, visit, seen);
}

std::vector<Weight> weights_that_train(const Layer& layer, bool wanted) {
  std::vector<Weight> chosen = layer.weights();
  std::erase_if(chosen, [&](const Weight& weight) {
    return (layer.trainable() && weight.trainable()) != wanted;
  });
  return chosen;
}

Tensor initial_value(const Shape& shape, DType dtype, const Initializer& initializer) {
  if (DeferredWeights::active()) return placeholder(shape, dtype);
  const Tensor value = stop_gradient(initializer(shape, dtype));
  if (value.shape() != shape) {
    fail<ShapeError>("the initializer was asked for the shape {}, but gave {}.", shape,
                     value.shape());
  }
  return copy(cast(value, dtype)
                  .to(current_backend().device()));  // The initializer may keep what it returned.
}

}  // namespace

void internal::for_each_layer(const Layer& layer, const std::function<void(const Layer&)>& visit) {
  std::unordered_set<const LayerState*> seen;
  visit_once(layer, visit, seen);
}

std::vector<Weight> LayerAccess::own_weights(const Layer& layer) {
  std::vector<Weight> own;
  for (const bool wanted : {true, false}) {
    for (const auto& [weight, can_train] : layer.state_->weights) {
      if (can_train == wanted) own.push_back(weight);
    }
  }
  return own;
}

void Layer::add_weight(const Weight& slot, const std::string& name, const Shape& shape,
                       const WeightOptions& options) const {
  if (built())
    fail<StateError>("{} is built, so it cannot add the weight \"{}\". Add it in build.", label(),
                     name);
  for (const auto& own : state_->weights) {
    if (own.weight.is(slot))
      fail<StateError>("{} gave one Weight to add_weight as both \"{}\" and \"{}\".", label(),
                       slot.name(), name);
  }
  if (shape.count() < 0) {
    fail<ShapeError>(
        "{} needs every size of the weight \"{}\", but got {}. Give the Input a size there.",
        label(), name, shape);
  }
  const DType dtype = options.dtype.value_or(dtype_policy().variable_dtype());
  const bool can_train = options.trainable && is_floating(dtype);
  WeightAccess::set(slot, initial_value(shape, dtype, *options.initializer));
  WeightAccess::describe(slot, name, this->name() + "/" + name, can_train && trainable());
  WeightAccess::set_rules(slot, options);
  if (options.autocast && !options.dtype && dtype != compute_dtype())
    impl(slot).autocast = compute_dtype();
  state_->weights.push_back({slot, can_train});
}

void Layer::to(const Device& device) const {
  Backend& backend = backend_for(device);
  const std::vector<Weight> slots = weights();
  Tensors values;
  for (const Weight& weight : slots) values.push_back(stop_gradient(weight).to(device));
  for (std::size_t i = 0; i < slots.size(); ++i) WeightAccess::set(slots[i], values[i]);
  for_each_layer(*this, [&](const Layer& layer) {
    if (std::exchange(layer.state_->backend, &backend) == &backend) return;
    ++*layer.state_->revision;
    layer.moved();
  });
}

void Layer::set_trainable(bool trainable) const {
  for_each_layer(*this, [&](const Layer& layer) {
    if (std::exchange(layer.state_->trainable, trainable) != trainable) ++*layer.state_->revision;
    for (const auto& [weight, can_train] : layer.state_->weights)
      weight.set_trainable(trainable && can_train);
  });
}

std::vector<Weight> Layer::weights() const {
  std::vector<Weight> all;
  for_each_layer(*this, [&](const Layer& layer) {
    const std::vector<Weight> own = LayerAccess::own_weights(layer);
    all.insert(all.end(), own.begin(), own.end());
  });
  return all;
}

std::vector<Weight> Layer::trainable_weights() const { return weights_that_train(*this, true); }

std::vector<Weight> Layer::non_trainable_weights() const {
  return weights_that_train(*this, false);
}

std::int64_t Layer::count_params() const {
  std::int64_t count = 0;
  for (const Weight& weight : weights()) count += weight.size();
  return count;
}

Tensors Layer::get_weights() const {
  Tensors values;
  for (const Weight& weight : weights()) values.push_back(stop_gradient(weight).clone());
  return values;
}

void Layer::set_weights(const Tensors& values) const {
  const std::vector<Weight> targets = weights();
  if (values.size() != targets.size()) {
    fail("{} has {} weights, but set_weights got {}.{}", label(), targets.size(), values.size(),
         built() ? "" : " It is not built yet: call it once first.");
  }
  // Copied first, as a value may be another of the weights.
  Tensors copies;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].shape() != targets[i].shape()) {
      fail<ShapeError>("{} needs the shape {} for weight {}, \"{}\", but set_weights got {}.",
                       label(), targets[i].shape(), i, targets[i].path(), values[i].shape());
    }
    copies.push_back(stop_gradient(values[i]).clone());
  }
  for (std::size_t i = 0; i < values.size(); ++i) targets[i].assign(copies[i]);
}

}  // namespace cornu
