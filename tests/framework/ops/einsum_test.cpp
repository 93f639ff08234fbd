#include <cornu/framework/ops/einsum.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <cornu/framework/ops.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

/// The definition, for an equation with no ellipsis: a sum over every value of every letter.
Tensor summed_by_hand(const std::vector<std::string>& terms, const std::string& result,
                      const Tensors& operands) {
  std::map<char, std::int64_t> sizes;
  std::vector<std::vector<double>> values;
  for (std::size_t t = 0; t < terms.size(); ++t) {
    values.push_back(operands[t].to_vector<double>());
    for (int axis = 0; axis < operands[t].rank(); ++axis)
      sizes[terms[t][axis]] = std::max(sizes[terms[t][axis]], operands[t].shape()[axis]);
  }
  Shape shape;
  for (const char letter : result) shape.push_back(sizes[letter]);
  std::int64_t combinations = 1;
  for (const auto& [letter, size] : sizes) combinations *= size;

  std::vector<double> sums(shape.count());
  for (std::int64_t combination = 0; combination < combinations; ++combination) {
    std::map<char, std::int64_t> at;
    std::int64_t rest = combination;
    for (const auto& [letter, size] : sizes) at[letter] = std::exchange(rest, rest / size) % size;
    const auto offset = [&](const std::string& letters, const Shape& of) {
      std::int64_t flat = 0;
      for (int axis = 0; axis < of.rank(); ++axis)
        flat = flat * of[axis] + at[letters[axis]] % of[axis];
      return flat;
    };
    double product = 1;
    for (std::size_t t = 0; t < terms.size(); ++t)
      product *= values[t][offset(terms[t], operands[t].shape())];
    sums[offset(result, shape)] += product;
  }
  return {sums, shape};
}

struct Case {
  const char* subscripts;
  std::vector<Shape> shapes;
  std::vector<std::string> terms;  // Spelled out.
  const char* result;
};

TEST(Einsum, FollowsItsDefinitionInValueAndGradient) {
  const Case cases[] = {
      {"ij,jk->ik", {{2, 3}, {3, 4}}, {"ij", "jk"}, "ik"},
      {"ca, bc", {{2, 3}, {4, 2}}, {"ca", "bc"}, "ab"},
      {"bqhd,bkhd->bhqk", {{2, 3, 2, 2}, {2, 4, 2, 2}}, {"bqhd", "bkhd"}, "bhqk"},
      {"bqd,bkd->bkq", {{2, 3, 2}, {2, 4, 2}}, {"bqd", "bkd"}, "bkq"},
      {"i,j->ji", {{2}, {3}}, {"i", "j"}, "ji"},
      {"ij,ij->", {{2, 3}, {2, 3}}, {"ij", "ij"}, ""},
      {"ab,cb->b", {{2, 3}, {4, 3}}, {"ab", "cb"}, "b"},
      {"ijk->ki", {{2, 3, 4}}, {"ijk"}, "ki"},
      {"ii", {{3, 3}}, {"ii"}, ""},
      {"ijii,j->ji", {{2, 3, 2, 2}, {3}}, {"ijii", "j"}, "ji"},
      {",i->i", {{}, {3}}, {"", "i"}, "i"},
      {"ij,jk,ki,k->k", {{2, 3}, {3, 4}, {4, 2}, {4}}, {"ij", "jk", "ki", "k"}, "k"},
      {"ij,jk->ik", {{2, 1}, {3, 4}}, {"ij", "jk"}, "ik"},
      {"...ij,...jk", {{2, 1, 2, 3}, {4, 3, 2}}, {"abij", "bjk"}, "abik"},
      {"a...b,b->...a", {{2, 3, 2, 4}, {4}}, {"axyb", "b"}, "xya"},
  };
  for (const Case& one : cases) {
    Tensors operands;
    for (const Shape& shape : one.shapes)
      operands.push_back(noise(shape, static_cast<int>(operands.size()), DType::float64));
    const auto run = [&] { return einsum(one.subscripts, operands); };
    EXPECT_TRUE(is_close(run(), summed_by_hand(one.terms, one.result, operands), 1e-12))
        << one.subscripts;
    EXPECT_TRUE(has_right_gradients(run, operands)) << one.subscripts;
  }
}

TEST(Einsum, KeepsIntegersAndTakesEmptyAxes) {
  EXPECT_TRUE(is_same(einsum("i,i", {Tensor({1, 2, 3}), Tensor({4, 5, 6})}), Tensor(32)));
  EXPECT_TRUE(is_same(einsum("ij,jk", {zeros({2, 0}), zeros({0, 3})}), zeros({2, 3})));
}

TEST(Einsum, SumsInTheDtypeOfItsResult) {
  const Tensor mask = ones({3}, DType::bool_), bytes = full({3}, 200, DType::uint8), x = ones({2});
  EXPECT_TRUE(is_same(einsum("t,d->d", {mask, x}), x * 3));
  EXPECT_TRUE(is_same(einsum("t,d->d", {bytes, x}), x * 600));
  EXPECT_TRUE(is_same(einsum("t,t,d->d", {bytes, bytes, x}), x * 120000));
}

TEST(Einsum, SaysWhatIsWrongWithItsSubscripts) {
  const Tensor x = ones({2, 3});
  EXPECT_TRUE(throws<ValueError>([&] { einsum("ij,jk", x); }, {"ij,jk", "2 terms", "1 operands"}));
  EXPECT_TRUE(throws<ValueError>([&] { einsum("i1", x); }, {"letters"}));
  EXPECT_TRUE(throws<ValueError>([&] { einsum("......", x); }, {"at most one"}));
  EXPECT_TRUE(throws<ValueError>([&] { einsum("ij->k", x); }, {"'k'"}));
  EXPECT_TRUE(throws<ValueError>([&] { einsum("ij->ii", x); }, {"twice"}));
  EXPECT_TRUE(throws<ShapeError>([&] { einsum("i", x); }, {"(2, 3)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { einsum("ii", x); }, {"two sizes"}));
  EXPECT_TRUE(throws<ShapeError>([&] { einsum("ij,jk", {x, x}); }, {"\"j\"", "3 and 2"}));
}

}  // namespace
}  // namespace cornu::test
