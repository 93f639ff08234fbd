// Broadcasting, slicing and reducing on generated shapes, against plain loops.

#include <rapidcheck.h>

#include <algorithm>
#include <sstream>

#include "samples.h"

namespace cornu::test {
namespace {

template <class Property>
void check_property(const Property& property) {
  rc::detail::TestParams params;
  params.seed = 1;
  params.maxSuccess = 300;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), params);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

/// From `low` to `high`, both included.
int pick(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

Shape pick_shape(int least_rank) {
  const int sizes[] = {1, 1, 2, 2, 3, 3, 4, 5, 9, 17, 0};
  Shape shape;
  for (int rank = pick(least_rank, 4); rank > 0; --rank) shape.push_back(sizes[pick(0, 10)]);
  return shape;
}

/// 0, 1, 2... in any layout.
Tensor pick_counting(const Shape& shape) {
  return layouts_of(cast(counting(shape), DType::float32))[pick(0, 3)];
}

/// Where element `flat` of `whole` lies in `part`, which broadcasts to it.
std::int64_t source_of(std::int64_t flat, const Shape& whole, const Shape& part) {
  std::int64_t position = 0, stride = 1;
  for (int axis = -1; axis >= -part.rank(); --axis) {
    if (part[axis] != 1) position += flat % whole[axis] * stride;
    flat /= whole[axis];
    stride *= part[axis];
  }
  return position;
}

TEST(Broadcasting, MatchesPlainLoopsForwardAndBackward) {
  check_property([] {
    Shape whole = pick_shape(0), left = whole, right = whole;
    for (int axis = 0; axis < whole.rank(); ++axis) {
      if (const int side = pick(0, 2); side < 2) (side == 0 ? left : right)[axis] = 1;
    }
    while (left.rank() > 0 && left.front() == 1 && pick(0, 1) == 0) left = left.without(0);
    if (pick(0, 1) == 0) std::swap(left, right);

    std::vector<float> values, uses(right.count());
    for (std::int64_t i = 0; i < whole.count(); ++i) {
      values.push_back(source_of(i, whole, left) - source_of(i, whole, right));
      uses[source_of(i, whole, right)] -= 1;
    }
    const Tensor a = pick_counting(left), b = pick_counting(right);
    const auto [difference, gradients] = value_and_grad([&] { return a - b; }, b);
    RC_ASSERT(static_cast<bool>(is_same(difference, Tensor(values, whole))));
    RC_ASSERT(static_cast<bool>(is_same(gradients[0], Tensor(uses, right))));
  });
}

TEST(Summing, MatchesPlainLoopsOverAnyAxes) {
  check_property([] {
    const Shape whole = pick_shape(0);
    Shape kept = whole, axes;
    for (int axis = 0; axis < whole.rank(); ++axis) {
      if (pick(0, 1) == 0) continue;
      kept[axis] = 1;
      axes.push_back(axis - pick(0, 1) * whole.rank());
    }
    std::vector<double> sums(kept.count());
    for (std::int64_t i = 0; i < whole.count(); ++i) sums[source_of(i, whole, kept)] += i;
    RC_ASSERT(
        static_cast<bool>(is_close(sum(pick_counting(whole), axes, true), Tensor(sums, kept))));
  });
}

/// Python's `range(size)[slice]`.
std::vector<std::int64_t> positions_of(const Slice& slice, std::int64_t size) {
  const bool up = slice.step > 0;
  const std::int64_t low = up ? 0 : -1, high = up ? size : size - 1;
  const auto end = [&](std::optional<std::int64_t> given, std::int64_t fallback) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, low, high) : fallback;
  };
  const std::int64_t stop = end(slice.stop, up ? high : low);
  std::vector<std::int64_t> positions;
  for (auto i = end(slice.start, up ? low : high); up ? i < stop : i > stop; i += slice.step) {
    positions.push_back(i);
  }
  return positions;
}

Index pick_index(int size) {
  if (size > 0 && pick(0, 3) == 0) return pick(-size, size - 1);
  Slice slice{.step = pick(1, 3) * (pick(0, 1) * 2 - 1)};
  if (pick(0, 1) == 0) slice.start = pick(-size - 2, size + 2);
  if (pick(0, 2) == 0) slice.stop = pick(-size - 2, size + 2);
  return slice;
}

TEST(Slicing, ReadsWritesAndDifferentiatesTheElementsThatPythonPicks) {
  check_property([] {
    const Shape whole = pick_shape(1);
    std::vector<Index> indices;
    Shape shape;
    std::vector<std::int64_t> picked = {0};
    for (const std::int64_t size : whole) {
      const Index index = indices.emplace_back(pick_index(static_cast<int>(size)));
      const bool is_slice = index.kind == Index::Kind::slice;
      const auto positions =
          is_slice ? positions_of(index.slice, size) : std::vector{(index.position + size) % size};
      if (is_slice) shape.push_back(static_cast<std::int64_t>(positions.size()));
      std::vector<std::int64_t> longer;
      for (const std::int64_t outer : picked) {
        for (const std::int64_t inner : positions) longer.push_back(outer * size + inner);
      }
      picked = longer;
    }
    std::vector<float> hits(whole.count());
    for (const std::int64_t position : picked) hits[position] = 1;

    const Tensor x = pick_counting(whole);
    const auto [view, gradients] = value_and_grad([&] { return get_item(x, indices); }, x);
    RC_ASSERT(static_cast<bool>(is_close(view, Tensor(picked, shape), 0, 0)));
    RC_ASSERT(static_cast<bool>(is_same(gradients[0], Tensor(hits, whole))));
    x.assign(0);
    get_item(x, indices).assign(1);
    RC_ASSERT(static_cast<bool>(is_same(x, Tensor(hits, whole))));
  });
}

}  // namespace
}  // namespace cornu::test
