#include <cmath>
#include <string>

#include <cornu/framework/gradients.h>
#include <cornu/models/losses/function_wrapper.h>
#include <cornu/models/losses/hinge.h>
#include <cornu/models/losses/probabilistic.h>
#include <cornu/models/losses/regression.h>
#include <cornu/models/losses/structured.h>
#include <cornu/models/metrics/internal/saved_forms.h>
#include <cornu/tests/models/objectives/samples.h>

namespace cornu::test {
namespace {

struct LossCase {
  const char *class_name, *options, *y_true, *y_pred;
  double plain, weighted;
};

// From Keras 3.15.
const LossCase kLosses[] = {
    {"MeanAbsolutePercentageError", "", "reals", "logits", 224.5558, 450.869},
    {"MeanSquaredLogarithmicError", "", "reals", "logits", 0.3662391, 0.7308564},
    {"LogCosh", "", "reals", "logits", 0.9192093, 1.846146},
    {"Huber", R"("delta": 0.6)", "reals", "logits", 0.7045193, 1.415316},
    {"CosineSimilarity", "", "reals", "logits", -0.01121257, 0.002207865},
    {"Hinge", "", "multi_hot", "logits", 1.242017, 2.470542},
    {"Hinge", "", "reals", "logits", 1.233813, 2.502923},
    {"SquaredHinge", "", "multi_hot", "logits", 2.878156, 5.68158},
    {"CategoricalHinge", "", "one_hot", "logits", 2.466548, 5.036783},
    {"KLDivergence", "", "one_hot", "softmax", 2.048167, 4.182934},
    {"Poisson", "", "multi_hot", "sigmoid", 0.9305907, 1.806769},
    {"BinaryFocalCrossentropy", "", "multi_hot", "sigmoid", 0.5244039, 1.035548},
    {"BinaryFocalCrossentropy",
     R"("apply_class_balancing": true, "alpha": 0.4, "gamma": 0.5, "from_logits": true, )"
     R"("label_smoothing": 0.1)",
     "multi_hot", "logits", 0.3858181, 0.7724819},
    {"CategoricalFocalCrossentropy", "", "one_hot", "softmax", 0.4155392, 0.860283},
    {"CategoricalFocalCrossentropy",
     R"("alpha": [0.1, 0.2, 0.3, 0.9], "gamma": 1.5, "from_logits": true, )"
     R"("label_smoothing": 0.2)",
     "one_hot", "logits", 0.4322215, 0.8455275},
    {"CategoricalGeneralizedCrossEntropy", R"("q": 0.3)", "labels", "softmax", 1.384441, 2.814311},
    {"Dice", "", "multi_hot", "sigmoid", 0.4958974, 0.9917948},
    {"Dice", R"("axis": [1])", "multi_hot", "sigmoid", 0.501749, 1.002469},
    {"Tversky", R"("alpha": 0.2, "beta": 0.9)", "multi_hot", "sigmoid", 0.5132113, 1.026423},
    {"Circle", R"("gamma": 8, "margin": 0.3)", "labels", "unit", 25.51078, 50.89787},
    {"Circle", R"("remove_diagonal": false, "reduction": "sum")", "labels", "unit", 2911.25,
     5810.683},
};

TEST(EveryLoss, GivesKerasNumbersAfterARoundTrip) {
  for (const LossCase& c : kLosses) {
    SCOPED_TRACE(std::string(c.class_name) + " " + c.options);
    const AnyLoss loss = reloaded(make<Loss>(c.class_name, c.options));
    const Tensor y_true = sample(c.y_true), y_pred = sample(c.y_pred);
    EXPECT_TRUE(is_close((*loss)(y_true, y_pred), Tensor(c.plain)));
    EXPECT_TRUE(is_close((*loss)(y_true, y_pred, sample_weights()), Tensor(c.weighted)));
  }
}

TEST(EveryLoss, HasRightGradients) {
  for (const LossCase& c : kLosses) {
    const AnyLoss loss = make<Loss>(c.class_name, c.options);
    // Shrunk, so that no vector of Circle's lies at the kink of a distance of 0 from itself.
    const Slice few{0, 4};
    const Tensor y_true = sample(c.y_true)[few];
    const Tensor y_pred = 0.9 * cast(sample(c.y_pred)[few], DType::float64);
    EXPECT_TRUE(has_right_gradients([&] { return (*loss)(y_true, y_pred); }, y_pred, 1e-5))
        << c.class_name << " " << c.options;
  }
}

TEST(EveryLoss, TakesNoNoticeOfMaskedSteps) {
  for (const LossCase& c : kLosses) {
    // These are of vectors, or of an axis that would now be the steps.
    if (c.class_name == std::string("Circle") || std::string(c.options).starts_with(R"("axis")"))
      continue;
    const Tensor y_true = as_padded_steps(sample(c.y_true), std::nan(""));
    const Tensor y_pred = as_padded_steps(sample(c.y_pred), 0.5);
    EXPECT_TRUE(is_close((*make<Loss>(c.class_name, c.options))(y_true, y_pred), Tensor(c.plain)))
        << c.class_name << " " << c.options;
  }
}

TEST(Losses, KeepFiniteGradientsAtTheirEdges) {
  const auto slope = [](const Loss& loss, const Tensor& y_true, const Tensor& y_pred) {
    return grad([&] { return loss(y_true, y_pred); }, y_pred)[0];
  };
  const Tensor right({{1.F, 0.F}});
  for (const Tensor& gradient :
       {slope(losses::BinaryFocalCrossentropy({.gamma = 0.5}), right, right),
        slope(losses::CosineSimilarity(), right, zeros({1, 2})),
        slope(losses::LogCosh(), right, full({1, 2}, -1e4))}) {
    EXPECT_TRUE(all(isfinite(gradient)).item<bool>()) << gradient;
  }
  EXPECT_TRUE(is_same(slope(losses::Circle(), arange(12), sample("unit")), zeros({12, 4})));
}

TEST(Losses, MayBeLambdas) {
  const AnyLoss quartic = [](const Tensor& y, const Tensor& p) {
    return mean(power(y - p, 4), -1);
  };
  const Tensor y_pred({{1.F}, {2.F}});
  EXPECT_EQ((*quartic)(zeros({2}), y_pred).item(), 8.5);
  EXPECT_EQ((*quartic.recreate())(zeros({2}), y_pred, Tensor({2, 0})).item(), 1);
  EXPECT_EQ((*quartic)(zeros({2}), y_pred.with_mask(Tensor({false, true}))).item(), 16);

  const losses::LossFunctionWrapper own_shape(
      [](const Tensor& y, const Tensor& p) { return y * sum(p, -1); }, {.reduction = "sum"});
  EXPECT_EQ(own_shape(Tensor({1, 2}), ones({2, 3})).item(), 9);
  EXPECT_TRUE(throws<UnsupportedError>([&] { internal::read_object<Loss>(quartic.to_config()); },
                                       {"cpp_function", "Compile the model again"}));
}

TEST(Losses, AreSavedByNameOnlyIfKerasKnowsTheName) {
  for (const char* name : {"huber", "kld", "mape", "log_cosh", "ctc", "CosineSimilarity", "ce"}) {
    EXPECT_EQ(internal::name_or_object(AnyLoss(name)), Config(name));
  }
  for (const char* name : {"logcosh", "huber_loss", "kullback_leibler_divergence",
                           "cosine_proximity", "categorical_generalized_cross_entropy"}) {
    EXPECT_EQ(internal::name_or_object(AnyLoss(name)), AnyLoss(name).to_config());
  }
}

TEST(Losses, RefuseWhatTheyCannotCompute) {
  EXPECT_TRUE(throws<ValueError>([] { losses::Huber({.delta = 0}); }, {"Huber", "delta"}));
  EXPECT_TRUE(
      throws<ValueError>([] { losses::CategoricalGeneralizedCrossEntropy({.q = 1}); }, {"q"}));
  const losses::CategoricalFocalCrossentropy focal({.alpha = {0.5, 0.5}});
  EXPECT_TRUE(
      throws<ShapeError>([&] { focal(sample("one_hot"), sample("softmax")); }, {"alpha", "4"}));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        losses::Circle()(zeros({2, 3}), zeros({2, 3, 4}));
      },
      {"(batch, features)"}));
}

}  // namespace
}  // namespace cornu::test
