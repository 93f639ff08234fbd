#include <cornu/models/callbacks/stopping.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/models/callbacks/internal/monitor.h>
#include <cornu/models/training/internal/fit_loop.h>

namespace cornu {

using namespace internal;

namespace {

/// Masked steps may hold anything.
bool is_broken(const Tensor& values) {
  if (!is_floating(values.dtype()) || values.size() == 0) return false;
  Tensor broken = ~isfinite(values);
  if (Tensor mask = values.mask(); mask.defined()) {
    while (mask.rank() < values.rank()) mask = expand_dims(mask, -1);
    broken = broken & mask;
  }
  return any(broken).item<bool>();
}

std::string cause_among(const std::vector<FitLoop::Call>& calls) {
  for (const auto& [label, inputs, results] : calls) {
    if (std::none_of(results.begin(), results.end(), is_broken)) continue;
    if (std::any_of(inputs.begin(), inputs.end(), is_broken)) {
      return text(
          "The input of {} is not finite, though no layer before it is at fault. Look for "
          "NaN in x.",
          label);
    }
    return text(
        "{} is the first layer whose output is not finite, and its input is. Lower the learning "
        "rate, or clip the gradients.",
        label);
  }
  return "Every layer's output is finite, so look at the targets, the loss and the penalties.";
}

}  // namespace

EarlyStopping::EarlyStopping(EarlyStoppingOptions options) : options_(std::move(options)) {
  Monitor::check_mode(options_.mode);
  if (options_.patience < 0) fail("patience must be at least 0, but is {}.", options_.patience);
  if (std::isnan(options_.min_delta)) fail("min_delta must be a number, but is NaN.");
}

void EarlyStopping::on_train_begin() const {
  *state_ = {};
  Monitor{*this, options_.monitor, options_.mode}.check_ahead();
}

void EarlyStopping::on_epoch_end(std::int64_t epoch, Logs& logs) const {
  const Monitor monitor{*this, options_.monitor, options_.mode, options_.min_delta};
  const std::optional<double> value = monitor.read(logs);
  if (!value || epoch < options_.start_from_epoch) return;
  State& state = *state_;
  ++state.wait;
  if (monitor.improves(*value, state.best)) {
    state.best = value;
    state.best_epoch = epoch;
    if (options_.restore_best_weights) state.best_weights = model().get_weights();
    if (monitor.improves(*value, options_.baseline)) state.wait = 0;
  } else if (state.wait >= options_.patience && epoch > 0) {
    state.stopped_epoch = epoch;
    model().stop_training();
  }
}

void EarlyStopping::on_train_end(const Logs& /*logs*/) const {
  const bool says = options_.verbose > 0;
  if (says && stopped_epoch() > 0)
    print(text("Stopped early, after epoch {}.", stopped_epoch() + 1));
  if (state_->best_weights.empty()) return;
  if (says) print(text("Going back to the weights of epoch {}, the best.", best_epoch() + 1));
  model().set_weights(state_->best_weights);
  state_->best_weights.clear();
}

CallbackState EarlyStopping::save_state() const {
  return {Config::map({{"best", MaybeNumber::write(best())},
                       {"best_epoch", best_epoch()},
                       {"stopped_epoch", stopped_epoch()},
                       {"wait", state_->wait}}),
          state_->best_weights};
}

void EarlyStopping::load_state(const CallbackState& state) const {
  const Config& values = state.values;
  *state_ = {MaybeNumber::read(values.at("best")), values.at("best_epoch").as_integer(),
             values.at("stopped_epoch").as_integer(), values.at("wait").as_integer(),
             options_.restore_best_weights ? state.tensors : Tensors()};
}

void TerminateOnNaN::on_train_begin() const {
  report_->clear();
  CallbackList::loop_of(*this).record_calls();
}

void TerminateOnNaN::on_train_batch_end(std::int64_t batch, const BatchLogs& logs) const {
  // A step of the user's own may call its losses anything.
  const auto& values = logs.get();
  const auto broken = std::find_if(values.begin(), values.end(), [](const Logs::Entry& entry) {
    return entry.first.ends_with("loss") && !std::isfinite(entry.second);
  });
  if (broken == values.end()) return;
  *report_ = text("The {} is {} in batch {} of epoch {}, so training stops. {}", broken->first,
                  broken->second, batch + 1, current_epoch() + 1,
                  cause_among(CallbackList::loop_of(*this).calls()));
  if (options_.raise_error) throw ValueError(report());
  print(report());
  model().stop_training();
}

}  // namespace cornu
