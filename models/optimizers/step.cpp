// What a step does around each optimizer's own `update`, in Keras's order.
#include <algorithm>
#include <optional>

#include <cornu/framework/internal/float_mode.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/profiling.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/internal/thread_context.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/optimizers/internal/fused_update.h>
#include <cornu/models/optimizers/internal/state.h>
#include <cornu/models/optimizers/optimizer.h>

namespace cornu {

using internal::fail;

namespace {

/// In float64, as an exploding gradient is just where float32 would overflow.
Tensor squared_norm(const Tensor& x) { return sum(square(cast(x, DType::float64))); }

Tensor limit_norm(const Tensor& x, const Tensor& squares, double limit) {
  return x * cast(limit / maximum(sqrt(squares), limit), x.dtype());
}

bool is_excluded(const Weight& weight, const WeightDecayExclusions& exclusions) {
  const auto& [weights, words] = exclusions;
  return std::any_of(weights.begin(), weights.end(),
                     [&](const Weight& other) { return other.is(weight); }) ||
         std::any_of(words.begin(), words.end(), [&](const std::string& word) {
           return weight.name().find(word) != std::string::npos;
         });
}

}  // namespace

Tensor Optimizer::scale_loss(const Tensor& loss) const {
  return options_.loss_scale_factor ? loss * *options_.loss_scale_factor : loss;
}

std::size_t Optimizer::index_of(const Weight& weight, std::size_t guess) const {
  const std::vector<Weight>& known = state_->weights;
  for (std::size_t i = 0; i < known.size(); ++i) {
    const std::size_t index = (guess + i) % known.size();
    if (known[index].is(weight)) return index;
  }
  fail<StateError>(
      "{} has no state for the weight \"{}\", as it was built for other weights. After unfreezing "
      "or adding layers, compile the model again with a new optimizer.",
      label(), weight.path());
}

std::vector<Optimizer::Update> Optimizer::plan_updates(const Tensors& gradients,
                                                       const std::vector<Weight>& weights) const {
  const double rate = learning_rate();
  const std::int64_t step = iterations() + 1;
  std::vector<Update> updates;
  updates.reserve(weights.size());
  std::size_t guess = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const Weight& weight = weights[i];
    const std::size_t index = index_of(weight, guess);
    guess = index + 1;
    if (!gradients[i].defined()) continue;
    if (gradients[i].shape() != weight.shape()) {
      fail<ShapeError>("{}: the gradient of \"{}\" must have its shape, {}, but has {}.", label(),
                       weight.path(), weight.shape(), gradients[i].shape());
    }
    if (weight.size() == 0) continue;
    // The model may have moved since the last step.
    for (const auto& slots : state_->slots)
      internal::WeightAccess::move(slots.of_weight[index], weight.device());
    Tensor gradient = cast(gradients[i].to(weight.device()), weight.dtype());
    if (options_.loss_scale_factor) gradient /= *options_.loss_scale_factor;
    updates.push_back({weight, internal::contiguous(gradient), rate, step, index});
  }
  return updates;
}

/// Returns whether an update is due, in which case the gradients are now the means.
bool Optimizer::accumulate(std::vector<Update>& updates) const {
  const std::vector<Weight>* totals = state_->find(internal::kAccumulatorSlot);
  const std::int64_t steps = options_.gradient_accumulation_steps.value_or(0);
  if (totals == nullptr || steps == 0) return true;
  if ((state_->calls.item<std::int64_t>() + 1) % steps != 0) {
    for (const Update& u : updates) (*totals)[u.index] += u.gradient;
    return false;
  }
  for (Update& u : updates) u.gradient = (u.gradient + (*totals)[u.index]) / steps;
  for (const Weight& total : *totals) total.assign(0);
  return true;
}

