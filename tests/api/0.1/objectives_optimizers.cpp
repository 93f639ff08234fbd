// Optimizers, schedules, and the options and limits of loading.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <cornu/cornu.h>
#include <cornu/models/optimizers/adagrad.h>
#include <cornu/models/optimizers/adam.h>
#include <cornu/models/optimizers/learning_rate.h>
#include <cornu/models/optimizers/lion.h>
#include <cornu/models/optimizers/loss_scale_optimizer.h>
#include <cornu/models/optimizers/optimizer.h>
#include <cornu/models/optimizers/rmsprop.h>
#include <cornu/models/optimizers/schedules.h>
#include <cornu/models/optimizers/sgd.h>
#include <cornu/models/saving/load_limits.h>
#include <cornu/models/saving/options.h>

using namespace cornu;

namespace {

void require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error("Unexpected: " + what);
}

constexpr std::optional<double> kUnset;

Shape one_number(const Shape& /*shape*/) { return {}; }

class Descent : public OptimizerOf<Descent> {
 public:
  explicit Descent(const OptimizerOptions& options = {})
      : Implements(OptimizerOptions::from(options)) {
    check_options();
  }

  void apply(const Tensors& gradients, const std::vector<Weight>& weights) const override {
    Optimizer::apply(gradients, weights);
  }
  Tensor scale_loss(const Tensor& loss) const override { return Optimizer::scale_loss(loss); }
  void finalize_variable_values(const std::vector<Weight>& weights) const override {
    Optimizer::finalize_variable_values(weights);
  }
  void exclude_from_weight_decay(const WeightDecayExclusions& exclusions) const override {
    Optimizer::exclude_from_weight_decay(exclusions);
  }
  void build(const std::vector<Weight>& weights) const override { Optimizer::build(weights); }
  std::vector<Weight> variables() const override { return Optimizer::variables(); }
  double learning_rate() const override { return Optimizer::learning_rate(); }
  void set_learning_rate(double rate) const override { Optimizer::set_learning_rate(rate); }
  AnyLearningRateSchedule schedule() const override { return Optimizer::schedule(); }
  std::int64_t iterations() const override { return Optimizer::iterations(); }

 protected:
  void describe(Fields& fields) override { fields.option("boost", boost_); }
  void configured() override { Optimizer::configured(); }
  void build_slots() const override {
    const Slot scalar("scalar", 1.0, one_number);
    require(scalar.name == "scalar" && scalar.initial_value == 1 && scalar.shape_for != nullptr,
            "a slot");
    add_slots({"total", Slot("half", 0.5), scalar});
    add_scalar(step_, "step", 0, DType::float32);
  }
  void begin_step(std::int64_t step) const override { step_.assign(step); }
  void update(const Update& u) const override {
    const std::size_t index = u.index;
    const std::int64_t step = u.step;
    require(weights()[index].is(u.weight) && step > 0, "an update");
    const Tensor total = slot(u, "total");
    total.assign(total + u.gradient);
    u.weight -= boost_ * u.learning_rate * total;
  }

 private:
  double boost_ = 1;
  Weight step_;
};

void use_optimizer(const Optimizer& optimizer) {
  const Weight weight(ones({2, 2}), "kernel");
  optimizer.exclude_from_weight_decay(
      WeightDecayExclusions{.var_list = {weight}, .var_names = {"bias"}});
  optimizer.build({weight});
  optimizer.set_learning_rate(0.5);
  const Tensor gradient = optimizer.scale_loss(ones({2, 2}));
  optimizer.apply(gradient, {weight});
  optimizer.apply({gradient}, {weight});
  optimizer.finalize_variable_values({weight});
  const std::vector<Weight> variables = optimizer.variables();
  const AnyLearningRateSchedule schedule = optimizer.schedule();
  const std::int64_t iterations = optimizer.iterations();
  const double rate = optimizer.learning_rate();
  const std::string name = optimizer.name();
  require(optimizer.built() && !variables.empty() && !schedule.has_value() && iterations > 0 &&
              rate == 0.5,
          name);
}

