#include <cornu/models/training/internal/fit_loop.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/layers/internal/call_watcher.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/callbacks/checkpoints.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/training/internal/class_weight.h>
#include <cornu/models/training/internal/compilation.h>
#include <cornu/models/training/internal/preflight.h>
#include <cornu/models/training/internal/ranks.h>
#include <cornu/models/training/internal/shared_step.h>

namespace cornu::internal {

namespace {

// It is looked up each time, as a callback may compile the model again.
Compilation& current(const Model& model) { return compilation_of(model, "fit"); }

}  // namespace

FitLoop::FitLoop(const Model& model, const FitOptions& options, Feed training,
                 std::optional<Feed> validation)
    : model_(model),
      options_(options),
      training_(std::move(training)),
      validation_(std::move(validation)),
      progress_(progress_for(options.verbose, options.epochs)),
      callbacks_(
          options.callbacks,
          {&model, {options.epochs, training_.steps(), options.verbose}, progress_.get(), this}),
      epoch_(options.initial_epoch) {
  for (const AnyCallback& callback : callbacks()) {
    const auto* backup = callback.get_if<BackupAndRestore>();
    if (backup == nullptr) continue;
    if (backup_ != nullptr) fail("fit takes one BackupAndRestore, but was given more.");
    backup_ = backup;
    journal_ = std::make_unique<DrawJournal>(model);
  }
}

FitLoop::~FitLoop() { ModelAccess::state(model_).compilation->pending_checks = nullptr; }

void FitLoop::check_data() {
  const Batch samples = training_.preview();
  const std::int64_t batch_size = training_.batch_size();
  const std::optional<Batch> held_out =
      validation_ ? std::optional(validation_->preview()) : std::nullopt;
  const std::int64_t held_out_size = validation_ ? validation_->batch_size() : 0;
  const auto check = [=, this] {
    build_for(model_, samples.x, batch_size);
    weighted_by_class(slice_samples(samples, 0, 1), options_.class_weight, model_);
    check_ahead(model_, samples, batch_size);
    try {
      if (held_out) check_ahead(model_, *held_out, held_out_size);
    } catch (Error& error) {
      error.add_context("The validation data");
      throw;
    }
    if (model_.trainable_weights().empty()) {
      log_at(LogLevel::warning, "The model \"{}\" has no trainable weights.", model_.name());
    }
  };
  // A step of the user's own may give the data a meaning of its own.
  if (has_default_steps(model_)) {
    check();
  } else {
    current(model_).pending_checks = check;
  }
}

void FitLoop::join_ranks(const Tensors& x, std::int64_t batch_size) {
  agree_on_model(model_, x, batch_size);
  check_penalties(model_, x, batch_size);
  joined_ranks_ = true;
}

StopRequest FitLoop::request() const { return agreed_request(current(model_)); }

History FitLoop::run() {
  current(model_).stop_request = StopRequest::none;
  const BackendScope beside_model(LayerAccess::backend(model_));
  check_data();
  // A model with no weights gets them after the first shuffle, from the draws it would get alone.
  if (model_.built()) join_ranks(training_.preview().x, training_.batch_size());
  callbacks_.notify(&Callback::on_train_begin);
  if (backup_ != nullptr) resume_or_begin();
  while (epoch_ < options_.epochs && (step_ > 0 || request() == StopRequest::none)) {
    if (!train_epoch()) break;
    finish_epoch();
    if (backup_ != nullptr) back_up();
  }
  const bool paused = epoch_ < options_.epochs && (step_ > 0 || request() == StopRequest::pause);
  if (backup_ != nullptr && batches_unsaved_ > 0) back_up();

  // These change the weights, so they come after the last backup.
  if (options_.epochs > 0) {
    for (const AnyOptimizer& optimizer : model_.optimizers()) {
      optimizer->finalize_variable_values(model_.trainable_weights());
    }
  }
  const Logs last = history_.logs().empty() ? Logs() : history_.logs().back();
  callbacks_.notify(&Callback::on_train_end, last);
  if (backup_ != nullptr && backup_->options().delete_checkpoint && !paused) backup_->remove();
  return history_;
}

/// Whether the epoch is over, and not merely paused.
bool FitLoop::train_epoch() {
  if (step_ == 0) {
    current(model_).reset_logs();
    callbacks_.notify(&Callback::on_epoch_begin, epoch_);
  }
  if (progress_) progress_->on_epoch_begin(epoch_, training_.steps(), step_);
  // As in Keras, an epoch that has begun has a step, and so has logs.
  while (request() == StopRequest::none || step_ == 0) {
    std::optional<Batch> batch = training_.next(step_);
    if (!batch) return true;
    train_batch(std::move(*batch));
    if (backup_ == nullptr) continue;
    if (++batches_unsaved_ == backup_->options().save_freq.batches()) back_up();
  }
  return request() == StopRequest::stop;
}

void FitLoop::train_batch(Batch batch) {
  if (training_.is_dataset()) check_values_fit(model_, batch.x);
  callbacks_.notify(&Callback::on_train_batch_begin, step_);
  if (!joined_ranks_) join_ranks(batch.x, batch.size());
  std::optional<CallWatcher> recorder;
  if (records_calls_) {
    recorder.emplace([this](const Layer& layer, const Tensors& inputs, const Tensors& results) {
      if (results.front().is_symbolic() || is_placeholder(results.front())) return;
      calls_.push_back({LayerAccess::label(layer), inputs, results});
    });
  }
  run_step(model_, &Model::train_step,
           weighted_by_class(std::move(batch), options_.class_weight, model_));
  recorder.reset();
  const BatchLogs logs = callbacks_.batch_logs();
  callbacks_.notify(&Callback::on_train_batch_end, step_, logs);
  calls_.clear();
  ++step_;
  if (progress_) progress_->on_batch_end(step_, [&] { return logs.get(); });
}

bool FitLoop::validates_now() const {
  if (const auto every = options_.validation_freq.every()) return (epoch_ + 1) % *every == 0;
  const std::vector<std::int64_t>& listed = options_.validation_freq.epochs();
  return std::find(listed.begin(), listed.end(), epoch_ + 1) != listed.end();
}

void FitLoop::finish_epoch() {
  check_weights_agree(model_);
  Logs logs = current(model_).logs();
  skipped_validation_ = validates() && !validates_now();
  if (validation_ && !skipped_validation_) {
    for (const auto& [name, value] : run_tests(model_, *validation_, callbacks_, nullptr)) {
      logs.set("val_" + name, value);
    }
  }
  callbacks_.notify(&Callback::on_epoch_end, epoch_, logs);
  history_.append(epoch_, logs);
  if (progress_) progress_->on_epoch_end(logs);
  if (logs.contains("loss") && !std::isfinite(logs["loss"]) && !std::exchange(diverged_, true)) {
    log_at(LogLevel::warning,
           "The loss of \"{}\" is {} in epoch {}. Look for NaN in the data, or lower the learning "
           "rate.",
           model_.name(), logs["loss"], epoch_ + 1);
  }
  ++epoch_;
  skipped_validation_ = false;
  step_ = 0;
}

Logs run_tests(const Model& model, Feed& feed, const CallbackList& callbacks, Progress* progress) {
  current(model).reset_logs();
  callbacks.notify(&Callback::on_test_begin);
  if (progress != nullptr) progress->on_epoch_begin(0, feed.steps());
  for (std::int64_t step = 0; const std::optional<Batch> batch = feed.next(step); ++step) {
    if (feed.is_dataset()) check_values_fit(model, batch->x);
    callbacks.notify(&Callback::on_test_batch_begin, step);
    run_step(model, &Model::test_step, *batch);
    const BatchLogs logs = callbacks.batch_logs();
    callbacks.notify(&Callback::on_test_batch_end, step, logs);
    if (progress != nullptr) progress->on_batch_end(step + 1, [&] { return logs.get(); });
  }
  Logs logs = current(model).logs();
  callbacks.notify(&Callback::on_test_end, logs);
  if (progress != nullptr) progress->on_epoch_end(logs);
  return logs;
}

}  // namespace cornu::internal
