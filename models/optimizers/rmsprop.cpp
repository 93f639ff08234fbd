#include <cornu/models/optimizers/rmsprop.h>

#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/math.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/models/optimizers/internal/fused_update.h>

namespace cornu {

RMSprop::RMSprop(const RMSpropOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void RMSprop::describe(Fields& fields) {
  if (fields.loading() || old_epsilon_) fields.option("cornu_old_epsilon", old_epsilon_);
  internal::describe_fraction(fields, "rho", options_.rho);
  internal::describe_fraction(fields, "momentum", options_.momentum);
  fields.option("epsilon", options_.epsilon);
  fields.option("centered", options_.centered);
  fields.check(options_.epsilon >= 0, "epsilon", "at least 0", options_.epsilon);
}

void RMSprop::build_slots() const {
  add_slots({"velocity"});
  if (options_.momentum > 0) add_slots({"momentum"});
  if (options_.centered) add_slots({"average_gradient"});
}

void RMSprop::update(const Update& u) const {
  const Tensor v = slot(u, "velocity");
  const Tensor m = slot(u, "momentum");
  const Tensor a = slot(u, "average_gradient");
  const double rho = options_.rho;
  Backend* backend = internal::fusing_backend(internal::FusedCall::optimizer_step, u.weight);
  if (backend != nullptr && !old_epsilon_) {
    backend->rmsprop_step({.weight = internal::view_for_update(u.weight),
                           .gradient = internal::view_of(u.gradient),
                           .mean_square = internal::view_for_update(v),
                           .velocity = internal::optional_slot(m),
                           .mean_gradient = internal::optional_slot(a),
                           .learning_rate = u.learning_rate,
                           .rho = rho,
                           .momentum = options_.momentum,
                           .epsilon = options_.epsilon});
    return;
  }
  v.assign(rho * v + (1 - rho) * square(u.gradient));
  if (a.defined()) a.assign(rho * a + (1 - rho) * u.gradient);
  const Tensor spread = a.defined() ? v - square(a) : v;
  const Tensor root =
      old_epsilon_ ? sqrt(spread) + options_.epsilon : sqrt(spread + options_.epsilon);
  const Tensor change = u.learning_rate * u.gradient / root;
  if (m.defined()) m.assign(options_.momentum * m + change);
  u.weight.assign(u.weight - (m.defined() ? m : change));
}

}  // namespace cornu
