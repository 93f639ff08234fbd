#include <cornu/models/optimizers/optimizer.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu {

using internal::fail;

namespace {

constexpr std::string_view kRateRule = "a finite number, at least 0";

bool is_valid_rate(double rate) { return rate >= 0 && rate <= std::numeric_limits<float>::max(); }

/// Keras takes 0, like None, to mean "off".
bool is_on(const std::optional<double>& option) { return option.value_or(0) > 0; }

void describe_amount(Fields& fields, std::string_view key, std::optional<double>& amount) {
  fields.option(key, amount);
  const double value = amount.value_or(0);
  fields.check(std::isfinite(value) && value >= 0, key, kRateRule, value);
}

/// In float64, as an exploding gradient is just where float32 would overflow.
Tensor squared_norm(const Tensor& x) { return sum(square(cast(x, DType::float64))); }

Tensor limit_norm(const Tensor& x, const Tensor& squares, double limit) {
  return x * cast(limit / maximum(sqrt(squares), limit), x.dtype());
}

}  // namespace

Optimizer::Optimizer(const OptimizerOptions& options)
    : options_(options),
      // On the host, which reads both at every step.
      iterations_(Tensor(0).to(Device()), "iteration", false),
      learning_rate_(cast(Tensor(options.learning_rate).to(Device()), DType::float32),
                     "learning_rate", false) {
  state_->variables = {iterations_, learning_rate_};
}

std::string Optimizer::name() const {
  return options_.name.empty() ? internal::snake_case(class_name()) : options_.name;
}

double Optimizer::learning_rate() const { return learning_rate_.item(); }

void Optimizer::set_learning_rate(double rate) const {
  if (!is_valid_rate(rate)) {
    fail("{}: learning_rate must be {}, but is {}.", label(), kRateRule, rate);
  }
  learning_rate_.assign(rate);
}

std::int64_t Optimizer::iterations() const { return iterations_.item<std::int64_t>(); }

std::vector<Weight> Optimizer::variables() const { return state_->variables; }

void Optimizer::describe_learning_rate(Fields& fields) {
  Config rate = learning_rate();
  fields.option("learning_rate", rate);
  if (rate.is_map()) {
    const Config* schedule = rate.find("class_name");
    fail<UnsupportedError>(
        "learning_rate must be a number, but is the schedule {}. cornu has no schedules: call "
        "set_learning_rate between epochs instead.",
        schedule ? *schedule : rate);
  }
  fields.check(rate.is_number() && is_valid_rate(rate.as_double()), "learning_rate", kRateRule,
               rate);
  if (fields.loading()) learning_rate_.assign(rate.as_double());
}

void Optimizer::describe_family(Fields& fields) {
  std::optional<std::string> own_name = name();
  fields.option("name", own_name);
  if (fields.loading()) options_.name = own_name.value_or("");
  describe_learning_rate(fields);
  describe_amount(fields, "weight_decay", options_.weight_decay);
  describe_amount(fields, "clipnorm", options_.clipnorm);
  describe_amount(fields, "global_clipnorm", options_.global_clipnorm);
  describe_amount(fields, "clipvalue", options_.clipvalue);
  if (is_on(options_.clipnorm) + is_on(options_.global_clipnorm) + is_on(options_.clipvalue) > 1) {
    fail("Only one of clipnorm, clipvalue and global_clipnorm may be set.");
  }
  fields.fixed("use_ema", false);
  fields.harmless("ema_momentum");
  fields.harmless("ema_overwrite_frequency");
  fields.fixed("loss_scale_factor");
  fields.fixed("gradient_accumulation_steps");
}

void Optimizer::configured() {
  for (const Weight& variable : state_->variables) {
    internal::WeightAccess::describe(variable, variable.name(), name() + "/" + variable.name(),
                                     false);
  }
}

void Optimizer::build(const std::vector<Weight>& weights) const {
  if (built()) return;
  for (const Weight& weight : weights) {
    if (!weight.defined()) fail<StateError>("{} was given a weight that is not built.", label());
    if (!is_floating(weight.dtype())) {
      fail<DTypeError>("{} trains floating weights, but \"{}\" is {}.", label(), weight.path(),
                       weight.dtype());
    }
  }
  State unbuilt = *state_;
  state_->weights = weights;
  try {
    build_slots();
  } catch (...) {
    *state_ = std::move(unbuilt);
    throw;
  }
  state_->built = true;
}

void Optimizer::add_slots(std::initializer_list<std::string_view> names,
                          double initial_value) const {
  std::vector<Slots>& slots = state_->slots;
  const std::size_t first = slots.size();
  for (const std::string_view slot_name : names) slots.push_back({std::string(slot_name), {}});
  for (const Weight& weight : state_->weights) {
    const internal::BackendScope beside_weight(internal::backend_of(weight));
    std::string prefix = weight.path() + "_";
    std::replace(prefix.begin(), prefix.end(), '/', '_');
    for (std::size_t i = first; i < slots.size(); ++i) {
      const std::string slot_name = prefix + slots[i].name;
      const Weight variable;
      internal::WeightAccess::set(variable, full(weight.shape(), initial_value, weight.dtype()));
      internal::WeightAccess::describe(variable, slot_name, name() + "/" + slot_name, false);
      slots[i].of_weight.push_back(variable);
      state_->variables.push_back(variable);
    }
  }
}

Tensor Optimizer::slot(const Update& u, std::string_view name) const {
  for (const Slots& slots : state_->slots) {
    if (slots.name == name) return slots.of_weight[u.index];
  }
  return {};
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
    for (const Slots& slots : state_->slots)
      internal::WeightAccess::move(slots.of_weight[index], weight.device());
    const Tensor gradient = cast(gradients[i].to(weight.device()), weight.dtype());
    updates.push_back({weight, internal::contiguous(gradient), rate, step, index});
  }
  return updates;
}

void Optimizer::clip_gradients(std::vector<Update>& updates) const {
  if (is_on(options_.clipnorm)) {
    for (Update& u : updates) {
      u.gradient = limit_norm(u.gradient, squared_norm(u.gradient), *options_.clipnorm);
    }
  } else if (is_on(options_.global_clipnorm)) {
    Tensor squares(0.0);
    for (const Update& u : updates) {
      const Tensor share = squared_norm(u.gradient);
      squares = squares.to(share.device()) + share;
    }
    for (Update& u : updates) {
      u.gradient =
          limit_norm(u.gradient, squares.to(u.gradient.device()), *options_.global_clipnorm);
    }
  } else if (is_on(options_.clipvalue)) {
    for (Update& u : updates) {
      u.gradient = clip(u.gradient, -*options_.clipvalue, *options_.clipvalue);
    }
  }
}

void Optimizer::apply(const Tensors& gradients, const std::vector<Weight>& weights) const {
  if (gradients.size() != weights.size()) {
    fail("{} needs one gradient for each weight, but got {} for {}.", label(), gradients.size(),
         weights.size());
  }
  if (weights.empty()) return;
  build(weights);
  // All is checked before the first weight changes.
  std::vector<Update> updates = plan_updates(gradients, weights);
  clip_gradients(updates);
  for (const Update& u : updates) {
    if (is_on(options_.weight_decay)) {
      u.weight.assign(u.weight - u.weight * (*options_.weight_decay * u.learning_rate));
    }
    update(u);
  }
  iterations_.assign(iterations() + 1);
}

}  // namespace cornu
