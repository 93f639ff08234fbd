#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/models/optimizers/optimizer.h>

namespace cornu {

/// The options of Adagrad. OptimizerOptions explains those that all optimizers have.
struct AdagradOptions {
  LearningRate learning_rate = 0.001;
  double initial_accumulator_value = 0.1;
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

/// Divides each gradient by the root of the sum of its squares so far.
class Adagrad : public OptimizerOf<Adagrad> {
 public:
  explicit Adagrad(const AdagradOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  AdagradOptions options_;
  /// As in files of Keras 2's older optimizers, which add epsilon to the root.
  bool old_epsilon_ = false;
};

/// The options of Adadelta. OptimizerOptions explains those that all optimizers have.
struct AdadeltaOptions {
  LearningRate learning_rate = 0.001;
  double rho = 0.95;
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

/// Scales each gradient by the running size of the steps over that of the gradients.
class Adadelta : public OptimizerOf<Adadelta> {
 public:
  explicit Adadelta(const AdadeltaOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  AdadeltaOptions options_;
};

/// The options of Adafactor. OptimizerOptions explains those that all optimizers have.
struct AdafactorOptions {
  LearningRate learning_rate = 0.001;
  double beta_2_decay = -0.8;
  double epsilon_1 = 1e-30;
  double epsilon_2 = 1e-3;
  double clip_threshold = 1.0;
  /// As in Keras, the rate is at most 1 / sqrt(step) whichever this is.
  bool relative_step = true;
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

/// Estimates the mean squares of a matrix's gradients from those of its rows and columns.
class Adafactor : public OptimizerOf<Adafactor> {
 public:
  explicit Adafactor(const AdafactorOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  AdafactorOptions options_;
};

/// The options of Ftrl. OptimizerOptions explains those that all optimizers have.
struct FtrlOptions {
  LearningRate learning_rate = 0.001;
  double learning_rate_power = -0.5;
  double initial_accumulator_value = 0.1;
  double l1_regularization_strength = 0.0;
  double l2_regularization_strength = 0.0;
  double l2_shrinkage_regularization_strength = 0.0;
  double beta = 0.0;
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

/// Follow the regularized leader, whose L1 penalty makes weights exactly zero.
class Ftrl : public OptimizerOf<Ftrl> {
 public:
  explicit Ftrl(const FtrlOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  FtrlOptions options_;
};

}  // namespace cornu
