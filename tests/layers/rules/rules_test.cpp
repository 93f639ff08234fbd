#include <functional>
#include <utility>
#include <vector>

#include <cornu/framework/ops.h>
#include <cornu/framework/ops/composite_activations.h>
#include <cornu/layers/constraints/limits.h>
#include <cornu/layers/core/activation.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/initializers/stft.h>
#include <cornu/layers/input.h>
#include <cornu/layers/regularizers/penalties.h>
#include <cornu/models/model.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

// The numbers written out in this file are from Keras 3.15.

Tensor matrix() { return reshape(2 * sin(1.7 * arange(0, 6, 1, DType::float64) + 0.3), {2, 3}); }

TEST(Regularizers, GiveKerasPenaltiesAndRightGradients) {
  using namespace regularizers;
  const std::vector<std::pair<AnyRegularizer, double>> cases = {
      {L1(0.3), 2.292783},
      {L2(0.3), 3.198683},
      {L1L2(0.1, 0.2), 2.896717},
      {"l2", 0.1066228},
      {"l1l2", 0},
      {OrthogonalRegularizer({0.5}), 0.0469859},
      {OrthogonalRegularizer({0.5, "columns"}), 0.2163025}};
  const Tensor w = matrix();
  for (const auto& [given, penalty] : cases) {
    const AnyRegularizer regularizer = AnyRegularizer::from_config(given.to_config());
    EXPECT_TRUE(is_close((*regularizer)(w), Tensor(penalty))) << regularizer->class_name();
    EXPECT_TRUE(has_right_gradients([&] { return (*regularizer)(w); }, w));
  }
  EXPECT_EQ(L2(1)(full({4}, 256, DType::float16)).item(), 262144);
  EXPECT_TRUE(throws<ValueError>([] { L1(-1); }, {"l1", "-1"}));
}

TEST(Constraints, GiveKerasValues) {
  using namespace constraints;
  const std::vector<std::pair<AnyConstraint, std::vector<double>>> cases = {
      {"non_neg", {0.5910404, 1.818595, 0, 0, 1.45794, 1.169834}},
      {MaxNorm(1.9), {0.5910404, 1.482432, -1.059672, -1.545529, 1.188442, 1.169834}},
      {UnitNorm({1}), {0.2703491, 0.8318476, -0.4847071, -0.6372161, 0.6011027, 0.4823186}},
      {MinMaxNorm({3.5, 4, 0.5, {0, 1}}),
       {0.6122801, 1.883948, -1.097753, -1.601069, 1.510331, 1.211874}}};
  for (const auto& [given, values] : cases) {
    const AnyConstraint constraint = AnyConstraint::from_config(given.to_config());
    EXPECT_TRUE(is_close((*constraint)(matrix()), Tensor(values, {2, 3})))
        << constraint->class_name();
    EXPECT_FALSE(any((*constraint)(zeros({2, 2}))).item<bool>());
  }
  EXPECT_TRUE(throws<ValueError>([] { MinMaxNorm({2, 1}); }, {"max_value"}));
}

TEST(StftInitializer, GivesKerasKernels) {
  using initializers::STFT;
  const std::vector<std::pair<AnyInitializer, std::vector<double>>> cases = {
      {"stft", {0, 0, -0.7071068, 0}},
      {STFT({"imag", "blackman", "spectrum", true}), {0, -0.202381, 0, 0.202381}},
      {STFT({.window = {}}), {1, 0, -1, 0}},
      {STFT({.window = "hamming", .scaling = {}}), {0.08, 0, -0.77, 0}},
      {STFT({.scaling = {}, .window_values = {1, 2, 3, 4}}), {1, 0, -3, 0}}};
  for (const auto& [given, values] : cases) {
    const Tensor kernel =
        (*AnyInitializer::from_config(given.to_config()))({4, 1, 3}, DType::float32);
    EXPECT_TRUE(is_close(kernel[{kAll, 0, 1}], Tensor(values)));
  }
  EXPECT_TRUE(
      throws<UnsupportedError>([] { STFT({.window = "tukey"}); }, {"tukey", "window_values"}));
}

