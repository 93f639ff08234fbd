#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cornu/models/optimizers/learning_rate.h>

namespace cornu::schedules {

/// The options of ExponentialDecay.
struct ExponentialDecayOptions {
  /// Whether step / decay_steps is rounded down.
  bool staircase = false;
  std::string name = "ExponentialDecay";
};

/// initial_learning_rate * decay_rate ^ (step / decay_steps)
class ExponentialDecay : public LearningRateScheduleOf<ExponentialDecay> {
 public:
  ExponentialDecay(double initial_learning_rate, double decay_steps, double decay_rate,
                   const ExponentialDecayOptions& options = {});
  explicit ExponentialDecay(Blank /*unused*/) {}

  double operator()(std::int64_t step) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  double initial_ = 0;
  double steps_ = 0;
  double rate_ = 0;
  ExponentialDecayOptions options_;
};

/// The options of InverseTimeDecay.
struct InverseTimeDecayOptions {
  /// Whether step / decay_steps is rounded down.
  bool staircase = false;
  std::string name = "InverseTimeDecay";
};

/// initial_learning_rate / (1 + decay_rate * step / decay_steps)
class InverseTimeDecay : public LearningRateScheduleOf<InverseTimeDecay> {
 public:
  InverseTimeDecay(double initial_learning_rate, double decay_steps, double decay_rate,
                   const InverseTimeDecayOptions& options = {});
  explicit InverseTimeDecay(Blank /*unused*/) {}

  double operator()(std::int64_t step) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  double initial_ = 0;
  double steps_ = 0;
  double rate_ = 0;
  InverseTimeDecayOptions options_;
};

/// The options of PiecewiseConstantDecay.
struct PiecewiseConstantDecayOptions {
  std::string name = "PiecewiseConstant";
};

/// `values[i]` up to and including the step `boundaries[i]`, and the last value after them all.
class PiecewiseConstantDecay : public LearningRateScheduleOf<PiecewiseConstantDecay> {
 public:
  PiecewiseConstantDecay(std::vector<double> boundaries, std::vector<double> values,
                         const PiecewiseConstantDecayOptions& options = {});
  explicit PiecewiseConstantDecay(Blank /*unused*/) {}

  double operator()(std::int64_t step) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  std::vector<double> boundaries_;
  std::vector<double> values_;
  PiecewiseConstantDecayOptions options_;
};

/// The options of PolynomialDecay.
struct PolynomialDecayOptions {
  double end_learning_rate = 0.0001;
  double power = 1.0;
  /// Whether, once past `decay_steps`, it aims for the next multiple of them.
  bool cycle = false;
  std::string name = "PolynomialDecay";
};

/// Falls to `end_learning_rate` as (1 - step / decay_steps) ^ power.
class PolynomialDecay : public LearningRateScheduleOf<PolynomialDecay> {
 public:
  PolynomialDecay(double initial_learning_rate, double decay_steps,
                  const PolynomialDecayOptions& options = {});
  explicit PolynomialDecay(Blank /*unused*/) {}

  double operator()(std::int64_t step) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  double initial_ = 0;
  double steps_ = 0;
  PolynomialDecayOptions options_;
};

/// The options of CosineDecay.
struct CosineDecayOptions {
  /// The fraction of the rate that is left at the end.
  double alpha = 0.0;
  std::string name = "CosineDecay";
  /// If set, the rate first goes to this in a straight line, over `warmup_steps`.
  std::optional<double> warmup_target = {};
  double warmup_steps = 0;
};

/// Falls along half a cosine wave.
class CosineDecay : public LearningRateScheduleOf<CosineDecay> {
 public:
  CosineDecay(double initial_learning_rate, double decay_steps,
              const CosineDecayOptions& options = {});
  explicit CosineDecay(Blank /*unused*/) {}

  double operator()(std::int64_t step) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  double initial_ = 0;
  double steps_ = 0;
  CosineDecayOptions options_;
};

/// The options of CosineDecayRestarts.
struct CosineDecayRestartsOptions {
  /// How much longer each period is than the one before.
  double t_mul = 2.0;
  /// How much higher each period starts than the one before.
  double m_mul = 1.0;
  double alpha = 0.0;
  std::string name = "SGDRDecay";
};

/// Falls along half a cosine wave, again and again.
class CosineDecayRestarts : public LearningRateScheduleOf<CosineDecayRestarts> {
 public:
  CosineDecayRestarts(double initial_learning_rate, double first_decay_steps,
                      const CosineDecayRestartsOptions& options = {});
  explicit CosineDecayRestarts(Blank /*unused*/) {}

  double operator()(std::int64_t step) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  double initial_ = 0;
  double steps_ = 0;
  CosineDecayRestartsOptions options_;
};

}  // namespace cornu::schedules
