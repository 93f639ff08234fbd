#include <thread>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

namespace {

TEST(Gradients, SumOverEveryUse) {
  const Tensor x({1.F, 2.F}), unused = ones({3});
  const auto [value, gradients] = value_and_grad([&] { return sum(x * x + x); }, {x, unused, x});
  EXPECT_EQ(value.item(), 8);
  EXPECT_TRUE(is_same(gradients[0], Tensor({3.F, 5.F})));
  EXPECT_TRUE(is_same(gradients[1], zeros({3})));
  EXPECT_TRUE(is_same(gradients[2], gradients[0]));
}

TEST(Gradients, NestToAnyDepth) {
  const Tensor x(2.0);
  const auto first = [&] { return grad([&] { return x * x * x * x; }, x)[0]; };
  const auto second = [&] { return grad(first, x)[0]; };
  EXPECT_EQ(first().item(), 32);
  EXPECT_EQ(second().item(), 48);
  EXPECT_EQ(grad(second, x)[0].item(), 48);
}

TEST(Gradients, AreWeighedByAnOutputGradient) {
  const Tensor x({1.F, 2.F}), weights({10.F, 100.F});
  EXPECT_TRUE(is_same(grad([&] { return x * x; }, x, weights)[0], Tensor({20.F, 400.F})));
  grad([&] { return x + 1; }, x, weights)[0].assign(0);
  EXPECT_EQ(weights.at(0), 10);
  EXPECT_TRUE(throws<ShapeError>([&] { grad([&] { return sum(x); }, x, weights); },
                                 {"output_gradient", "(2,)"}));
}

TEST(Gradients, StopWhereAsked) {
  const Tensor x(3.F);
  EXPECT_EQ(grad([&] { return x * stop_gradient(x); }, x)[0].item(), 3);
}

TEST(Gradients, ShareNoMemoryWithEachOther) {
  const Tensor a = ones({2}), b = ones({2});
  const Tensors gradients = grad([&] { return (a + b) * 2; }, {a, b});
  gradients[0].assign(0);
  EXPECT_TRUE(is_same(gradients[1], full({2}, 2)));
}

TEST(Gradients, RefuseAKeptTensorThatChanged) {
  const Tensor x = ones({2}), factor = ones({2});
  const auto spoiled = [&] {
    Tensor y = x * factor;
    factor[0].assign(5);
    return y;
  };
  EXPECT_TRUE(throws<StateError>([&] { grad(spoiled, x); }, {"multiply", "overwritten"}));
}

TEST(Gradients, RefuseWritesThatWouldLoseThem) {
  const Tensor x = ones({2});
  const auto through_assign = [&] {
    Tensor out = zeros({2});
    out.assign(x * 2);
    return out;
  };
  const auto over_a_result = [&] {
    const Tensor y = x + 1;
    y[0].assign(0);
    return sum(y);
  };
  EXPECT_TRUE(throws<StateError>([&] { grad(through_assign, x); }, {"slice_update"}));
  EXPECT_TRUE(throws<StateError>([&] { grad(over_a_result, x); }, {"overwritten"}));
  EXPECT_EQ(grad([&] { return x * 3; }, x)[0].at(0), 3) << "a failure must leave no tape behind";
}

TEST(Gradients, NeedFloatingTensors) {
  const Tensor x = ones({2}), ids = arange(2);
  EXPECT_TRUE(
      throws<DTypeError>([&] { grad([&] { return x * ids; }, ids); }, {"source 0", "int32"}));
  EXPECT_TRUE(throws<DTypeError>([&] { grad([&] { return x > 0; }, x); }, {"bool"}));
}

TEST(Gradients, ReachProbabilitiesThatHaveLogitsBehindThem) {
  const Tensor p = sigmoid(zeros({1}));
  EXPECT_TRUE(
      is_close(grad([&] { return binary_crossentropy(ones({1}), p); }, p)[0], Tensor({-2.F})));
}

TEST(Gradients, HoldOnlyWhatTheyNeedAndFreeItAfterwards) {
  const Tensor x = ones({1 << 18});
  const std::size_t before = memory_usage().in_use, megabyte = 1 << 20;
  grad(
      [&] {
        Tensor y = x;
        for (int i = 0; i < 20; ++i) y = y + 1;
        EXPECT_LT(memory_usage().in_use, before + 2 * megabyte);
        return y;
      },
      x);
  EXPECT_EQ(memory_usage().in_use, before);
}

TEST(Gradients, AreRecordedForEachThreadApart) {
  const Tensor x(3.F);
  const auto repeat = [&](float factor) {
    for (int i = 0; i < 200; ++i)
      EXPECT_EQ(grad([&] { return x * x * factor; }, x)[0].item(), 6 * factor);
  };
  std::thread other(repeat, 2.F);
  repeat(5.F);
  other.join();
}

}  // namespace

}  // namespace cornu::test
