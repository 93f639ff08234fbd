#include <cornu/layers/attention/internal/head_layout.h>

#include <algorithm>

#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>

namespace cornu::internal {

namespace {

Shape joined(Shape front, const Shape& back) {
  for (const std::int64_t size : back) front.push_back(size);
  return front;
}

}  // namespace

HeadLayout::HeadLayout(int rank, const Shape& attended_axes)
    : outer_(rank - attended_axes.rank()), attended_(attended_axes.rank()) {
  for (int axis = 0; axis < rank; ++axis) {
    if (std::count(attended_axes.begin(), attended_axes.end(), axis) == 0) order_.push_back(axis);
  }
  order_ = joined(order_, attended_axes).inserted(-1, rank);
}

Tensor HeadLayout::as_matrices(const Tensor& x, std::int64_t merged_heads) const {
  const Tensor arranged = transpose(x, order_);
  const Shape& shape = arranged.shape();
  const Shape outer = shape.sub(0, outer_);
  const std::int64_t rows = shape.sub(outer_, outer_ + attended_).count();
  return reshape(arranged, joined(outer.with(-1, outer.back() / merged_heads),
                                  {rows * merged_heads, shape.back()}));
}

Tensor HeadLayout::scores(const Tensor& query, const Tensor& key) const {
  // Query heads that share a key are more rows of one product, so no key is copied for each.
  const std::int64_t heads = query.shape()[-2];
  const Tensor product =
      matmul(as_matrices(query, heads / key.shape()[-2]), swapaxes(as_matrices(key, 1), -1, -2));
  Shape shape = product.shape().sub(0, outer_).with(-1, heads);
  for (const Tensor* x : {&query, &key}) {
    for (const std::int64_t axis : order_.sub(outer_, outer_ + attended_))
      shape.push_back(x->shape()[static_cast<int>(axis)]);
  }
  return reshape(product, shape);
}

Tensor HeadLayout::spread(const Tensor& mask, int at) const {
  if (!mask.defined()) return {};
  Tensor result = transpose(expand_dims(mask, -1), order_.without(-1));
  for (int added = 0; added < attended_; ++added) result = expand_dims(result, at);
  return result;
}

Tensor HeadLayout::allowed(const AttentionSources& in, const CallOptions& options,
                           std::optional<std::int64_t> sliding_window, const Shape& scores) const {
  Tensor mask = both_masks(spread(both_masks(in.value_mask, in.key_mask), outer_),
                           spread(in.query_mask, outer_ + attended_));
  if (options.use_causal_mask || sliding_window) {
    if (attended_ != 1) {
      fail<UnsupportedError>(
          "use_causal_mask and sliding_window need one axis in attention_axes, but there are {}. "
          "Give an attention_mask instead.",
          attended_);
    }
    const Tensor offsets = position_offsets(in.query, scores);
    if (options.use_causal_mask) mask = both_masks(mask, offsets >= 0);
    if (sliding_window) mask = both_masks(mask, abs(offsets) < *sliding_window);
  }
  if (!options.attention_mask.defined()) return mask;

  Tensor given = cast(options.attention_mask, DType::bool_);
  while (given.rank() >= 2 * attended_ && given.rank() < scores.rank())
    given = expand_dims(given, -2 * attended_ - 1);
  if (given.rank() != scores.rank() || !broadcasts_to(given.shape(), scores)) {
    fail<ShapeError>(
        "attention_mask must be (batch, queries, keys) or (batch, heads, queries, keys), where a "
        "size of 1 broadcasts, but is {} for scores of shape {}.",
        options.attention_mask.shape(), scores);
  }
  return both_masks(mask, given);
}

Tensor HeadLayout::weights(const Tensor& scores) const {
  const Shape& shape = scores.shape();
  const int first_key = outer_ + attended_;
  const Shape rows = {shape.sub(0, first_key).count(), shape.sub(first_key, shape.rank()).count()};
  return reshape(softmax(reshape(scores, rows)), shape);
}

Tensor HeadLayout::combine(const Tensor& weights, const Tensor& value) const {
  const Tensor values = as_matrices(value, 1);
  const Shape queries = weights.shape().sub(0, outer_ + attended_);
  const std::int64_t heads = queries[outer_ - 1], value_heads = value.shape()[-2];
  const std::int64_t rows = queries.sub(outer_, queries.rank()).count() * (heads / value_heads);
  const Shape matrices =
      joined(queries.sub(0, outer_).with(-1, value_heads), {rows, values.shape()[-2]});
  const Tensor sums = matmul(reshape(weights, matrices), values);

  Shape inverse = order_;
  for (int axis = 0; axis < order_.rank(); ++axis) inverse[static_cast<int>(order_[axis])] = axis;
  return transpose(reshape(sums, queries.inserted(-1, value.shape().back())), inverse);
}

}  // namespace cornu::internal
