// Creating, reshaping, joining and indexing.

#include "samples.h"

namespace cornu::test {
namespace {

using X = const Tensor&;

TEST(Creation, FillsEveryDType) {
  for (const DType dtype : kDTypes) {
    EXPECT_TRUE(is_same(zeros({2}, dtype), cast(Tensor({0, 0}), dtype)));
    EXPECT_TRUE(is_same(ones({}, dtype), cast(Tensor(1), dtype)));
    EXPECT_TRUE(is_same(full({2}, 7, dtype), cast(Tensor({7, 7}), dtype)));
    EXPECT_TRUE(is_same(full_like(zeros({2}, dtype), 7), cast(Tensor({7, 7}), dtype)));
    EXPECT_TRUE(is_same(ones_like(zeros({2}), dtype), cast(Tensor({1, 1}), dtype)));
    EXPECT_TRUE(is_same(eye(2, {}, 0, dtype), cast(Tensor({{1, 0}, {0, 1}}), dtype)));
  }
  const Tensor fresh = zeros({2, 2});
  fresh[0].assign(1);
  EXPECT_EQ(sum(fresh).item(), 2);
  EXPECT_THROW(zeros({2, -1}), ValueError);
  EXPECT_THROW(zeros({1LL << 40, 1LL << 40}), Error);
}

TEST(Creation, MakesRangesAsNumPyDoes) {
  EXPECT_TRUE(is_same(arange(3), Tensor({0, 1, 2})));
  EXPECT_TRUE(is_same(arange(5, -2, -3), Tensor({5, 2, -1})));
  EXPECT_TRUE(is_same(arange(1, 2, 0.375), Tensor({1.F, 1.375F, 1.75F})));
  EXPECT_TRUE(is_same(arange(0, 2, 1, DType::float64), Tensor({0.0, 1.0})));
  EXPECT_TRUE(is_same(arange(3, 1), zeros({0}, DType::int32)));
  constexpr std::int64_t kLarge = std::int64_t{1} << 60;
  EXPECT_TRUE(is_same(arange(kLarge, kLarge + 2, 1, DType::int64), Tensor({kLarge, kLarge + 1})));
  EXPECT_TRUE(throws<ValueError>([] { arange(0, 1, 0); }, {"step"}));
  EXPECT_THROW(arange(0, kInf), ValueError);

  EXPECT_TRUE(is_same(linspace(1, -1, 5), Tensor({1.F, 0.5F, 0.F, -0.5F, -1.F})));
  EXPECT_TRUE(is_same(linspace(2, 3, 1), Tensor({2.F})));
  EXPECT_EQ(linspace(0, 1, 50, DType::float64).at(-1), 1);
  EXPECT_EQ(linspace(0, 1, 0).size(), 0);
  EXPECT_THROW(linspace(0, 1, -1), ValueError);

  EXPECT_TRUE(is_close(eye(2, 3, 1), Tensor({{0, 1, 0}, {0, 0, 1}})));
  EXPECT_TRUE(is_close(eye(3, 2, -1), Tensor({{0, 0}, {1, 0}, {0, 1}})));
  EXPECT_TRUE(is_same(eye(2, 2, 5), zeros({2, 2})));
}

TEST(Cast, TruncatesSaturatesAndRounds) {
  const Tensor x({-1.9F, 0.5F, 300.7F, 1e20F, -kInf, kNaN});
  EXPECT_TRUE(is_same(cast(x, DType::int32), Tensor({-1, 0, 300, 2147483647, -2147483647 - 1, 0})));
  EXPECT_TRUE(is_close(cast(x, DType::uint8), Tensor({0, 0, 255, 255, 0, 0})));
  EXPECT_TRUE(is_same(cast(x, DType::bool_), ones({6}, DType::bool_)));
  EXPECT_TRUE(is_same(cast(Tensor({256, 0}), DType::bool_), Tensor({true, false})));
  // To the nearest, and ties to even.
  EXPECT_TRUE(is_close(cast(Tensor({257.F, 259.F, 257.5F}), DType::bfloat16),
                       Tensor({256, 260, 258}), 0, 0));
  EXPECT_TRUE(is_close(cast(Tensor({2049.F, 2051.F, 1e5F}), DType::float16),
                       Tensor({2048.F, 2052.F, kInf}), 0, 0));
}

TEST(Cast, HandsBackAGradientOfTheInputsDType) {
  const Tensor x = ones({2}, DType::float16);
  EXPECT_TRUE(is_same(grad([&] { return cast(x, DType::float64) * 3; }, x)[0], x * 3));
  EXPECT_TRUE(is_same(grad([&] { return x * Tensor(3.F); }, x)[0], x * 3));
  EXPECT_TRUE(is_same(grad([&] { return cast(x, DType::int32) * 1.5; }, x)[0], x * 0));
}

TEST(Shaping, GivesNumPysValues) {
  const Tensor transposed({{0, 3}, {1, 4}, {2, 5}});
  check_examples(
      counting({2, 3}),
      {
          {"copy", copy, counting({2, 3})},
          {"reshape",
           [](X x) {
             return reshape(x, {-1, 2});
           },
           Tensor({{0, 1}, {2, 3}, {4, 5}})},
          {"transpose", [](X x) { return transpose(x); }, transposed},
          {"transpose axes",
           [](X x) {
             return transpose(x, {-1, 0});
           },
           transposed},
          {"swapaxes", [](X x) { return swapaxes(x, -1, 0); }, transposed},
          {"moveaxis", [](X x) { return moveaxis(x, 0, -1); }, transposed},
          {"expand_dims", [](X x) { return expand_dims(x, -2); }, counting({2, 1, 3})},
          {"squeeze",
           [](X x) {
             return squeeze(x[{kNewAxis, kAll, kNewAxis}]);
           },
           counting({2, 3})},
          {"squeeze 0",
           [](X x) {
             return squeeze(x[{kNewAxis, kAll, kNewAxis}], 0);
           },
           counting({2, 1, 3})},
          {"broadcast_to",
           [](X x) {
             return broadcast_to(x[1], {2, 3});
           },
           Tensor({{3, 4, 5}, {3, 4, 5}})},
          {"flip", [](X x) { return flip(x); }, Tensor({{5, 4, 3}, {2, 1, 0}})},
          {"flip -1", [](X x) { return flip(x, -1); }, Tensor({{2, 1, 0}, {5, 4, 3}})},
          {"split", [](X x) { return split(x, 3, -1)[2]; }, Tensor({{2}, {5}})},
          {"split at", [](X x) { return split(x, {1}, 1)[1]; }, Tensor({{1, 2}, {4, 5}})},
          {"split beyond",
           [](X x) {
             return split(x, {1, 9}, 1)[2];
           },
           zeros({2, 0}, DType::int32)},
          {"unstack", [](X x) { return unstack(x, -1)[1]; }, Tensor({1, 4})},
          {"concatenate",
           [](X x) {
             return concatenate({x, x[{kAll, Slice{0, 0}}], x[{kAll, Slice{2}}]}, -1);
           },
           Tensor({{0, 1, 2, 2}, {3, 4, 5, 5}})},
          {"stack",
           [](X x) {
             return stack({x[0], x[1]}, -1);
           },
           transposed},
          {"tile", [](X x) { return tile(x, {2}); },
           Tensor({{0, 1, 2, 0, 1, 2}, {3, 4, 5, 3, 4, 5}})},
          {"tile up",
           [](X x) {
             return tile(x[0], {2, 1});
           },
           Tensor({{0, 1, 2}, {0, 1, 2}})},
          {"repeat", [](X x) { return repeat(x, 2); },
           Tensor({0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5})},
          {"repeat -2", [](X x) { return repeat(x, 2, -2); },
           Tensor({{0, 1, 2}, {0, 1, 2}, {3, 4, 5}, {3, 4, 5}})},
          {"pad",
           [](X x) {
             return pad(x, {{1, 0}, {0, 1}}, {.constant_values = 9});
           },
           Tensor({{9, 9, 9, 9}, {0, 1, 2, 9}, {3, 4, 5, 9}})},
      });
  EXPECT_EQ(moveaxis(zeros({2, 3, 4}), -1, 0).shape(), Shape({4, 2, 3}));
  EXPECT_EQ(transpose(zeros({2, 3, 4}), {1, 2, 0}).shape(), Shape({3, 4, 2}));
}

TEST(Shaping, TakesScalarsEmptyTensorsAndTheHighestRank) {
  const Tensor scalar(2), empty = zeros({0, 3});
  EXPECT_TRUE(is_same(reshape(scalar, {-1}), Tensor({2})));
  EXPECT_TRUE(is_same(tile(scalar, {2}), repeat(scalar, 2)));
  EXPECT_EQ(reshape(empty, {-1, 1, 3}).shape(), Shape({0, 1, 3}));
  EXPECT_EQ(flip(empty).shape(), empty.shape());
  EXPECT_EQ(tile(ones({2}), {0}).shape(), Shape({0}));
  EXPECT_TRUE(unstack(empty).empty());
  EXPECT_TRUE(is_same(pad(empty, {{1, 1}, {0, 0}}, {.constant_values = 1}), ones({2, 3})));
  const Shape deep{1, 2, 1, 2, 1, 1, 1, 2};
  EXPECT_EQ(tile(ones(deep), deep).shape(), Shape({1, 4, 1, 4, 1, 1, 1, 4}));
  EXPECT_THROW(expand_dims(ones(deep), 0), ValueError);
}

TEST(Shaping, SharesValuesInViewsAndNowhereElse) {
  const Tensor x = zeros({2, 2});
  const Tensors views = {reshape(x, {4}),   transpose(x),      expand_dims(x, 0),
                         squeeze(x),        flip(x),           broadcast_to(x, {3, 2, 2}),
                         split(x, 2)[1],    unstack(x)[0],     slice(x, {0, 1}, {-1, 1}),
                         moveaxis(x, 0, 1), cast(x, x.dtype())};
  const Tensors copies = {copy(x),         concatenate(x),  stack(x),
                          tile(x, {1, 1}), repeat(x, 1, 0), pad(x, {{0, 0}, {0, 0}}),
                          x + 0,           sum(x, Shape()), slice_update(x, {0, 0}, zeros({1, 1}))};
  x.assign(1);
  for (std::size_t i = 0; i < views.size(); ++i) EXPECT_EQ(min(views[i]).item(), 1) << i;
  for (std::size_t i = 0; i < copies.size(); ++i) EXPECT_EQ(max(copies[i]).item(), 0) << i;
}

TEST(Shaping, NamesWhatDoesNotFit) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(throws<ShapeError>([&] { reshape(x, {4, 2}); }, {"(2, 3)", "(4, 2)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { broadcast_to(x, {3}); }, {"(2, 3)", "(3,)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { concatenate({x, zeros({2, 4})}); }, {"(2, 3)", "(2, 4)"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        stack({x, zeros({1, 3})});
      },
      {"stack", "(2, 3)", "(1, 3)"}));
  EXPECT_TRUE(throws<ValueError>([&] { split(x, 2, 1); }, {"split", "(2, 3)"}));
  EXPECT_TRUE(throws<ValueError>([&] { squeeze(x, 0); }, {"squeeze", "(2, 3)"}));
  EXPECT_THROW(reshape(x, {-1, -1}), ValueError);
  EXPECT_THROW(reshape(x, {-2, -3}), ValueError);
  EXPECT_THROW(reshape(x, {0, -1}), ValueError);
  EXPECT_THROW(broadcast_to(ones({1}), {-1}), ValueError);
  EXPECT_THROW(transpose(x, 0), ValueError);
  EXPECT_THROW(transpose(x, {0, 0}), ValueError);
  EXPECT_THROW(expand_dims(x, 3), ValueError);
  EXPECT_THROW(split(x, 0), ValueError);
  EXPECT_THROW(split(x, {2, 1}, 1), ValueError);
  EXPECT_THROW(concatenate({}), ValueError);
  EXPECT_THROW(stack({}), ValueError);
  EXPECT_THROW(concatenate({x, zeros({3})}), ValueError);
  EXPECT_THROW(tile(x, {-1}), ValueError);
  EXPECT_THROW(repeat(x, -1), ValueError);
  EXPECT_THROW(pad(x, {{0, 0}, {-1, 0}}), ValueError);
  EXPECT_THROW(pad(x, {{0, 0}, {0, 0}, {0, 0}}), ValueError);
}

TEST(Pad, MirrorsAsNumPyDoes) {
  const Tensor x({3, 1, 2});
  EXPECT_TRUE(is_same(pad(x, {{2, 3}}, {.mode = "reflect"}), Tensor({2, 1, 3, 1, 2, 1, 3, 1})));
  EXPECT_TRUE(is_same(pad(x, {{2, 1}}, {.mode = "symmetric"}), Tensor({1, 3, 3, 1, 2, 2})));
  EXPECT_THROW(pad(x, {{1, 1}}, {.mode = "wrap"}), UnsupportedError);
  EXPECT_THROW(pad(x, {{1, 1}}, {.mode = "reflect", .constant_values = 1}), ValueError);
  EXPECT_THROW(pad(zeros({0}), {{1, 1}}, {.mode = "reflect"}), ShapeError);
}

TEST(Indexing, GivesNumPysValues) {
  check_examples(
      counting({2, 3}),
      {
          {"ellipsis",
           [](X x) {
             return x[{kEllipsis, -1, kNewAxis}];
           },
           Tensor({{2}, {5}})},
          {"slice",
           [](X x) {
             return slice(x, {1, 1}, {1, -1});
           },
           Tensor({{4, 5}})},
          {"slice_update",
           [](X x) {
             return slice_update(x, {0, 1}, Tensor({{8}, {9}}));
           },
           Tensor({{0, 8, 2}, {3, 9, 5}})},
          {"take flat",
           [](X x) {
             return take(x, Tensor({{5, 0}, {-2, 0}}));
           },
           Tensor({{5, 0}, {4, 0}})},
          {"take 1",
           [](X x) {
             return take(x, Tensor({{2, -3}}), -1);
           },
           Tensor({{{2, 0}}, {{5, 3}}})},
          {"take scalar", [](X x) { return take(x, Tensor(std::int64_t{1}), 0); },
           Tensor({3, 4, 5})},
          {"take none", [](X x) { return take(x, arange(0), 0); }, zeros({0, 3}, DType::int32)},
          {"take by", [](X x) { return take(arange(6) * 2, x); }, Tensor({{0, 2, 4}, {6, 8, 10}})},
          {"along 1",
           [](X x) {
             return take_along_axis(x, Tensor({{2, 2}, {0, -2}}), 1);
           },
           Tensor({{2, 2}, {3, 4}})},
          {"along 0",
           [](X x) {
             return take_along_axis(x, Tensor({{1, 0, 1}}), 0);
           },
           Tensor({{3, 1, 5}})},
          {"along, broadcast",
           [](X x) {
             return take_along_axis(x, Tensor({{2, 0}}), -1);
           },
           Tensor({{2, 0}, {5, 3}})},
          {"along flat",
           [](X x) {
             return take_along_axis(x, Tensor({4, 1}));
           },
           Tensor({4, 1})},
          {"one_hot", [](X x) { return one_hot(x[0] * 2 - 1, 3); },
           Tensor({{0.F, 0.F, 0.F}, {0.F, 1.F, 0.F}, {0.F, 0.F, 0.F}})},
          {"one_hot 0", [](X x) { return one_hot(x[0], 2, 0, DType::int32); },
           Tensor({{1, 0, 0}, {0, 1, 0}})},
      });
  EXPECT_EQ(argmax(one_hot(cast(Tensor(44), DType::uint8), 400)).item(), 44);
  EXPECT_EQ(sum(one_hot(cast(Tensor(44), DType::uint8), 400)).item(), 1);
}

TEST(Indexing, NamesAnIndexOutOfRange) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(throws<IndexError>([&] { x[{0, 7}]; }, {"7", "3"}));
  EXPECT_TRUE(throws<IndexError>([&] { take(x, Tensor({0, 9}), 1); }, {"9", "3"}));
  EXPECT_TRUE(throws<IndexError>([&] { take(x, Tensor({-7})); }, {"-7", "6"}));
  EXPECT_TRUE(throws<IndexError>([&] { take_along_axis(x, Tensor({{0}, {5}}), 1); }, {"5", "3"}));
  EXPECT_THROW(take(zeros({0}), Tensor({0})), IndexError);
  EXPECT_THROW(take(x, Tensor({0.5})), DTypeError);
  EXPECT_THROW(take_along_axis(x, Tensor({0}), 1), ValueError);
  EXPECT_THROW((x[{0, 0, 0}]), ValueError);
  EXPECT_THROW((x[{kEllipsis, kEllipsis}]), ValueError);
  EXPECT_THROW((x[Slice{.step = 0}]), ValueError);
  EXPECT_THROW(slice(x, {0, 2}, {1, 2}), ValueError);
  EXPECT_THROW(slice(x, {0}, {1, 2}), ValueError);
  EXPECT_THROW(slice_update(x, {1, 0}, x), ValueError);
  EXPECT_THROW(one_hot(Tensor({0}), -1), ValueError);
}

}  // namespace
}  // namespace cornu::test