void Optimizer::clip_gradients(std::vector<Update>& updates) const {
  if (const double norm = options_.clipnorm.value_or(0); norm > 0) {
    for (Update& u : updates) u.gradient = limit_norm(u.gradient, squared_norm(u.gradient), norm);
  } else if (const double joint = options_.global_clipnorm.value_or(0); joint > 0) {
    Tensor squares(0.0);
    for (const Update& u : updates) {
      const Tensor share = squared_norm(u.gradient);
      squares = squares.to(share.device()) + share;
    }
    for (Update& u : updates) {
      u.gradient = limit_norm(u.gradient, squares.to(u.gradient.device()), joint);
    }
  } else if (const double largest = options_.clipvalue.value_or(0); largest > 0) {
    for (Update& u : updates) u.gradient = clip(u.gradient, -largest, largest);
  }
}

void Optimizer::decay(const Update& u) const {
  const double strength = options_.weight_decay.value_or(0);
  if (strength == 0 || is_excluded(u.weight, state_->exclusions)) return;
  const double share = strength * u.learning_rate;
  if (Backend* backend = internal::fusing_backend(internal::FusedCall::optimizer_step, u.weight)) {
    // A plain step down the weight itself, in one pass.
    const internal::View weight = internal::view_for_update(u.weight);
    return backend->sgd_step({weight, weight, {}, share});
  }
  u.weight -= u.weight * share;
}

void Optimizer::update_averages() const {
  const std::vector<Weight>* averages = state_->find(internal::kAverageSlot);
  if (!options_.use_ema || averages == nullptr) return;
  const std::int64_t done = iterations();
  const double momentum = options_.ema_momentum;
  const std::int64_t frequency = options_.ema_overwrite_frequency.value_or(0);
  for (std::size_t i = 0; i < averages->size(); ++i) {
    const Weight& weight = state_->weights[i];
    const Weight& average = (*averages)[i];
    internal::WeightAccess::move(average, weight.device());
    average.assign(done == 0 ? Tensor(weight) : momentum * average + (1 - momentum) * weight);
    if (frequency > 0 && (done + 1) % frequency == 0) weight.assign(average);
  }
}

void Optimizer::finalize_variable_values(const std::vector<Weight>& weights) const {
  const std::vector<Weight>* averages = state_->find(internal::kAverageSlot);
  // Before the first step the averages are zeros, which must not replace the weights.
  if (!options_.use_ema || averages == nullptr || state_->calls.item() == 0) return;
  // A model may have other weights, which another optimizer trains.
  for (std::size_t i = 0; i < state_->weights.size(); ++i) {
    const Weight& own = state_->weights[i];
    const auto is_it = [&](const Weight& weight) { return weight.is(own); };
    if (std::any_of(weights.begin(), weights.end(), is_it))
      own.assign((*averages)[i].to(own.device()));
  }
}

void Optimizer::apply(const Tensors& gradients, const std::vector<Weight>& weights) const {
  if (gradients.size() != weights.size()) {
    fail("{} needs one gradient for each weight, but got {} for {}.", label(), gradients.size(),
         weights.size());
  }
  if (weights.empty()) return;
  const internal::ProfileSpan profiled(Profile::Part::optimizer);
  build(weights);
  // All is checked before the first weight changes.
  std::vector<Update> updates = plan_updates(gradients, weights);
  if (accumulate(updates)) {
    clip_gradients(updates);
    begin_step(iterations() + 1);
    for (const Update& u : updates) {
      internal::ProfileSpan span;
      if (internal::profiling()) span.open_op("update", internal::backend_of(u.weight));
      const internal::ContextScope no_onednn(&internal::ThreadContext::own_kernels, true);
      std::optional<internal::FlushSubnormals> flush;
      if (state_->flushes_subnormals) flush.emplace();
      decay(u);
      update(u);
    }
  }
  update_averages();
  for (const Update& u : updates) {
    if (u.weight.constraint().has_value()) u.weight.assign((*u.weight.constraint())(u.weight));
  }
  state_->calls.assign(state_->calls.item<std::int64_t>() + 1);
}

}  // namespace cornu