TEST(WeightRules, ReachTheWeightsOfDenseAndEmbeddingAndOfTheirClones) {
  const Dense dense(1, {.kernel_initializer = "ones",
                        .bias_initializer = "ones",
                        .kernel_regularizer = regularizers::L1(1),
                        .bias_regularizer = regularizers::L1(10),
                        .activity_regularizer = regularizers::L1(100),
                        .bias_constraint = "non_neg"});
  const Dense clone = dense.clone();
  clone(ones({4, 2}));
  EXPECT_EQ(sum(stack(clone.losses())).item(), 312);
  EXPECT_FALSE(clone.kernel().constraint().has_value());
  EXPECT_EQ(clone.bias().constraint()->class_name(), "NonNeg");

  const Embedding table = Embedding(3, 2,
                                    {.embeddings_regularizer = regularizers::L2(1),
                                     .embeddings_constraint = "unit_norm",
                                     .weights = full({3, 2}, 2)})
                              .clone();
  EXPECT_EQ(table.losses().at(0).item(), 24);
  EXPECT_EQ(table.embeddings().constraint()->class_name(), "UnitNorm");
}

TEST(WeightRules, MayBeLambdasWhichAreClonedButNotSaved) {
  const Dense dense(1, {.kernel_initializer = [](const Shape& shape,
                                                 DType dtype) { return full(shape, 3, dtype); },
                        .kernel_regularizer = [](const Tensor& w) { return max(w); },
                        .kernel_constraint = [](const Tensor& w) { return -w; }});
  const Dense clone = dense.clone();
  EXPECT_EQ(clone(ones({1, 2})).item(), 6);
  EXPECT_EQ(clone.losses().at(0).item(), 3);
  EXPECT_EQ((*clone.kernel().constraint())(ones({})).item(), -1);
  EXPECT_TRUE(
      throws<UnsupportedError>([&] { dense.get_config(); }, {"initializer", "save_weights"}));
}

TEST(CompositeActivations, GiveKerasValuesAndRightGradientsAloneAndInAGraph) {
  using T = const Tensor&;
  const std::vector<std::pair<std::function<Tensor(T)>, std::vector<double>>> cases = {
      {[](T x) { return celu(x, 0.5); }, {-0.4589575, -0.2753355, 0.1, 0.3, 0.75, 2}},
      {[](T x) { return hard_shrink(x, 0.2); }, {-1.25, -0.4, 0, 0.3, 0.75, 2}},
      {[](T x) { return soft_shrink(x, 0.2); }, {-1.05, -0.2, 0, 0.1, 0.55, 1.8}},
      {[](T x) { return squareplus(x, 2); },
       {0.3187293, 0.534847, 0.7588723, 0.8728416, 1.17539, 2.224745}},
      {[](T x) { return threshold(x, 0.2, -3); }, {-3, -3, -3, 0.3, 0.75, 2}},
      {[](T x) { return sparsemax(x); }, {0.275, 1.125, 0.25, 0.45, 0, 1}},
      {[](T x) { return sparsemax(x, 1); }, {0, 0, 0, 0, 0.45, 1}},
      {[](T x) { return glu(swapaxes(x, 1, 2), 1); }, {-0.5016404, 0.05744425, 0.6605978}}};
  const Tensor x({-1.25, -0.4, 0.1, 0.3, 0.75, 2.0}, {1, 3, 2});
  for (const auto& entry : cases) {
    const std::function<Tensor(T)>& activation = entry.first;
    EXPECT_TRUE(is_close(reshape(activation(x), {-1}), Tensor(entry.second)));
    EXPECT_TRUE(has_right_gradients([&] { return activation(x); }, x));
    const Tensor input = Input({3, 2});
    EXPECT_TRUE(is_close(Model(input, activation(input))(x), activation(x)));
  }
  EXPECT_TRUE(throws<ShapeError>([&] { glu(x, 1); }, {"even", "(1, 3, 2)"}));
}

TEST(ActivationFunction, MayBeALayerWithNoWeightsInAFile) {
  const Config saved = AnyLayer(Activation("relu")).to_config();
  const ActivationFunction activation = ActivationFunction::from_config(saved);
  EXPECT_EQ(
      Dense(1, {.activation = activation, .kernel_initializer = "ones"})(-ones({1, 2})).item(), 0);
  EXPECT_EQ(activation.to_config(), saved);
  const ActivationFunction trainable =
      ActivationFunction::from_config(AnyLayer(Dense(1)).to_config());
  EXPECT_TRUE(throws<UnsupportedError>([&] { trainable(ones({1, 1})); }, {"weights"}));
}

}  // namespace
}  // namespace cornu::test