void use_optimizers() {
  use_optimizer(Adagrad());
  use_optimizer(Adagrad(AdagradOptions{.learning_rate = 0.001,
                                       .initial_accumulator_value = 0.1,
                                       .epsilon = 1e-7,
                                       .weight_decay = 0.01,
                                       .clipnorm = 1.0,
                                       .clipvalue = kUnset,
                                       .global_clipnorm = kUnset,
                                       .use_ema = false,
                                       .ema_momentum = 0.99,
                                       .ema_overwrite_frequency = 10,
                                       .loss_scale_factor = 2.0,
                                       .gradient_accumulation_steps = 2,
                                       .name = "named"}));
  use_optimizer(Adadelta());
  use_optimizer(Adadelta(AdadeltaOptions{.learning_rate = 0.001,
                                         .rho = 0.95,
                                         .epsilon = 1e-7,
                                         .weight_decay = 0.01,
                                         .clipnorm = 1.0,
                                         .clipvalue = kUnset,
                                         .global_clipnorm = kUnset,
                                         .use_ema = false,
                                         .ema_momentum = 0.99,
                                         .ema_overwrite_frequency = 10,
                                         .loss_scale_factor = 2.0,
                                         .gradient_accumulation_steps = 2,
                                         .name = "named"}));
  use_optimizer(Adafactor());
  use_optimizer(Adafactor(AdafactorOptions{.learning_rate = 0.001,
                                           .beta_2_decay = -0.8,
                                           .epsilon_1 = 1e-30,
                                           .epsilon_2 = 1e-3,
                                           .clip_threshold = 1.0,
                                           .relative_step = true,
                                           .weight_decay = 0.01,
                                           .clipnorm = 1.0,
                                           .clipvalue = kUnset,
                                           .global_clipnorm = kUnset,
                                           .use_ema = false,
                                           .ema_momentum = 0.99,
                                           .ema_overwrite_frequency = 10,
                                           .loss_scale_factor = 2.0,
                                           .gradient_accumulation_steps = 2,
                                           .name = "named"}));
  use_optimizer(Ftrl());
  use_optimizer(Ftrl(FtrlOptions{.learning_rate = 0.001,
                                 .learning_rate_power = -0.5,
                                 .initial_accumulator_value = 0.1,
                                 .l1_regularization_strength = 0.0,
                                 .l2_regularization_strength = 0.0,
                                 .l2_shrinkage_regularization_strength = 0.0,
                                 .beta = 0.0,
                                 .weight_decay = 0.01,
                                 .clipnorm = 1.0,
                                 .clipvalue = kUnset,
                                 .global_clipnorm = kUnset,
                                 .use_ema = false,
                                 .ema_momentum = 0.99,
                                 .ema_overwrite_frequency = 10,
                                 .loss_scale_factor = 2.0,
                                 .gradient_accumulation_steps = 2,
                                 .name = "named"}));
  use_optimizer(Adam());
  use_optimizer(Adam(AdamOptions{.learning_rate = 0.001,
                                 .beta_1 = 0.9,
                                 .beta_2 = 0.999,
                                 .epsilon = 1e-7,
                                 .amsgrad = false,
                                 .weight_decay = 0.01,
                                 .clipnorm = 1.0,
                                 .clipvalue = kUnset,
                                 .global_clipnorm = kUnset,
                                 .use_ema = false,
                                 .ema_momentum = 0.99,
                                 .ema_overwrite_frequency = 10,
                                 .loss_scale_factor = 2.0,
                                 .gradient_accumulation_steps = 2,
                                 .name = "named"}));
  use_optimizer(AdamW());
  use_optimizer(AdamW(AdamWOptions{.learning_rate = 0.001,
                                   .weight_decay = 0.004,
                                   .beta_1 = 0.9,
                                   .beta_2 = 0.999,
                                   .epsilon = 1e-7,
                                   .amsgrad = false,
                                   .clipnorm = 1.0,
                                   .clipvalue = kUnset,
                                   .global_clipnorm = kUnset,
                                   .use_ema = false,
                                   .ema_momentum = 0.99,
                                   .ema_overwrite_frequency = 10,
                                   .loss_scale_factor = 2.0,
                                   .gradient_accumulation_steps = 2,
                                   .name = "named"}));
  use_optimizer(Adamax());
  use_optimizer(Adamax(AdamaxOptions{.learning_rate = 0.001,
                                     .beta_1 = 0.9,
                                     .beta_2 = 0.999,
                                     .epsilon = 1e-7,
                                     .weight_decay = 0.01,
                                     .clipnorm = 1.0,
                                     .clipvalue = kUnset,
                                     .global_clipnorm = kUnset,
                                     .use_ema = false,
                                     .ema_momentum = 0.99,
                                     .ema_overwrite_frequency = 10,
                                     .loss_scale_factor = 2.0,
                                     .gradient_accumulation_steps = 2,
                                     .name = "named"}));
  use_optimizer(Nadam());
  use_optimizer(Nadam(NadamOptions{.learning_rate = 0.001,
                                   .beta_1 = 0.9,
                                   .beta_2 = 0.999,
                                   .epsilon = 1e-7,
                                   .weight_decay = 0.01,
                                   .clipnorm = 1.0,
                                   .clipvalue = kUnset,
                                   .global_clipnorm = kUnset,
                                   .use_ema = false,
                                   .ema_momentum = 0.99,
                                   .ema_overwrite_frequency = 10,
                                   .loss_scale_factor = 2.0,
                                   .gradient_accumulation_steps = 2,
                                   .name = "named"}));
  use_optimizer(Lamb());
  use_optimizer(Lamb(LambOptions{.learning_rate = 0.001,
                                 .beta_1 = 0.9,
                                 .beta_2 = 0.999,
                                 .epsilon = 1e-7,
                                 .weight_decay = 0.01,
                                 .clipnorm = 1.0,
                                 .clipvalue = kUnset,
                                 .global_clipnorm = kUnset,
                                 .use_ema = false,
                                 .ema_momentum = 0.99,
                                 .ema_overwrite_frequency = 10,
                                 .loss_scale_factor = 2.0,
                                 .gradient_accumulation_steps = 2,
                                 .name = "named"}));
  use_optimizer(Lion());
  use_optimizer(Lion(LionOptions{.learning_rate = 0.001,
                                 .beta_1 = 0.9,
                                 .beta_2 = 0.99,
                                 .weight_decay = 0.01,
                                 .clipnorm = 1.0,
                                 .clipvalue = kUnset,
                                 .global_clipnorm = kUnset,
                                 .use_ema = false,
                                 .ema_momentum = 0.99,
                                 .ema_overwrite_frequency = 10,
                                 .loss_scale_factor = 2.0,
                                 .gradient_accumulation_steps = 2,
                                 .name = "named"}));
  use_optimizer(RMSprop());
  use_optimizer(RMSprop(RMSpropOptions{.learning_rate = 0.001,
                                       .rho = 0.9,
                                       .momentum = 0.0,
                                       .epsilon = 1e-7,
                                       .centered = false,
                                       .weight_decay = 0.01,
                                       .clipnorm = 1.0,
                                       .clipvalue = kUnset,
                                       .global_clipnorm = kUnset,
                                       .use_ema = false,
                                       .ema_momentum = 0.99,
                                       .ema_overwrite_frequency = 10,
                                       .loss_scale_factor = 2.0,
                                       .gradient_accumulation_steps = 2,
                                       .name = "named"}));
  use_optimizer(SGD());
  use_optimizer(SGD(SGDOptions{.learning_rate = 0.01,
                               .momentum = 0.0,
                               .nesterov = false,
                               .weight_decay = 0.01,
                               .clipnorm = 1.0,
                               .clipvalue = kUnset,
                               .global_clipnorm = kUnset,
                               .use_ema = false,
                               .ema_momentum = 0.99,
                               .ema_overwrite_frequency = 10,
                               .loss_scale_factor = 2.0,
                               .gradient_accumulation_steps = 2,
                               .name = "named"}));
  use_optimizer(Descent(OptimizerOptions{.learning_rate = 0.001,
                                         .weight_decay = 0.01,
                                         .clipnorm = 1.0,
                                         .clipvalue = kUnset,
                                         .global_clipnorm = kUnset,
                                         .use_ema = false,
                                         .ema_momentum = 0.99,
                                         .ema_overwrite_frequency = 10,
                                         .loss_scale_factor = 2.0,
                                         .gradient_accumulation_steps = 2,
                                         .name = "named"}));
  use_optimizer(LossScaleOptimizer("sgd"));
  const LossScaleOptimizer scaled(
      Adam(), LossScaleOptimizerOptions{
                  .initial_scale = 32768.0, .dynamic_growth_steps = 2000, .name = "named"});
  use_optimizer(scaled);
  const AnyOptimizer& inner = scaled.inner_optimizer();
  const double scale = scaled.dynamic_scale();
  require(inner->built() && scale > 1 && Optimizer::kFamily.noun == "optimizer", "a loss scale");
}

