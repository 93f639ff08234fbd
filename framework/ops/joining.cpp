#include <algorithm>
#include <vector>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/indices.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/step/builder.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops.h>

namespace cornu {

using namespace internal;

namespace {

std::int64_t added_sizes(std::int64_t a, std::int64_t b) {
  std::int64_t total = 0;
  if (__builtin_add_overflow(a, b, &total))
    fail<ShapeError>("The sizes {} and {} add up to more than 64 bits can count.", a, b);
  return total;
}

/// The parts of `whole` that have these sizes along `axis`.
std::vector<Layout> parts_of(const Layout& whole, int axis,
                             const std::vector<std::int64_t>& sizes) {
  std::vector<Layout> parts;
  std::int64_t offset = whole.offset;
  for (const std::int64_t size : sizes) {
    parts.push_back({whole.shape.with(axis, size), whole.strides, offset});
    offset += size * whole.strides[axis];
  }
  return parts;
}

/// One op for all the parts, so that their gradients are joined in one pass.
class SplitOp : public Op {
 public:
  explicit SplitOp(int axis) : axis_(axis) {}

  std::string_view name() const override { return "split"; }
  bool lower(StepBuilder& step) const override { return step.view(); }
  Tensors gradient(const Backward& call) const override {
    Tensors parts = call.gradients;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const auto& [shape, dtype] = call.output_specs[i];
      if (!parts[i].defined()) parts[i] = broadcast_to(zeros({}, dtype), shape);
    }
    return concatenate(parts, axis_);
  }

 private:
  int axis_;
};

Tensors split_by_sizes(const Tensor& x, int axis, const std::vector<std::int64_t>& sizes) {
  return apply_views(SplitOp(axis), x, parts_of(impl(x).layout, axis, sizes));
}

/// `count` parts of one size. Each costs memory even if `x` is a placeholder.
Tensors split_evenly(const Tensor& x, int axis, std::int64_t count, std::int64_t size) {
  spend(Cost::bytes, count, 4 * sizeof(TensorImpl));
  return split_by_sizes(x, axis, std::vector<std::int64_t>(count, size));
}

class ConcatenateOp : public Op {
 public:
  ConcatenateOp(int axis, std::vector<std::int64_t> sizes)
      : axis_(axis), sizes_(std::move(sizes)) {}

  std::string_view name() const override { return "concatenate"; }
  bool lower(StepBuilder& step) const override { return step.concatenate(axis_); }
  void run(Forward& call) const override {
    const Tensor& out = call.outputs[0];
    const std::vector<Layout> parts = parts_of(impl(out).layout, axis_, sizes_);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (sizes_[i] > 0)
        call.backend.copy(view_of(call.inputs[i]), view_of(untracked_view(out, parts[i])));
    }
  }
  Tensors gradient(const Backward& call) const override {
    return split_by_sizes(call.gradient(), axis_, sizes_);
  }

 private:
  int axis_;
  std::vector<std::int64_t> sizes_;
};

/// `x` with `axis` made `count` times as long: each element in a run, or else the whole in turn.
Tensor repeated(std::string_view op, const Tensor& x, int axis, std::int64_t count,
                bool each_element) {
  if (count < 0) fail("{} needs repeats of 0 or more, but got {}.", op, count);
  const Shape around = around_axes(x.shape(), axis, axis + 1);
  const int added = each_element ? 2 : 1;
  const Tensor copies =
      broadcast_to(reshape(x, around.inserted(added, 1)), around.inserted(added, count));
  return reshape(copy(copies), x.shape().with(axis, around[1] * count));
}

Tensor mirrored(const Tensor& x, int axis, std::int64_t before, std::int64_t after,
                bool repeats_edge) {
  const std::int64_t size = x.shape()[axis];
  if (size == 0) fail<ShapeError>("pad cannot mirror axis {} of the shape {}.", axis, x.shape());
  const std::int64_t period = added_sizes(size, size) - (repeats_edge ? 0 : 2);
  const Tensor phase = mod(arange(-before, size + after), std::max<std::int64_t>(period, 1));
  return take(x, where(phase < size, phase, period - (repeats_edge ? 1 : 0) - phase), axis);
}

Tensors split_node(const Tensor& x, const Config& cuts, int axis) {
  return graph_nodes("Split", {x}, {{"indices_or_sections", cuts}, {"axis", axis}});
}

}  // namespace

Tensors split(const Tensor& x, Integer sections, int axis) {
  if (x.is_symbolic()) return split_node(x, std::int64_t{sections}, axis);
  const std::int64_t size = x.shape()[axis];
  if (sections < 1 || size % sections != 0) {
    fail<ShapeError>(
        "split cannot cut axis {} of the shape {} into {} equal sections. Give it the indices to "
        "cut at.",
        axis, x.shape(), std::int64_t{sections});
  }
  return split_evenly(x, axis, sections, size / sections);
}

