#include <cornu/models/optimizers/adam.h>

#include <cmath>

#include <cornu/framework/ops.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/models/optimizers/internal/fused_update.h>

namespace cornu {

namespace {

/// 1 - beta^step. Keras rounds beta to the weight's dtype first, which shows in the fifth digit.
double bias_correction(double beta, std::int64_t step, DType dtype) {
  const double rounded = dtype == DType::float64 ? beta : static_cast<float>(beta);
  return 1 - std::pow(rounded, static_cast<double>(step));
}

void describe_beta(Fields& fields, std::string_view key, double& beta) {
  fields.option(key, beta);
  fields.check(beta >= 0 && beta < 1, key, "at least 0 and less than 1", beta);
}

template <class Options>
void describe_moments(Fields& fields, Options& options) {
  describe_beta(fields, "beta_1", options.beta_1);
  describe_beta(fields, "beta_2", options.beta_2);
  internal::describe_non_negative(fields, "epsilon", options.epsilon);
}

void follow(const Tensor& running_mean, const Tensor& value, double beta) {
  running_mean.assign(running_mean + (value - running_mean) * (1 - beta));
}

AdamOptions as_adam(const AdamWOptions& o) {
  return {o.learning_rate,
          o.beta_1,
          o.beta_2,
          o.epsilon,
          o.amsgrad,
          o.weight_decay,
          o.clipnorm,
          o.clipvalue,
          o.global_clipnorm,
          o.use_ema,
          o.ema_momentum,
          o.ema_overwrite_frequency,
          o.loss_scale_factor,
          o.gradient_accumulation_steps,
          o.name};
}

}  // namespace

Adam::Adam(const AdamOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void Adam::describe(Fields& fields) {
  describe_moments(fields, options_);
  fields.option("amsgrad", options_.amsgrad);
}

void Adam::build_slots() const {
  add_slots({"momentum", "velocity"});
  if (options_.amsgrad) add_slots({"velocity_hat"});
}

void Adam::update(const Update& u) const {
  const Tensor m = slot(u, "momentum");
  const Tensor v = slot(u, "velocity");
  const Tensor v_max = slot(u, "velocity_hat");
  const DType dtype = u.weight.dtype();
  const double step_size = u.learning_rate *
                           std::sqrt(bias_correction(options_.beta_2, u.step, dtype)) /
                           bias_correction(options_.beta_1, u.step, dtype);
  if (Backend* backend = internal::fusing_backend(internal::FusedCall::optimizer_step, u.weight)) {
    backend->adam_step({.weight = internal::view_for_update(u.weight),
                        .gradient = internal::view_of(u.gradient),
                        .mean = internal::view_for_update(m),
                        .mean_square = internal::view_for_update(v),
                        .max_mean_square = internal::optional_slot(v_max),
                        .step_size = step_size,
                        .beta_1 = options_.beta_1,
                        .beta_2 = options_.beta_2,
                        .epsilon = options_.epsilon});
    return;
  }
  follow(m, u.gradient, options_.beta_1);
  follow(v, square(u.gradient), options_.beta_2);
  if (v_max.defined()) v_max.assign(maximum(v_max, v));
  const Tensor scale = sqrt(v_max.defined() ? v_max : v) + options_.epsilon;
  u.weight.assign(u.weight - m * step_size / scale);
}

AdamW::AdamW(const AdamWOptions& options) : Implements(as_adam(options)) {
  check_options();  // Again, so that the variables are named after this class.
}

Adamax::Adamax(const AdamaxOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void Adamax::describe(Fields& fields) { describe_moments(fields, options_); }

void Adamax::build_slots() const { add_slots({"momentum", "norm"}); }

void Adamax::update(const Update& u) const {
  const Tensor m = slot(u, "momentum");
  const Tensor norm = slot(u, "norm");
  follow(m, u.gradient, options_.beta_1);
  norm.assign(maximum(options_.beta_2 * norm, abs(u.gradient)));
  const double correction = bias_correction(options_.beta_1, u.step, u.weight.dtype());
  u.weight -= m * (u.learning_rate / correction) / (norm + options_.epsilon);
}

Nadam::Nadam(const NadamOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void Nadam::describe(Fields& fields) {
  describe_moments(fields, options_);
  if (fields.loading() || schedule_decay_ != 1)
    fields.option("cornu_schedule_decay", schedule_decay_);
}

void Nadam::build_slots() const {
  add_slots({"momentum", "velocity"});
  const bool wide = !weights().empty() && weights().front().dtype() == DType::float64;
  add_scalar(momentum_product_, "momentum_product", 1, wide ? DType::float64 : DType::float32);
}

double Nadam::momentum_at(std::int64_t step) const {
  return options_.beta_1 * (1 - 0.5 * std::pow(0.96, schedule_decay_ * static_cast<double>(step)));
}

void Nadam::begin_step(std::int64_t step) const {
  momentum_product_.assign(momentum_product_.item() * momentum_at(step));
}

void Nadam::update(const Update& u) const {
  const Tensor m = slot(u, "momentum");
  const Tensor v = slot(u, "velocity");
  follow(m, u.gradient, options_.beta_1);
  follow(v, square(u.gradient), options_.beta_2);
  const double product = momentum_product_.item();
  const double next = momentum_at(u.step + 1);
  const Tensor ahead =
      m * (next / (1 - product * next)) + u.gradient * ((1 - momentum_at(u.step)) / (1 - product));
  const Tensor scale = sqrt(v / bias_correction(options_.beta_2, u.step, u.weight.dtype()));
  u.weight -= ahead * u.learning_rate / (scale + options_.epsilon);
}

Lamb::Lamb(const LambOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void Lamb::describe(Fields& fields) { describe_moments(fields, options_); }

void Lamb::build_slots() const { add_slots({"momentum", "velocity"}); }

void Lamb::update(const Update& u) const {
  const Tensor m = slot(u, "momentum");
  const Tensor v = slot(u, "velocity");
  follow(m, u.gradient, options_.beta_1);
  follow(v, square(u.gradient), options_.beta_2);
  const DType dtype = u.weight.dtype();
  const Tensor scale = sqrt(v / bias_correction(options_.beta_2, u.step, dtype));
  const Tensor direction =
      m / bias_correction(options_.beta_1, u.step, dtype) / (scale + options_.epsilon);
  const Tensor weight_norm = sqrt(sum(square(u.weight)));
  const Tensor step_norm = sqrt(sum(square(direction)));
  const Tensor trust = where((weight_norm > 0) & (step_norm > 0), weight_norm / step_norm, 1);
  u.weight -= trust * u.learning_rate * direction;
}

}  // namespace cornu
