#include <cornu/layers/internal/classes.h>

#include <cornu/layers/attention/attention.h>
#include <cornu/layers/attention/multi_head_attention.h>

namespace cornu::internal {

void register_attention_layers() {
  register_class<AdditiveAttention>();
  register_class<Attention>();
  register_class<EinsumDense>();
  register_class<GroupQueryAttention>({"GroupQueryAttention", "GroupedQueryAttention"});
  register_class<MultiHeadAttention>();
}

}  // namespace cornu::internal
