#include <cornu/models/optimizers/sgd.h>

#include <cornu/framework/ops/arithmetic.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/models/optimizers/internal/fused_update.h>

namespace cornu {

SGD::SGD(const SGDOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void SGD::describe(Fields& fields) {
  internal::describe_fraction(fields, "momentum", options_.momentum);
  fields.option("nesterov", options_.nesterov);
}

void SGD::build_slots() const {
  if (options_.momentum > 0) add_slots({"momentum"});
}

void SGD::update(const Update& u) const {
  const Tensor m = slot(u, "momentum");
  if (Backend* backend = internal::fusing_backend(internal::FusedCall::optimizer_step, u.weight)) {
    backend->sgd_step({.weight = internal::view_for_update(u.weight),
                       .gradient = internal::view_of(u.gradient),
                       .velocity = internal::optional_slot(m),
                       .learning_rate = u.learning_rate,
                       .momentum = options_.momentum,
                       .nesterov = options_.nesterov});
    return;
  }
  Tensor change = u.gradient * -u.learning_rate;
  if (m.defined()) {
    m.assign(m * options_.momentum + change);
    change = options_.nesterov ? m * options_.momentum + change : m;
  }
  u.weight.assign(u.weight + change);
}

}  // namespace cornu