struct Harmonic : LearningRateScheduleOf<Harmonic> {
  double operator()(std::int64_t step) const override { return 1 / static_cast<double>(step + 1); }
};

void use_schedule(const LearningRateSchedule& schedule) {
  const double first = schedule(0);
  require(first > 0 && SGD({.learning_rate = schedule}).learning_rate() > 0, schedule.class_name());
}

void use_schedules() {
  use_schedule(schedules::ExponentialDecay(0.1, 10, 0.5));
  use_schedule(schedules::ExponentialDecay(
      0.1, 10, 0.5,
      schedules::ExponentialDecayOptions{.staircase = false, .name = "ExponentialDecay"}));
  use_schedule(schedules::InverseTimeDecay(0.1, 10, 0.5));
  use_schedule(schedules::InverseTimeDecay(
      0.1, 10, 0.5,
      schedules::InverseTimeDecayOptions{.staircase = false, .name = "InverseTimeDecay"}));
  use_schedule(schedules::PiecewiseConstantDecay({10, 20}, {0.1, 0.01, 0.001}));
  use_schedule(schedules::PiecewiseConstantDecay(
      {10, 20}, {0.1, 0.01, 0.001},
      schedules::PiecewiseConstantDecayOptions{.name = "PiecewiseConstant"}));
  use_schedule(schedules::PolynomialDecay(0.1, 10));
  use_schedule(schedules::PolynomialDecay(
      0.1, 10,
      schedules::PolynomialDecayOptions{
          .end_learning_rate = 0.0001, .power = 1.0, .cycle = false, .name = "PolynomialDecay"}));
  use_schedule(schedules::CosineDecay(0.1, 10));
  use_schedule(schedules::CosineDecay(
      0.1, 10,
      schedules::CosineDecayOptions{
          .alpha = 0.0, .name = "CosineDecay", .warmup_target = 0.2, .warmup_steps = 0}));
  use_schedule(schedules::CosineDecayRestarts(0.1, 10));
  use_schedule(schedules::CosineDecayRestarts(
      0.1, 10,
      schedules::CosineDecayRestartsOptions{
          .t_mul = 2.0, .m_mul = 1.0, .alpha = 0.0, .name = "SGDRDecay"}));
  use_schedule(Harmonic());

  const auto steady = [](std::int64_t /*step*/) { return 0.5; };
  const LearningRateSchedule::Function function = steady;
  use_schedule(*LearningRateSchedule::from_function(function));
  const LearningRate number = 0.5, lambda = steady, object = Harmonic();
  const AnyLearningRateSchedule& schedule = lambda.schedule();
  require(number.rate() == (*schedule)(0) && object.schedule().has_value(),
          std::string(LearningRateSchedule::kFamily.noun));
}

