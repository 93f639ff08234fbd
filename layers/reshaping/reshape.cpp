#include <cornu/layers/reshaping/reshape.h>

#include <algorithm>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu {

using namespace internal;

namespace {

/// Lists sizes or axes as plain numbers, so that -1 is written as -1.
void describe_numbers(Fields& fields, std::string_view key, Shape& numbers) {
  std::vector<std::int64_t> list(numbers.begin(), numbers.end());
  fields.required(key, list);
  numbers = list;
}

/// `target` with its -1 worked out, for samples of `count` values.
Shape completed(Shape target, std::int64_t count) {
  for (int axis = 0; axis < target.rank(); ++axis) {
    if (target[axis] == kAnySize)
      target[axis] = count / std::max<std::int64_t>(target.without(axis).count(), 1);
  }
  return target;
}

}  // namespace

Reshape::Reshape(const Shape& target_shape, const LayerOptions& options)
    : LayerOf(options), target_shape_(target_shape) {
  check_options();
}

void Reshape::describe(Fields& fields) {
  describe_numbers(fields, "target_shape", target_shape_);
  fields.check(std::count(target_shape_.begin(), target_shape_.end(), kAnySize) <= 1,
               "target_shape", "a shape with at most one -1", to_string(target_shape_));
  for (const std::int64_t size : target_shape_) {
    if (size != kAnySize) check_size(fields, "each size in target_shape", size, 0);
  }
}

void Reshape::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  const Shape& shape = inputs.front().shape();
  if (shape.rank() == 0)
    fail<ShapeError>("{} needs an input of shape (batch, ...), but got a scalar.", label());
  const std::int64_t count = shape.without(0).count();
  if (count != kAnySize && completed(target_shape_, count).count() != count) {
    fail<ShapeError>(
        "{} cannot give the target_shape {} to the samples of {}, which have {} values each.\n"
        "target_shape leaves out the batch axis.",
        label(), target_shape_, shape, count);
  }
}

Tensor Reshape::call(const Tensor& x) const {
  const Shape shape =
      completed(target_shape_, x.shape().without(0).count()).inserted(0, x.shape().front());
  // The sizes that stand in for open ones need not fit, and real ones are checked when they come.
  if (is_placeholder(x) && shape.count() != x.size()) return placeholder(shape, x.dtype());
  return reshape(x, shape);
}

Permute::Permute(const Shape& dims, const LayerOptions& options) : LayerOf(options), dims_(dims) {
  check_options();
}

void Permute::describe(Fields& fields) {
  describe_numbers(fields, "dims", dims_);
  for (int axis = 1; axis <= dims_.rank(); ++axis) {
    fields.check(std::count(dims_.begin(), dims_.end(), axis) == 1, "dims",
                 text("the numbers from 1 to {} in some order", dims_.rank()), to_string(dims_));
  }
}

void Permute::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  require_rank(*this, inputs.front().shape(), dims_.rank() + 1,
               "the batch and an axis for each dim");
}

Tensor Permute::call(const Tensor& x) const { return transpose(x, dims_.inserted(0, 0)); }

Identity::Identity(const LayerOptions& options) : LayerOf(options) { check_options(); }

Tensors Identity::call_all(const Tensors& inputs, const CallOptions& options) const {
  internal::refuse_initial_state(*this, options);
  return inputs;
}

}  // namespace cornu
