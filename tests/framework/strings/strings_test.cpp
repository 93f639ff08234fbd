#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>
#include <cornu/framework/strings.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using Texts = std::vector<std::string>;

Tensor table() { return string_tensor({{"a", "b", "c"}, {"d", "", "é"}}); }

TEST(Strings, KeepTheirShapeAndOrder) {
  EXPECT_EQ(table().shape(), Shape({2, 3}));
  EXPECT_EQ(table().dtype(), DType::string);
  EXPECT_EQ(to_strings(table()), Texts({"a", "b", "c", "d", "", "é"}));
  EXPECT_EQ(string_tensor({"a", "b"}).shape(), Shape({2}));
  EXPECT_EQ(string_tensor({"a"}, Shape()).rank(), 0);
  EXPECT_EQ(string_tensor(Texts()).size(), 0);
  EXPECT_THROW(string_tensor({"a", "b"}, {3}), ShapeError);
  EXPECT_THROW(string_tensor({{"a", "b"}, {"c"}}), ShapeError);
}

TEST(Strings, MoveAboutLikeNumbers) {
  const Tensor x = table(), other = string_tensor({{"x", "y", "z"}});
  EXPECT_EQ(to_strings(x[{kAll, -1}]), Texts({"c", "é"}));
  EXPECT_EQ(to_strings(reshape(transpose(x), {6})), Texts({"a", "d", "b", "", "c", "é"}));
  EXPECT_EQ(to_strings(take(x, Tensor({2, 0}), 1)), Texts({"c", "a", "é", "d"}));
  EXPECT_EQ(to_strings(concatenate({x[1], x[0]})), Texts({"d", "", "é", "a", "b", "c"}));
  EXPECT_EQ(to_strings(stack({other[0], x[0]}, 1)), Texts({"x", "a", "y", "b", "z", "c"}));
  EXPECT_EQ(to_strings(repeat(other, 2, 1)), Texts({"x", "x", "y", "y", "z", "z"}));
  EXPECT_EQ(to_strings(flip(x[0]).clone()), Texts({"c", "b", "a"}));
  EXPECT_EQ(random::shuffle(x).shape(), x.shape());
  EXPECT_EQ(to_strings(stop_gradient(x)), to_strings(x));
}

TEST(Strings, AreAssignedThroughViewsButNotThroughClones) {
  const Tensor x = table(), twin = x.clone();
  x[{kAll, 0}].assign(string_tensor({"new"}));
  x[{0, 1}].assign(x[{1, 2}]);
  twin[1].assign(string_tensor({"p", "q", "r"}));
  EXPECT_EQ(to_strings(x), Texts({"new", "é", "c", "new", "", "é"}));
  EXPECT_EQ(to_strings(twin), Texts({"a", "b", "c", "p", "q", "r"}));
}

TEST(Strings, StayOnTheCpu) {
  EXPECT_EQ(table().to(default_device()).device(), Device());
  EXPECT_EQ(take(table(), Tensor({1}).to(default_device()), 0).device(), Device());
}

TEST(Strings, PrintInQuotesWithNoControlCodes) {
  EXPECT_EQ(to_string(string_tensor({"é\"", "\x1b[0m"})),
            R"(["é\"", "\x1b[0m"] shape=(2,) dtype=string)");
}

TEST(Strings, AreRefusedByEverythingElse) {
  const Tensor x = table(), numbers = zeros({2, 3});
  const std::vector<std::function<void()>> misuses = {
      [&] { add(x, x); },
      [&] { multiply(x, 2); },
      [&] { equal(x, x); },
      [&] { negative(x); },
      [&] { abs(x); },
      [&] { floor(x); },
      [&] { round(x); },
      [&] { sign(x); },
      [&] { exp(x); },
      [&] { relu(x); },
      [&] { softmax(x); },
      [&] { isnan(x); },
      [&] { isfinite(x); },
      [&] { logical_not(x); },
      [&] { clip(x, 0, 1); },
      [&] { sum(x); },
      [&] { max(x, 0); },
      [&] { mean(x); },
      [&] { argmax(x); },
      [&] { cumsum(x); },
      [&] { top_k(x, 1); },
      [&] { matmul(x, transpose(x)); },
      [&] { where(x, 1, 0); },
      [&] { where(numbers, x, x); },
      [&] { one_hot(x, 3); },
      [&] { take(numbers, x); },
      [&] {
        concatenate({x, numbers});
      },
      [&] {
        pad(x, {{1, 0}, {0, 0}});
      },
      [&] {
        slice_update(numbers, {0, 0}, x);
      },
      [&] { random::dropout(x, 0.5); },
      [&] { cast(x, DType::int64); },
      [&] { cast(numbers, DType::string); },
      [&] { zeros({2}, DType::string); },
      [&] { x.to_vector(); },
      [&] { x.at(0, 0); },
      [&] { x.data<std::int64_t>(); },
      [&] { x.assign(1); },
      [&] { x.assign(numbers); },
      [&] { numbers.assign(x); },
      [&] { numbers.with_mask(x); },
      [&] { to_strings(numbers); },
      [&] { Tensor::from_pointer(&x, DType::string, {1}); }};
  for (std::size_t i = 0; i < misuses.size(); ++i) EXPECT_THROW(misuses[i](), DTypeError) << i;
  EXPECT_EQ(to_strings(x), to_strings(table()));
}

}  // namespace
}  // namespace cornu::test
