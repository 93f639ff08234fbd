#pragma once

#include <string>

#include <cornu/layers/layer.h>

namespace cornu {

/// The options of Masking.
struct MaskingOptions {
  double mask_value = 0.0;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Masks, and zeroes, each step whose features all equal `mask_value`.
class Masking : public LayerOf<Masking> {
 public:
  explicit Masking(const MaskingOptions& options = {});

  double mask_value() const { return mask_value_; }

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensor call(const Tensor& x) const override;
  bool works_step_by_step(int rank) const override { return rank > 2; }
  bool casts_inputs() const override { return false; }

 private:
  double mask_value_;
};

}  // namespace cornu
