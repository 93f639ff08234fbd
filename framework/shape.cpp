#include <cornu/framework/shape.h>

#include <algorithm>
#include <ostream>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/view.h>

namespace cornu {

using internal::fail;

Shape::Shape(std::initializer_list<Integer> sizes) {
  for (const Integer size : sizes) push_back(size);
}

std::int64_t Shape::count() const {
  std::int64_t product = 1;
  bool empty = false;
  for (const std::int64_t size : *this) {
    if (size < 0) return kAnySize;
    // An empty tensor's other sizes must not overflow either, as its strides are made of them.
    empty = empty || size == 0;
    if (__builtin_mul_overflow(product, std::max<std::int64_t>(size, 1), &product)) {
      fail<ShapeError>("The shape {} has more elements than 64 bits can count.", *this);
    }
  }
  return empty ? 0 : product;
}

void Shape::push_back(std::int64_t size) {
  if (rank_ == kMaxRank) {
    fail<ShapeError>("A shape has at most {} axes, so {} cannot take another.", kMaxRank, *this);
  }
  sizes_[rank_++] = size;
}

Shape Shape::with(int axis, std::int64_t size) const {
  Shape result = *this;
  result[axis] = size;
  return result;
}

Shape Shape::without(int axis) const {
  Shape result = sub(0, position(axis));
  for (int i = position(axis) + 1; i < rank_; ++i) result.push_back(sizes_[i]);
  return result;
}

Shape Shape::inserted(int axis, std::int64_t size) const {
  if (axis < -rank_ - 1 || axis > rank_) refuse_axis(axis);
  const int at = axis < 0 ? axis + rank_ + 1 : axis;
  Shape result = sub(0, at);
  result.push_back(size);
  for (int i = at; i < rank_; ++i) result.push_back(sizes_[i]);
  return result;
}

Shape Shape::sub(int first, int last) const {
  for (int* end : {&first, &last}) {
    if (*end < -rank_ || *end > rank_) refuse_axis(*end);
    if (*end < 0) *end += rank_;
  }
  Shape result;
  for (int i = first; i < last; ++i) result.push_back(sizes_[i]);
  return result;
}

bool operator==(const Shape& a, const Shape& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

void Shape::refuse_axis(int axis) const {
  fail<ShapeError>("Axis {} is out of range for the shape {}, whose rank is {}.", axis, *this,
                   rank_);
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> sizes;
  for (const std::int64_t size : shape)
    sizes.push_back(size == kAnySize ? "None" : std::to_string(size));
  return "(" + internal::join(sizes) + (shape.rank() == 1 ? ",)" : ")");
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}

namespace {

Shape dense_strides(const Shape& shape, bool last_axis_fastest) {
  Shape strides = shape;
  std::uint64_t stride = 1;  // Unsigned, as the shape may be one that `count` will refuse.
  for (int i = 0; i < shape.rank(); ++i) {
    const int axis = last_axis_fastest ? shape.rank() - 1 - i : i;
    strides[axis] = static_cast<std::int64_t>(stride);
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

}  // namespace

Shape row_major(const Shape& shape) { return dense_strides(shape, true); }

Shape column_major(const Shape& shape) { return dense_strides(shape, false); }

bool internal::is_contiguous(const Shape& shape, const Shape& strides) {
  std::int64_t expected = 1;
  bool dense = true;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] <= 0) return true;
    dense = dense && (shape[axis] == 1 || strides[axis] == expected);
    expected *= shape[axis];
  }
  return dense;
}

Shape Axes::resolve(const Shape& shape) const {
  Shape axes;
  if (all_) {
    for (int axis = 0; axis < shape.rank(); ++axis) axes.push_back(axis);
  }
  for (const std::int64_t given : list_) {
    const int axis =
        shape.position(static_cast<int>(std::clamp<std::int64_t>(given, INT32_MIN, INT32_MAX)));
    if (std::find(axes.begin(), axes.end(), axis) != axes.end()) {
      fail<ShapeError>("Axis {} is repeated in a list of axes of the shape {}.", axis, shape);
    }
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace cornu
