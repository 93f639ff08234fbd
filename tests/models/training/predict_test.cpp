#include <cmath>
#include <thread>

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>

namespace cornu {
namespace {

using test::is_close;
using test::is_same;
using test::noise;
using test::throws;

TEST(Predict, GivesWhatACallGivesWhateverTheBatchSize) {
  const Tensor input = Input({3});
  const Tensor hidden = Dropout(0.5)(Dense(4)(input));
  const Model model(input, {hidden, Dense(2)(hidden)});
  const Tensor x = noise({7, 3}, 1);
  const Tensors expected = model.outputs(x);
  for (const std::int64_t batch_size : {1, 3, 7, 100}) {
    const auto [first, second] = model.predict_outputs(x, {batch_size}).unpack<2>();
    EXPECT_TRUE(is_close(first, expected[0]));
    EXPECT_TRUE(is_close(second, expected[1]));
  }
  EXPECT_TRUE(throws<ValueError>([&] { model.predict(x); }, {"2 outputs", "predict_outputs"}));
  EXPECT_TRUE(throws<ValueError>([&] { model.predict_outputs(x, {0}); }, {"batch_size"}));
}

TEST(Predict, ReturnsAPlainTensorThatSharesNothing) {
  const Tensor x = ones({2, 3, 1});
  for (const Sequential& model :
       {Sequential{Dropout(0.5)}, Sequential{Flatten()}, Sequential{Masking()}}) {
    for (const std::int64_t batch_size : {1, 2}) {
      const Tensor result = model.predict(x, {batch_size});
      EXPECT_FALSE(result.mask().defined());
      result.assign(5);
      EXPECT_TRUE(is_same(x, ones({2, 3, 1})));
    }
  }
}

TEST(Predict, GivesNoRowsForNoRows) {
  const Sequential model{Input({kAnySize}, DType::int32), Embedding(5, 4),
                         GRU(3, {.return_sequences = true})};
  EXPECT_EQ(model.predict(zeros({0, 6}, DType::int64)).shape(), (Shape{0, 6, 3}));
  EXPECT_TRUE(throws<ShapeError>([&] { model.predict(zeros({0, 6, 2})); }, {}));
}

TEST(Predict, AddsOrDropsALastAxisOfSizeOne) {
  const Sequential model{Input({1}), Dense(1, {.kernel_initializer = "ones"})};
  const Tensor expected({1.0F, 2.0F}, {2, 1});
  EXPECT_TRUE(is_same(model.predict(Tensor({1, 2})), expected));
  EXPECT_TRUE(is_same(model.predict(Tensor({1, 2}, {2, 1, 1})), expected));
}

TEST(Predict, RefusesValuesThatAnIntegerInputCannotHold) {
  const Sequential model{Input({1}, DType::int32), Flatten()};
  const auto predict = [&](auto value) { return model.predict(reshape(Tensor(value), {1, 1})); };
  EXPECT_EQ(predict(std::int64_t{-7}).item(), -7);
  EXPECT_EQ(predict(12.0).item(), 12);
  EXPECT_TRUE(throws<ValueError>([&] { predict(std::int64_t{1} << 31); }, {"2147483648", "int32"}));
  EXPECT_TRUE(throws<ValueError>([&] { predict(-1e12); }, {"int32"}));
  EXPECT_TRUE(throws<ValueError>([&] { predict(std::nan("")); }, {"nan"}));
  const Sequential bytes{Input({1}, DType::uint8), Flatten()};
  EXPECT_TRUE(throws<ValueError>([&] { bytes.predict(Tensor({3, -1})); }, {"-1", "uint8"}));
}

struct BatchSum : LayerOf<BatchSum> {
  Tensor call(const Tensor& x) const override { return sum(x, 0, true); }
};

TEST(Predict, RefusesToJoinOutputsThatLackARowForEachSample) {
  const Sequential model{BatchSum()};
  EXPECT_TRUE(throws<ShapeError>([&] { model.predict(ones({4, 3}), {2}); }, {"one row", "(1, 3)"}));
}

TEST(Predict, MayBeCalledFromSeveralThreadsAtOnce) {
  const Sequential model{Input({kAnySize, 3}), LSTM(5), Dense(2)};
  std::vector<Tensor> results(4);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  const Tensor x = noise({4, 9, 6, 3}, 1);
  for (std::size_t i = 0; i < results.size(); ++i) {
    threads.emplace_back([&, i] {
      for (int repeat = 0; repeat < 20; ++repeat) results[i] = model.predict(x[i], {4});
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (std::size_t i = 0; i < results.size(); ++i) {
    EXPECT_TRUE(is_same(results[i], model.predict(x[i], {4})));
  }
}

}  // namespace
}  // namespace cornu
