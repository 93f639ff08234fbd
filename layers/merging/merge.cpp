#include <cornu/layers/merging/merge.h>

#include <algorithm>
#include <cstddef>

#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_rules.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/padded_rank.h>

namespace cornu {

namespace {

using internal::padded_rank;
using Operation = Tensor (*)(const Operand&, const Operand&);

bool has_mask(const Tensor& x) { return x.mask().defined(); }
bool all_masked(const Tensors& xs) { return std::all_of(xs.begin(), xs.end(), has_mask); }
bool any_masked(const Tensors& xs) { return std::any_of(xs.begin(), xs.end(), has_mask); }

int highest_rank(const Tensors& xs) {
  int rank = 0;
  for (const Tensor& x : xs) rank = std::max(rank, x.rank());
  return rank;
}

/// With `count` axes of size 1 after the batch axis.
Shape lifted(Shape shape, int count) {
  for (int i = 0; i < count; ++i) shape = shape.inserted(1, 1);
  return shape;
}

/// `result` with the mask that is true where all `masks` are, or where any is.
Tensor with_merged_mask(const Tensor& result, const Tensors& masks, bool needs_all) {
  const int rank = highest_rank(masks);
  Tensor merged = padded_rank(masks.front(), rank);
  for (std::size_t i = 1; i < masks.size(); ++i) {
    merged =
        needs_all ? merged & padded_rank(masks[i], rank) : merged | padded_rank(masks[i], rank);
  }
  return result.with_mask(broadcast_to(merged, result.shape().sub(0, rank)));
}

Tensor fold(Operation operation, const Tensors& inputs) {
  Tensor result = inputs.front();
  for (std::size_t i = 1; i < inputs.size(); ++i) result = operation(result, inputs[i]);
  return result;
}

/// For an `operation` that gives x for (x, x): a masked operand is replaced by the other.
Tensor fold_unmasked(Operation operation, const Tensors& inputs) {
  const auto keep_of = [](const Tensor& x) {
    return has_mask(x) ? padded_rank(x.mask(), x.rank()) : Tensor();
  };
  Tensor result = inputs.front(), kept = keep_of(result);
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const Tensor keep = keep_of(inputs[i]);
    const Tensor next = keep.defined() ? where(keep, inputs[i], result) : inputs[i];
    result = operation(kept.defined() ? where(kept, result, next) : result, next);
    kept = keep.defined() && kept.defined() ? kept | keep : Tensor();
  }
  return result;
}

}  // namespace

namespace detail {

Merge::Merge(const LayerOptions& options, bool keras2_rules)
    : Layer(options), keras2_rules_(keras2_rules) {}

void Merge::describe(Fields& fields) {
  if (fields.loading() || keras2_rules_) fields.option("cornu_keras2_rules", keras2_rules_);
}

void Merge::require_two(const Tensors& inputs) const {
  if (inputs.size() == 2) return;
  internal::fail("{} takes exactly 2 inputs, but got {}. Call it on {{a, b}}.", label(),
                 inputs.size());
}

Tensors Merge::call_all(const Tensors& inputs, const CallOptions& options) const {
  internal::refuse_initial_state(*this, options);
  Tensor result = merge(inputs);
  if (any_masked(inputs) && !has_mask(result) &&
      !internal::LayerAccess::state(*this).warned_of_lost_mask.exchange(true)) {
    internal::log_at(LogLevel::warning,
                     "{} was given a mask that it does not pass on{}, so padding counts as data "
                     "from there on. Give later layers the mask with {{.mask = ...}} if they need "
                     "it.",
                     label(), all_masked(inputs) ? "" : ", as another of its inputs has none");
  }
  return result;
}

ElementwiseMerge::ElementwiseMerge(const MergeOptions& options)
    : Merge(LayerOptions::from(options), options.keras2_rules) {}

void ElementwiseMerge::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  const int rank = highest_rank(inputs);
  Shape merged;
  while (merged.rank() < rank) merged.push_back(1);
  for (const Tensor& x : inputs) {
    if (x.rank() == 0) continue;
    const Shape shape = lifted(x.shape(), rank - x.rank());
    for (int axis = 0; axis < rank; ++axis) {
      if (shape[axis] == 1 || shape[axis] == kAnySize) continue;
      if (merged[axis] != 1 && merged[axis] != shape[axis]) {
        internal::fail<ShapeError>(
            "{} needs sizes that are equal or 1 on each axis, but got {} beside a size of {} on "
            "axis {}.\nBring the inputs to one shape, or join them with Concatenate.",
            label(), x.shape(), merged[axis], axis);
      }
      merged[axis] = shape[axis];
    }
  }
}

