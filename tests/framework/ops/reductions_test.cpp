// Reductions, and the matrix product.

#include <cmath>

#include "samples.h"

namespace cornu::test {
namespace {

using X = const Tensor&;

TEST(Reductions, GiveNumPysValues) {
  check_examples(
      Tensor({{1.F, 5.F, 3.F}, {4.F, 0.F, 4.F}}),
      {
          {"sum", [](X x) { return sum(x); }, Tensor(17.F)},
          {"sum 0", [](X x) { return sum(x, 0); }, Tensor({5.F, 5.F, 7.F})},
          {"sum kept", [](X x) { return sum(x, -1, true); }, Tensor({{9.F}, {8.F}})},
          {"sum both",
           [](X x) {
             return sum(x, {1, 0}, true);
           },
           full({1, 1}, 17)},
          {"sum none", [](X x) { return sum(x[0], Shape()); }, Tensor({1.F, 5.F, 3.F})},
          {"sum broadcast",
           [](X x) {
             return sum(broadcast_to(x, {4, 2, 3}), {0, 2});
           },
           Tensor({36.F, 32.F})},
          {"prod", [](X x) { return prod(x, 1); }, Tensor({15.F, 0.F})},
          {"mean", [](X x) { return mean(x, -2); }, Tensor({2.5F, 2.5F, 3.5F})},
          {"max", [](X x) { return max(x, 1); }, Tensor({5.F, 4.F})},
          {"min", [](X x) { return min(x, 0); }, Tensor({1.F, 0.F, 3.F})},
          {"var", [](X x) { return var(x, 0); }, Tensor({2.25F, 6.25F, 0.25F})},
          {"stddev", [](X x) { return stddev(x, 0, true); }, Tensor({{1.5F, 2.5F, 0.5F}})},
          {"logsumexp", [](X x) { return logsumexp(x, 1); }, Tensor({5.142932F, 4.702263F})},
          {"any", [](X x) { return any(x > 4, 1); }, Tensor({true, false})},
          {"all", [](X x) { return all(x, 0); }, Tensor({true, false, true})},
          {"argmax", [](X x) { return argmax(x); }, Tensor(1)},
          {"argmax tie", [](X x) { return argmax(x, -1); }, Tensor({1, 0})},
          {"argmin", [](X x) { return argmin(x, 0, true); }, Tensor({{0, 1, 0}})},
          {"argmin kept", [](X x) { return argmin(x, {}, true); }, full({1, 1}, 4, DType::int32)},
          {"cumsum", [](X x) { return cumsum(x); }, Tensor({1.F, 6.F, 9.F, 13.F, 13.F, 17.F})},
          {"cumsum 0", [](X x) { return cumsum(x, 0); },
           Tensor({{1.F, 5.F, 3.F}, {5.F, 5.F, 7.F}})},
          {"top_k values", [](X x) { return top_k(x, 2)[0]; }, Tensor({{5.F, 3.F}, {4.F, 4.F}})},
          {"top_k indices", [](X x) { return top_k(x, 2)[1]; }, Tensor({{1, 2}, {0, 2}})},
          {"top_k 0", [](X x) { return top_k(x, 0)[0]; }, zeros({2, 0})},
      });
}

TEST(Reductions, GiveKerasDTypes) {
  for (const DType dtype : kDTypes) {
    SCOPED_TRACE(to_string(dtype));
    const Tensor x = cast(Tensor({0, 1, 1, 0}), dtype);
    const DType summed = size_of(dtype) == 1 ? DType::int32 : dtype;
    const DType real = is_floating(dtype) ? dtype : DType::float32;
    EXPECT_TRUE(is_same(sum(x), full({}, 2, summed)));
    EXPECT_TRUE(is_same(prod(x), zeros({}, summed)));
    EXPECT_TRUE(is_same(mean(x), full({}, 0.5, real)));
    EXPECT_TRUE(is_same(stddev(x), full({}, 0.5, real)));
    EXPECT_TRUE(is_same(max(x), ones({}, dtype)));
    EXPECT_TRUE(is_same(argmax(x), Tensor(1)));
    EXPECT_TRUE(is_same(top_k(x, 1)[0], ones({1}, dtype)));
    EXPECT_TRUE(is_close(cumsum(x), Tensor({0, 1, 2, 2})));
    EXPECT_EQ(logsumexp(x).dtype(), real);
  }
}

TEST(Reductions, TakeScalarsAndEmptyTensors) {
  const Tensor scalar(3.F), empty = zeros({2, 0});
  for (const auto reduce : {sum, prod, mean, max, min, logsumexp}) {
    EXPECT_TRUE(is_close(reduce(scalar, {}, false), scalar));
    EXPECT_EQ(reduce(empty, 0, true).shape(), Shape({1, 0}));
  }
  EXPECT_TRUE(is_same(argmax(scalar), Tensor(0)));
  EXPECT_TRUE(is_same(sum(empty, 1), zeros({2})));
  EXPECT_TRUE(is_same(prod(empty, 1), ones({2})));
  EXPECT_TRUE(is_same(mean(empty), Tensor(kNaN)));
  EXPECT_TRUE(is_same(any(empty), Tensor(false)));
  EXPECT_TRUE(is_same(all(empty), Tensor(true)));
  EXPECT_TRUE(is_same(cumsum(empty, 1), empty));
  EXPECT_TRUE(throws<ValueError>([&] { max(empty); }, {"max", "(2, 0)"}));
  EXPECT_TRUE(throws<ValueError>([&] { argmin(empty, 1); }, {"argmin", "(2, 0)"}));
}

TEST(Reductions, KeepTheirPrecision) {
  EXPECT_NEAR(mean(full({3000000}, 0.1)).item(), 0.1, 1e-6);
  EXPECT_NEAR(mean(full({300000, 2}, 0.1), 0).at(0), 0.1, 1e-6);
  // The sums behind these are beyond the range of float16.
  EXPECT_EQ(mean(full({100000}, 2, DType::float16)).item(), 2);
  EXPECT_EQ(var(cast(arange(200000) % 2 * 2, DType::float16)).item(), 1);
  EXPECT_EQ(sum(ones({1024}, DType::bfloat16)).item(), 1024);
  EXPECT_EQ(mean(Tensor({2000000000, 2000000000})).item(), 2e9);
  EXPECT_NEAR(var(Tensor({10001.F, 10002.F, 10003.F})).item(), 2.0 / 3, 1e-6);
  EXPECT_TRUE(is_close(logsumexp(Tensor({{1000.F, 1000.F}, {-kInf, -kInf}, {kInf, 0.F}}), 1),
                       Tensor({1000.6931F, -kInf, kInf})));
}

TEST(Reductions, LetNaNWinAndTiesShareTheGradient) {
  const Tensor with_nan({1.F, kNaN, 3.F});
  EXPECT_TRUE(is_same(stack({max(with_nan), min(with_nan)}), Tensor({kNaN, kNaN})));
  EXPECT_EQ(argmax(with_nan).item(), 1);
  const Tensor x({2.F, 0.F, 2.F});
  EXPECT_TRUE(is_same(grad([&] { return max(x); }, x)[0], Tensor({0.5F, 0.F, 0.5F})));
}

TEST(Prod, HasTheRightGradientAtZeros) {
  const Tensor x({{2.F, 0.F, 3.F}, {0.F, 0.F, 5.F}});
  EXPECT_TRUE(
      is_close(grad([&] { return prod(x, 1); }, x)[0], Tensor({{0.F, 6.F, 0.F}, {0.F, 0.F, 0.F}})));
}

TEST(Reductions, RefuseBadAxes) {
  const Tensor x = ones({2, 3});
  EXPECT_TRUE(throws<ValueError>([&] { sum(x, 2); }, {"2", "(2, 3)"}));
  EXPECT_TRUE(throws<ValueError>([&] { argmax(x, -3); }, {"-3", "(2, 3)"}));
  EXPECT_THROW(mean(x, {1, -1}), ValueError);
  EXPECT_TRUE(throws<ValueError>([&] { top_k(x, 4); }, {"top_k", "4"}));
  EXPECT_THROW(top_k(x, -1), ValueError);
  EXPECT_THROW(top_k(Tensor(1.F), 1), ValueError);
}

TEST(Matmul, FollowsNumPysRulesForVectorsAndBatches) {
  for (const DType dtype : {DType::float32, DType::float64, DType::float16, DType::bfloat16,
                            DType::int32, DType::int64}) {
    SCOPED_TRACE(to_string(dtype));
    const auto as = [&](X x) { return cast(x, dtype); };
    const Tensor two = as(Tensor({1, -1})), three = as(Tensor({1, 0, 2}));
    check_examples(
        as(Tensor({{1, 2, 3}, {4, 5, 6}})),
        {
            {"matrices", [](X x) { return matmul(x, transpose(x)); },
             as(Tensor({{14, 32}, {32, 77}}))},
            {"matrix, vector", [&](X x) { return matmul(x, three); }, as(Tensor({7, 16}))},
            {"vector, matrix", [&](X x) { return matmul(two, x); }, as(Tensor({-3, -3, -3}))},
            {"vectors", [&](X x) { return matmul(x[1], three); }, as(Tensor(16))},
            {"batch, vector",
             [&](X x) {
               return matmul(stack({x, -x}), three);
             },
             as(Tensor({{7, 16}, {-7, -16}}))},
            {"vector, batch",
             [&](X x) {
               return matmul(two, stack({x, -x}));
             },
             as(Tensor({{-3, -3, -3}, {3, 3, 3}}))},
            {"repeated rows",
             [&](X x) {
               return matmul(broadcast_to(two, {2, 2}), x);
             },
             full({2, 3}, -3, dtype)},
        });
  }
}

TEST(Matmul, EqualsASumOfProducts) {
  const std::pair<Shape, Shape> shapes[] = {
      {{33, 65}, {65, 17}}, {{2, 3, 5}, {5, 4}}, {{3, 5}, {2, 5, 4}}, {{2, 1, 3, 5}, {4, 5, 1}},
      {{3, 1}, {1, 4}},     {{3, 0}, {0, 4}},    {{0, 5}, {5, 4}},    {{0, 2, 5}, {1, 5, 4}}};
  for (const auto& [left, right] : shapes) {
    const Tensor a = noise(left, 1), b = noise(right, 2);
    const Tensor want = sum(expand_dims(cast(a, DType::float64), -1) * expand_dims(b, -3), -2);
    for (const Tensor& x : layouts_of(a)) {
      for (const Tensor& y : layouts_of(b)) {
        EXPECT_TRUE(is_close(matmul(x, y), want, 1e-5)) << left << " by " << right;
      }
    }
  }
}

TEST(Matmul, PromotesAndRefusesShapesThatDoNotFit) {
  EXPECT_TRUE(is_same(matmul(Tensor({1, 2}), Tensor({0.5F, 1.F})), Tensor(2.5F)));
  EXPECT_TRUE(is_same(matmul(Tensor({16777217}), Tensor({1})), Tensor(16777217)));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        matmul(ones({2, 3}), ones({4, 5}));
      },
      {"matmul", "(2, 3)", "(4, 5)"}));
  EXPECT_THROW(matmul(ones({2, 2, 3}), ones({3, 3, 2})), ShapeError);
  EXPECT_THROW(matmul(Tensor(1.F), ones({1})), ShapeError);
}

TEST(Matmul, WrapsIntegersAroundAsOtherArithmeticDoes) {
  const Tensor bytes = full({2}, 20, DType::uint8);
  EXPECT_TRUE(is_same(matmul(bytes, bytes), full({}, 800 % 256, DType::uint8)));
  EXPECT_TRUE(is_same(matmul(Tensor({65537}), Tensor({65537})), Tensor(131073)));
}

TEST(Matmul, SeesNewValuesInAnOperandThatItHasUsed) {
  const Tensor a = ones({64, 64}), b = ones({64, 64});
  EXPECT_EQ(matmul(a, b).at(0, 0), 64);
  b[0].assign(2);
  EXPECT_EQ(matmul(a, b).at(0, 0), 65);
}

}  // namespace
}  // namespace cornu::test
