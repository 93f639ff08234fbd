#include <cornu/layers/internal/mask_nodes.h>

#include <typeinfo>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/symbolic_mask.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/operations/internal/op_nodes.h>

namespace cornu::internal {

Tensor MaskOf::symbol(const Tensor& x, int rank) {
  // `x` will own this node, so the node holds a twin of it.
  const Tensor twin = placeholder(x.shape(), x.dtype());
  impl(twin).symbol = impl(x).symbol;
  return symbols_for({MaskOf(rank), twin, {}, {{x.shape().sub(0, rank), DType::bool_}}}).front();
}

Tensor MaskOf::call(const Tensor& x) const {
  if (x.rank() < rank_)
    fail<ShapeError>("a mask of rank {} cannot belong to the shape {}.", rank_, x.shape());
  return x.mask().defined() ? x.mask() : broadcast_to(Tensor(true), x.shape().sub(0, rank_));
}

void MaskOf::describe(Fields& fields) {
  fields.required("rank", rank_);
  fields.check(rank_ >= 0, "rank", "at least 0", rank_);
}

void WithMask::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  if (inputs.size() == 1) return;
  const Shape &shape = inputs[0].shape(), &mask = inputs[1].shape();
  bool fits = mask.rank() <= shape.rank();
  for (int axis = 0; fits && axis < mask.rank(); ++axis)
    fits = mask[axis] == shape[axis] || mask[axis] == kAnySize || shape[axis] == kAnySize;
  if (!fits) {
    fail<ShapeError>("A mask must have the leading sizes of its tensor, which is {}, but is {}.",
                     shape, mask);
  }
}

Tensors WithMask::call_all(const Tensors& inputs, const CallOptions& /*options*/) const {
  return inputs[0].with_mask(inputs.size() > 1 ? inputs[1] : Tensor());
}

Tensor with_mask_node(const Tensor& x, const Tensor& mask) {
  return mask.defined() ? WithMask()({x, mask}) : WithMask()(x);
}

bool is_auxiliary(const Layer& layer) {
  const std::type_info& type = typeid(layer);
  return type == typeid(MaskOf) || type == typeid(WithMask) || is_operation(layer);
}

}  // namespace cornu::internal
