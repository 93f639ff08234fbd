#pragma once

// The nodes behind `mask` and `with_mask` of a symbolic tensor. Keras has no such operations, so a
// file says the same in other ways.

#include <cornu/layers/internal/node.h>

namespace cornu::internal {

/// Gives the mask that its input carries when the model runs, or all true if it carries none.
class MaskOf : public LayerOf<MaskOf> {
 public:
  explicit MaskOf(int rank) : rank_(rank) {}
  explicit MaskOf(Blank /*unused*/) {}

  /// The symbolic mask, of that rank, of a symbolic `x` that has none yet.
  static Tensor symbol(const Tensor& x, int rank);

 protected:
  Tensor call(const Tensor& x) const override;
  void describe(Fields& fields) override;
  bool casts_inputs() const override { return false; }
  bool uses_mask() const override { return true; }
  bool works_step_by_step(int /*rank*/) const override { return true; }

 private:
  int rank_ = 0;
};

/// Gives its first input, with the second as its mask, or with none if there is no second.
class WithMask : public LayerOf<WithMask> {
 protected:
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;
  bool casts_inputs() const override { return false; }
  bool uses_mask() const override { return true; }
  bool works_step_by_step(int /*rank*/) const override { return true; }
};

/// Whether it only stands for an op or for one of the above, and so is none of a model's layers.
bool is_auxiliary(const Layer& layer);

}  // namespace cornu::internal
