#include <cmath>
#include <optional>

#include <cornu/cornu.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/tests/support/checks.h>

namespace cornu {
namespace {

using test::is_close;
using test::is_same;
using test::noise;
using test::throws;

struct KerasRun {
  const char* name;
  AnyOptimizer (*make)();
  std::vector<float> result;
};

// What Keras 3 leaves of the weights (1, -2) and (0.5) after the gradients in the first test.
const std::vector<KerasRun> kRuns = {
    {"Sgd", []() -> AnyOptimizer { return SGD({0.1}); }, {0.8125F, -1.965F, 0.39F}},
    {"Momentum",
     []() -> AnyOptimizer {
       return SGD({0.1, 0.9});
     },
     {0.493F, -1.8885F, 0.2037F}},
    {"Nesterov",
     []() -> AnyOptimizer {
       return SGD({0.1, 0.8, true});
     },
     {0.4481F, -1.8858F, 0.17144F}},
    {"Rmsprop",
     []() -> AnyOptimizer { return "rmsprop"; },
     {0.99703366F, -1.9978318F, 0.49510691F}},
    {"RmspropMomentum",
     []() -> AnyOptimizer {
       return RMSprop({0.01, 0.8, 0.7, 0.01});
     },
     {0.95484608F, -1.9651327F, 0.43382275F}},
    {"Centered",
     []() -> AnyOptimizer {
       return RMSprop({.learning_rate = 0.02, .epsilon = 1e-3, .centered = true});
     },
     {0.93746346F, -1.9546655F, 0.39837968F}},
    {"Adam", []() -> AnyOptimizer { return "adam"; }, {0.9979462F, -1.9981583F, 0.49779972F}},
    {"AdamBetas",
     []() -> AnyOptimizer {
       return Adam({0.05, 0.7, 0.9, 0.03});
     },
     {0.91079801F, -1.9320607F, 0.40829703F}},
    {"Amsgrad",
     []() -> AnyOptimizer { return Adam({.learning_rate = 0.1, .beta_2 = 0.5, .amsgrad = true}); },
     {0.81294429F, -1.8290062F, 0.29591179F}},
    {"WeightDecay",
     []() -> AnyOptimizer { return Adam({.learning_rate = 0.1, .weight_decay = 0.3}); },
     {0.71491873F, -1.6486155F, 0.24480291F}},
    {"Clipnorm",
     []() -> AnyOptimizer { return SGD({.learning_rate = 0.1, .clipnorm = 0.9}); },
     {0.92518717F, -1.9931718F, 0.45F}},
    {"Clipvalue",
     []() -> AnyOptimizer { return SGD({.learning_rate = 0.1, .clipvalue = 0.4}); },
     {0.9725F, -1.975F, 0.47F}},
    {"GlobalClipnorm",
     []() -> AnyOptimizer { return SGD({.learning_rate = 0.1, .global_clipnorm = 0.9}); },
     {0.91586125F, -1.9893049F, 0.46845546F}},
};

class EachOptimizer : public testing::TestWithParam<KerasRun> {
 protected:
  /// Steps `first` up to `last`, with gradients that are not contiguous.
  static void step(const Optimizer& optimizer, const Weight& weight, int first, int last) {
    for (int seed = first; seed < last; ++seed) {
      const Shape& shape = weight.shape();
      optimizer.apply(transpose(noise({shape[1], shape[0]}, seed, weight.dtype())), {weight});
    }
  }
};

TEST_P(EachOptimizer, TakesTheStepsThatKerasTakes) {
  const AnyOptimizer optimizer = GetParam().make();
  const Weight a(Tensor({1.0F, -2.0F}), "a");
  const Weight b(Tensor({0.5F}, Shape{1}), "b");
  const Tensor gradients({{2.0F, -0.5F, 0.3F}, {-0.25F, 0.1F, 1.5F}, {0.125F, 0.05F, -0.7F}});
  for (const Tensor& row : unstack(gradients))
    optimizer->apply({row[Slice{0, 2}], row[Slice{2, 3}]}, {a, b});
  EXPECT_TRUE(is_close(concatenate({a, b}), Tensor(GetParam().result), 3e-7, 0));
  EXPECT_EQ(optimizer->iterations(), 3);
}

TEST_P(EachOptimizer, FusedUpdateMatchesTheComposition) {
  for (const auto& [dtype, tolerance] :
       {std::pair{DType::float32, 1e-5}, {DType::float64, 1e-12}}) {
    const auto run = [dtype = dtype](bool composed) {
      std::optional<internal::CompositionScope> scope;
      if (composed) scope.emplace();
      const AnyOptimizer optimizer = GetParam().make();
      const Weight weight(noise({37, 11}, 99, dtype), "w");
      step(*optimizer, weight, 0, 4);
      Tensors state = optimizer->variables();
      state.push_back(weight);
      return state;
    };
    const Tensors fused = run(false);
    const Tensors composed = run(true);
    for (std::size_t i = 0; i < fused.size(); ++i) {
      EXPECT_TRUE(is_close(fused[i], composed[i], tolerance, tolerance)) << dtype << " " << i;
    }
  }
}

TEST_P(EachOptimizer, ResumesExactlyFromItsConfigAndVariables) {
  const AnyOptimizer first = GetParam().make();
  const Weight weight(noise({5, 3}, 99), "w");
  step(*first, weight, 0, 2);
  const AnyOptimizer second = AnyOptimizer::from_config(first.to_config());
  first->set_learning_rate(0.003);

  const Weight twin(weight, "w");
  second->build({twin});
  ASSERT_EQ(second->variables().size(), first->variables().size());
  for (std::size_t i = 0; i < first->variables().size(); ++i) {
    second->variables()[i].assign(first->variables()[i]);
  }
  step(*first, weight, 2, 4);
  step(*second, twin, 2, 4);
  EXPECT_TRUE(is_same(twin, weight));
}

INSTANTIATE_TEST_SUITE_P(Keras, EachOptimizer, testing::ValuesIn(kRuns),
                         [](const auto& run) { return run.param.name; });

std::vector<std::string> variable_paths(const Optimizer& optimizer) {
  optimizer.build({Weight(ones({2}), "a"), Weight(ones({1}), "b")});
  std::vector<std::string> paths;
  for (const Weight& variable : optimizer.variables()) paths.push_back(variable.path());
  return paths;
}

TEST(Optimizer, ListsItsVariablesAsKerasDoes) {
  using Paths = std::vector<std::string>;
  EXPECT_EQ(
      variable_paths(Adam({.amsgrad = true})),
      (Paths{"adam/iteration", "adam/learning_rate", "adam/a_momentum", "adam/a_velocity",
             "adam/b_momentum", "adam/b_velocity", "adam/a_velocity_hat", "adam/b_velocity_hat"}));
  EXPECT_EQ(variable_paths(RMSprop({.momentum = 0.5, .centered = true, .name = "r"})),
            (Paths{"r/iteration", "r/learning_rate", "r/a_velocity", "r/b_velocity", "r/a_momentum",
                   "r/b_momentum", "r/a_average_gradient", "r/b_average_gradient"}));
  EXPECT_EQ(variable_paths(SGD()), (Paths{"sgd/iteration", "sgd/learning_rate"}));
  EXPECT_TRUE(is_same(SGD().variables()[0], Tensor(0)));
  EXPECT_TRUE(is_same(SGD().variables()[1], Tensor(0.01F)));
}

TEST(Optimizer, CopiesShareARateThatIsHeldInFloat32) {
  const Adam adam;
  const AnyOptimizer copy = adam;
  copy->set_learning_rate(0.1);
  EXPECT_EQ(adam.learning_rate(), static_cast<double>(0.1F));
  EXPECT_EQ(adam.get_config().at("learning_rate").as_double(), static_cast<double>(0.1F));
}

TEST(Optimizer, ClipsAGradientWhoseSquareOverflows) {
  const Weight weight(zeros({2}), "w");
  SGD({.learning_rate = 1, .clipnorm = 5}).apply(Tensor({3e30F, 4e30F}), {weight});
  EXPECT_TRUE(is_close(weight, Tensor({-3.0F, -4.0F})));
}

TEST(Optimizer, SkipsEmptyWeightsAndMissingGradients) {
  const Weight empty(zeros({0, 3}), "empty");
  const Weight unused(ones({2}), "unused");
  const Weight used(ones({2}), "used");
  const SGD sgd({.learning_rate = 0.5, .momentum = 0.5, .weight_decay = 0.5});
  sgd.apply({zeros({0, 3}), Tensor(), ones({2}, DType::float64)}, {empty, unused, used});
  EXPECT_TRUE(is_same(unused, ones({2})));
  EXPECT_TRUE(is_same(used, full({2}, 0.25)));
}

TEST(Optimizer, ChangesNothingInAStepThatItRefuses) {
  const Weight a(ones({2}), "a");
  const Weight b(ones({3}), "b");
  const Adam adam;
  adam.build({a, b});
  const Tensors gradients{ones({2}), ones({2})};
  EXPECT_TRUE(throws<ShapeError>([&] { adam.apply(gradients, {a, b}); }, {"\"b\"", "(3", "(2"}));
  EXPECT_TRUE(throws<StateError>(
      [&] {
        adam.apply(gradients, {a, Weight(ones({2}), "c")});
      },
      {"\"c\"", "new optimizer"}));
  EXPECT_TRUE(throws<ValueError>([&] { adam.apply(gradients, {a}); }, {"2 for 1"}));
  EXPECT_TRUE(is_same(a, ones({2})));
  EXPECT_EQ(adam.iterations(), 0);
}

TEST(Optimizer, RefusesBadOptions) {
  EXPECT_TRUE(throws<ValueError>([] { Adam({-1}); }, {"learning_rate", "-1"}));
  EXPECT_TRUE(throws<ValueError>([] { Adam().set_learning_rate(std::nan("")); }, {"nan"}));
  EXPECT_TRUE(throws<ValueError>([] { Adam({.beta_1 = 1}); }, {"beta_1"}));
  EXPECT_TRUE(throws<ValueError>([] { SGD({.momentum = 1.5}); }, {"momentum", "1.5"}));
  EXPECT_TRUE(throws<ValueError>([] { RMSprop({.rho = -0.1}); }, {"rho"}));
  EXPECT_TRUE(throws<ValueError>([] { SGD({.weight_decay = -2}); }, {"weight_decay"}));
  EXPECT_TRUE(throws<ValueError>([] { SGD({.clipnorm = 1, .clipvalue = 1}); }, {"Only one"}));
  EXPECT_TRUE(throws<Error>([] { AnyOptimizer("adamm"); }, {"adamm", "Did you mean"}));
}

TEST(Optimizer, RefusesSchedulesAndOptionsThatItDoesNotKnow) {
  const auto load = [](std::string_view key, const Config& value) {
    return AnyOptimizer::from_config(
        Config::map({{"class_name", "SGD"}, {"config", Config::map({{key, value}})}}));
  };
  const Config schedule = Config::map({{"class_name", "WarmUp"}});
  EXPECT_TRUE(throws<UnsupportedError>([&] { load("learning_rate", schedule); }, {"WarmUp"}));
  EXPECT_TRUE(throws<UnsupportedError>([&] { load("dampening", 0.5); }, {"dampening"}));
}

struct SignDescent : OptimizerOf<SignDescent> {
  void build_slots() const override { add_slots({Slot("total", 0.5)}); }
  void update(const Update& u) const override {
    const Tensor total = slot(u, "total");
    total.assign(total + u.gradient);
    u.weight.assign(u.weight - u.learning_rate * sign(total));
  }
};

TEST(Optimizer, AUsersOwnIsOneShortClass) {
  const SignDescent optimizer;
  optimizer.set_learning_rate(2);
  const Weight weight(zeros({2}), "w");
  optimizer.apply(Tensor({-0.25F, -1.0F}), {weight});
  EXPECT_TRUE(is_same(weight, Tensor({-2.0F, 2.0F})));
}

/// Its slot has the name that `use_ema` takes.
struct Averager : OptimizerOf<Averager> {
  explicit Averager(const OptimizerOptions& options = {}) : Implements(options) {}
  void build_slots() const override { add_slots({Slot("average", 7)}); }
  void update(const Update& u) const override { u.weight.assign(u.weight - u.gradient); }
};

TEST(Optimizer, DoesNotTakeAUsersSlotForItsOwn) {
  const Averager optimizer;
  const Weight weight(zeros({1}), "w");
  optimizer.apply(ones({1}), {weight});
  EXPECT_EQ(optimizer.variables().back().item(), 7);
  optimizer.variables().back().assign(3);
  optimizer.finalize_variable_values({weight});
  EXPECT_EQ(weight.item(), -1);
  EXPECT_TRUE(throws<StateError>([&] { Averager({.use_ema = true}).build({weight}); },
                                 {"\"average\"", "another name"}));
}

}  // namespace
}  // namespace cornu
