#include <cornu/models/optimizers/lion.h>

#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/math.h>
#include <cornu/layers/internal/option_rules.h>

namespace cornu {

Lion::Lion(const LionOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void Lion::describe(Fields& fields) {
  fields.option("beta_1", options_.beta_1);
  fields.check(options_.beta_1 > 0 && options_.beta_1 <= 1, "beta_1", "above 0 and at most 1",
               options_.beta_1);
  internal::describe_fraction(fields, "beta_2", options_.beta_2);
}

void Lion::build_slots() const { add_slots({"momentum"}); }

void Lion::update(const Update& u) const {
  const Tensor m = slot(u, "momentum");
  const auto blend = [&](double beta) { return m * beta + u.gradient * (1 - beta); };
  u.weight -= u.learning_rate * sign(blend(options_.beta_1));
  m.assign(blend(options_.beta_2));
}

}  // namespace cornu
