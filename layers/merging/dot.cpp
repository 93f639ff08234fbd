#include <cornu/layers/merging/dot.h>

#include <cstdint>
#include <vector>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/math.h>
#include <cornu/framework/ops/matmul.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/framework/ops/shaping.h>

namespace cornu {

Dot::Dot(int axes, const DotOptions& options) : Dot(std::pair(axes, axes), options) {}

Dot::Dot(std::pair<int, int> axes, const DotOptions& options)
    : LayerOf(LayerOptions::from(options), false), axes_(axes), normalize_(options.normalize) {
  check_options();
}

void Dot::describe(Fields& fields) {
  Merge::describe(fields);
  Config axes =
      axes_.first == axes_.second ? Config(axes_.first) : Config::list({axes_.first, axes_.second});
  fields.required("axes", axes);
  const std::vector<Config> pair = axes.is_list() ? axes.as_list() : std::vector{axes, axes};
  fields.check(pair.size() == 2, "axes", "one axis, or one for each input", axes);
  axes_ = {ConfigCodec<int>::read(pair[0]), ConfigCodec<int>::read(pair[1])};
  fields.option("normalize", normalize_);
}

void Dot::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  require_two(inputs);
  const Shape &a = inputs[0].shape(), &b = inputs[1].shape();
  for (const auto& [shape, axis] : {std::pair(a, axes_.first), std::pair(b, axes_.second)}) {
    if (axis == 0 || axis <= -shape.rank() || axis >= shape.rank()) {
      internal::fail<ShapeError>(
          "{} needs axes that come after the batch axis, but got axis {} for the shape {}.",
          label(), axis, shape);
    }
  }
  const auto differ = [](std::int64_t m, std::int64_t n) {
    return m != kAnySize && n != kAnySize && m != n;
  };
  if (differ(a[0], b[0]) || differ(a[axes_.first], b[axes_.second])) {
    internal::fail<ShapeError>(
        "{} needs one batch size, and equal sizes on axes {} and {}, but got {} and {}.", label(),
        axes_.first, axes_.second, a, b);
  }
}

Tensor Dot::merge(const Tensors& inputs) const {
  // As (batch, other axes, summed axis).
  const auto as_rows = [&](const Tensor& x, int axis) {
    const Shape& shape = x.shape();
    Tensor rows = reshape(moveaxis(x, axis, -1),
                          {shape[0], shape.without(axis).without(0).count(), shape[axis]});
    if (!normalize_) return rows;
    const Tensor wide = internal::widened(rows);
    const Tensor squares = maximum(sum(square(wide), -1, true), keras2_rules() ? 1e-12 : 1e-14);
    return cast(wide * rsqrt(squares), compute_dtype());
  };
  Shape shape = inputs[0].shape().without(axes_.first);
  for (const std::int64_t size : inputs[1].shape().without(axes_.second).without(0)) {
    shape.push_back(size);
  }
  if (shape.rank() == 1) shape.push_back(1);
  const Tensor a = as_rows(inputs[0], axes_.first), b = as_rows(inputs[1], axes_.second);
  return reshape(matmul(a, swapaxes(b, 1, 2)), shape);
}

bool Dot::works_step_by_step(int rank) const {
  return (axes_.first < 0 ? rank : 0) + axes_.first > 1;
}

}  // namespace cornu
