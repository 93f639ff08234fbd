#pragma once

#include <cstdint>
#include <string_view>

#include <cornu/layers/layer.h>

namespace cornu::internal {

/// What an attention layer is called on. A mask is the keyword's, or else the one on its input.
struct AttentionSources {
  AttentionSources(const Tensors& inputs, const CallOptions& options);

  Tensor query, value, key;
  Tensor query_mask, value_mask, key_mask;
};

/// Refuses all but `{query, value}` and `{query, value, key}` of one rank, with a key for each
/// value, and masks that have their input's shape less the last axis.
void check_attention_inputs(const Layer& layer, const Tensors& inputs, const CallOptions& options);

/// Whether two sizes, either of which may be open, can be the same.
inline bool may_agree(std::int64_t a, std::int64_t b) {
  return a == b || a == kAnySize || b == kAnySize;
}

/// Each query's position less each key's, in the shape of the last two axes of `scores`. It is a
/// placeholder if `query` is one.
Tensor position_offsets(const Tensor& query, const Shape& scores);

/// Where both masks are true. Either may be undefined.
Tensor both_masks(const Tensor& a, const Tensor& b);

}  // namespace cornu::internal
