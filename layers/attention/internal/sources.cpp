#include <cornu/layers/attention/internal/sources.h>

#include <algorithm>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu::internal {

namespace {

Tensor mask_for(const Tensor& input, const Tensor& keyword) {
  if (keyword.defined()) return cast(keyword, DType::bool_);
  Tensor mask = input.mask();
  if (!mask.defined() || mask.rank() == input.rank() - 1) return mask;
  if (mask.rank() == input.rank()) return any(mask, -1);
  // A mask of whole steps, on steps that have several positions.
  Shape shape = mask.shape();
  while (shape.rank() < input.rank() - 1) shape.push_back(1);
  return reshape(mask, shape);
}

bool shapes_may_agree(const Shape& a, const Shape& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), may_agree);
}

}  // namespace

AttentionSources::AttentionSources(const Tensors& inputs, const CallOptions& options)
    : query(inputs[0]),
      value(inputs[1]),
      key(inputs.back()),
      query_mask(mask_for(query, options.query_mask)),
      value_mask(mask_for(value, options.value_mask)) {
  if (inputs.size() > 2 || options.key_mask.defined()) key_mask = mask_for(key, options.key_mask);
}

void check_attention_inputs(const Layer& layer, const Tensors& inputs, const CallOptions& options) {
  const auto label = [&] { return LayerAccess::label(layer); };
  if (inputs.size() != 2 && inputs.size() != 3) {
    fail(
        "{} takes {{query, value}} or {{query, value, key}}, but got {} inputs. For "
        "self-attention, give it {{x, x}}.",
        label(), inputs.size());
  }
  refuse_initial_state(layer, options);
  const Shape &query = inputs[0].shape(), &value = inputs[1].shape(), &key = inputs.back().shape();
  if (query.rank() < 2 || value.rank() != query.rank() || key.rank() != query.rank()) {
    fail<ShapeError>(
        "{} needs inputs of one rank, (batch, steps, features), but got the query {}, the value {} "
        "and the key {}.",
        label(), query, value, key);
  }
  const int last = query.rank() - 1;
  if (!shapes_may_agree(value.sub(1, last), key.sub(1, last))) {
    fail<ShapeError>("{} needs one key for each value, but got the value {} and the key {}.",
                     label(), value, key);
  }
  const auto check_mask = [&](std::string_view name, const Tensor& mask, const Shape& input) {
    if (!mask.defined() || shapes_may_agree(mask.shape(), input.without(-1))) return;
    fail<ShapeError>("{} needs a {} of shape {}, but got {}.", label(), name, input.without(-1),
                     mask.shape());
  };
  check_mask("query_mask", options.query_mask, query);
  check_mask("value_mask", options.value_mask, value);
  check_mask("key_mask", options.key_mask, key);
}

Tensor position_offsets(const Tensor& query, const Shape& scores) {
  if (is_placeholder(query)) return placeholder({scores[-2], scores[-1]}, DType::int32);
  return expand_dims(arange(scores[-2]), 1) - arange(scores[-1]);
}

Tensor both_masks(const Tensor& a, const Tensor& b) {
  if (!a.defined()) return b;
  return b.defined() ? a & b : a;
}

}  // namespace cornu::internal
