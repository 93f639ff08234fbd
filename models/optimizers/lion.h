#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/models/optimizers/optimizer.h>

namespace cornu {

/// The options of Lion. OptimizerOptions explains those that all optimizers have.
struct LionOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.99;
  std::optional<double> weight_decay = {};
  std::optional<double> clipnorm = {};
  std::optional<double> clipvalue = {};
  std::optional<double> global_clipnorm = {};
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency = {};
  std::optional<double> loss_scale_factor = {};
  std::optional<std::int64_t> gradient_accumulation_steps = {};
  std::string name = {};
};

/// Steps by the sign of a blend of each gradient and its running mean.
class Lion : public OptimizerOf<Lion> {
 public:
  explicit Lion(const LionOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  LionOptions options_;
};

}  // namespace cornu
