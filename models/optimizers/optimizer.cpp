// An optimizer's options and state. Its step is in step.cpp.
#include <cornu/models/optimizers/optimizer.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/registry.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/models/optimizers/internal/state.h>

namespace cornu {

using internal::fail;
using internal::is_on;
using internal::OptimizerState;
using internal::WeightAccess;

namespace {

constexpr std::string_view kRateRule = "a finite number, at least 0";

bool is_valid_rate(double rate) { return rate >= 0 && rate <= std::numeric_limits<float>::max(); }

void describe_amount(Fields& fields, std::string_view key, std::optional<double>& amount) {
  fields.option(key, amount);
  const double value = amount.value_or(0);
  fields.check(std::isfinite(value) && value >= 0, key, kRateRule, value);
}

Tensor on_host(double value, DType dtype) { return cast(Tensor(value).to(Device()), dtype); }

void label_variable(const Weight& variable, const std::string& owner, const std::string& name) {
  WeightAccess::describe(variable, name, owner + "/" + name, false);
}

}  // namespace

Optimizer::Optimizer(const OptimizerOptions& options) : options_(options) {
  state_->calls = Weight(on_host(0, DType::int32), "iteration", false);
  state_->learning_rate =
      Weight(on_host(options.learning_rate.rate(), DType::float32), "learning_rate", false);
}

std::string Optimizer::name() const {
  return options_.name.empty() ? internal::snake_case(class_name()) : options_.name;
}

double Optimizer::learning_rate() const {
  const AnyLearningRateSchedule& rates = options_.learning_rate.schedule();
  if (!rates.has_value()) return state_->learning_rate.item();
  const auto step = state_->calls.item<std::int64_t>();
  const double rate = (*rates)(step);
  if (!is_valid_rate(rate)) {
    fail("{}: a learning rate must be {}, but its schedule gives {} for step {}.", label(),
         kRateRule, rate, step);
  }
  return static_cast<float>(rate);
}

void Optimizer::set_learning_rate(double rate) const {
  if (schedule().has_value()) {
    fail<StateError>(
        "{} follows a schedule, so its learning rate cannot be set. Give it a number as "
        "learning_rate instead.",
        label());
  }
  if (!is_valid_rate(rate)) {
    fail("{}: learning_rate must be {}, but is {}.", label(), kRateRule, rate);
  }
  state_->learning_rate.assign(rate);
}

std::int64_t Optimizer::iterations() const {
  return state_->calls.item<std::int64_t>() /
         std::max<std::int64_t>(options_.gradient_accumulation_steps.value_or(1), 1);
}

bool Optimizer::built() const { return state_->built; }

const std::vector<Weight>& Optimizer::weights() const { return state_->weights; }

std::vector<Weight> Optimizer::variables() const {
  std::vector<Weight> all = {state_->calls};
  if (!options_.learning_rate.schedule().has_value()) all.push_back(state_->learning_rate);
  all.insert(all.end(), state_->variables.begin(), state_->variables.end());
  return all;
}

void Optimizer::exclude_from_weight_decay(const WeightDecayExclusions& exclusions) const {
  for (const std::string& word : exclusions.var_names) {
    if (word.empty() || word.find_first_of("^$.*+?|()[]{}\\/") != std::string::npos) {
      fail(
          "{}: var_names must hold parts of names such as \"bias\", not patterns or paths, but one "
          "is \"{}\". List the weights themselves in var_list instead.",
          label(), word);
    }
  }
  state_->exclusions = exclusions;
}

void Optimizer::describe_name(Fields& fields) {
  std::optional<std::string> own_name = name();
  fields.option("name", own_name);
  if (fields.loading()) options_.name = own_name.value_or("");
}

void Optimizer::describe_learning_rate(Fields& fields) {
  if (AnyLearningRateSchedule rates = schedule(); rates.has_value()) {
    if (!fields.loading()) return fields.option("learning_rate", rates);
  }
  Config rate = state_->learning_rate.item();
  fields.option("learning_rate", rate);
  if (rate.is_map()) {
    options_.learning_rate = AnyLearningRateSchedule::from_config(rate);
    return;
  }
  fields.check(rate.is_number() && is_valid_rate(rate.as_double()), "learning_rate", kRateRule,
               rate);
  if (fields.loading()) state_->learning_rate.assign(rate.as_double());
}

void Optimizer::describe_averaging(Fields& fields) {
  fields.option("use_ema", options_.use_ema);
  internal::describe_fraction(fields, "ema_momentum", options_.ema_momentum);
  fields.option("ema_overwrite_frequency", options_.ema_overwrite_frequency);
  const std::int64_t frequency = options_.ema_overwrite_frequency.value_or(1);
  fields.check(frequency >= 0, "ema_overwrite_frequency", "at least 1", frequency);
}

void Optimizer::describe_family(Fields& fields) {
  describe_name(fields);
  describe_learning_rate(fields);
  describe_amount(fields, "weight_decay", options_.weight_decay);
  describe_amount(fields, "clipnorm", options_.clipnorm);
  describe_amount(fields, "global_clipnorm", options_.global_clipnorm);
  describe_amount(fields, "clipvalue", options_.clipvalue);
  if (is_on(options_.clipnorm) + is_on(options_.global_clipnorm) + is_on(options_.clipvalue) > 1) {
    fail("Only one of clipnorm, clipvalue and global_clipnorm may be set.");
  }
  describe_averaging(fields);
  fields.option("loss_scale_factor", options_.loss_scale_factor);
  const double scale = options_.loss_scale_factor.value_or(1);
  fields.check(std::isfinite(scale) && scale > 0, "loss_scale_factor", "a finite number above 0",
               scale);
  fields.option("gradient_accumulation_steps", options_.gradient_accumulation_steps);
  const std::int64_t steps = options_.gradient_accumulation_steps.value_or(0);
  fields.check(steps == 0 || steps >= 2, "gradient_accumulation_steps", "at least 2", steps);
}

void Optimizer::configured() {
  label_variable(state_->calls, name(), "iteration");
  label_variable(state_->learning_rate, name(), "learning_rate");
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
  OptimizerState unbuilt = *state_;
  state_->weights = weights;
  try {
    if (options_.use_ema) add_slots({internal::kAverageSlot});
    if (is_on(options_.gradient_accumulation_steps)) add_slots({internal::kAccumulatorSlot});
    build_slots();
  } catch (...) {
    *state_ = std::move(unbuilt);
    throw;
  }
  const std::optional<internal::RegisteredClass> known = internal::find_class(typeid(*this));
  state_->flushes_subnormals = known && known->builtin;
  state_->built = true;
}

void Optimizer::add_slots(std::initializer_list<Slot> slots) const {
  const std::size_t first = state_->slots.size();
  for (const Slot& kind : slots) {
    if (state_->find(kind.name) != nullptr)
      fail<StateError>("{} has a slot \"{}\" already. Give the new one another name.", label(),
                       kind.name);
    state_->slots.push_back({std::string(kind.name), {}});
  }
  for (const Weight& weight : state_->weights) {
    const internal::BackendScope beside_weight(internal::backend_of(weight));
    std::string prefix = weight.path() + "_";
    std::replace(prefix.begin(), prefix.end(), '/', '_');
    std::size_t position = first;
    for (const Slot& kind : slots) {
      const Shape shape = kind.shape_for ? kind.shape_for(weight.shape()) : weight.shape();
      const Weight variable;
      WeightAccess::set(variable, full(shape, kind.initial_value, weight.dtype()));
      label_variable(variable, name(), prefix + std::string(kind.name));
      state_->slots[position++].of_weight.push_back(variable);
      state_->variables.push_back(variable);
    }
  }
}

void Optimizer::add_scalar(const Weight& variable, const std::string& name, double value,
                           DType dtype) const {
  WeightAccess::set(variable, on_host(value, dtype));
  label_variable(variable, this->name(), name);
  state_->variables.push_back(variable);
}

Tensor Optimizer::slot(const Update& u, std::string_view name) const {
  const std::vector<Weight>* of_weight = state_->find(name);
  return of_weight ? Tensor((*of_weight)[u.index]) : Tensor();
}

}  // namespace cornu
