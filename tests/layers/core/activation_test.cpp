#include <cornu/cornu.h>
#include <cornu/layers/internal/activation_kind.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

struct Expected {
  const char* name;
  std::vector<double> values;
};

// From keras.activations in Keras 3.15, at -4, -1.5, 0, 0.5, 2 and 7.
const Expected kFromKeras[] = {
    {"linear", {-4, -1.5, 0, 0.5, 2, 7}},
    {"elu", {-0.9816844, -0.7768698, 0, 0.5, 2, 7}},
    {"exponential", {0.01831564, 0.2231302, 1, 1.648721, 7.389056, 1096.633}},
    {"gelu", {-0.000126685, -0.1002108, 0, 0.3457312, 1.9545, 7}},
    {"keras2_hard_sigmoid", {0, 0.2, 0.5, 0.6, 0.9, 1}},
    {"hard_sigmoid", {0, 0.25, 0.5, 0.5833334, 0.8333334, 1}},
    {"hard_silu", {0, -0.375, 0, 0.2916667, 1.666667, 7}},
    {"hard_tanh", {-1, -1, 0, 0.5, 1, 1}},
    {"leaky_relu", {-0.8, -0.3, 0, 0.5, 2, 7}},
    {"log_sigmoid", {-4.01815, -1.701413, -0.6931472, -0.474077, -0.126928, -0.0009114665}},
    {"log_softmax", {-11.00933, -8.50933, -7.00933, -6.50933, -5.00933, -0.009329769}},
    {"mish", {-0.07259174, -0.2980997, 0, 0.3752452, 1.943959, 6.999989}},
    {"relu", {0, 0, 0, 0.5, 2, 7}},
    {"relu6", {0, 0, 0, 0.5, 2, 6}},
    {"selu", {-1.725899, -1.365814, 0, 0.5253505, 2.101402, 7.354907}},
    {"sigmoid", {0.01798621, 0.1824255, 0.5, 0.6224594, 0.880797, 0.999089}},
    {"silu", {-0.07194484, -0.2736383, 0, 0.3112297, 1.761594, 6.993623}},
    {"softmax", {1.65466e-05, 0.0002015789, 0.0009034139, 0.001489478, 0.006675376, 0.9907136}},
    {"softplus", {0.01814993, 0.2014133, 0.6931472, 0.974077, 2.126928, 7.000911}},
    {"softsign", {-0.8, -0.6, 0, 0.3333333, 0.6666667, 0.875}},
    {"celu", {-0.9816844, -0.7768698, 0, 0.5, 2, 7}},
    {"hard_shrink", {-4, -1.5, 0, 0, 2, 7}},
    {"soft_shrink", {-3.5, -1, 0, 0, 1.5, 6.5}},
    {"sparse_plus", {0, 0, 0.25, 0.5625, 2, 7}},
    {"sparse_sigmoid", {0, 0, 0.5, 0.75, 1, 1}},
    {"sparsemax", {0, 0, 0, 0, 0, 1}},
    {"squareplus", {0.236068, 0.5, 1, 1.280776, 2.414214, 7.140055}},
    {"tanh_shrink", {-3.000671, -0.5948518, 0, 0.03788283, 1.035972, 6.000002}},
    {"tanh", {-0.9993292, -0.9051482, 0, 0.4621172, 0.9640276, 0.9999983}},
};

TEST(Activation, GivesKerasValuesForEveryName) {
  const Tensor x({{-4.F, -1.5F, 0.F, 0.5F, 2.F, 7.F}});
  for (const auto& [name, values] : kFromKeras) {
    EXPECT_TRUE(is_close(Activation(name)(x), Tensor(values, x.shape()))) << name;
  }
  EXPECT_TRUE(is_close(Activation("glu")(x), Tensor({{-2.489837, -1.321196, 0.0}})));
}

TEST(Activation, HasRightGradientsForEveryName) {
  const Tensor x({{-4.0, -1.5, -0.3, 0.4, 2.0, 7.0}});
  for (const Expected& expected : kFromKeras) {
    const ActivationFunction activation = expected.name;
    EXPECT_TRUE(has_right_gradients([&] { return activation(x); }, x)) << expected.name;
  }
}

TEST(Activation, StaysFiniteFarFromZero) {
  const Tensor x({{-1000.F, 1000.F}});
  for (const Expected& expected : kFromKeras) {
    const ActivationFunction activation = expected.name;
    if (activation.name() == "exponential") continue;
    const auto [y, gradients] = value_and_grad([&] { return activation(x); }, x);
    EXPECT_TRUE(all(isfinite(y) & isfinite(gradients[0])).item<bool>()) << expected.name;
  }
}

TEST(ActivationFunction, ReadsEachWayThatKerasWritesOne) {
  const auto function = [](const char* module, const char* name) {
    return Config::map({{"module", module}, {"class_name", "function"}, {"config", name}});
  };
  EXPECT_EQ(ActivationFunction::from_config({}).name(), "linear");
  EXPECT_EQ(ActivationFunction::from_config("swish").name(), "silu");
  EXPECT_EQ(ActivationFunction::from_config("hard_swish").name(), "hard_silu");
  EXPECT_EQ(ActivationFunction::from_config(function("keras.ops", "relu")).name(), "relu");
  // Neither of these is the activation of its name.
  for (const Config& config : {function("keras.ops", "gelu"), function("builtins", "relu")}) {
    EXPECT_TRUE(
        throws<UnsupportedError>([&] { ActivationFunction::from_config(config); }, {"object"}));
  }
}

TEST(ActivationFunction, TellsATypoFromMissingArguments) {
  EXPECT_TRUE(throws<ValueError>([] { return Activation("sigmiod"); },
                                 {"\"sigmiod\"", "Did you mean \"sigmoid\""}));
  EXPECT_TRUE(throws<ValueError>([] { return Activation(""); }, {"no activation"}));
  EXPECT_TRUE(throws<ValueError>([] { return Activation("threshold"); }, {"lambda"}));
}

TEST(ActivationFunction, MayBeAFunctionWhichRunsAndIsClonedButNotSaved) {
  const Activation layer([](const Tensor& x) { return x * x; });
  EXPECT_TRUE(is_same(layer(Tensor({3.F})), Tensor({9.F})));
  EXPECT_TRUE(is_same(layer.clone()(Tensor({3.F})), Tensor({9.F})));
  EXPECT_TRUE(throws<UnsupportedError>([&] { layer.get_config(); }, {"function", "save_weights"}));
}

TEST(ActivationFunction, HasAKindOnlyIfItIsBuiltInAndElementWise) {
  EXPECT_EQ(internal::kind_of({}), internal::ActivationKind::linear);
  EXPECT_EQ(internal::kind_of("swish"), internal::ActivationKind::silu);
  EXPECT_FALSE(internal::kind_of("softmax"));
  EXPECT_FALSE(internal::kind_of(relu));
}

TEST(SiLU, IsTheOpAndIsSavedAsAnActivation) {
  const Tensor x = noise({3, 5}, 1);
  EXPECT_TRUE(is_close(SiLU()(x), x / (1 + exp(-x))));
  const Config saved = AnyLayer(SiLU()).to_config();
  EXPECT_EQ(saved.at("class_name").as_string(), "Activation");
  EXPECT_EQ(saved.at("module").as_string(), "keras.layers");
  EXPECT_EQ(saved.at("config").at("activation").as_string(), "silu");
  EXPECT_TRUE(is_same(SiLU().clone()(x), silu(x)));
}

}  // namespace
}  // namespace cornu::test
