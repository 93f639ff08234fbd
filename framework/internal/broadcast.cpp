#include <cornu/framework/internal/broadcast.h>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/framework/ops/shaping.h>

namespace cornu::internal {

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& other = a.rank() >= b.rank() ? b : a;
  for (int axis = -other.rank(); axis < 0; ++axis) {
    if (result[axis] == 1) result[axis] = other[axis];
    if (other[axis] != 1 && other[axis] != result[axis]) {
      fail<ShapeError>(
          "{} cannot broadcast the shapes {} and {}: counted from the last axis, sizes must be "
          "equal or 1.",
          op, a, b);
    }
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  if (from.rank() > to.rank()) return false;
  for (int axis = -from.rank(); axis < 0; ++axis) {
    if (from[axis] != 1 && from[axis] != to[axis]) return false;
  }
  return true;
}

Shape broadcast_strides(const Shape& shape, const Shape& strides, const Shape& to) {
  Shape result = to;
  for (int axis = -to.rank(); axis < 0; ++axis) {
    result[axis] = axis >= -shape.rank() && shape[axis] == to[axis] ? strides[axis] : 0;
  }
  return result;
}

View broadcast_view(const Tensor& tensor, const Shape& to) {
  View view = view_of(tensor);
  view.strides = broadcast_strides(view.shape, view.strides, to);
  view.shape = to;
  return view;
}

Tensor sum_to_shape(const Tensor& gradient, const Shape& shape) {
  if (gradient.shape() == shape) return gradient;
  Shape axes;
  for (int axis = -gradient.rank(); axis < 0; ++axis) {
    if (axis < -shape.rank() || shape[axis] != gradient.shape()[axis]) axes.push_back(axis);
  }
  return reshape(sum(gradient, axes), shape);
}

void require_writable(std::string_view op, const Tensor& tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape()[axis] > 1 && tensor.strides()[axis] == 0) {
      fail("{} cannot write to a tensor that is broadcast along axis {}. Write to its clone().", op,
           axis);
    }
  }
}

}  // namespace cornu::internal
