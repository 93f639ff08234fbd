#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <cornu/models/optimizers/optimizer.h>

namespace cornu {

/// The options of LossScaleOptimizer.
struct LossScaleOptimizerOptions {
  double initial_scale = 32768.0;
  /// After how many finite steps in a row the scale doubles.
  std::int64_t dynamic_growth_steps = 2000;
  std::string name = {};
};

/// Scales the loss up, so that float16 gradients do not underflow. A step whose gradients are not
/// finite is skipped and halves the scale; finding that out is one wait for the device.
class LossScaleOptimizer : public OptimizerOf<LossScaleOptimizer> {
 public:
  explicit LossScaleOptimizer(AnyOptimizer inner_optimizer,
                              const LossScaleOptimizerOptions& options = {});
  explicit LossScaleOptimizer(Blank /*unused*/);

  const AnyOptimizer& inner_optimizer() const { return inner_; }
  /// What `scale_loss` now multiplies by.
  double dynamic_scale() const;

  void apply(const Tensors& gradients, const std::vector<Weight>& weights) const override;
  Tensor scale_loss(const Tensor& loss) const override;
  void build(const std::vector<Weight>& weights) const override;
  /// Two that are always 0, the count of finite steps, the scale, and then the inner optimizer's.
  std::vector<Weight> variables() const override;

  void finalize_variable_values(const std::vector<Weight>& weights) const override {
    inner_->finalize_variable_values(weights);
  }
  void exclude_from_weight_decay(const WeightDecayExclusions& exclusions) const override {
    inner_->exclude_from_weight_decay(exclusions);
  }
  double learning_rate() const override { return inner_->learning_rate(); }
  void set_learning_rate(double rate) const override { inner_->set_learning_rate(rate); }
  AnyLearningRateSchedule schedule() const override { return inner_->schedule(); }
  std::int64_t iterations() const override { return inner_->iterations(); }

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& /*u*/) const override {}

 private:
  void describe_family(Fields& fields) override;

  AnyOptimizer inner_;
  LossScaleOptimizerOptions options_;
  Weight finite_steps_;
  Weight scale_;
};

}  // namespace cornu
