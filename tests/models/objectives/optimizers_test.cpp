#include <cmath>
#include <string>
#include <vector>

#include <cornu/layers/constraints/limits.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/layers/regularizers/penalties.h>
#include <cornu/models/optimizers/adagrad.h>
#include <cornu/models/optimizers/adam.h>
#include <cornu/models/optimizers/loss_scale_optimizer.h>
#include <cornu/models/optimizers/schedules.h>
#include <cornu/models/optimizers/sgd.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/models/objectives/samples.h>

namespace cornu::test {
namespace {

struct OptimizerCase {
  const char *class_name, *options;
  std::vector<double> weights;
  std::vector<double> variables;  ///< The sum of each.
};

// From Keras 3.15, after the five steps of the test below.
const OptimizerCase kOptimizers[] = {
    {"AdamW",
     R"("weight_decay": 0.5, "amsgrad": true)",
     {0.8667221, 0.8950692, -0.06742731, -0.6337088, 0.5303798},
     {5, 0.1, 0.1291717, 0.01091606, -0.06080718, 0.001937895, 0.01091606, 0.001937895}},
    {"Adagrad",
     R"("initial_accumulator_value": 0.3, "epsilon": 0.02)",
     {0.86083, 0.9118106, 0.1437903, -0.8615996, 0.5621032},
     {5, 0.1, 12.00397, 2.491909}},
    {"Adadelta",
     R"("rho": 0.8, "epsilon": 0.01)",
     {0.8396359, 0.8993922, 0.1655023, -0.8028305, 0.5205197},
     {5, 0.1, 1.409742, 0.1082076, 0.3000851, 0.02482106}},
    {"Adamax",
     R"("beta_1": 0.7, "beta_2": 0.8, "epsilon": 0.02)",
     {1.007033, 1.054612, 0.007548973, -0.8375073, 0.5863051},
     {5, 0.1, 0.556923, 2.989381, 0.03988492, 0.8736339}},
    {"Nadam",
     R"("beta_1": 0.8, "beta_2": 0.9, "epsilon": 0.01)",
     {0.8640551, 0.9068728, 0.124812, -0.9187298, 0.5409815},
     {5, 0.1, 0.6175768, 0.9004977, 0.02600174, 0.179283, 0.01745892}},
    {"Lion",
     R"("beta_1": 0.6, "beta_2": 0.8)",
     {0.941471, 0.8092973, 0.04112001, -1.056803, 0.6},
     {5, 0.1, 0.6268853, 0.03631938}},
    {"Lamb",
     R"("beta_2": 0.9, "epsilon": 0.01)",
     {1.061866, 1.078212, 0.03535345, -1.071922, 0.6588451},
     {5, 0.1, 0.1854587, 0.8289206, -0.04154481, 0.1868578}},
    {"Adafactor",
     R"("beta_2_decay": -0.6, "epsilon_2": 0.9, "clip_threshold": 0.7)",
     {0.7937787, 0.8587337, 0.1830624, -0.9549329, 0.5036167},
     {5, 0.1, 1.107671, 1.107671, 2.215342, 0, 0, 0.4749584}},
    {"Ftrl",
     R"("learning_rate_power": -0.4, "l1_regularization_strength": 0.05, )"
     R"("l2_regularization_strength": 0.1, "l2_shrinkage_regularization_strength": 0.2, )"
     R"("beta": 0.3)",
     {0.4220092, 0.467645, 0.05748706, -0.126775, 0.0399284},
     {5, 0.1, 10.7975, -15.00734, 1.827446, -0.6859534}},
    {"SGD",
     R"("momentum": 0.5, "use_ema": true, "ema_momentum": 0.6, "ema_overwrite_frequency": 3)",
     {0.9005877, 0.9532945, 0.08564084, -0.8575435, 0.5988728},
     {5, 0.1, 1.08198, 0.5988728, -0.2533236, -0.06636056}},
    {"Nadam",
     R"("gradient_accumulation_steps": 2, "use_ema": true, "ema_momentum": 0.5, )"
     R"("clipnorm": 0.5, "weight_decay": 0.1)",
     {0.8982594, 0.9576994, 0.09319641, -0.711578, 0.6536055},
     {5, 0.1, 1.237577, 0.6536055, 1.200893, 0.9637595, -0.004029782, 0.0004997436, -0.06773303,
      0.0002547917, 0.227111}},
    {"RMSprop",
     R"("loss_scale_factor": 8.0, "epsilon": 0.01)",
     {0.7849374, 0.8289943, 0.1671505, -0.9894752, 0.5396354},
     {5, 0.1, 0.01449665, 0.003067364}},
};

AnyOptimizer optimizer_of(const OptimizerCase& c) {
  return make<Optimizer>(c.class_name, std::string(R"("learning_rate": 0.1, )") + c.options);
}

TEST(EveryOptimizer, GivesKerasWeightsAndVariables) {
  for (const OptimizerCase& c : kOptimizers) {
    SCOPED_TRACE(std::string(c.class_name) + " " + c.options);
    const AnyOptimizer optimizer = reloaded(optimizer_of(c));
    const Weight matrix(cast(sin(ramp({2, 2}) + 1), DType::float32), "kernel");
    const Weight vector(full({1}, 0.5), "bias");
    for (int step = 0; step < 5; ++step) {
      optimizer->apply({cos(3 * matrix + step), cos(3 * vector + step)}, {matrix, vector});
    }
    optimizer->finalize_variable_values({matrix, vector});
    EXPECT_TRUE(is_close(concatenate({reshape(matrix, {4}), vector}), Tensor(c.weights), 5e-6));
    std::vector<double> sums;
    for (const Weight& variable : optimizer->variables()) sums.push_back(sum(variable).item());
    EXPECT_TRUE(is_close(Tensor(sums), Tensor(c.variables), 5e-6, 3e-5));
  }
}

TEST(EveryOptimizer, ResumesFromAFileWithTheSameBits) {
  std::vector<AnyOptimizer> optimizers = {SGD({schedules::ExponentialDecay(0.1, 2, 0.5), 0.9}),
                                          LossScaleOptimizer(Adam(), {.dynamic_growth_steps = 2})};
  for (const OptimizerCase& c : kOptimizers) optimizers.push_back(optimizer_of(c));
  const ScratchFolder folder;
  const Tensor x = sample("logits"), y = sample("reals");
  for (const AnyOptimizer& optimizer : optimizers) {
    const Sequential model(
        {Input({4}), Dense(4, {.kernel_regularizer = regularizers::L2(0.1),
                               .kernel_constraint = constraints::MaxNorm(0.8)})});
    model.compile({.optimizer = optimizer, .loss = "huber"});
    for (int step = 0; step < 3; ++step) model.train_on_batch(x, y);
    model.save(folder / "model.keras");
    const Model resumed = load_model(folder / "model.keras");
    model.train_on_batch(x, y);
    resumed.train_on_batch(x, y);
    EXPECT_TRUE(is_same(resumed.weights()[0], model.weights()[0])) << optimizer->name();
    EXPECT_LE(max(sum(square(resumed.weights()[0]), 0)).item(), 0.64 + 1e-6);
  }
}

struct ScheduleCase {
  const char *class_name, *options;
  std::vector<double> rates;
};

// From Keras 3.15, at steps 0, 2, 4, 7 and 13.
const ScheduleCase kSchedules[] = {
    {"ExponentialDecay",
     R"("decay_steps": 4, "decay_rate": 0.5)",
     {1, 0.7071068, 0.5, 0.2973018, 0.1051121}},
    {"ExponentialDecay",
     R"("decay_steps": 4, "decay_rate": 0.5, "staircase": true)",
     {1, 1, 0.5, 0.5, 0.125}},
    {"InverseTimeDecay",
     R"("decay_steps": 4, "decay_rate": 0.5, "staircase": true)",
     {1, 1, 0.6666667, 0.6666667, 0.4}},
    {"PolynomialDecay",
     R"("decay_steps": 5, "end_learning_rate": 0.1, "power": 2)",
     {1, 0.424, 0.136, 0.1, 0.1}},
    {"PolynomialDecay",
     R"("decay_steps": 4, "cycle": true)",
     {1, 0.50005, 0.0001, 0.1250875, 0.1875813}},
    {"CosineDecay",
     R"("decay_steps": 8, "alpha": 0.1, "warmup_steps": 3)",
     {1, 0.8681981, 0.55, 0.1342542, 0.1}},
    {"CosineDecay",
     R"("decay_steps": 6, "warmup_target": 2, "warmup_steps": 3)",
     {1, 1.666667, 1.866025, 0.4999999, 0}},
    {"CosineDecayRestarts",
     R"("first_decay_steps": 4, "m_mul": 0.5, "alpha": 0.1)",
     {1, 0.55, 0.55, 0.4111038, 0.3228383}},
    {"CosineDecayRestarts",
     R"("first_decay_steps": 5, "t_mul": 1)",
     {1, 0.6545085, 0.09549147, 0.6545085, 0.3454916}},
};

TEST(EverySchedule, GivesKerasRatesAfterARoundTrip) {
  for (const ScheduleCase& c : kSchedules) {
    const AnyLearningRateSchedule made = reloaded(make<LearningRateSchedule>(
        c.class_name, std::string(R"("initial_learning_rate": 1, )") + c.options));
    const LearningRateSchedule& rate = *made;
    EXPECT_TRUE(is_close(Tensor({rate(0), rate(2), rate(4), rate(7), rate(13)}), Tensor(c.rates)))
        << c.class_name << " " << c.options;
  }
}

TEST(Schedules, ChangeAtTheRightStep) {
  const schedules::PiecewiseConstantDecay pieces({2, 5}, {3, 2, 1});
  EXPECT_EQ((std::vector{pieces(2), pieces(3), pieces(5), pieces(6)}),
            (std::vector{3., 2., 2., 1.}));
  const schedules::CosineDecayRestarts restarts(1, 10, {.t_mul = 3});
  for (const int step : {10, 40, 130, 400, 1210, 3640})
    EXPECT_NEAR(restarts(step), 1, 1e-9) << step;
  EXPECT_TRUE(throws<ValueError>([] { schedules::PiecewiseConstantDecay({1}, {1}); }, {"values"}));
  EXPECT_TRUE(throws<ValueError>([] { schedules::CosineDecay(1, 0); }, {"decay_steps"}));
}

TEST(Schedules, MayBeLambdasAndCountCallsRatherThanUpdates) {
  const AnyOptimizer optimizer =
      SGD({.learning_rate = [](std::int64_t step) { return 3.0 - static_cast<double>(step); },
           .gradient_accumulation_steps = 2});
  const Weight w(zeros({}), "w");
  for (int call = 0; call < 4; ++call) optimizer->apply(ones({}), {w});
  EXPECT_EQ(w.item(), -2);
  EXPECT_EQ(optimizer->iterations(), 2);
  EXPECT_EQ(optimizer.recreate()->learning_rate(), 3);
  EXPECT_TRUE(throws<ValueError>([&] { optimizer->apply(ones({}), {w}); }, {"-1", "step 4"}));
  EXPECT_TRUE(throws<StateError>([&] { optimizer->set_learning_rate(1); }, {"schedule"}));
}

TEST(WeightDecay, SparesTheWeightsThatAreExcluded) {
  const Weight kernel(ones({}), "kernel"), bias(ones({}), "bias"), gamma(ones({}), "gamma");
  const AdamW optimizer({.learning_rate = 0.5, .weight_decay = 0.5});
  optimizer.exclude_from_weight_decay({.var_list = {gamma}, .var_names = {"bias"}});
  optimizer.apply({zeros({}), zeros({}), zeros({})}, {kernel, bias, gamma});
  EXPECT_TRUE(is_same(stack({kernel, bias, gamma}), Tensor({0.75F, 1.F, 1.F})));
  EXPECT_TRUE(throws<ValueError>(
      [&] { optimizer.exclude_from_weight_decay({.var_names = {"b.*"}}); }, {"b.*", "patterns"}));
}

TEST(Optimizers, LeaveWeightsIntactWhereKerasWouldSpoilThem) {
  const Weight w(ones({2, 2}), "w");
  const SGD unstepped({.use_ema = true});
  unstepped.build({w});
  unstepped.finalize_variable_values({w});
  Ftrl({.learning_rate = 0.0}).apply(ones({2, 2}), {w});
  EXPECT_TRUE(is_same(w, ones({2, 2})));
  Adafactor().apply(Tensor({{1e3F, 0.F}, {0.F, 0.F}}), {w});
  EXPECT_EQ(w.at(1, 1), 1);
}

TEST(Optimizers, LetNoStateLingerAmongTheSubnormals) {
  if (default_device() != Device()) GTEST_SKIP() << "A GPU is as fast with them.";
  const Weight weight(Tensor(std::vector<float>{1, 2}), "weight");
  const Adamax optimizer({.beta_1 = 0.5, .beta_2 = 0.5});
  optimizer.apply({full({2}, 1e-37)}, {weight});
  for (int step = 0; step < 6; ++step) optimizer.apply({zeros({2})}, {weight});
  // Left alone, the norm would now be 1e-37 / 64.
  EXPECT_EQ(max(optimizer.variables().back()).item(), 0);
  EXPECT_GT((full({1}, 1e-37) / 64).item(), 0);
}

TEST(LossScaleOptimizer, SkipsAnOverflowAndGrowsBack) {
  const LossScaleOptimizer optimizer(SGD({1.0}), {.initial_scale = 8, .dynamic_growth_steps = 2});
  const Weight w(zeros({}), "w");
  EXPECT_EQ(optimizer.scale_loss(ones({})).item(), 8);
  optimizer.apply(Tensor(INFINITY), {w});
  EXPECT_EQ(w.item(), 0);
  EXPECT_EQ(optimizer.iterations(), 0);
  for (const double scale : {4, 4, 8}) {
    EXPECT_EQ(optimizer.dynamic_scale(), scale);
    optimizer.apply(optimizer.scale_loss(ones({})), {w});
  }
  EXPECT_EQ(w.item(), -3);
  EXPECT_EQ(optimizer.iterations(), 3);
}

TEST(Optimizers, RefuseBadOptionsAndMuon) {
  EXPECT_TRUE(throws<ValueError>([] { Adam({.gradient_accumulation_steps = 1}); }, {"at least 2"}));
  EXPECT_TRUE(throws<ValueError>([] { Nadam({.ema_momentum = 2}); }, {"Nadam", "ema_momentum"}));
  EXPECT_TRUE(throws<ValueError>([] { Ftrl({.learning_rate_power = 1}); }, {"at most 0"}));
  EXPECT_TRUE(throws<UnsupportedError>([] { make<Optimizer>("Muon", ""); }, {"Muon"}));
}

}  // namespace
}  // namespace cornu::test
