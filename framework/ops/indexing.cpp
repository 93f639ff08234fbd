#include <cornu/framework/ops/indexing.h>

#include <algorithm>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/step/builder.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops/creation.h>

namespace cornu {

using namespace internal;

namespace {

using Subscript = std::vector<Index>;

struct Run {
  std::int64_t first, count;
};

Run resolve(const Slice& slice, std::int64_t size) {
  if (slice.step == 0) fail<IndexError>("The step of a slice must not be 0.");
  const bool forward = slice.step > 0;
  const std::int64_t lowest = forward ? 0 : -1, highest = forward ? size : size - 1;
  const auto bound = [&](std::optional<std::int64_t> given, std::int64_t fallback) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, lowest, highest) : fallback;
  };
  const std::int64_t first = bound(slice.start, forward ? lowest : highest);
  const std::int64_t span = bound(slice.stop, forward ? highest : lowest) - first;
  if (forward ? span <= 0 : span >= 0) return {0, 0};
  return {first, (span - (forward ? 1 : -1)) / slice.step + 1};
}

/// The part of `whole` that `indices` select.
Layout select(const Layout& whole, std::span<const Index> indices) {
  const auto count_of = [&](Index::Kind kind) {
    return static_cast<int>(std::count_if(indices.begin(), indices.end(),
                                          [&](const Index& index) { return index.kind == kind; }));
  };
  const int rank = whole.shape.rank(),
            named = count_of(Index::Kind::position) + count_of(Index::Kind::slice);
  if (named > rank)
    fail<IndexError>("A tensor of shape {} cannot take {} indices.", whole.shape, named);
  if (count_of(Index::Kind::ellipsis) > 1)
    fail<IndexError>("A subscript can hold only one kEllipsis.");

  Layout part{{}, {}, whole.offset};
  int axis = 0;
  const auto add_axis = [&](std::int64_t size, std::int64_t stride) {
    part.shape.push_back(size);
    part.strides.push_back(stride);
  };
  const auto keep_until = [&](int end) {
    for (; axis < end; ++axis) add_axis(whole.shape[axis], whole.strides[axis]);
  };
  for (const Index& index : indices) {
    if (index.kind == Index::Kind::new_axis) {
      add_axis(1, 0);
    } else if (index.kind == Index::Kind::ellipsis) {
      keep_until(axis + rank - named);
    } else if (index.kind == Index::Kind::slice) {
      const auto [first, count] = resolve(index.slice, whole.shape[axis]);
      add_axis(count, whole.strides[axis] * (count > 1 ? index.slice.step : 1));
      part.offset += first * whole.strides[axis++];
    } else {
      const std::int64_t size = whole.shape[axis];
      if (index.position < -size || index.position >= size) {
        fail<IndexError>("Index {} is out of range for axis {} of the shape {}.", index.position,
                         axis, whole.shape);
      }
      part.offset +=
          (index.position < 0 ? index.position + size : index.position) * whole.strides[axis++];
    }
  }
  keep_until(rank);
  return part;
}

Tensor with_part(const Tensor& x, const Subscript& subscript, const Tensor& part);

class GetItemOp : public Op {
 public:
  explicit GetItemOp(std::span<const Index> indices) : subscript_(indices.begin(), indices.end()) {}

  std::string_view name() const override { return "get_item"; }
  bool lower(StepBuilder& step) const override { return step.view(); }
  Tensors gradient(const Backward& call) const override {
    const auto& [shape, dtype] = call.input_specs[0];
    return with_part(zeros(shape, dtype), subscript_, call.gradient());
  }

 private:
  Subscript subscript_;
};

/// A copy of the first input, with the second in place of a part.
class SetItemOp : public Op {
 public:
  explicit SetItemOp(Subscript subscript) : subscript_(std::move(subscript)) {}

  std::string_view name() const override { return "slice_update"; }
  void run(Forward& call) const override {
    const Tensor& out = call.outputs[0];
    call.backend.copy(view_of(call.inputs[0]), view_of(out));
    const Tensor part = untracked_view(out, select(impl(out).layout, subscript_));
    if (part.size() > 0) call.backend.copy(view_of(call.inputs[1]), view_of(part));
  }
  Tensors gradient(const Backward& call) const override {
    const Tensor part = get_item(call.gradient(), subscript_);
    return {call.wanted[0] ? with_part(call.gradient(), subscript_, zeros_like(part)) : Tensor(),
            part};
  }

 private:
  Subscript subscript_;
};

Tensor with_part(const Tensor& x, const Subscript& subscript, const Tensor& part) {
  return apply_op(SetItemOp(subscript), {x, part}, {x.shape(), x.dtype()});
}

Subscript block(std::string_view op, const Shape& whole, const Shape& start, const Shape& sizes) {
  if (start.rank() != whole.rank() || sizes.rank() != whole.rank()) {
    fail<ShapeError>("{} needs a start and a size for each axis of {}, but got {} and {}.", op,
                     whole, start.rank(), sizes.rank());
  }
  Subscript subscript;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const std::int64_t first = start[axis], room = first < 0 ? -1 : whole[axis] - first;
    const std::int64_t count = sizes[axis] == kAnySize ? room : sizes[axis];
    if (count < 0 || count > room) {
      fail<IndexError>(
          "{} needs a block inside the shape {}, but on axis {} it starts at {} and has size {}.",
          op, whole, axis, first, sizes[axis]);
    }
    subscript.emplace_back(Slice{first, first + count});
  }
  return subscript;
}

}  // namespace

Tensor get_item(const Tensor& x, std::span<const Index> indices) {
  if (x.is_symbolic()) return graph_node("GetItem", {x, Argument(config_of(indices))});
  return apply_view(GetItemOp(indices), x, select(impl(x).layout, indices));
}

Tensor slice(const Tensor& x, const Shape& start_indices, const Shape& shape) {
  if (x.is_symbolic()) {
    return graph_node("Slice", {x, Argument(config_of(start_indices))},
                      {{"shape", config_of(shape)}});
  }
  return get_item(x, block("slice", x.shape(), start_indices, shape));
}

Tensor slice_update(const Tensor& x, const Shape& start_indices, const Tensor& updates) {
  if (any_symbolic(x, updates))
    return graph_node("SliceUpdate", {x, Argument(config_of(start_indices)), updates});
  return with_part(x, block("slice_update", x.shape(), start_indices, updates.shape()),
                   cast(updates, x.dtype()));
}

}  // namespace cornu
