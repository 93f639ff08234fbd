#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/models/optimizers/optimizer.h>

namespace cornu {

/// The options of RMSprop. OptimizerOptions explains those that all optimizers have.
struct RMSpropOptions {
  LearningRate learning_rate = 0.001;
  double rho = 0.9;
  double momentum = 0.0;
  double epsilon = 1e-7;
  bool centered = false;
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

/// Divides each gradient by the root of its running mean square, or of its variance if `centered`.
class RMSprop : public OptimizerOf<RMSprop> {
 public:
  explicit RMSprop(const RMSpropOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  RMSpropOptions options_;
  /// As in files of Keras 2's older optimizers, which add epsilon to the root.
  bool old_epsilon_ = false;
};

}  // namespace cornu
