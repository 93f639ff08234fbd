#include <array>
#include <cstdint>
#include <span>
#include <sstream>
#include <vector>

#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

namespace {

using Floats = std::vector<float>;

// A string is a container of integers, but nobody means its bytes.
static_assert(!std::is_constructible_v<Tensor, std::string>);
static_assert(!std::is_constructible_v<Tensor, std::vector<std::string>>);
static_assert(!std::is_constructible_v<Shape, std::string_view>);
static_assert(!std::is_constructible_v<Device, std::nullptr_t>);

TEST(Shape, TakesAnyIntegerType) {
  const Floats values(3);
  const Shape shape{values.size(), short{2}, 5U, kAnySize};
  EXPECT_EQ(to_string(shape), "(3, 2, 5, None)");
  EXPECT_EQ(Shape(std::vector<std::size_t>{4, 2}).count(), 8);
  EXPECT_EQ(shape.count(), kAnySize);
  EXPECT_EQ(shape[-2], 5);
}

TEST(Shape, RefusesWhatItCannotHold) {
  EXPECT_TRUE(throws<ShapeError>([] { Shape{2, 3}[2]; }, {"Axis 2", "(2, 3)"}));
  EXPECT_TRUE(throws<ShapeError>([] { zeros({1, 1, 1, 1, 1, 1, 1, 1, 1}); }, {"at most 8"}));
  EXPECT_TRUE(throws<ShapeError>([] { zeros({1LL << 40, 1LL << 40}); }, {"64 bits"}));
  EXPECT_TRUE(throws<ShapeError>([] { zeros({2, -3}); }, {"(2, -3)"}));
  EXPECT_TRUE(throws<OutOfMemoryError>([] { zeros({1LL << 31, 1LL << 31}); }, {"float32"}));
}

TEST(Tensor, CopiesASpan) {
  std::array<double, 4> values = {1, 2, 3, 4};
  const Tensor x(std::span<const double>(values), {2, 2});
  values[3] = 9;
  EXPECT_EQ(x.dtype(), DType::float64);
  EXPECT_EQ(x.at(1, 1), 4);
  EXPECT_EQ(x.at(-2, std::size_t{1}), 2);
  EXPECT_TRUE(throws<ShapeError>([&] { Tensor(values, {3}); }, {"(3,)", "4 values"}));
}

TEST(Tensor, TakesItsShapeAndDTypeFromNestedContainers) {
  const Tensor x(std::vector<std::vector<int>>{{1, 2, 3}, {4, 5, 6}});
  EXPECT_EQ(x.shape(), Shape({2, 3}));
  EXPECT_EQ(x.dtype(), DType::int32);
  EXPECT_EQ(x.to_vector(), Floats({1, 2, 3, 4, 5, 6}));

  EXPECT_EQ(Tensor(std::vector<bool>{true, false}).to_vector<bool>(),
            std::vector<bool>({true, false}));
  EXPECT_EQ(Tensor(std::vector<std::size_t>{(1ULL << 60) + 1}).item<std::int64_t>(),
            (1LL << 60) + 1);
  EXPECT_EQ(Tensor(std::vector<short>{-3}).dtype(), DType::int32);
  EXPECT_EQ(Tensor(std::vector<Floats>{}).shape(), Shape({0, 0}));
  EXPECT_EQ(Tensor({{{1.F}, {2.F}}}).shape(), Shape({1, 2, 1}));
  EXPECT_EQ(Tensor(2.5F).rank(), 0);
}

TEST(Tensor, RefusesAnUnsignedValueBeyondInt64) {
  EXPECT_TRUE(throws<ValueError>([] { Tensor(std::vector{~0ULL}); }, {"18446744073709551615"}));
}

TEST(Categorical, RefusesLogitsThatGiveNoDistributionAndSamplesManyClasses) {
  EXPECT_TRUE(throws<ValueError>(
      [] {
        random::categorical(log(Tensor({{1, 1}, {0, 0}})), 1);
      },
      {"row 1"}));
  EXPECT_TRUE(is_same(random::categorical(log(one_hot(Tensor({0, 31337, 49999}), 50000)), 1000),
                      broadcast_to(Tensor({{0}, {31337}, {49999}}), {3, 1000})));
}

TEST(Tensor, RefusesRaggedRows) {
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        Tensor(std::vector<Floats>{{1, 2}, {3}});
      },
      {"axis 1", "2 and 1", "Pad"}));
}

