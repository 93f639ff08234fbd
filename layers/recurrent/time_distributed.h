#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <cornu/layers/layer.h>

// Layers that give a time axis to what has none.

namespace cornu {

/// The options of TimeDistributed.
struct TimeDistributedOptions {
  /// Keras 2's rules: a mask that the wrapped layer makes is passed on, and batch statistics are
  /// taken over all steps together. Keras 3 ignores this option in a file.
  bool keras2_rules = false;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Applies a layer or a model to each step of (batch, steps, ...), and passes the mask on.
///
/// In C++ `TimeDistributed(TimeDistributed(d))` is the inner wrapper itself. To wrap it again, give
/// options too: `TimeDistributed(TimeDistributed(d), {})`.
class TimeDistributed : public LayerOf<TimeDistributed> {
 public:
  /// `layer` is shared, with its options and weights.
  explicit TimeDistributed(const AnyLayer& layer, const TimeDistributedOptions& options = {});
  explicit TimeDistributed(Blank /*unused*/) {}

  const AnyLayer& layer() const { return layer_; }

  std::vector<Sublayer> sublayers() const override;

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build_all(const std::vector<Shape>& inputs) const override;
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;
  bool uses_mask() const override { return true; }
  bool works_step_by_step(int rank) const override;
  /// That is left to the wrapped layer, which has a policy of its own.
  bool casts_inputs() const override { return false; }

 private:
  Shape step_shape(const Shape& input) const;
  Tensor with_result_mask(const Tensor& result, const Tensor& given) const;

  AnyLayer layer_;
  bool keras2_rules_ = false;
};

/// Turns (batch, features) into (batch, n, features).
class RepeatVector : public LayerOf<RepeatVector> {
 public:
  explicit RepeatVector(Integer n, const LayerOptions& options = {});
  explicit RepeatVector(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensor call(const Tensor& x) const override;

 private:
  std::int64_t n_ = 0;
};

}  // namespace cornu
