#pragma once

#include <optional>

#include <cornu/framework/tensors.h>

namespace cornu {

/// The keyword arguments of a call. Every layer takes `mask` and `training`, and refuses any other
/// that it has no use for.
struct CallOptions {
  Tensors initial_state = {};
  /// Replaces the mask that the first input carries.
  Tensor mask = {};

  // For attention layers.
  Tensor query_mask = {};
  Tensor value_mask = {};
  Tensor key_mask = {};
  Tensor attention_mask = {};
  bool return_attention_scores = false;

  /// By default as in the enclosing call, and false outside any.
  std::optional<bool> training = {};

  bool use_causal_mask = false;
};

}  // namespace cornu
