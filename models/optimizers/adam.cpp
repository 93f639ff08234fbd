#include <cornu/models/optimizers/adam.h>

#include <cmath>

#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/math.h>
#include <cornu/models/optimizers/internal/fused_update.h>

namespace cornu {

namespace {

/// 1 - beta^step. Keras rounds beta to the weight's dtype first, which shows in the fifth digit.
double bias_correction(double beta, std::int64_t step, DType dtype) {
  const double rounded = dtype == DType::float64 ? beta : static_cast<float>(beta);
  return 1 - std::pow(rounded, static_cast<double>(step));
}

}  // namespace

Adam::Adam(const AdamOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void Adam::describe(Fields& fields) {
  fields.option("beta_1", options_.beta_1);
  fields.option("beta_2", options_.beta_2);
  fields.option("epsilon", options_.epsilon);
  fields.option("amsgrad", options_.amsgrad);
  constexpr std::string_view kBetaRule = "at least 0 and less than 1";
  fields.check(options_.beta_1 >= 0 && options_.beta_1 < 1, "beta_1", kBetaRule, options_.beta_1);
  fields.check(options_.beta_2 >= 0 && options_.beta_2 < 1, "beta_2", kBetaRule, options_.beta_2);
  fields.check(options_.epsilon >= 0, "epsilon", "at least 0", options_.epsilon);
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
  m.assign(m + (u.gradient - m) * (1 - options_.beta_1));
  v.assign(v + (square(u.gradient) - v) * (1 - options_.beta_2));
  if (v_max.defined()) v_max.assign(maximum(v_max, v));
  const Tensor scale = sqrt(v_max.defined() ? v_max : v) + options_.epsilon;
  u.weight.assign(u.weight - m * step_size / scale);
}

}  // namespace cornu