Tensors split(const Tensor& x, const std::vector<std::int64_t>& indices, int axis) {
  if (x.is_symbolic()) return split_node(x, Config::list({indices.begin(), indices.end()}), axis);
  const std::int64_t size = x.shape()[axis];
  std::vector<std::int64_t> sizes;
  std::int64_t previous = 0;
  for (const std::int64_t index : indices) {
    const std::int64_t cut = std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
    if (cut < previous)
      fail("split needs indices that do not decrease, but {} follows {}.", index, previous);
    sizes.push_back(cut - std::exchange(previous, cut));
  }
  sizes.push_back(size - previous);
  return split_by_sizes(x, axis, sizes);
}

Tensors split(const Tensor& x, std::initializer_list<Integer> indices, int axis) {
  return split(x, std::vector<std::int64_t>(indices.begin(), indices.end()), axis);
}

Tensors unstack(const Tensor& x, int axis) {
  if (x.is_symbolic()) return graph_nodes("Unstack", {x}, {{"axis", axis}});
  Tensors parts = split_evenly(x, axis, std::max<std::int64_t>(x.shape()[axis], 0), 1);
  for (Tensor& part : parts) part = squeeze(part, axis);
  return parts;
}

Tensor concatenate(const Tensors& xs, int axis) {
  if (any_symbolic(xs)) return graph_node("Concatenate", {xs}, {{"axis", axis}});
  if (xs.empty()) fail("concatenate needs at least one tensor, but got none.");
  const Shape empty = xs[0].shape().with(axis, 0);
  Spec result{empty, xs[0].dtype()};
  std::vector<std::int64_t> sizes;
  for (const Tensor& x : xs) {
    if (x.rank() != empty.rank() || x.shape().with(axis, 0) != empty) {
      fail<ShapeError>("concatenate needs shapes that differ on axis {} alone, but got {} and {}.",
                       axis, xs[0].shape(), x.shape());
    }
    sizes.push_back(x.shape()[axis]);
    result = {result.shape.with(axis, added_sizes(result.shape[axis], sizes.back())),
              result_type(result.dtype, x.dtype())};
  }
  Tensors inputs;
  for (const Tensor& x : xs) inputs.push_back(cast(x, result.dtype));
  return apply_op(ConcatenateOp(axis, std::move(sizes)), inputs, result);
}

Tensor stack(const Tensors& xs, int axis) {
  if (any_symbolic(xs)) return graph_node("Stack", {xs}, {{"axis", axis}});
  if (xs.empty()) fail("stack needs at least one tensor, but got none.");
  Tensors slices;
  for (const Tensor& x : xs) {
    if (x.shape() != xs[0].shape())
      fail<ShapeError>("stack needs tensors of one shape, but got {} and {}.", xs[0].shape(),
                       x.shape());
    slices.push_back(expand_dims(x, axis));
  }
  return concatenate(slices, axis);
}

Tensor tile(const Tensor& x, const Shape& repeats) {
  if (x.is_symbolic()) return graph_node("Tile", {x}, {{"repeats", config_of(repeats)}});
  Tensor result = copy(x);
  while (result.rank() < repeats.rank()) result = expand_dims(result, 0);
  for (int axis = -repeats.rank(); axis < 0; ++axis) {
    if (repeats[axis] != 1)
      result = repeated("tile", result, result.rank() + axis, repeats[axis], false);
  }
  return result;
}

Tensor repeat(const Tensor& x, std::int64_t repeats, std::optional<int> axis) {
  if (x.is_symbolic())
    return graph_node("Repeat", {x}, {{"repeats", repeats}, {"axis", config_of(axis)}});
  if (!axis) return repeat(reshape(x, {x.size()}), repeats, 0);
  return repeated("repeat", x, x.shape().position(*axis), repeats, true);
}

Tensor pad(const Tensor& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& pad_width,
           const PadOptions& options) {
  const auto& [mode, constant_values] = options;
  const bool mirrors = mode == "reflect" || mode == "symmetric";
  if (!mirrors && mode != "constant")
    fail<UnsupportedError>("mode must be constant, reflect or symmetric, but is \"{}\".", mode);
  if (mirrors && constant_values.as_double() != 0)
    fail("pad takes constant_values only in the mode \"constant\", but it is \"{}\".", mode);
  if (x.is_symbolic()) {
    Config widths = Config::list();
    for (const auto& [before, after] : pad_width) widths.push_back(Config::list({before, after}));
    return graph_node("Pad", {x, Argument(mirrors ? Config() : config_of(constant_values))},
                      {{"pad_width", widths}, {"mode", mode}});
  }
  if (std::ssize(pad_width) != x.rank()) {
    fail<ShapeError>("pad needs a pair of widths for each axis of the shape {}, but got {}.",
                     x.shape(), pad_width.size());
  }
  Shape shape = x.shape(), start;
  for (const auto& [before, after] : pad_width) {
    if (before < 0 || after < 0)
      fail("pad needs widths of 0 or more, but got {} and {}.", before, after);
    shape[start.rank()] = added_sizes(shape[start.rank()], added_sizes(before, after));
    start.push_back(before);
  }
  const BackendScope scope(backend_of(x));
  if (!mirrors || shape == x.shape())
    return slice_update(broadcast_to(full({}, constant_values, x.dtype()), shape), start, x);
  Tensor result = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto [before, after] = pad_width[axis];
    if (before != 0 || after != 0)
      result = mirrored(result, axis, before, after, mode == "symmetric");
  }
  return result;
}

}  // namespace cornu
