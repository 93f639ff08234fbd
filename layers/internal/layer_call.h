#pragma once

#include <optional>
#include <vector>

#include <cornu/layers/layer.h>

namespace cornu::internal {

/// One call of a layer: checking, building, casting, masks, and shapes for symbolic tensors.
/// The calls in progress on a thread form a stack.
class LayerCall {
 public:
  LayerCall(const Layer& layer, std::optional<bool> training);
  LayerCall(const LayerCall&) = delete;
  LayerCall& operator=(const LayerCall&) = delete;
  ~LayerCall();

  Tensors run(const Tensors& inputs, const CallOptions& options);
  void build(const std::vector<Shape>& shapes);

  /// The flag of the innermost call on this thread.
  static bool training();
  /// The same, but empty if no caller gave one.
  static std::optional<bool> given_training();
  static bool in_progress();
  /// The layer of the innermost call on this thread, or null.
  static const Layer* running_layer();

 private:
  Tensor prepare(const Tensor& input) const;
  Tensors compute(const Tensors& inputs, const CallOptions& options) const;
  Tensors trace(const Tensors& inputs, const CallOptions& options);
  Tensors run_in_order(const Tensors& inputs, const CallOptions& options);
  void name_results(Tensors& results) const;
  void refuse_unused_keywords(const CallOptions& options) const;
  void finish_results(const Tensor& mask, Tensors& results) const;
  void finish_first_call(const Tensors& inputs, const Tensors& results) const;
  void join_caller() const;

  const Layer& layer_;
  LayerState& state_;
  LayerCall* caller_;
  Backend& backend_;
  std::optional<bool> training_;
  bool first_ = false;
};

/// Puts the layer's label before an error's message, unless the message begins with it.
void blame(const Layer& layer, Error& error);

}  // namespace cornu::internal
