#include <cornu/models/internal/classes.h>
#include <cornu/models/optimizers/adagrad.h>
#include <cornu/models/optimizers/adam.h>
#include <cornu/models/optimizers/lion.h>
#include <cornu/models/optimizers/loss_scale_optimizer.h>
#include <cornu/models/optimizers/rmsprop.h>
#include <cornu/models/optimizers/schedules.h>
#include <cornu/models/optimizers/sgd.h>

namespace cornu::internal {

void register_optimizers() {
  register_class<Adadelta>();
  register_class<Adafactor>();
  register_class<Adagrad>();
  register_class<Adam>();
  register_class<Adamax>();
  register_class<AdamW>();
  register_class<Ftrl>();
  register_class<Lamb>();
  register_class<Lion>();
  register_class<LossScaleOptimizer>();
  register_class<Nadam>();
  register_class<RMSprop>();
  register_class<SGD>();

  register_class<schedules::CosineDecay>();
  register_class<schedules::CosineDecayRestarts>();
  register_class<schedules::ExponentialDecay>();
  register_class<schedules::InverseTimeDecay>();
  register_class<schedules::PiecewiseConstantDecay>();
  register_class<schedules::PolynomialDecay>();
}

}  // namespace cornu::internal