Tensor ElementwiseMerge::merge(const Tensors& inputs) const {
  const int rank = highest_rank(inputs);
  Tensors aligned, masks;
  for (const Tensor& x : inputs) {
    const int missing = x.rank() == 0 ? 0 : rank - x.rank();
    if (missing > 0) {
      aligned.push_back(reshape(x, lifted(x.shape(), missing)).with_mask({}));
    } else {
      aligned.push_back(keras2_rules() ? x.with_mask({}) : x);
    }
    if (const Tensor mask = x.mask(); mask.defined()) {
      masks.push_back(mask.rank() > 1 ? reshape(mask, lifted(mask.shape(), missing)) : mask);
    }
  }
  Tensor result = combine(aligned);
  if (masks.empty() || (masks.size() < inputs.size() && !keras2_rules())) return result;
  return with_merged_mask(result, masks, keras2_rules());
}

}  // namespace detail

Tensor Add::combine(const Tensors& inputs) const { return fold(add, inputs); }

void Subtract::check_inputs(const Tensors& inputs, const CallOptions& options) const {
  require_two(inputs);
  ElementwiseMerge::check_inputs(inputs, options);
}

Tensor Subtract::combine(const Tensors& inputs) const { return inputs[0] - inputs[1]; }

Tensor Multiply::combine(const Tensors& inputs) const {
  Tensors factors;
  Tensor kept;
  for (const Tensor& x : inputs) {
    if (!has_mask(x)) {
      factors.push_back(x);
      continue;
    }
    const Tensor keep = padded_rank(x.mask(), x.rank());
    factors.push_back(where(keep, x, 1));
    kept = kept.defined() ? kept | keep : keep;
  }
  const Tensor product = fold(multiply, factors);
  return all_masked(inputs) ? where(kept, product, 0) : product;
}

Tensor Average::combine(const Tensors& inputs) const { return fold(add, inputs) / inputs.size(); }

Tensor Maximum::combine(const Tensors& inputs) const { return fold_unmasked(maximum, inputs); }

Tensor Minimum::combine(const Tensors& inputs) const { return fold_unmasked(minimum, inputs); }

Concatenate::Concatenate(const ConcatenateOptions& options)
    : LayerOf(LayerOptions::from(options), options.keras2_rules), axis_(options.axis) {}

void Concatenate::describe(Fields& fields) {
  Merge::describe(fields);
  fields.option("axis", axis_);
}

void Concatenate::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  Shape known = inputs.front().shape();
  if (axis_ < -known.rank() || axis_ >= known.rank()) {
    internal::fail<ShapeError>("{} joins along axis {}, which an input of shape {} lacks.", label(),
                               axis_, known);
  }
  for (const Tensor& x : inputs) {
    bool fits = x.rank() == known.rank();
    for (int axis = 0; fits && axis < known.rank(); ++axis) {
      if (axis == known.position(axis_) || x.shape()[axis] == kAnySize) continue;
      if (known[axis] == kAnySize) known[axis] = x.shape()[axis];
      fits = known[axis] == x.shape()[axis];
    }
    if (!fits) {
      internal::fail<ShapeError>(
          "{} needs shapes that differ on axis {} alone, but got {} and {}.\n"
          "Choose another axis, or use RepeatVector to give a vector steps.",
          label(), axis_, known, x.shape());
    }
  }
}

Tensor Concatenate::merge(const Tensors& inputs) const {
  Tensor result = concatenate(inputs, axis_).with_mask({});
  if (!any_masked(inputs)) return result;

  Tensors masks;
  for (const Tensor& x : inputs) {
    // Made from data, so that it lies on the host with the other masks.
    Tensor mask = has_mask(x) ? x.mask() : Tensor(true);
    if (mask.rank() == x.rank()) mask = keras2_rules() ? all(mask, -1) : any(mask, -1);
    masks.push_back(mask);
  }
  const int rank = highest_rank(masks), axis = result.shape().position(axis_);
  if (axis >= rank) return with_merged_mask(result, masks, keras2_rules());
  for (std::size_t i = 0; i < masks.size(); ++i) {
    masks[i] = broadcast_to(padded_rank(masks[i], rank), inputs[i].shape().sub(0, rank));
  }
  return result.with_mask(concatenate(masks, axis));
}

}  // namespace cornu
