#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/models/optimizers/optimizer.h>

namespace cornu {

/// The options of SGD. OptimizerOptions explains those that all optimizers have.
struct SGDOptions {
  LearningRate learning_rate = 0.01;
  double momentum = 0.0;
  bool nesterov = false;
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

/// Gradient descent, with or without momentum.
class SGD : public OptimizerOf<SGD> {
 public:
  explicit SGD(const SGDOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  SGDOptions options_;
};

}  // namespace cornu