TEST(Tensor, ReadsColumnMajorAndStridedMemory) {
  const std::array<float, 6> memory = {1, 4, 2, 5, 3, 6};
  EXPECT_EQ(Tensor::from_pointer(memory.data(), {2, 3}, column_major({2, 3})).to_vector(),
            Floats({1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(Tensor::from_pointer(&memory[4], {3}, {-2}).to_vector(), Floats({3, 2, 1}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        Tensor::from_pointer(memory.data(), {2, 3}, Shape{1});
      },
      {"2 strides"}));
  EXPECT_TRUE(throws<ValueError>([] { Tensor::from_pointer<float>(nullptr, {1}); }, {"null"}));
}

TEST(Tensor, WrapsMemoryBothWays) {
  Floats memory = {1, 2, 3, 4};
  const Tensor x = Tensor::wrap(memory.data(), {2, 2});
  memory[0] = 7;
  x[1].assign(0);
  EXPECT_EQ(x.at(0, 0), 7);
  EXPECT_EQ(memory, Floats({7, 2, 0, 0}));
  EXPECT_EQ(x.data<float>(), memory.data());
}

TEST(Tensor, CopiesShareAndClonesDoNot) {
  const Tensor x = zeros({2});
  const Tensors others = {x, x.clone()};
  x.assign(3);
  EXPECT_EQ(others[0].at(0), 3);
  EXPECT_EQ(others[1].at(0), 0);
}

TEST(Tensor, SlicesAreWritable) {
  const Tensor x = zeros({2, 4});
  x[{kAll, Slice{.start = 1, .step = 2}}].assign(Tensor({1, 2}));
  x[{0, 0}].assign(5);
  EXPECT_EQ(x.to_vector(), Floats({5, 1, 0, 2, 0, 1, 0, 2}));
  static_assert(!std::is_assignable_v<Tensor, Tensor>, "x[0] = y would do nothing");
}

TEST(Tensor, AssignsFromItself) {
  const Tensor x = arange(100.0);
  const Floats want = flip(x).to_vector();
  x.assign(flip(x));
  EXPECT_EQ(x.to_vector(), want);
}

TEST(Tensor, ExplainsBadReadsAndWrites) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(throws<ShapeError>([&] { x.item(); }, {"one element", "(2, 3)"}));
  EXPECT_TRUE(throws<IndexError>([&] { x.at(0, 3); }, {"Index 3", "axis 1"}));
  EXPECT_TRUE(throws<IndexError>([&] { x.at(0); }, {"2 positions"}));
  EXPECT_TRUE(throws<DTypeError>([&] { x.data<double>(); }, {"float64", "float32"}));
  EXPECT_TRUE(throws<StateError>([&] { transpose(x).data<float>(); }, {"contiguous"}));
  EXPECT_TRUE(throws<ShapeError>([&] { x.assign(zeros({2})); }, {"(2,)", "(2, 3)"}));
  EXPECT_TRUE(throws<ValueError>([&] { broadcast_to(x, {4, 2, 3}).assign(1); }, {"broadcast"}));
  EXPECT_TRUE(throws<StateError>([] { Tensor().shape(); }, {"undefined"}));
  EXPECT_TRUE(throws<DeviceError>([&] { x.to("cuda:99"); }, {"cuda:99"}));
}

TEST(Tensor, Prints) {
  std::ostringstream out;
  out << Tensor({{1.5F, -2.F}, {30.F, 4.F}});
  EXPECT_EQ(out.str(), "[[1.5,  -2],\n [ 30,   4]] shape=(2, 2) dtype=float32");
  EXPECT_EQ(to_string(arange(2000)), "[0, 1, 2, ..., 1997, 1998, 1999] shape=(2000,) dtype=int32");
  EXPECT_EQ(to_string(Tensor(true)), "true shape=() dtype=bool");
  EXPECT_EQ(to_string(zeros({0, 2})), "[] shape=(0, 2) dtype=float32");
}

TEST(Tensor, CarriesAMaskThatOpsDrop) {
  const Tensor x = ones({1, 2, 3}), masked = x.with_mask(Tensor({{1, 0}}));
  EXPECT_TRUE(is_same(masked.mask(), Tensor({{true, false}})));
  EXPECT_FALSE(x.mask().defined());
  EXPECT_FALSE((masked + 1).mask().defined());
  EXPECT_TRUE(throws<ShapeError>([&] { x.with_mask(ones({2, 1})); }, {"(1, 2, 3)", "(2, 1)"}));
}

TEST(Tensors, UnpacksOnlyTheRightCount) {
  const auto [values, positions] = top_k(Tensor({1, 9, 5}), 1).unpack<2>();
  EXPECT_EQ(values.item(), 9);
  EXPECT_EQ(positions.item(), 1);
  EXPECT_TRUE(throws<ValueError>([] { top_k(ones({2}), 1).unpack<3>(); },
                                 {"unpack<3>", "2 tensors", "values, indices"}));
}

}  // namespace

}  // namespace cornu::test
