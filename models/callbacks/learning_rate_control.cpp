#include <cornu/models/callbacks/learning_rate_control.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/models/callbacks/internal/monitor.h>
#include <cornu/models/model.h>

namespace cornu {

using namespace internal;

namespace {

void require_settable_rate(const Callback& callback, const Model& model) {
  const AnyOptimizer optimizer = model.optimizer();
  if (!optimizer.has_value()) {
    fail<StateError>("{} needs a model that was compiled with an optimizer.",
                     callback.class_name());
  }
  if (optimizer->schedule().has_value()) {
    fail<StateError>(
        "{} sets the learning rate, but the optimizer's follows a schedule. Use one or the other.",
        callback.class_name());
  }
}

}  // namespace

ReduceLROnPlateau::ReduceLROnPlateau(ReduceLROnPlateauOptions options)
    : options_(std::move(options)) {
  Monitor::check_mode(options_.mode);
  if (!(options_.factor >= 0 && options_.factor < 1)) {
    fail("factor must be at least 0 and less than 1, but is {}.", options_.factor);
  }
  if (options_.patience < 0) fail("patience must be at least 0, but is {}.", options_.patience);
  if (options_.cooldown < 0) fail("cooldown must be at least 0, but is {}.", options_.cooldown);
  if (!(options_.min_lr >= 0)) fail("min_lr must be at least 0, but is {}.", options_.min_lr);
  if (std::isnan(options_.min_delta)) fail("min_delta must be a number, but is NaN.");
}

void ReduceLROnPlateau::on_train_begin() const {
  *state_ = {};
  require_settable_rate(*this, model());
  Monitor{*this, options_.monitor, options_.mode}.check_ahead();
}

void ReduceLROnPlateau::on_epoch_end(std::int64_t epoch, Logs& logs) const {
  const AnyOptimizer optimizer = model().optimizer();
  const double rate = optimizer->learning_rate();
  logs.set("learning_rate", rate);
  const Monitor monitor{*this, options_.monitor, options_.mode, options_.min_delta};
  const std::optional<double> value = monitor.read(logs);
  if (!value) return;
  State& state = *state_;
  if (state.cooling > 0) {
    --state.cooling;
    state.wait = 0;
  }
  if (monitor.improves(*value, state.best)) {
    state.best = value;
    state.wait = 0;
    return;
  }
  // The rate is a float32, so that is how it holds `min_lr`.
  const bool at_floor = rate <= static_cast<float>(options_.min_lr);
  if (state.cooling > 0 || ++state.wait < options_.patience || at_floor) return;
  const double reduced = std::max(rate * options_.factor, options_.min_lr);
  optimizer->set_learning_rate(reduced);
  state.cooling = options_.cooldown;
  state.wait = 0;
  if (options_.verbose > 0) {
    print(text("Epoch {}: the learning rate is reduced to {:g}.", epoch + 1, reduced));
  }
}

CallbackState ReduceLROnPlateau::save_state() const {
  return {Config::map({{"best", MaybeNumber::write(state_->best)},
                       {"wait", state_->wait},
                       {"cooling", state_->cooling}})};
}

void ReduceLROnPlateau::load_state(const CallbackState& state) const {
  *state_ = {MaybeNumber::read(state.values.at("best")), state.values.at("wait").as_integer(),
             state.values.at("cooling").as_integer()};
}

LearningRateScheduler::LearningRateScheduler(Schedule schedule,
                                             const LearningRateSchedulerOptions& options)
    : schedule_(std::move(schedule)), options_(options) {
  if (!schedule_) fail("LearningRateScheduler needs a function, but got an empty one.");
}

void LearningRateScheduler::on_train_begin() const { require_settable_rate(*this, model()); }

void LearningRateScheduler::on_epoch_begin(std::int64_t epoch) const {
  const AnyOptimizer optimizer = model().optimizer();
  const double rate = schedule_(epoch, optimizer->learning_rate());
  optimizer->set_learning_rate(rate);
  if (options_.verbose > 0) print(text("Epoch {}: the learning rate is {:g}.", epoch + 1, rate));
}

void LearningRateScheduler::on_epoch_end(std::int64_t /*epoch*/, Logs& logs) const {
  logs.set("learning_rate", model().optimizer()->learning_rate());
}

}  // namespace cornu
