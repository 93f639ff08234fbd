#pragma once

#include <optional>

#include <cornu/framework/tensors.h>

namespace cornu {

/// The keyword arguments of a call. Every layer takes `mask` and `training`, and refuses any other
/// that it has no use for.
struct CallOptions {
  /// For a recurrent layer or a cell: the states to start from.
  Tensors initial_state = {};
  /// Replaces the mask that the first input carries.
  Tensor mask = {};

  ///@{
  /// For attention layers.
  Tensor query_mask = {};
  Tensor value_mask = {};
  Tensor key_mask = {};
  Tensor attention_mask = {};
  bool return_attention_scores = false;
  ///@}

  /// By default as in the enclosing call, and false outside any.
  std::optional<bool> training = {};

  /// For attention layers: whether a query sees no later key.
  bool use_causal_mask = false;
};

}  // namespace cornu