void use_loading() {
  const LoadLimits before = load_limits();
  set_load_limit("layers", 100);
  const Sequential model{Input({3}), Dense(2)};
  model.save("objectives.keras");
  const Model loaded = load_model("objectives.keras", LoadOptions{.compile = false});
  set_load_limits(LoadLimits{.file_bytes = before.file_bytes,
                             .expanded_bytes = before.expanded_bytes,
                             .expansion = before.expansion,
                             .new_weight_bytes = before.new_weight_bytes,
                             .config_bytes = before.config_bytes,
                             .config_values = before.config_values,
                             .config_keys = before.config_keys,
                             .name_bytes = before.name_bytes,
                             .nesting = before.nesting,
                             .layers = before.layers,
                             .members = before.members,
                             .operations = before.operations});

  const WeightsReport report = loaded.load_weights(
      "objectives.keras", LoadWeightsOptions{.skip_mismatch = true, .by_name = true});
  const WeightsReport::Skipped skipped{.layer = "head", .reason = "its shape differs"};
  const std::string lines = to_string(
      WeightsReport{.loaded = report.loaded, .skipped = {skipped}, .unused = report.unused});
  require(report.loaded.size() == 1 && !lines.empty(), "a report");
}

}  // namespace

void use_objectives_optimizers() {
  use_optimizers();
  use_schedules();
  use_loading();
}
