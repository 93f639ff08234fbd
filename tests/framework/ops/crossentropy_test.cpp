// Softmax and the cross-entropies.

#include <cmath>
#include <limits>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/private_ops.h>

#include "samples.h"

namespace cornu::test {
namespace {

using X = const Tensor&;

TEST(Softmax, NormalisesAlongAnyAxis) {
  check_examples(
      log(Tensor({{1.F, 3.F}, {4.F, 12.F}})),
      {
          {"last", [](X x) { return softmax(x); }, Tensor({{0.25F, 0.75F}, {0.25F, 0.75F}})},
          {"first", [](X x) { return softmax(x, -2); }, Tensor({{0.2F, 0.2F}, {0.8F, 0.8F}})},
          {"log", [](X x) { return exp(log_softmax(x, 0)); }, Tensor({{0.2F, 0.2F}, {0.8F, 0.8F}})},
      });
  EXPECT_TRUE(is_close(softmax(Tensor({2, 2})), Tensor({0.5, 0.5})));
  EXPECT_EQ(softmax(zeros({0, 3})).shape(), Shape({0, 3}));
  EXPECT_EQ(log_softmax(zeros({3, 0})).shape(), Shape({3, 0}));
  EXPECT_TRUE(throws<ValueError>([] { softmax(ones({2, 3}), 2); }, {"(2, 3)"}));
}

/// Checks the value and gradient of `op` in every dtype and layout, fused and composed, against
/// the composition in float64.
void check_fused(const std::function<Tensor(X)>& op, X input) {
  const auto run = [&](X x) {
    const Tensor value = op(x);
    const Tensor direction = cast(noise(value.shape(), 3, DType::bfloat16), x.dtype());
    return Tensors{value, grad([&] { return op(x) * direction; }, x)[0]};
  };
  const auto composed = [&](X x) {
    const internal::CompositionScope scope;
    return run(x);
  };
  for (const DType dtype : kFloating) {
    const Tensors want = composed(cast(cast(input, dtype), DType::float64));
    const double tolerance = 10 * tolerance_of(dtype);
    for (const Tensor& x : layouts_of(cast(input, dtype))) {
      for (const Tensors& got : {run(x), composed(x)}) {
        for (int i = 0; i < 2; ++i) {
          EXPECT_EQ(got[i].dtype(), dtype);
          EXPECT_TRUE(is_close(got[i], want[i], tolerance, tolerance)) << dtype << x.shape();
        }
      }
    }
  }
}

TEST(FusedCalls, GiveEachActivationAsItsCompositionDoes) {
  using Kind = internal::ActivationKind;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Tensor edges({0.0, -3.0, 3.0, 6.0, 1e-20, -1e4, 1e4, kInfinity, -kInfinity, std::nan("")});
  for (const DType dtype : {DType::float32, DType::float64}) {
    const Tensor x = concatenate({noise({101}, 1, dtype) * 4, cast(edges, dtype)});
    const double tolerance = dtype == DType::float32 ? 1e-6 : 1e-14;
    for (int number = 0; number <= static_cast<int>(Kind::exponential); ++number) {
      const Tensor fused = internal::activate(static_cast<Kind>(number), x);
      const internal::CompositionScope composed;
      const Tensor wanted = internal::activate(static_cast<Kind>(number), x);
      EXPECT_TRUE(is_close(fused, wanted, tolerance, tolerance)) << number << " " << dtype;
    }
  }
}

TEST(FusedCalls, AgreeWithTheirCompositions) {
  for (const int classes : {1, 5, 67}) {
    const Tensor logits = noise({2, 3, classes}, classes) * 4;
    const Tensor labels = counting({2, 3}) * 13 % classes;
    check_fused([](X x) { return softmax(x); }, logits);
    check_fused([](X x) { return softmax(x, 1); }, logits);
    check_fused([](X x) { return log_softmax(x); }, logits);
    check_fused([&](X x) { return sparse_categorical_crossentropy(labels, x, true); }, logits);
  }
}

TEST(Softmax, TakesHugeAndInfiniteLogitsFusedOrNot) {
  const auto check = [] {
    const Tensor x({{1000.F, 0.F, -kInf}, {-1e4F, -1e4F, -kInf}});
    EXPECT_TRUE(is_close(softmax(x), Tensor({{1.0, 0.0, 0.0}, {0.5, 0.5, 0.0}})));
    EXPECT_TRUE(is_close(log_softmax(x),
                         Tensor({{0.F, -1000.F, -kInf}, {-0.6931472F, -0.6931472F, -kInf}})));
    EXPECT_TRUE(is_close(sparse_categorical_crossentropy(Tensor({1, 0}), x, true),
                         Tensor({1000.0, 0.6931472})));
    EXPECT_TRUE(is_same(softmax(Tensor({kNaN, 1.F})), Tensor({kNaN, kNaN})));
  };
  check();
  const internal::CompositionScope scope;
  check();
}

TEST(Crossentropy, FollowsTheFormulas) {
  // The second row does not add up to 1, so the categorical ones divide it by its sum.
  const Tensor p({{0.1F, 0.2F, 0.7F}, {0.1F, 0.3F, 0.1F}});
  const Tensor labels({2, 1}), rows = one_hot(labels, 3);
  const Tensor want = -log(Tensor({0.7F, 0.6F}));
  const Tensor binary = -log(Tensor({{0.9F, 0.8F, 0.7F}, {0.9F, 0.3F, 0.9F}}));
  check_examples(
      p,
      {
          {"binary", [&](X x) { return binary_crossentropy(rows, x); }, binary},
          {"binary logits",
           [&](X x) { return binary_crossentropy(rows > 0, log(x / (1 - x)), true); }, binary},
          {"categorical", [&](X x) { return categorical_crossentropy(rows, x); }, want},
          {"logits", [&](X x) { return categorical_crossentropy(rows, log(x), true); }, want},
          {"axis",
           [&](X x) { return categorical_crossentropy(transpose(rows), transpose(x), false, 0); },
           want},
          {"sparse", [&](X x) { return sparse_categorical_crossentropy(labels, x); }, want},
          {"real labels",
           [&](X x) {
             return sparse_categorical_crossentropy(Tensor({{2.0}, {1.0}}), log(x), true);
           },
           want},
          {"sparse axis",
           [&](X x) { return sparse_categorical_crossentropy(labels, transpose(log(x)), true, 0); },
           want},
      });
}

TEST(Crossentropy, StaysExactWhereSoftmaxOrSigmoidSaturates) {
  const Tensor pair({{0.F, 40.F}}), first({{1.F, 0.F}}), logit({40.F});
  EXPECT_NEAR(categorical_crossentropy(first, softmax(pair)).item(), 40, 1e-5);
  const auto [sparse, slopes] = value_and_grad(
      [&] { return sparse_categorical_crossentropy(Tensor({0}), softmax(pair)); }, pair);
  EXPECT_NEAR(sparse.item(), 40, 1e-5);
  EXPECT_TRUE(is_close(slopes[0], Tensor({{-1, 1}})));
  const auto [binary, slope] =
      value_and_grad([&] { return binary_crossentropy(zeros({1}), sigmoid(logit)); }, logit);
  EXPECT_NEAR(binary.item(), 40, 1e-5);
  EXPECT_NEAR(slope[0].item(), 1, 1e-6);
}

TEST(Crossentropy, ClipsBareProbabilities) {
  const Tensor certain({{0.F, 1.F}});
  EXPECT_TRUE(is_close(binary_crossentropy(1 - certain, certain), Tensor({{16.1181, 15.9424}})));
  EXPECT_NEAR(categorical_crossentropy(1 - certain, certain).item(), 16.1181, 1e-4);
  EXPECT_NEAR(sparse_categorical_crossentropy(Tensor({0}), certain).item(), 16.1181, 1e-4);
  const Tensor half = cast(certain, DType::float16);
  EXPECT_TRUE(all(isfinite(binary_crossentropy(half, half))).item<bool>());
}

TEST(Crossentropy, HasTheRightGradientAtALogitOfZero) {
  const Tensor x({0.F, 0.F});
  EXPECT_TRUE(is_close(grad(
                           [&] {
                             return binary_crossentropy(Tensor({0, 1}), x, true);
                           },
                           x)[0],
                       Tensor({0.5, -0.5})));
}

TEST(Crossentropy, UsesLogitsOnlyWhileTheyStandBehindTheOutput) {
  const Tensor x = noise({3, 3}, 1), target = eye(3);
  const Tensor columns = softmax(x, 0);
  EXPECT_TRUE(is_close(categorical_crossentropy(target, columns),
                       categorical_crossentropy(target, columns.clone())));
  EXPECT_TRUE(
      is_close(binary_crossentropy(target, columns), binary_crossentropy(target, columns.clone())));
  const Tensor overwritten = sigmoid(x), outlived = sigmoid(x);
  overwritten.assign(0.5);
  EXPECT_TRUE(is_close(binary_crossentropy(target, overwritten), full({3, 3}, std::log(2))));
  const Tensor want = binary_crossentropy(target, outlived);
  x.assign(0);
  EXPECT_TRUE(is_close(binary_crossentropy(target, outlived), want));
}

TEST(Crossentropy, LetsNoGradientPastStopGradient) {
  const Tensor x({1.F});
  const auto loss = [&] { return binary_crossentropy(zeros({1}), stop_gradient(sigmoid(x))); };
  EXPECT_EQ(grad(loss, x)[0].item(), 0);
}

TEST(Crossentropy, DifferentiatesWithRespectToAnOutputThatHasLogits) {
  const Tensor p = sigmoid(Tensor({0.F}));
  EXPECT_NEAR(grad([&] { return binary_crossentropy(ones({1}), p); }, p)[0].item(), -2, 1e-5);
}

TEST(Crossentropy, NamesWrongShapesAndLabels) {
  const Tensor p = full({2, 3}, 0.3);
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        binary_crossentropy(ones({2}), ones({2, 1}));
      },
      {"(2,)", "(2, 1)"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        categorical_crossentropy(ones({2, 1}), p);
      },
      {"(2, 1)", "(2, 3)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { sparse_categorical_crossentropy(p, p); }, {"(2, 3)"}));
  for (const bool from_logits : {false, true}) {
    for (const int label : {7, -1}) {
      EXPECT_TRUE(throws<IndexError>(
          [&] {
            sparse_categorical_crossentropy(Tensor({0, label}), p, from_logits);
          },
          {std::to_string(label), "3"}));
    }
  }
}

}  // namespace
}  // namespace cornu::test
