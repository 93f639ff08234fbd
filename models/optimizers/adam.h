#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/models/optimizers/optimizer.h>

namespace cornu {

/// The options of Adam. OptimizerOptions explains those that all optimizers have.
struct AdamOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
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

/// Steps by the running mean of each gradient over the root of its running mean square.
class Adam : public OptimizerOf<Adam> {
 public:
  explicit Adam(const AdamOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  AdamOptions options_;
};

/// The options of AdamW. OptimizerOptions explains those that all optimizers have.
struct AdamWOptions {
  LearningRate learning_rate = 0.001;
  double weight_decay = 0.004;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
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

/// Adam with weight decay.
class AdamW : public Implements<AdamW, Adam> {
 public:
  explicit AdamW(const AdamWOptions& options = {});
};

/// The options of Adamax. OptimizerOptions explains those that all optimizers have.
struct AdamaxOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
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

/// Adam with a fading maximum of the magnitudes in place of the root mean square.
class Adamax : public OptimizerOf<Adamax> {
 public:
  explicit Adamax(const AdamaxOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  AdamaxOptions options_;
};

/// The options of Nadam. OptimizerOptions explains those that all optimizers have.
struct NadamOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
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

/// Adam with Nesterov momentum.
class Nadam : public OptimizerOf<Nadam> {
 public:
  explicit Nadam(const NadamOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;
  void begin_step(std::int64_t step) const override;

 private:
  /// The momentum, which rises towards `beta_1`.
  double momentum_at(std::int64_t step) const;

  NadamOptions options_;
  /// How fast it does. It is other than 1 in files of Keras 2's older optimizers.
  double schedule_decay_ = 1;
  Weight momentum_product_;
};

/// The options of Lamb. OptimizerOptions explains those that all optimizers have.
struct LambOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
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

/// Adam's direction, with the length of each weight's step in proportion to that weight's norm.
class Lamb : public OptimizerOf<Lamb> {
 public:
  explicit Lamb(const LambOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  LambOptions options_;
};

}  // namespace cornu
