#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>

#include <cornu/framework/object.h>

namespace cornu {

/// A learning rate for each step; derive from `LearningRateScheduleOf<YourSchedule>`.
class LearningRateSchedule : public Object {
 public:
  static constexpr Family kFamily{"learning rate schedule", "keras.optimizers.schedules", true};
  using Function = std::function<double(std::int64_t step)>;

  /// What a lambda becomes. An optimizer that has one is left out when its model is loaded.
  static Handle<LearningRateSchedule> from_function(const Function& function);

  /// `step` counts the earlier calls of the optimizer's `apply`.
  virtual double operator()(std::int64_t step) const = 0;
};

/// The base of a schedule of your own: write `operator()`.
template <class Derived>
using LearningRateScheduleOf = Implements<Derived, LearningRateSchedule>;

/// A schedule, a lambda from the step to the rate, or none.
using AnyLearningRateSchedule = Handle<LearningRateSchedule>;

/// What an optimizer's `learning_rate` option takes: a number, a schedule or a lambda.
class LearningRate {
 public:
  LearningRate(double rate) : rate_(rate) {}
  template <class Schedule>
  requires std::is_convertible_v<const Schedule&, AnyLearningRateSchedule> LearningRate(
      const Schedule& schedule)
      : schedule_(schedule) {}

  /// The number, if there is no schedule.
  double rate() const { return rate_; }
  const AnyLearningRateSchedule& schedule() const { return schedule_; }

 private:
  double rate_ = 0;
  AnyLearningRateSchedule schedule_;
};

}  // namespace cornu
