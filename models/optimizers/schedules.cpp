#include <cornu/models/optimizers/schedules.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/held_function.h>
#include <cornu/layers/internal/option_rules.h>

namespace cornu {

namespace {

class ScheduleFunction : public LearningRateScheduleOf<ScheduleFunction> {
 public:
  explicit ScheduleFunction(Function function = {}) : held_{std::move(function)} {}

  double operator()(std::int64_t step) const override { return held_.function(step); }

 protected:
  void describe(Fields& fields) override { fields.required("fn", held_); }

 private:
  internal::HeldFunction<Function> held_;
};

}  // namespace

AnyLearningRateSchedule LearningRateSchedule::from_function(const Function& function) {
  if (!function) internal::fail("The function given as learning rate is empty.");
  return ScheduleFunction(function);
}

namespace schedules {

using internal::describe_non_negative;

namespace {

void describe_required(Fields& fields, std::string_view key, double& value) {
  fields.required(key, value);
  fields.check(std::isfinite(value) && value >= 0, key, "a finite number, at least 0", value);
}

void describe_start(Fields& fields, double& initial, double& steps,
                    std::string_view steps_key = "decay_steps") {
  describe_required(fields, "initial_learning_rate", initial);
  describe_required(fields, steps_key, steps);
  fields.check(steps > 0, steps_key, "above 0", steps);
}

/// Keras 2 writes null for a schedule with no name.
void describe_name(Fields& fields, std::string& name) {
  std::optional<std::string> given = name;
  fields.option("name", given);
  name = given.value_or(name);
}

double periods(std::int64_t step, double steps, bool staircase = false) {
  const double count = static_cast<double>(step) / steps;
  return staircase ? std::floor(count) : count;
}

/// From 1 to 0 as `fraction` goes from 0 to 1.
double half_wave(double fraction) { return 0.5 * (1 + std::cos(std::numbers::pi * fraction)); }

}  // namespace

ExponentialDecay::ExponentialDecay(double initial_learning_rate, double decay_steps,
                                   double decay_rate, const ExponentialDecayOptions& options)
    : initial_(initial_learning_rate), steps_(decay_steps), rate_(decay_rate), options_(options) {
  check_options();
}

void ExponentialDecay::describe(Fields& fields) {
  describe_start(fields, initial_, steps_);
  describe_required(fields, "decay_rate", rate_);
  fields.option("staircase", options_.staircase);
  describe_name(fields, options_.name);
}

double ExponentialDecay::operator()(std::int64_t step) const {
  return initial_ * std::pow(rate_, periods(step, steps_, options_.staircase));
}

InverseTimeDecay::InverseTimeDecay(double initial_learning_rate, double decay_steps,
                                   double decay_rate, const InverseTimeDecayOptions& options)
    : initial_(initial_learning_rate), steps_(decay_steps), rate_(decay_rate), options_(options) {
  check_options();
}

void InverseTimeDecay::describe(Fields& fields) {
  describe_start(fields, initial_, steps_);
  describe_required(fields, "decay_rate", rate_);
  fields.option("staircase", options_.staircase);
  describe_name(fields, options_.name);
}

double InverseTimeDecay::operator()(std::int64_t step) const {
  return initial_ / (1 + rate_ * periods(step, steps_, options_.staircase));
}

PiecewiseConstantDecay::PiecewiseConstantDecay(std::vector<double> boundaries,
                                               std::vector<double> values,
                                               const PiecewiseConstantDecayOptions& options)
    : boundaries_(std::move(boundaries)), values_(std::move(values)), options_(options) {
  check_options();
}

void PiecewiseConstantDecay::describe(Fields& fields) {
  using List = ConfigCodec<std::vector<double>>;
  fields.required("boundaries", boundaries_);
  fields.check(std::is_sorted(boundaries_.begin(), boundaries_.end()), "boundaries",
               "in rising order", List::write(boundaries_));
  fields.required("values", values_);
  fields.check(values_.size() == boundaries_.size() + 1, "values", "one longer than boundaries",
               List::write(values_));
  for (const double value : values_) {
    fields.check(std::isfinite(value) && value >= 0, "each of values", "finite, and at least 0",
                 value);
  }
  describe_name(fields, options_.name);
}

double PiecewiseConstantDecay::operator()(std::int64_t step) const {
  const auto next =
      std::lower_bound(boundaries_.begin(), boundaries_.end(), static_cast<double>(step));
  return values_.at(static_cast<std::size_t>(next - boundaries_.begin()));
}

PolynomialDecay::PolynomialDecay(double initial_learning_rate, double decay_steps,
                                 const PolynomialDecayOptions& options)
    : initial_(initial_learning_rate), steps_(decay_steps), options_(options) {
  check_options();
}

void PolynomialDecay::describe(Fields& fields) {
  describe_start(fields, initial_, steps_);
  describe_non_negative(fields, "end_learning_rate", options_.end_learning_rate);
  describe_non_negative(fields, "power", options_.power);
  fields.option("cycle", options_.cycle);
  describe_name(fields, options_.name);
}

double PolynomialDecay::operator()(std::int64_t step) const {
  const double count = periods(step, steps_);
  const double done =
      options_.cycle ? count / std::max(std::ceil(count), 1.0) : std::min(count, 1.0);
  const double end = options_.end_learning_rate;
  return (initial_ - end) * std::pow(1 - done, options_.power) + end;
}

CosineDecay::CosineDecay(double initial_learning_rate, double decay_steps,
                         const CosineDecayOptions& options)
    : initial_(initial_learning_rate), steps_(decay_steps), options_(options) {
  check_options();
}

void CosineDecay::describe(Fields& fields) {
  describe_start(fields, initial_, steps_);
  describe_non_negative(fields, "alpha", options_.alpha);
  describe_name(fields, options_.name);
  fields.option("warmup_target", options_.warmup_target);
  const double target = options_.warmup_target.value_or(0);
  fields.check(std::isfinite(target) && target >= 0, "warmup_target", "finite, and at least 0",
               target);
  describe_non_negative(fields, "warmup_steps", options_.warmup_steps);
}

double CosineDecay::operator()(std::int64_t step) const {
  const double peak = options_.warmup_target.value_or(initial_);
  const double warmup = options_.warmup_target ? options_.warmup_steps : 0;
  const auto now = static_cast<double>(step);
  if (now < warmup) return initial_ + (peak - initial_) * now / warmup;
  const double wave = half_wave(std::min((now - warmup) / steps_, 1.0));
  return peak * ((1 - options_.alpha) * wave + options_.alpha);
}

CosineDecayRestarts::CosineDecayRestarts(double initial_learning_rate, double first_decay_steps,
                                         const CosineDecayRestartsOptions& options)
    : initial_(initial_learning_rate), steps_(first_decay_steps), options_(options) {
  check_options();
}

void CosineDecayRestarts::describe(Fields& fields) {
  describe_start(fields, initial_, steps_, "first_decay_steps");
  internal::describe_positive(fields, "t_mul", options_.t_mul);
  describe_non_negative(fields, "m_mul", options_.m_mul);
  describe_non_negative(fields, "alpha", options_.alpha);
  describe_name(fields, options_.name);
}

double CosineDecayRestarts::operator()(std::int64_t step) const {
  const double growth = options_.t_mul;
  const double count = periods(step, steps_);
  double restarts = std::floor(count);
  double done = count - restarts;
  if (growth != 1) {
    // The nudge keeps a step at which a period begins from rounding into the one before.
    constexpr double kNudge = 1e-12;
    restarts = std::floor(std::log1p(count * (growth - 1)) / std::log(growth) + kNudge);
    const double length = std::pow(growth, restarts);
    done = (count - (1 - length) / (1 - growth)) / length;
  }
  const double wave = std::pow(options_.m_mul, restarts) * half_wave(done);
  return initial_ * ((1 - options_.alpha) * wave + options_.alpha);
}

}  // namespace schedules

}  // namespace cornu
